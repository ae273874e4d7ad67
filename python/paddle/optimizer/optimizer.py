"""What Paddle 2's optimisers add to Fluid's: groups of parameters, schedulers and master weights."""

from __future__ import annotations

import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..fluid import _core, layers, unique_name
from ..fluid.framework import Operator, VarBase, Variable, VarType, default_main_program, dtype_is_floating
from ..fluid.optimizer.base import Pair
from ..fluid.optimizer.rules import _Rule
from ..fluid.regularizer import append_regularization_ops
from ..regularizer import L2Decay
from ..tensor.classes import EagerParamBase
from .lr import LRScheduler


class _ScheduledRate(VarBase):
    """A graph's learning rate, which takes the scheduler's value whenever a run binds it."""

    def __init__(self, optimizer: Optimizer) -> None:
        super().__init__(np.zeros(1, optimizer._dtype), name=unique_name.generate("learning_rate"), persistable=True)
        self._optimizer = optimizer

    def _variable(self) -> Any:
        variable = super()._variable()
        if "_optimizer" in vars(self):
            rate = np.array([self._optimizer.get_lr()], self._optimizer._dtype)
            variable.get_tensor().set(rate, _core.CPUPlace())
        return variable


def _as_penalty(weight_decay: Any) -> Any:
    return (
        (L2Decay(float(weight_decay)) if weight_decay else None)
        if isinstance(weight_decay, numbers.Real)
        else weight_decay
    )


class Optimizer(_Rule):
    """`parameters` lists tensors, or groups: dicts of "params" and of the settings in which they differ.

    A group's "learning_rate" is a factor on the optimiser's. A parameter's own regulariser outranks `weight_decay`.
    """

    _schedule_class = LRScheduler
    _ATTRS: Mapping[str, str] = {}  # The op's attribute for each setting. The setting `x` is kept as `_x`.
    _multi_precision = False

    def __init__(
        self,
        learning_rate: Any,
        parameters: Any = None,
        weight_decay: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
    ) -> None:
        if isinstance(parameters, (Variable, Mapping)):
            raise TypeError(f"parameters must be a list of tensors or of dicts, not a {type(parameters).__name__}")
        _Rule.__init__(self, learning_rate, parameters, _as_penalty(weight_decay), grad_clip, name)
        self._param_groups: Any = self._parameter_list
        self._groups: list[dict[str, Any]] = []
        self._group: Mapping[str, Any] = {}  # The one whose ops are being appended.
        self._master_weights: dict[str, Any] = {}
        if self._parameter_list and isinstance(self._parameter_list[0], Mapping):
            groups, self._parameter_list, self._param_groups = self._parameter_list, [], self._groups
            for group in groups:
                self._add_param_group(group)

    def _add_param_group(self, param_group: Mapping[str, Any]) -> None:
        given = param_group["params"]
        members: list[Any] = [given] if isinstance(given, Variable) else list(given)
        known = set(map(id, self._parameter_list))
        if repeated := [each.name for each in members if id(each) in known]:
            raise ValueError(f"{', '.join(repeated)} cannot be in more than one group")
        for each in members if "learning_rate" in param_group else ():
            each.optimize_attr = {**each.optimize_attr, "learning_rate": param_group["learning_rate"]}
        self._groups.append({**param_group, "params": members})
        self._parameter_list += members

    def _setting(self, name: str) -> Any:
        return self._group[name] if name in self._group else getattr(self, f"_{name}")

    def _settings(self) -> list[Any]:
        own = [self.regularization, self._grad_clip, *[getattr(self, f"_{name}") for name in self._ATTRS]]
        return own + [value for group in self._groups for name, value in group.items() if name != "params"]

    @property
    def _attrs(self) -> dict[str, Any]:  # type: ignore[override]
        return {attr: self._setting(name) for name, attr in self._ATTRS.items()}

    def _penalty(self) -> Any:
        return _as_penalty(self._group.get("weight_decay", self.regularization))

    def _create_global_learning_rate(self) -> None:
        if isinstance(self._learning_rate, LRScheduler) and self._global_learning_rate() is None:
            self._learning_rate_map[default_main_program()] = _ScheduledRate(self)
        super()._create_global_learning_rate()

    def append_regularization_ops(self, parameters_and_grads: Sequence[Pair], regularization: Any = None) -> list[Pair]:
        """Adds to each gradient the parameter's own penalty, or else `regularization`."""
        return append_regularization_ops(parameters_and_grads, regularization)

    def _append_step(self, params_grads: Sequence[Pair]) -> list[Operator]:
        left, ops = {pair[0].name: pair for pair in params_grads if pair[1] is not None}, []
        if len(left) < sum(pair[1] is not None for pair in params_grads):
            raise ValueError("two of the parameters have the same name, by which their states are kept")
        try:
            for group in self._groups:
                self._group = group
                ops += self._append_group([left.pop(each.name) for each in group["params"] if each.name in left])
        finally:
            self._group = {}
        return ops + self._append_group(list(left.values()))

    def _append_group(self, pairs: list[Pair]) -> list[Operator]:
        clip = self._setting("grad_clip")
        clipped = pairs if clip is None else clip(pairs)
        with default_main_program()._optimized_guard([]):
            precise = [self._in_full_precision(*pair) for pair in clipped]
            ops = self._create_optimization_pass(self.append_regularization_ops(precise, self._penalty()))
            for (parameter, _), (master, _) in zip(clipped, precise):
                if master is not parameter:
                    layers.assign(layers.cast(master, parameter.dtype), parameter)
        return ops

    def _in_full_precision(self, parameter: Any, gradient: Any) -> Pair:
        """A parameter of 16 bits is updated in a float32 copy. With `multi_precision`, that carries over."""
        is_half = dtype_is_floating(parameter.dtype) and parameter.dtype not in (VarType.FP32, VarType.FP64)
        if not is_half or not isinstance(parameter, VarBase):
            return parameter, gradient
        if parameter.name not in self._master_weights:
            master: Any = EagerParamBase(parameter.numpy().astype("float32"))
            self._master_weights[parameter.name] = master
            master.name, master._original = f"{parameter.name}_fp32_master_0", parameter
        master = self._master_weights[parameter.name]
        master.optimize_attr, master.regularizer = parameter.optimize_attr, parameter.regularizer
        if not self._multi_precision:
            layers.assign(layers.cast(parameter, "float32"), master)
        return master, layers.cast(gradient, "float32")

    def backward(
        self,
        loss: Variable,
        startup_program: Any = None,
        parameters: Any = None,
        no_grad_set: Any = None,
        callbacks: Any = None,
    ) -> list[Pair]:
        """The first half of `minimize`. In eager mode it collects the gradients that `loss.backward()` has left."""
        return super().backward(loss, startup_program, parameters, no_grad_set, callbacks)

    def minimize(
        self, loss: Variable, startup_program: Any = None, parameters: Any = None, no_grad_set: Any = None
    ) -> tuple[list[Operator], list[Pair]]:
        """Makes each run of the loss's program a training step, or in eager mode takes one."""
        return super().minimize(loss, startup_program, parameters, no_grad_set)

    def step(self) -> Any:
        """Updates each parameter that has a gradient."""
        self._run_step(self._eager_pairs())

    def clear_grad(self, set_to_zero: bool = True) -> None:
        """Makes the gradients zeros; or None, so that a step skips the parameters that get no new one."""
        _core.clear_gradients(self._eager_parameters(), set_to_zero)

    clear_gradients = clear_grad

    def get_lr(self) -> float:
        """The learning rate of the next step."""
        return self._next_rate()

    def set_lr_scheduler(self, scheduler: LRScheduler) -> None:
        """Makes the learning rate follow that scheduler."""
        if not isinstance(scheduler, LRScheduler):
            raise TypeError(f"the scheduler must be an LRScheduler, not {type(scheduler).__name__}")
        if not all(isinstance(rate, _ScheduledRate) for rate in self._learning_rate_map.values()):
            raise RuntimeError("this optimizer already trains a graph at a fixed rate")
        self._learning_rate = scheduler

    def state_dict(self) -> dict[str, Any]:
        """What eager steps have accumulated, by the parameters' names, and the state of the scheduler."""
        masters = self._master_weights if self._multi_precision else None
        return {**super().state_dict(), **({"master_weights": dict(masters)} if masters else {})}

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Restores `state_dict`. It warns of states that the dict lacks."""
        super().set_dict(state_dict)
        saved = state_dict.get("master_weights", {})
        for name, master in self._master_weights.items():
            master.set_value(saved.get(name, master._original))

    set_dict = set_state_dict
