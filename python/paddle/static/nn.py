"""Layers that create their own parameters in a graph."""

from __future__ import annotations

from typing import Any

from .. import fluid
from ..fluid import layers
from ..missing import explain_missing
from ..tensor.dispatch import Value, adopt
from ..tensor.manipulation import moveaxis
from .control_flow import case, cond, switch_case, while_loop  # noqa: F401
from .wrapping import adopted

_AS_IN_FLUID = """batch_norm bilinear_tensor_product conv2d conv2d_transpose conv3d conv3d_transpose data_norm
    group_norm instance_norm layer_norm nce py_func row_conv sequence_concat sequence_conv sequence_enumerate
    sequence_expand sequence_expand_as sequence_first_step sequence_last_step sequence_pad sequence_pool
    sequence_reshape sequence_reverse sequence_scatter sequence_slice sequence_softmax sequence_unpad
    spectral_norm"""

globals().update({name: adopted(getattr(layers, name)) for name in _AS_IN_FLUID.split()})
embedding = adopted(fluid.embedding)
fc = adopted(layers.fc, x="input", weight_attr="param_attr", activation="act")


def deform_conv2d(
    x: Value,
    offset: Value,
    mask: Value,
    num_filters: int,
    filter_size: Any,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
    deformable_groups: int = 1,
    im2col_step: int = 1,
    weight_attr: Any = None,
    bias_attr: Any = None,
    name: str | None = None,
) -> Value:
    """A convolution whose taps are moved by `offset`, and weighed by `mask` unless that is None."""
    window = filter_size, stride, padding, dilation, groups, deformable_groups, im2col_step
    return adopt(
        layers.deformable_conv(x, offset, mask, num_filters, *window, weight_attr, bias_attr, mask is not None, name)
    )


def prelu(x: Value, mode: str, param_attr: Any = None, data_format: str = "NCHW", name: str | None = None) -> Value:
    """x where it is positive, else x times a learnt slope: one for "all", for each "channel" or each "element"."""
    if mode != "channel" or data_format.startswith("NC"):
        return adopt(layers.prelu(x, mode, param_attr, name))
    return moveaxis(layers.prelu(moveaxis(x, -1, 1), mode, param_attr, name), 1, -1)


__getattr__ = explain_missing(__name__)
