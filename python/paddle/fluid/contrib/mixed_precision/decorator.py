"""Training with products and convolutions in float16 on a GPU, and with a scaled loss."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

from ... import layers, unique_name
from ...clip import GradientClipBase
from ...framework import Program, Variable, VarType, program_guard
from ...layer_helper import call
from ...optimizer.base import Pair, new_state

__all__ = ["AutoMixedPrecisionLists", "decorate"]

_ROUNDED_OPS = {"conv2d", "conv2d_transpose", "conv3d", "depthwise_conv2d", "einsum", "matmul", "matmul_v2", "mul"}
_FACTOR_TYPES = {"float16": VarType.FP16, "bfloat16": VarType.BF16}


def factor_type(dtype: str) -> Any:
    """The element type for that name, if mixed precision can use it."""
    if dtype.lower() not in _FACTOR_TYPES:
        raise ValueError(f"mixed precision needs 'float16' or 'bfloat16', not {dtype!r}")
    return _FACTOR_TYPES[dtype.lower()]


class AutoMixedPrecisionLists:
    """Only products and convolutions are rounded, whatever the white list adds, and none of them can be left out."""

    def __init__(
        self,
        custom_white_list: Collection[str] | None = None,
        custom_black_list: Collection[str] | None = None,
        custom_black_varnames: Collection[str] | None = None,
    ) -> None:
        if kept := [*sorted(_ROUNDED_OPS.intersection(custom_black_list or ())), *(custom_black_varnames or ())]:
            raise NotImplementedError(f"mixed precision rounds all products and convolutions, and cannot spare {kept}")
        self.white_list, self.black_list = set(_ROUNDED_OPS), set(custom_black_list or ())


def _formula(steps: list[str], *operands: Variable) -> Variable:
    return call("formula", {"X": list(operands)}, {"steps": [*(f"input {i}" for i in range(len(operands))), *steps]})


def all_finite(tensors: Sequence[Variable]) -> Variable:
    """One float32: 1 if no element is infinite or NaN, else 0."""
    totals = [layers.reduce_sum(_formula(["subtract 0 0"], each)) for each in tensors]
    return _formula(["equal 0 0"], layers.sums([layers.cast(each, "float32") for each in totals]))


class _Unscaling(GradientClipBase):
    """Divides gradients by the scale. If any has overflowed, all become 0."""

    def __init__(self, scale: Variable) -> None:
        super().__init__()
        self.scale = scale

    def _clip(self, gradients: list[Variable]) -> list[Variable]:
        self.finite = all_finite(gradients)
        steps = ["divide 0 1", "constant 0", "select 2 3 4"]
        return [
            _formula(steps, each, *(layers.cast(x, each.dtype) for x in (self.scale, self.finite)))
            for each in gradients
        ]


class OptimizerWithMixedPrecision:
    """What `decorate` returns."""

    def __init__(
        self,
        optimizer: Any,
        amp_lists: AutoMixedPrecisionLists | None = None,
        init_loss_scaling: float = 2**15,
        incr_every_n_steps: int = 1000,
        decr_every_n_nan_or_inf: int = 2,
        incr_ratio: float = 2.0,
        decr_ratio: float = 0.8,
        use_dynamic_loss_scaling: bool = True,
        *,
        dtype: str | None = "float16",
    ) -> None:
        self._optimizer, self._factor_type, self._dynamic = (
            optimizer,
            dtype and factor_type(dtype),
            use_dynamic_loss_scaling,
        )
        self._periods, self._ratios = (incr_every_n_steps, decr_every_n_nan_or_inf), (incr_ratio, decr_ratio)
        self._scale = new_state(unique_name.generate("loss_scaling"), [1], init_loss_scaling, "float32")
        self._scaled_loss: Variable | None = None

    def get_loss_scaling(self) -> Variable:
        """The variable that holds the scale."""
        return self._scale

    def get_scaled_loss(self) -> Variable | None:
        """The loss times the scale, after `backward`."""
        return self._scaled_loss

    def amp_init(self, place: Any, scope: Any = None, test_program: Any = None, use_fp16_test: bool = False) -> None:
        """The weights stay as they are. With `use_fp16_test`, the test program rounds too."""
        if use_fp16_test and test_program is not None:
            test_program._factor_type = self._factor_type

    def backward(
        self,
        loss: Variable,
        startup_program: Program | None = None,
        parameter_list: Any = None,
        no_grad_set: Any = None,
        callbacks: Any = None,
    ) -> list[Pair]:
        """Marks the program, and gives the gradients of the scaled loss."""
        loss.block.program._factor_type = self._factor_type
        with program_guard(loss.block.program, startup_program):
            self._scaled_loss = _formula(["multiply 0 1"], loss, layers.cast(self._scale, loss.dtype))
        return self._optimizer.backward(self._scaled_loss, startup_program, parameter_list, no_grad_set, callbacks)

    def apply_gradients(self, scaled_params_grads: Sequence[Pair]) -> Any:
        """Takes a step with the true gradients, or with zeros after an overflow, and adjusts the scale."""
        unscaling = _Unscaling(self._scale)
        pairs = unscaling(scaled_params_grads)
        if self._dynamic and any(gradient is not None for _, gradient in pairs):
            with self._scale.block.program._optimized_guard([]):
                self._adjust_scale(unscaling.finite)
        return self._optimizer.apply_gradients(pairs)

    def _adjust_scale(self, finite: Variable) -> None:
        # It is arithmetic, since a branch would make the host wait for the GPU.
        scale = self._scale
        for name, counts, period, ratio in zip(("good", "bad"), (finite, 1 - finite), self._periods, self._ratios):
            streak = new_state(unique_name.generate(f"num_{name}_steps"), [1], 0, "float32")
            longer = (streak + 1) * counts
            due = layers.cast(longer >= period, "float32")
            layers.assign(longer * (1 - due), streak)
            scale = scale * (due * (ratio - 1) + 1)
        layers.assign(
            _formula(["subtract 0 0", "equal 2 2", "constant 1", "max 0 4", "select 3 5 1"], scale, self._scale),
            self._scale,
        )

    def minimize(
        self,
        loss: Variable,
        startup_program: Program | None = None,
        parameter_list: Any = None,
        no_grad_set: Any = None,
    ) -> tuple[Any, list[Pair]]:
        """Both halves. Returns the update ops and the scaled gradients."""
        pairs = self.backward(loss, startup_program, parameter_list, no_grad_set)
        with program_guard(loss.block.program, startup_program):
            return self.apply_gradients(pairs), pairs


decorate = OptimizerWithMixedPrecision
