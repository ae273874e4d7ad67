from __future__ import annotations

import collections
import numbers
import re
import warnings
import weakref
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .. import _core, layers, unique_name
from ..backward import append_backward
from ..clip import GradientClipBase, append_gradient_clip_ops
from ..dygraph.learning_rate_scheduler import LearningRateDecay
from ..framework import (
    Block,
    DTypeLike,
    Operator,
    Program,
    VarBase,
    Variable,
    convert_dtype,
    default_main_program,
    mode,
    program_guard,
)
from ..framework.eager import is_eager
from ..regularizer import append_regularization_ops
from .eager_step import EagerSteps

Pair = tuple[Any, Any]  # A parameter and its gradient, which may be None.


def new_state(name: str, shape: Sequence[int], value: float, dtype: DTypeLike) -> Variable:
    """A persistable variable that `fluid.save` files with the optimiser's."""
    state = layers.create_global_var(shape, value, dtype, persistable=True, name=name)
    state.belong_to_optimizer = True
    return state


def _descends_by_itself(parameter: Any, gradient: Any) -> bool:
    """Whether its layer has asked for plain gradient descent at a rate of its own, as `search_pyramid_hash` does."""
    return gradient is not None and "descent_rate" in getattr(parameter, "optimize_attr", ()) and parameter.trainable


def _append_descent(parameter: Any, gradient: Variable) -> Operator:
    program = default_main_program()
    with program._optimized_guard([parameter, gradient]):
        rate = layers.fill_constant([1], parameter.dtype, parameter.optimize_attr["descent_rate"])
        inputs = {"Param": parameter, "Grad": gradient, "LearningRate": rate}
        return program.current_block().append_op("sgd", inputs, {"ParamOut": parameter})


class Optimizer:
    """A subclass names its op in `type` and defines `_append_optimize_op`, which serves graphs and eager steps."""

    type: str
    _schedule_class: Any = LearningRateDecay
    _dtype = "float32"  # Of the learning rate.
    # A rank that has missed eager steps must get their states too.
    _living: weakref.WeakValueDictionary[int, Optimizer] = weakref.WeakValueDictionary()

    def __init__(
        self,
        learning_rate: Any,
        parameter_list: Any = None,
        regularization: Any = None,
        grad_clip: GradientClipBase | None = None,
        name: str | None = None,
    ) -> None:
        if not isinstance(learning_rate, (numbers.Real, Variable, self._schedule_class)):
            kinds = f"a number, a Variable or a {self._schedule_class.__name__}"
            raise TypeError(f"the learning rate must be {kinds}, not {type(learning_rate).__name__}")
        if grad_clip is not None and not isinstance(grad_clip, GradientClipBase):
            raise TypeError(f"grad_clip must come from fluid.clip, not be a {type(grad_clip).__name__}")
        self._learning_rate: Any = learning_rate
        self._parameter_list: Any = None if parameter_list is None else list(parameter_list)
        self.regularization = regularization
        self._grad_clip = grad_clip
        self._name = name
        self._learning_rate_map: weakref.WeakKeyDictionary[Program, Variable] = weakref.WeakKeyDictionary()
        self._accumulators: dict[str, dict[str, Variable]] = collections.defaultdict(dict)
        self._eager_steps = EagerSteps()
        self._living[id(self)] = self
        self._last_rate: float | None = None
        if isinstance(learning_rate, Variable) and not isinstance(learning_rate, VarBase):
            self._learning_rate_map[learning_rate.block.program] = learning_rate

    def _global_learning_rate(self, program: Program | None = None) -> Any:
        return self._learning_rate_map.get(program or default_main_program())

    def _create_global_learning_rate(self) -> None:
        if self._global_learning_rate() is not None:
            return
        if isinstance(self._learning_rate, LearningRateDecay):
            raise TypeError("a graph needs a schedule of fluid.layers, such as layers.piecewise_decay, not of dygraph")
        if isinstance(self._learning_rate, VarBase):
            self._learning_rate_map[default_main_program()] = self._learning_rate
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
        if known is not None and known.block.program is default_main_program():
            return known
        stem = "_".join(filter(None, [param.name, self._name, name]))
        shape, dtype = shape or param.shape, param.dtype if dtype is None else dtype
        if isinstance(param, VarBase):
            value = np.full(shape, fill_value, convert_dtype(dtype))
            state = param._result_class(value)
            state.name, state.persistable = f"{stem}_0", True
        else:
            state = new_state(unique_name.generate(stem) if known is None else known.name, shape, fill_value, dtype)
        self._accumulators[name][param.name] = state
        return state

    def _get_accumulator(self, name: str, param: Variable) -> Variable:
        return self._accumulators[name][param.name]

    def get_opti_var_name_list(self) -> list[str]:
        """The names of the states that it keeps for the parameters."""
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
        takes_rate = self.type != "adadelta" or "paddle_version" in attrs
        rate = {"LearningRate": self._create_param_lr(pair)} if takes_rate else {}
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
        """The first half of `minimize`. In eager mode it collects the gradients that `loss.backward()` has left."""
        if is_eager(loss):
            stopped = {each if isinstance(each, str) else each.name for each in no_grad_set or ()}
            return [pair for pair in self._eager_pairs(parameter_list) if pair[0].name not in stopped]
        if any(size not in (1, -1) for size in loss.shape):
            raise ValueError(f"the loss has the shape {list(loss.shape)}; reduce it to one number with layers.mean")
        return append_backward(loss, parameter_list or self._parameter_list, no_grad_set, callbacks)

    def apply_gradients(self, params_grads: Sequence[Pair]) -> list[Operator]:
        """The second half: clips, regularises and updates."""
        pairs = [pair for pair in params_grads if pair[1] is not None]
        if not all(is_eager(gradient) for _, gradient in pairs) or (not pairs and not mode.now.eager):
            return self._append_step(params_grads)
        self._run_step(pairs)
        return []

    def _append_step(self, params_grads: Sequence[Pair]) -> list[Operator]:
        pairs = sorted(params_grads, key=lambda pair: pair[0].name)
        own_steps = [_append_descent(*pair) for pair in pairs if _descends_by_itself(*pair)]
        pairs = [pair for pair in pairs if not _descends_by_itself(*pair)]
        pairs = append_gradient_clip_ops(pairs) if self._grad_clip is None else self._grad_clip(pairs)
        return own_steps + self._create_optimization_pass(append_regularization_ops(pairs, self.regularization))

    def apply_optimize(
        self, loss: Variable, startup_program: Program | None, params_grads: Sequence[Pair]
    ) -> list[Operator]:
        """Applies the gradients, in the program of `loss`."""
        if is_eager(loss):
            with mode.switched(True):
                return self.apply_gradients(params_grads)
        with program_guard(loss.block.program, startup_program):
            return self.apply_gradients(params_grads)

    def minimize(
        self,
        loss: Variable,
        startup_program: Program | None = None,
        parameter_list: Any = None,
        no_grad_set: Any = None,
    ) -> tuple[list[Operator], list[Pair]]:
        """Makes each run of the loss's program a training step, or in eager mode takes one.

        Returns the update ops and the gradients.
        """
        pairs = self.backward(loss, startup_program, parameter_list, no_grad_set)
        return self.apply_optimize(loss, startup_program, pairs), pairs

    # Eager mode.

    def _eager_parameters(self) -> list[Any]:
        if self._parameter_list is None:
            raise ValueError("in eager mode an optimizer must be given the parameters that it trains")
        return self._parameter_list

    def _eager_pairs(self, parameters: Any = None) -> list[Pair]:
        parameters = self._eager_parameters() if parameters is None else list(parameters)
        return [pair for pair in zip(parameters, _core.gradients_of(parameters)) if pair[1] is not None]

    def _settings(self) -> list[Any]:
        """Whatever `_append_step` builds into a program, apart from the parameters, and a user may change."""
        return [self.regularization, self._grad_clip]

    def _next_rate(self) -> float:
        rate = self._learning_rate
        return float(rate() if isinstance(rate, self._schedule_class) else rate)

    def _run_step(self, pairs: Sequence[Pair]) -> None:
        self._last_rate = self._next_rate()
        if pairs:
            self._eager_steps.run(self, pairs, self._last_rate)

    def current_step_lr(self) -> float:
        """The learning rate of the latest eager step, or before any, of the first."""
        rate = self._learning_rate
        if not isinstance(rate, LearningRateDecay):
            return float(rate)
        return rate._peek() if self._last_rate is None else self._last_rate

    def set_lr(self, value: Any) -> None:
        """Sets the learning rate of the eager steps that follow."""
        if isinstance(self._learning_rate, self._schedule_class):
            raise RuntimeError("this optimizer's learning rate follows a schedule, so it cannot be set")
        if self._learning_rate_map:
            raise RuntimeError("this optimizer trains a graph, whose learning rate only a schedule can change")
        self._learning_rate = float(value)

    def clear_gradients(self) -> None:
        """Sets the gradients of its parameters to zero."""
        _core.clear_gradients(self._eager_parameters(), True)

    def _eager_states(self) -> dict[str, Any]:
        states = (state for states in self._accumulators.values() for state in states.values())
        return {state.name: state for state in states if isinstance(state, VarBase)}

    def state_dict(self) -> dict[str, Any]:
        """What eager steps have accumulated, by the parameters' names, and the state of the schedule."""
        state, rate = self._eager_states(), self._learning_rate
        if isinstance(rate, self._schedule_class):
            state["LR_Scheduler"] = rate.state_dict()
        if isinstance(rate, LearningRateDecay) and hasattr(rate, "step_num"):
            state["global_step"] = VarBase(np.array([rate.step_num], "int32"), name="global_step")
        return state

    def set_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Restores `state_dict`: all of it or, on an error, nothing. It warns of states that the dict lacks."""
        self._eager_steps.create_states(self, [each for each in self._eager_parameters() if each.trainable])
        own, rate = self._eager_states(), self._learning_rate
        # Paddle numbers the states of a parameter's second optimiser from 1.
        given = {re.sub(r"_\d+$", "_0", key): value for key, value in state_dict.items() if hasattr(value, "shape")}
        steps = given.pop("global_step", None)
        arrays = {name: np.array(given[name]) for name in own if name in given}
        if given and not arrays:
            expected = f"names such as {next(iter(own))}" if own else "none"
            raise ValueError(f"the state has names such as {next(iter(given))}, but this optimizer has {expected}")
        for name, array in arrays.items():
            if list(array.shape) != own[name].shape:
                raise ValueError(f"{name} is {list(array.shape)} in the state, but {own[name].shape} in the optimizer")
        if isinstance(rate, self._schedule_class) and "LR_Scheduler" in state_dict:
            rate.set_dict(state_dict["LR_Scheduler"])
        elif isinstance(rate, LearningRateDecay) and steps is not None:
            rate.step_num = int(np.array(steps).item())
        self._last_rate = None
        for name, array in arrays.items():
            own[name].set_value(array)
        if arrays and (missing := [name for name in own if name not in arrays]):
            warnings.warn(f"the optimizer's state lacks {', '.join(missing)}", stacklevel=2)
