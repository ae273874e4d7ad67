"""Small networks that many models share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from . import layers
from .framework import Variable
from .layers.windows import Padding, Size

__all__ = ["glu", "img_conv_group", "scaled_dot_product_attention", "sequence_conv_pool", "simple_img_conv_pool"]


def simple_img_conv_pool(
    input: Variable,
    num_filters: int,
    filter_size: Size,
    pool_size: Size,
    pool_stride: Size,
    pool_padding: Padding = 0,
    pool_type: str = "max",
    global_pooling: bool = False,
    conv_stride: Size = 1,
    conv_padding: Padding = 0,
    conv_dilation: Size = 1,
    conv_groups: int = 1,
    param_attr: Any = None,
    bias_attr: Any = None,
    act: str | None = None,
    use_cudnn: bool = True,
) -> Variable:
    """conv2d, then pool2d."""
    features = layers.conv2d(
        input,
        num_filters,
        filter_size,
        conv_stride,
        conv_padding,
        conv_dilation,
        conv_groups,
        param_attr,
        bias_attr,
        use_cudnn,
        act,
    )
    return layers.pool2d(features, pool_size, pool_type, pool_stride, pool_padding, global_pooling)


def img_conv_group(
    input: Variable,
    conv_num_filter: Sequence[int],
    pool_size: Size,
    conv_padding: Any = 1,
    conv_filter_size: Any = 3,
    conv_act: str | None = None,
    param_attr: Any = None,
    conv_with_batchnorm: Any = False,
    conv_batchnorm_drop_rate: Any = 0.0,
    pool_stride: Size = 1,
    pool_type: str = "max",
    use_cudnn: bool = True,
) -> Variable:
    """Convolutions, each with batch_norm and dropout if asked, then pool2d. A list gives a value for each."""
    count = len(conv_num_filter)
    options = [
        value if isinstance(value, (list, tuple)) else [value] * count
        for value in (conv_padding, conv_filter_size, param_attr, conv_with_batchnorm, conv_batchnorm_drop_rate)
    ]
    if any(len(values) != count for values in options):
        raise ValueError(f"img_conv_group has {count} convolutions, so each list must have {count} values")
    x = input
    for filters, padding, size, attr, normalised, drop_rate in zip(conv_num_filter, *options):
        act = None if normalised else conv_act
        x = layers.conv2d(x, filters, size, padding=padding, param_attr=attr, use_cudnn=use_cudnn, act=act)
        if normalised:
            x = layers.batch_norm(x, act=conv_act)
            if drop_rate > 1e-5:
                x = layers.dropout(x, drop_rate)
    return layers.pool2d(x, pool_size, pool_type, pool_stride)


def sequence_conv_pool(
    input: Variable,
    num_filters: int,
    filter_size: int,
    param_attr: Any = None,
    act: str | None = "sigmoid",
    pool_type: str = "max",
    bias_attr: Any = None,
) -> Variable:
    """sequence_conv, then sequence_pool."""
    features = layers.sequence_conv(
        input, num_filters, filter_size, param_attr=param_attr, bias_attr=bias_attr, act=act
    )
    return layers.sequence_pool(features, pool_type)


def glu(input: Variable, dim: int = -1) -> Variable:
    """a * sigmoid(b), where a and b are the halves of the input along `dim`."""
    values, gates = layers.split(input, 2, dim)
    return layers.elementwise_mul(values, layers.sigmoid(gates))


def scaled_dot_product_attention(
    queries: Variable, keys: Variable, values: Variable, num_heads: int = 1, dropout_rate: float = 0.0
) -> Variable:
    """softmax(Q K' / sqrt(width)) V for [batch, length, width] inputs. Several heads put an fc on each input."""
    parts = [queries, keys, values]
    for part in parts:
        if len(part.shape) != 3 or part.shape[2] < 0 or part.shape[2] % num_heads:
            raise ValueError(f"{part.name} must be [batch, length, a multiple of {num_heads}], not {list(part.shape)}")
    if num_heads > 1:
        parts = [layers.fc(part, part.shape[2], num_flatten_dims=2) for part in parts]
        parts = [layers.reshape(part, [0, 0, num_heads, part.shape[2] // num_heads]) for part in parts]
        parts = [layers.transpose(part, [0, 2, 1, 3]) for part in parts]
    scaled = layers.scale(parts[0], (keys.shape[2] // num_heads) ** -0.5)
    weights = layers.softmax(layers.matmul(scaled, parts[1], transpose_y=True))
    if dropout_rate:
        weights = layers.dropout(weights, dropout_rate)
    context = layers.matmul(weights, parts[2])
    if num_heads == 1:
        return context
    return layers.reshape(layers.transpose(context, [0, 2, 1, 3]), [0, 0, values.shape[2]])
