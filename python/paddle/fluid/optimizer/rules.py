"""The update rules. paddle/ops/training/optimizer.cc has their formulas."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .. import layers
from ..framework import Block, Operator, Variable
from ..layers.utils import split_number
from .base import Optimizer, Pair


class _Rule(Optimizer):
    """An optimiser whose op needs only some attributes and states that have the parameter's shape."""

    _STATES: dict[str, str] = {}  # The name of each slot's accumulator.
    _attrs: dict[str, Any] = {}
    _initial_value = 0.0

    def _states(self, parameter: Variable) -> dict[str, Variable]:
        return {
            slot: self._add_accumulator(name, parameter, fill_value=self._initial_value)
            for slot, name in self._STATES.items()
        }

    def _append_optimize_op(self, block: Block, param_and_grad: Pair) -> Operator:
        return self._update(block, param_and_grad, self._states(param_and_grad[0]), self._attrs)


class SGDOptimizer(_Rule):
    """Plain gradient descent."""

    type = "sgd"


class MomentumOptimizer(_Rule):
    """Steps along a decaying sum of the gradients; Nesterov's form with `use_nesterov`."""

    type = "momentum"
    _STATES = {"Velocity": "velocity"}

    def __init__(
        self,
        learning_rate: Any,
        momentum: float,
        parameter_list: Any = None,
        use_nesterov: bool = False,
        regularization: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameter_list, regularization, grad_clip, name)
        self._attrs = {"mu": momentum, "use_nesterov": bool(use_nesterov)}


class LarsMomentumOptimizer(_Rule):
    """Momentum, with each parameter's rate scaled by its norm over its gradient's."""

    type = "lars_momentum"
    _STATES = {"Velocity": "velocity"}

    def __init__(
        self,
        learning_rate: Any,
        momentum: float,
        lars_coeff: float = 0.001,
        lars_weight_decay: float = 0.0005,
        parameter_list: Any = None,
        regularization: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameter_list, regularization, grad_clip, name)
        self._attrs = {"mu": momentum, "lars_coeff": lars_coeff, "lars_weight_decay": lars_weight_decay}


class AdagradOptimizer(_Rule):
    """Divides each step by the root of the sum of all squared gradients."""

    type = "adagrad"
    _STATES = {"Moment": "moment"}

    def __init__(
        self,
        learning_rate: Any,
        epsilon: float = 1e-6,
        parameter_list: Any = None,
        regularization: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
        initial_accumulator_value: float = 0.0,
    ) -> None:
        super().__init__(learning_rate, parameter_list, regularization, grad_clip, name)
        self._attrs = {"epsilon": epsilon}
        self._initial_value = initial_accumulator_value


class DecayedAdagradOptimizer(_Rule):
    """Adagrad with a moving average of the squared gradients in place of their sum."""

    type = "decayed_adagrad"
    _STATES = {"Moment": "moment"}

    def __init__(
        self,
        learning_rate: Any,
        decay: float = 0.95,
        epsilon: float = 1e-6,
        parameter_list: Any = None,
        regularization: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameter_list, regularization, grad_clip, name)
        self._attrs = {"decay": decay, "epsilon": epsilon}


class AdadeltaOptimizer(_Rule):
    """As in Paddle 1.8 and in the method's paper, the learning rate plays no part."""

    type = "adadelta"
    _STATES = {"AvgSquaredGrad": "_avg_squared_grad", "AvgSquaredUpdate": "_avg_squared_update"}

    def __init__(
        self,
        learning_rate: Any,
        epsilon: float = 1e-6,
        rho: float = 0.95,
        parameter_list: Any = None,
        regularization: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameter_list, regularization, grad_clip, name)
        self._attrs = {"epsilon": epsilon, "rho": rho}


class RMSPropOptimizer(_Rule):
    """Divides each step by the root of a moving average of the squared gradients."""

    type = "rmsprop"
    _STATES = {"Moment": "momentum", "MeanSquare": "mean_square", "MeanGrad": "mean_grad"}

    def __init__(
        self,
        learning_rate: Any,
        rho: float = 0.95,
        epsilon: float = 1e-6,
        momentum: float = 0.0,
        centered: bool = False,
        parameter_list: Any = None,
        regularization: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameter_list, regularization, grad_clip, name)
        self._attrs = {"decay": rho, "epsilon": epsilon, "momentum": momentum, "centered": centered}


class FtrlOptimizer(_Rule):
    """Follow the regularised leader, with L1 and L2 penalties."""

    type = "ftrl"
    _STATES = {"SquaredAccumulator": "squared", "LinearAccumulator": "linear"}

    def __init__(
        self,
        learning_rate: Any,
        l1: float = 0.0,
        l2: float = 0.0,
        lr_power: float = -0.5,
        parameter_list: Any = None,
        regularization: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameter_list, regularization, grad_clip, name)
        self._attrs = {"l1": l1, "l2": l2, "lr_power": lr_power}


class DpsgdOptimizer(_Rule):
    """Gradient descent with clipped and noised gradients, for differential privacy."""

    type = "dpsgd"

    def __init__(
        self,
        learning_rate: Any = 0.001,
        clip: float = 0.9,
        batch_size: float = 0.999,
        sigma: float = 1e-8,
        parameter_list: Any = None,
    ) -> None:
        super().__init__(learning_rate, parameter_list)
        self._attrs = {"clip": clip, "batch_size": batch_size, "sigma": sigma}


class AdamOptimizer(_Rule):
    """With `lazy_mode`, a sparse gradient moves only its own rows and their moments."""

    type = "adam"
    _STATES = {"Moment1": "moment1", "Moment2": "moment2"}

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: float = 1e-8,
        parameter_list: Any = None,
        regularization: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
        lazy_mode: bool = False,
    ) -> None:
        super().__init__(learning_rate, parameter_list, regularization, grad_clip, name)
        self._beta1, self._beta2 = beta1, beta2
        inputs1, attrs1 = split_number(beta1, "Beta1Tensor", "beta1")
        inputs2, attrs2 = split_number(beta2, "Beta2Tensor", "beta2")
        self._inputs = {**inputs1, **inputs2}
        self._attrs = {**attrs1, **attrs2, "epsilon": epsilon, "lazy_mode": lazy_mode}

    def _powers(self, parameter: Variable) -> dict[str, Variable]:
        starts = {1: self._attrs.get("beta1", 0.9), 2: self._attrs.get("beta2", 0.999)}
        return {
            f"Beta{n}Pow": self._add_accumulator(f"beta{n}_pow_acc", parameter, fill_value=start, shape=[1])
            for n, start in starts.items()
        }

    def _append_optimize_op(self, block: Block, param_and_grad: Pair) -> Operator:
        states = {**self._states(param_and_grad[0]), **self._powers(param_and_grad[0])}
        return self._update(block, param_and_grad, states, self._attrs, self._inputs)


class LambOptimizer(AdamOptimizer):
    """Adam with weight decay, and each parameter's step scaled to that parameter's norm."""

    type = "lamb"

    def __init__(
        self,
        learning_rate: Any = 0.001,
        lamb_weight_decay: float = 0.01,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-6,
        parameter_list: Any = None,
        regularization: Any = None,
        grad_clip: Any = None,
        exclude_from_weight_decay_fn: Callable[[Variable], bool] | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, beta1, beta2, epsilon, parameter_list, regularization, grad_clip, name)
        self._weight_decay = lamb_weight_decay
        self._excluded = exclude_from_weight_decay_fn or (lambda parameter: False)

    def _append_optimize_op(self, block: Block, param_and_grad: Pair) -> Operator:
        parameter = param_and_grad[0]
        attrs = {**self._attrs, "weight_decay": 0.0 if self._excluded(parameter) else self._weight_decay}
        return self._update(
            block, param_and_grad, self._states(parameter), attrs, {**self._inputs, **self._powers(parameter)}
        )


class AdamaxOptimizer(_Rule):
    """Adam with a decaying maximum of the gradients in place of their second moment."""

    type = "adamax"
    _STATES = {"Moment": "moment", "InfNorm": "inf_norm"}

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        parameter_list: Any = None,
        regularization: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameter_list, regularization, grad_clip, name)
        self._attrs = {"beta1": beta1, "beta2": beta2, "epsilon": epsilon}

    def _append_optimize_op(self, block: Block, param_and_grad: Pair) -> Operator:
        beta1, states = self._attrs["beta1"], self._states(param_and_grad[0])
        power = self._add_accumulator("beta1_pow_acc", param_and_grad[0], fill_value=beta1, shape=[1])
        update = self._update(block, param_and_grad, states, self._attrs, {"Beta1Pow": power})
        layers.assign(power * beta1, power)
        return update
