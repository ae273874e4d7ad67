from __future__ import annotations

import collections
import numbers
import weakref
from collections.abc import Mapping, Sequence
from typing import Any

from .. import layers, unique_name
from ..backward import append_backward
from ..clip import GradientClipBase, append_gradient_clip_ops
from ..framework import (
    Block,
    DTypeLike,
    Operator,
    Program,
    Variable,
    convert_dtype,
    default_main_program,
    program_guard,
)
from ..regularizer import append_regularization_ops

Pair = tuple[Any, Any]  # A parameter and its gradient, which may be None.


def new_state(name: str, shape: Sequence[int], value: float, dtype: DTypeLike) -> Variable:
    """A persistable variable that `fluid.save` files with the optimiser's."""
    state = layers.create_global_var(shape, value, dtype, persistable=True, name=name)
    state.belong_to_optimizer = True
    return state


class Optimizer:
    """A subclass names its op in `type` and defines `_append_optimize_op`."""

    type: str
    _dtype = "float32"  # Of the learning rate.

    def __init__(
        self,
        learning_rate: float | Variable,
        parameter_list: Any = None,
        regularization: Any = None,
        grad_clip: GradientClipBase | None = None,
        name: str | None = None,
    ) -> None:
        if not isinstance(learning_rate, (numbers.Real, Variable)):
            raise TypeError(f"the learning rate must be a number or a Variable, not {type(learning_rate).__name__}")
        if grad_clip is not None and not isinstance(grad_clip, GradientClipBase):
            raise TypeError(f"grad_clip must come from fluid.clip, not be a {type(grad_clip).__name__}")
        self._learning_rate = learning_rate
        self._parameter_list = parameter_list
        self.regularization = regularization
        self._grad_clip = grad_clip
        self._name = name
        self._learning_rate_map: weakref.WeakKeyDictionary[Program, Variable] = weakref.WeakKeyDictionary()
        self._accumulators: dict[str, dict[str, Variable]] = collections.defaultdict(dict)
        if isinstance(learning_rate, Variable):
            self._learning_rate_map[learning_rate.block.program] = learning_rate

    def _global_learning_rate(self, program: Program | None = None) -> Any:
        return self._learning_rate_map.get(program or default_main_program())

    def _create_global_learning_rate(self) -> None:
        if self._global_learning_rate() is not None:
            return
        if isinstance(self._learning_rate, Variable):
            raise ValueError(f"the learning rate {self._learning_rate.name} belongs to another program than the loss")
        name = unique_name.generate("learning_rate")
        rate = layers.create_global_var([1], self._learning_rate, self._dtype, persistable=True, name=name)
        self._learning_rate_map[default_main_program()] = rate

    def _create_param_lr(self, param_and_grad: Pair) -> Variable:
        factor = param_and_grad[0].optimize_attr["learning_rate"]
        if isinstance(factor, Variable):
            return factor
        return self._global_learning_rate() if factor == 1 else self._global_learning_rate() * factor

    def _add_accumulator(
        self,
        name: str,
        param: Variable,
        dtype: DTypeLike = None,
        fill_value: float = 0.0,
        shape: Sequence[int] | None = None,
        type: Any = None,
        device: str | None = None,
    ) -> Variable:
        """State for one parameter. A second loss that trains the parameter shares it."""
        known = self._accumulators[name].get(param.name)
        if known is None or known.block.program is not default_main_program():
            stem = "_".join(filter(None, [param.name, self._name, name]))
            unique = unique_name.generate(stem) if known is None else known.name
            state = new_state(unique, shape or param.shape, fill_value, param.dtype if dtype is None else dtype)
            self._accumulators[name][param.name] = state
        return self._accumulators[name][param.name]

    def _get_accumulator(self, name: str, param: Variable) -> Variable:
        return self._accumulators[name][param.name]

    def get_opti_var_name_list(self) -> list[str]:
        return [state.name for states in self._accumulators.values() for state in states.values()]

    def _create_accumulators(self, block: Block, parameters: Sequence[Variable]) -> None:
        pass

    def _append_optimize_op(self, block: Block, param_and_grad: Pair) -> Operator:
        raise NotImplementedError

    def _finish_update(self, block: Block, parameters_and_grads: Sequence[Pair]) -> None:
        pass

    def _update(
        self,
        block: Block,
        pair: Pair,
        states: Mapping[str, Variable],
        attrs: Mapping[str, Any],
        inputs: Mapping[str, Variable] | None = None,
    ) -> Operator:
        """Appends the op `type`. Each of `states` is an input, and the output of that slot's name plus "Out"."""
        states = {"Param": pair[0], **states}
        outputs = {slot.replace("Accumulator", "Accum") + "Out": state for slot, state in states.items()}
        rate = {"LearningRate": self._create_param_lr(pair)} if self.type != "adadelta" else {}
        return block.append_op(self.type, {**states, "Grad": pair[1], **rate, **(inputs or {})}, outputs, attrs)

    def _create_optimization_pass(self, parameters_and_grads: Sequence[Pair]) -> list[Operator]:
        program = default_main_program()
        block = program.current_block()
        start = len(block.ops)
        pairs = [pair for pair in parameters_and_grads if pair[1] is not None and pair[0].trainable]
        self._dtype = "float64" if any(convert_dtype(pair[0].dtype) == "float64" for pair in pairs) else "float32"
        self._create_accumulators(block, [parameter for parameter, _ in pairs])
        self._create_global_learning_rate()
        for pair in pairs:
            with program._optimized_guard(pair):
                self._append_optimize_op(block, pair)
        with program._optimized_guard([]):
            self._finish_update(block, pairs)
        return block.ops[start:]

    def backward(
        self,
        loss: Variable,
        startup_program: Program | None = None,
        parameter_list: Any = None,
        no_grad_set: Any = None,
        callbacks: Any = None,
    ) -> list[Pair]:
        """The first half of `minimize`."""
        if any(size not in (1, -1) for size in loss.shape):
            raise ValueError(f"the loss has the shape {list(loss.shape)}; reduce it to one number with layers.mean")
        return append_backward(loss, parameter_list or self._parameter_list, no_grad_set, callbacks)

    def apply_gradients(self, params_grads: Sequence[Pair]) -> list[Operator]:
        """The second half: clips, regularises and updates."""
        pairs = sorted(params_grads, key=lambda pair: pair[0].name)
        pairs = append_gradient_clip_ops(pairs) if self._grad_clip is None else self._grad_clip(pairs)
        return self._create_optimization_pass(append_regularization_ops(pairs, self.regularization))

    def apply_optimize(
        self, loss: Variable, startup_program: Program | None, params_grads: Sequence[Pair]
    ) -> list[Operator]:
        with program_guard(loss.block.program, startup_program):
            return self.apply_gradients(params_grads)

    def minimize(
        self,
        loss: Variable,
        startup_program: Program | None = None,
        parameter_list: Any = None,
        no_grad_set: Any = None,
    ) -> tuple[list[Operator], list[Pair]]:
        """Makes each run of the loss's program a training step. Returns the update ops and the gradients."""
        pairs = self.backward(loss, startup_program, parameter_list, no_grad_set)
        return self.apply_optimize(loss, startup_program, pairs), pairs
