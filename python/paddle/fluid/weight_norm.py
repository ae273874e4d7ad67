"""A weight as a length `g` times a direction `v`, each trained by itself."""

from __future__ import annotations

from collections.abc import Sequence

from . import layers
from .framework import DTypeLike, Variable, default_startup_program, program_guard
from .initializer import Constant, Initializer
from .layer_helper import LayerHelper
from .param_attr import ParamAttr, WeightNormParamAttr


def create_normalized_weight(
    helper: LayerHelper,
    attr: WeightNormParamAttr,
    name: str,
    shape: Sequence[int],
    dtype: DTypeLike,
    initializer: Initializer,
) -> Variable:
    """`g` starts as the norm of `v`, so the weight starts as the initializer says."""
    if attr.dim is not None and not -len(shape) <= attr.dim < len(shape):
        raise ValueError(f"the weight {name} of shape {list(shape)} has no axis {attr.dim}")
    axes = [axis for axis in range(len(shape)) if attr.dim is None or axis != attr.dim % len(shape)]

    def norm(v: Variable) -> Variable:
        return layers.sqrt(layers.reduce_sum(layers.square(v), axes, keep_dim=True)) if axes else layers.abs(v)

    def part(suffix: str, sizes: Sequence[int], start: Initializer) -> Variable:
        plain = ParamAttr()
        vars(plain).update(vars(attr), name=name + suffix, initializer=start)
        return helper.create_parameter(plain, sizes, dtype)

    g = part("_g", [1 if axis in axes else size for axis, size in enumerate(shape)], Constant(0))
    v = part("_v", shape, initializer)
    startup = default_startup_program()
    with program_guard(startup):
        layers.assign(norm(startup.global_block().var(v.name)), startup.global_block().var(g.name))
    weight = v * (g / norm(v))
    WeightNormParamAttr.params_with_weight_norm.append(weight)
    return weight
