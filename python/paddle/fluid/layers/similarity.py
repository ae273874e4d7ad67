"""Functions of two rows, one from each of two batches."""

from __future__ import annotations

from typing import Any

from ..framework import Variable
from ..layer_helper import LayerHelper

__all__ = ["bilinear_tensor_product", "cos_sim"]


def cos_sim(X: Variable, Y: Variable) -> Variable:
    """The cosine between each row of `X` and that of `Y`, which may have one row for all."""
    return LayerHelper("cos_sim").call_many("cos_sim", {"X": X, "Y": Y}, None, ["Out", "XNorm", "YNorm"])[0]


def bilinear_tensor_product(
    x: Variable,
    y: Variable,
    size: int,
    act: str | None = None,
    name: str | None = None,
    param_attr: Any = None,
    bias_attr: Any = None,
) -> Variable:
    """act(x W[k] y + b[k]) for each k below `size`."""
    helper = LayerHelper("bilinear_tensor_product", act=act, name=name)
    weight = helper.create_parameter(param_attr, [size, x.shape[1], y.shape[1]], x.dtype)
    bias = helper.create_parameter(bias_attr, [1, size], x.dtype, is_bias=True)
    inputs = {"X": x, "Y": y, "Weight": weight, "Bias": bias}
    return helper.append_activation(helper.call("bilinear_tensor_product", inputs))
