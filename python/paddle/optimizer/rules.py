"""The update rules. paddle/ops/training/optimizer.cc has their formulas."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Sequence
from typing import Any

from ..fluid import layers
from ..fluid import optimizer as fluid
from ..fluid.framework import Block, Operator, VarBase, Variable
from ..fluid.optimizer.base import Pair
from ..tensor.dispatch import PADDLE2
from .optimizer import Optimizer


def _check_fractions(**settings: Any) -> None:
    for name, value in settings.items():
        if not isinstance(value, Variable) and not 0 <= value < 1:
            raise ValueError(f"{name} must be at least 0 and below 1, not {value}")


def _original(parameter: Any) -> Any:
    """The user's parameter, of which this may be the float32 copy."""
    return getattr(parameter, "_original", parameter)


class SGD(Optimizer):
    """Steps down the gradient."""

    type = "sgd"

    def __init__(
        self,
        learning_rate: Any = 0.001,
        parameters: Any = None,
        weight_decay: Any = None,
        grad_clip: Any = None,
        multi_precision: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)
        self._multi_precision = multi_precision


class Momentum(Optimizer):
    """Steps along a decaying sum of the gradients."""

    type = "momentum"
    _STATES = fluid.Momentum._STATES
    _ATTRS = {"momentum": "mu", "use_nesterov": "use_nesterov"}

    def __init__(
        self,
        learning_rate: Any = 0.001,
        momentum: float = 0.9,
        parameters: Any = None,
        use_nesterov: bool = False,
        weight_decay: Any = None,
        grad_clip: Any = None,
        multi_precision: bool = False,
        rescale_grad: float = 1.0,
        use_multi_tensor: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)
        self._momentum, self._use_nesterov = momentum, bool(use_nesterov)
        self._multi_precision, self._rescale_grad = multi_precision, rescale_grad

    def append_regularization_ops(self, parameters_and_grads: Sequence[Pair], regularization: Any = None) -> list[Pair]:
        if (factor := self._setting("rescale_grad")) != 1:
            parameters_and_grads = [(parameter, layers.scale(each, factor)) for parameter, each in parameters_and_grads]
        return super().append_regularization_ops(parameters_and_grads, regularization)


class Adagrad(Optimizer):
    """Divides each step by the root of the sum of squared gradients."""

    type = "adagrad"
    _STATES = fluid.Adagrad._STATES
    _ATTRS = {"epsilon": "epsilon"}

    def __init__(
        self,
        learning_rate: Any,
        epsilon: float = 1e-6,
        parameters: Any = None,
        weight_decay: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
        initial_accumulator_value: float = 0.0,
    ) -> None:
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)
        self._epsilon, self._initial_accumulator_value = epsilon, initial_accumulator_value

    @property
    def _initial_value(self) -> float:  # type: ignore[override]
        return self._setting("initial_accumulator_value")


class Adadelta(Optimizer):
    """Scales each step by the sizes of recent steps over those of recent gradients."""

    type = "adadelta"
    _STATES = fluid.Adadelta._STATES
    _ATTRS = {"epsilon": "epsilon", "rho": "rho"}

    def __init__(
        self,
        learning_rate: Any = 0.001,
        epsilon: float = 1e-6,
        rho: float = 0.95,
        parameters: Any = None,
        weight_decay: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)
        self._epsilon, self._rho = epsilon, rho

    def _append_optimize_op(self, block: Block, param_and_grad: Pair) -> Operator:
        return self._update(block, param_and_grad, self._states(param_and_grad[0]), {**self._attrs, **PADDLE2})


class RMSProp(Optimizer):
    """Divides each step by the root of a moving mean of squared gradients."""

    type = "rmsprop"
    _STATES = fluid.RMSProp._STATES
    _ATTRS = {"rho": "decay", "epsilon": "epsilon", "momentum": "momentum", "centered": "centered"}

    def __init__(
        self,
        learning_rate: Any,
        rho: float = 0.95,
        epsilon: float = 1e-6,
        momentum: float = 0.0,
        centered: bool = False,
        parameters: Any = None,
        weight_decay: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)
        self._rho, self._epsilon, self._momentum, self._centered = rho, epsilon, momentum, centered


class _WithMoments(Optimizer):
    _ATTRS = {"beta1": "beta1", "beta2": "beta2", "epsilon": "epsilon"}

    def _set_moments(self, beta1: Any, beta2: Any, epsilon: Any) -> None:
        _check_fractions(beta1=beta1, beta2=beta2)
        self._beta1, self._beta2, self._epsilon = beta1, beta2, epsilon


class Adamax(_WithMoments):
    """Adam, with the greatest recent gradient in place of the root of the second moment."""

    type = "adamax"
    _STATES = fluid.Adamax._STATES
    _append_optimize_op = fluid.Adamax._append_optimize_op

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        parameters: Any = None,
        weight_decay: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)
        self._set_moments(beta1, beta2, epsilon)


class _AdamLike(_WithMoments):
    _STATES = fluid.Adam._STATES

    def _attrs_for(self, parameter: Any) -> dict[str, Any]:
        return PADDLE2

    def _append_optimize_op(self, block: Block, param_and_grad: Pair) -> Operator:
        parameter, attrs = param_and_grad[0], self._attrs
        states = self._states(parameter)
        for n, usual in ((1, 0.9), (2, 0.999)):
            beta = attrs[f"beta{n}"]
            start = usual if isinstance(beta, Variable) and not isinstance(beta, VarBase) else float(beta)
            states[f"Beta{n}Pow"] = self._add_accumulator(f"beta{n}_pow_acc", parameter, fill_value=start, shape=[1])
        tensors = [name for name, value in attrs.items() if isinstance(value, Variable)]
        inputs = {f"{name.capitalize()}Tensor": attrs.pop(name) for name in tensors}
        return self._update(block, param_and_grad, states, {**attrs, **self._attrs_for(_original(parameter))}, inputs)


class Adam(_AdamLike):
    """Steps by a moving mean of the gradients over the root of one of their squares."""

    type = "adam"
    _ATTRS = {**_AdamLike._ATTRS, "lazy_mode": "lazy_mode"}

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: Any = 1e-8,
        parameters: Any = None,
        weight_decay: Any = None,
        grad_clip: Any = None,
        lazy_mode: bool = False,
        multi_precision: bool = False,
        use_multi_tensor: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)
        self._set_moments(beta1, beta2, epsilon)
        self._lazy_mode, self._multi_precision = lazy_mode, multi_precision


class AdamW(_AdamLike):
    """Adam, and each step takes the rate times `weight_decay` of a parameter from it.

    `apply_decay_param_fun(name)` tells which parameters decay, and `lr_ratio(parameter)` scales a parameter's rate.
    """

    type = "adamw"
    _ATTRS = {**Adam._ATTRS, "weight_decay": "coeff"}

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: Any = 1e-8,
        parameters: Any = None,
        weight_decay: float = 0.01,
        lr_ratio: Callable[[Any], float] | None = None,
        apply_decay_param_fun: Callable[[str], bool] | None = None,
        grad_clip: Any = None,
        lazy_mode: bool = False,
        multi_precision: bool = False,
        name: str | None = None,
    ) -> None:
        if not isinstance(weight_decay, (numbers.Real, Variable)):
            raise TypeError(f"AdamW's weight_decay must be a number, not a {type(weight_decay).__name__}")
        super().__init__(learning_rate, parameters, None, grad_clip, name)
        self._set_moments(beta1, beta2, epsilon)
        self._weight_decay = float(weight_decay)
        self._lr_ratio: Any = lr_ratio
        self._apply_decay_param_fun: Any = apply_decay_param_fun
        self._lazy_mode, self._multi_precision = lazy_mode, multi_precision

    def _penalty(self) -> None:
        return None

    def _attrs_for(self, parameter: Any) -> dict[str, Any]:
        decays = self._apply_decay_param_fun is None or self._apply_decay_param_fun(parameter.name)
        return {
            "coeff": float(self._setting("weight_decay") or 0) if decays else 0.0,
            "lr_ratio": 1.0 if self._lr_ratio is None else float(self._lr_ratio(parameter)),
        }


class Lamb(_AdamLike):
    """Adam's direction with weight decay, scaled to each parameter's norm: if it decays, or with `always_adapt`."""

    type = "lamb"
    _ATTRS = {**_AdamLike._ATTRS, "lamb_weight_decay": "weight_decay", "always_adapt": "always_adapt"}

    def __init__(
        self,
        learning_rate: Any = 0.001,
        lamb_weight_decay: float = 0.01,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-6,
        parameters: Any = None,
        grad_clip: Any = None,
        exclude_from_weight_decay_fn: Callable[[Any], bool] | None = None,
        multi_precision: bool = False,
        always_adapt: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameters, None, grad_clip, name)
        self._set_moments(beta1, beta2, epsilon)
        self._lamb_weight_decay, self._excluded = lamb_weight_decay, exclude_from_weight_decay_fn
        self._multi_precision, self._always_adapt = multi_precision, always_adapt

    def _attrs_for(self, parameter: Any) -> dict[str, Any]:
        excluded = self._excluded is not None and self._excluded(parameter)
        return {**PADDLE2, **({"weight_decay": 0.0} if excluded else {})}
