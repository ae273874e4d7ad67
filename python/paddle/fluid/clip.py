"""Limits on gradients."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from . import layers
from .framework import OpRole, Program, Variable, VarType, default_main_program
from .layer_helper import call

Pair = tuple[Any, Any]  # A parameter and its gradient, which may be None.


def _limits(max: float, min: float | None) -> tuple[float, float]:
    low = -max if min is None else min
    if low > max:
        raise ValueError(f"the lower limit, {low}, is above the upper, {max}")
    return float(low), float(max)


class ErrorClipByValue:
    """As a variable's `error_clip`, limits its gradient during the backward pass."""

    def __init__(self, max: float, min: float | None = None) -> None:
        self.min, self.max = _limits(max, min)


def error_clip_callback(block: Any, context: Any) -> None:
    """A callback for `append_backward` with nothing left to do: a variable's `error_clip` applies without it."""


class GradientClipBase:
    """Called with (parameter, gradient) pairs, it returns them with clipped gradients."""

    def __init__(self, need_clip: Callable[[Variable], bool] | None = None) -> None:
        self._need_clip_func = need_clip

    def _clip(self, gradients: list[Variable]) -> list[Variable]:
        raise NotImplementedError

    def _group(self) -> object:
        """Gradients whose clips are in one group are clipped together."""
        return self

    def __call__(self, params_grads: Sequence[Pair]) -> list[Pair]:
        wanted = self._need_clip_func or (lambda parameter: True)
        chosen = {p.name: g for p, g in params_grads if g is not None and wanted(p)}
        if not chosen:
            return list(params_grads)
        with default_main_program()._optimized_guard([]):
            sparse = {
                name: layers.merge_selected_rows(g) for name, g in chosen.items() if g.type == VarType.SELECTED_ROWS
            }
            chosen.update({name: layers.get_tensor_from_selected_rows(rows) for name, rows in sparse.items()})
            clipped = dict(zip(chosen, self._clip(list(chosen.values()))))
            for name, rows in sparse.items():
                clipped[name] = call("selected_rows_like", {"X": clipped[name], "Rows": rows})
        return [(p, clipped.get(p.name, g)) for p, g in params_grads]


class GradientClipByValue(GradientClipBase):
    """Limits each element of each gradient to [min, max]. Without `min`, that is -max."""

    def __init__(self, max: float, min: float | None = None, need_clip: Any = None) -> None:
        super().__init__(need_clip)
        self.min, self.max = _limits(max, min)

    def _clip(self, gradients: list[Variable]) -> list[Variable]:
        return [layers.clip(gradient, self.min, self.max) for gradient in gradients]


class GradientClipByNorm(GradientClipBase):
    """Scales down each gradient whose norm exceeds `clip_norm`."""

    def __init__(self, clip_norm: float, need_clip: Any = None) -> None:
        super().__init__(need_clip)
        self.clip_norm = float(clip_norm)

    def _clip(self, gradients: list[Variable]) -> list[Variable]:
        return [layers.clip_by_norm(gradient, self.clip_norm) for gradient in gradients]


class GradientClipByGlobalNorm(GradientClipBase):
    """Scales down all gradients alike if their joint norm exceeds `clip_norm`."""

    def __init__(self, clip_norm: float, group_name: str = "default_group", need_clip: Any = None) -> None:
        super().__init__(need_clip)
        self.clip_norm, self.group_name = float(clip_norm), group_name

    def _group(self) -> object:
        return self.group_name, self.clip_norm

    def _clip(self, gradients: list[Variable]) -> list[Variable]:
        norm = layers.sqrt(layers.sums([call("squared_l2_norm", {"X": each}).astype("float64") for each in gradients]))
        factor = self.clip_norm / layers.clip(norm, self.clip_norm, float("inf"))
        return [gradient * factor.astype(gradient.dtype) for gradient in gradients]


def set_gradient_clip(
    clip: GradientClipBase, param_list: Sequence[Any] | None = None, program: Program | None = None
) -> None:
    """Clips those parameters' gradients, or all. It must come after the network and before `minimize`."""
    if not isinstance(clip, GradientClipBase):
        raise TypeError(f"clip must come from fluid.clip, not be a {type(clip).__name__}")
    block = (program or default_main_program()).global_block()
    parameters: list[Any] = (
        block.all_parameters()
        if param_list is None
        else [block.var(each) if isinstance(each, str) else each for each in param_list]
    )
    if not parameters:
        raise ValueError("set_gradient_clip found no parameters; call it after the network is built, before minimize")
    updated = {
        name
        for op in block.ops
        if op.has_attr("op_role") and op.attr("op_role") & OpRole.Optimize
        for name in op.output("ParamOut")
    }
    if all(parameter.name in updated for parameter in parameters):
        raise ValueError(
            "set_gradient_clip comes after minimize, too late; call it before, or give the optimizer grad_clip"
        )
    for parameter in parameters:
        parameter.gradient_clip_attr = clip


def append_gradient_clip_ops(param_grads: Sequence[Pair]) -> list[Pair]:
    """Applies the clips that the parameters themselves carry."""
    groups: dict[object, list[Pair]] = {}
    for pair in param_grads:
        if pair[0].gradient_clip_attr is not None:
            groups.setdefault(pair[0].gradient_clip_attr._group(), []).append(pair)
    clipped = {p.name: g for pairs in groups.values() for p, g in pairs[0][0].gradient_clip_attr(pairs)}
    return [(p, clipped.get(p.name, g)) for p, g in param_grads]


ClipByValue = GradientClipByValue
ClipByNorm = GradientClipByNorm
ClipByGlobalNorm = GradientClipByGlobalNorm
