"""Fluid's layer objects: the dense ones, and all the others under Paddle's import path."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from .. import layers
from ..framework import DTypeLike, Variable
from ..initializer import Constant
from ..layers.dense import look_up_attrs
from ..layers.recurrent import gru_step
from .convolution import Conv2D, Conv2DTranspose, Conv3D, Conv3DTranspose, Pool2D
from .layers import Layer
from .loss import NCE, BCELoss, L1Loss, MSELoss, NLLLoss
from .normalization import BatchNorm, GroupNorm, InstanceNorm, LayerNorm, SpectralNorm
from .sequence import RowConv, SequenceConv  # noqa: F401

__all__ = ["BilinearTensorProduct", "Dropout", "Embedding", "GRUUnit", "Linear", "PRelu", "TreeConv"]
__all__ += ["Conv2D", "Conv2DTranspose", "Conv3D", "Conv3DTranspose", "Pool2D"]
__all__ += ["FC", "NCE", "BCELoss", "L1Loss", "MSELoss", "NLLLoss"]
__all__ += ["BatchNorm", "GroupNorm", "InstanceNorm", "LayerNorm", "SpectralNorm"]


class Linear(Layer):
    """act(input weight + bias), along the last axis."""

    def __init__(
        self,
        input_dim: int,
        output_dim: int,
        param_attr: Any = None,
        bias_attr: Any = None,
        act: str | None = None,
        dtype: DTypeLike = "float32",
    ) -> None:
        super().__init__(dtype=dtype)
        self._act = act
        self.weight = self.create_parameter([input_dim, output_dim], param_attr)
        self.bias = self.create_parameter([output_dim], bias_attr, is_bias=True)

    def forward(self, input: Variable) -> Variable:
        product = self._helper.call("matmul", {"X": input, "Y": self.weight})
        return self._helper.finish(product, self.bias, -1, self._act)


class FC(Layer):
    """The dense layer of Paddle 1.6 and before. Its first call tells it the input's width."""

    def __init__(
        self,
        name_scope: str,
        size: int,
        num_flatten_dims: int = 1,
        param_attr: Any = None,
        bias_attr: Any = None,
        act: str | None = None,
        is_test: bool = False,
        dtype: DTypeLike = "float32",
    ) -> None:
        super().__init__(f"{name_scope}/FC", dtype)
        self._size, self._row_axes, self._act = size, num_flatten_dims, act
        self._param_attr, self._bias_attr = param_attr, bias_attr

    def _build_once(self, input: Variable) -> None:
        self.weight = self.create_parameter([math.prod(input.shape[self._row_axes :]), self._size], self._param_attr)
        self.bias = self.create_parameter([self._size], self._bias_attr, is_bias=True)

    def forward(self, input: Variable) -> Variable:
        product = self._helper.call("mul", {"X": input, "Y": self.weight}, {"x_num_col_dims": self._row_axes})
        return self._helper.finish(product, self.bias, -1, self._act)


class Embedding(Layer):
    """The rows of a [count, width] table that the ids name, on a new last axis."""

    def __init__(
        self,
        size: Sequence[int],
        is_sparse: bool = False,
        is_distributed: bool = False,
        padding_idx: int | None = None,
        param_attr: Any = None,
        dtype: DTypeLike = "float32",
    ) -> None:
        super().__init__(dtype=dtype)
        self._size, self._attrs = size, look_up_attrs(size[0], is_sparse, is_distributed, padding_idx)
        self.weight = self.create_parameter(size, param_attr)

    def forward(self, input: Variable) -> Variable:
        return self._helper.call("lookup_table_v2", {"Ids": input, "W": self.weight}, self._attrs)


class Dropout(Layer):
    """Zeroes elements at random until `eval()`. With `is_test` the layer starts as after `eval()`."""

    def __init__(
        self,
        p: float = 0.5,
        seed: int | None = None,
        dropout_implementation: str = "downgrade_in_infer",
        is_test: bool = False,
    ) -> None:
        super().__init__()
        self.training = not is_test
        self._dropout_prob, self._seed, self._dropout_implementation = p, seed, dropout_implementation

    def forward(self, input: Variable) -> Variable:
        return layers.dropout(
            input, self._dropout_prob, not self.training, self._seed, self._full_name, self._dropout_implementation
        )


class GRUUnit(Layer):
    """One step of a GRU, as `layers.gru_unit`. `size` is three times that of the state."""

    def __init__(
        self,
        size: int,
        param_attr: Any = None,
        bias_attr: Any = None,
        activation: str = "tanh",
        gate_activation: str = "sigmoid",
        origin_mode: bool = False,
        dtype: DTypeLike = "float32",
    ) -> None:
        super().__init__(dtype=dtype)
        self._settings = (activation, gate_activation, origin_mode)
        self.weight = self.create_parameter([size // 3, size // 3 * 3], param_attr)
        self.bias = self.create_parameter([1, size // 3 * 3], bias_attr, is_bias=True)

    def forward(self, input: Variable, hidden: Variable) -> tuple[Variable, Variable, Variable]:
        """The new state, the old one times the reset gate, and the gates."""
        return gru_step(self._helper, input, hidden, self.weight, self.bias, *self._settings)


class PRelu(Layer):
    """x where it is positive, else a learnt multiple of it: one for "all", or for each "channel" or "element"."""

    def __init__(
        self,
        mode: str,
        channel: int | None = None,
        input_shape: Sequence[int] | None = None,
        param_attr: Any = None,
        dtype: DTypeLike = "float32",
    ) -> None:
        super().__init__("prelu", dtype)
        shapes = {
            "all": [1],
            "channel": channel and [1, channel, 1, 1],
            "element": input_shape and [1, *input_shape[1:]],
        }
        shape: Any = shapes.get(mode)
        if not shape:
            raise ValueError(f"mode must be 'all', 'channel' with `channel` or 'element' with `input_shape`: {mode!r}")
        self._mode = mode
        self.weight = self.create_parameter(shape, param_attr, default_initializer=Constant(1.0))

    def forward(self, input: Variable) -> Variable:
        return self._helper.call("prelu", {"X": input, "Alpha": self.weight}, {"mode": self._mode})


class BilinearTensorProduct(Layer):
    """act(x weight[k] y + bias[k]) for each k and each pair of rows."""

    def __init__(
        self,
        input1_dim: int,
        input2_dim: int,
        output_dim: int,
        name: str | None = None,
        act: str | None = None,
        param_attr: Any = None,
        bias_attr: Any = None,
        dtype: DTypeLike = "float32",
    ) -> None:
        super().__init__(dtype=dtype)
        self._act = act
        self.weight = self.create_parameter([output_dim, input1_dim, input2_dim], param_attr)
        self.bias = self.create_parameter([1, output_dim], bias_attr, is_bias=True)

    def forward(self, x: Variable, y: Variable) -> Variable:
        inputs = {"X": x, "Y": y, "Weight": self.weight, "Bias": self.bias}
        return self._helper.append_activation(self._helper.call("bilinear_tensor_product", inputs), self._act)


class TreeConv(Layer):
    """A convolution over the subtrees of a tree. As in Paddle, it has a bias only if `bias_attr` is given."""

    def __init__(
        self,
        feature_size: int,
        output_size: int,
        num_filters: int = 1,
        max_depth: int = 2,
        act: str | None = "tanh",
        param_attr: Any = None,
        bias_attr: Any = None,
        name: str | None = None,
        dtype: DTypeLike = "float32",
    ) -> None:
        super().__init__(dtype=dtype)
        self._max_depth, self._act = max_depth, act
        self.bias = self.create_parameter([num_filters], bias_attr or False, is_bias=True)
        self.weight = self.create_parameter([feature_size, 3, output_size, num_filters], param_attr)

    def forward(self, nodes_vector: Variable, edge_set: Variable) -> Variable:
        inputs = {"NodesVector": nodes_vector, "EdgeSet": edge_set, "Filter": self.weight}
        result = self._helper.call("tree_conv", inputs, {"max_depth": self._max_depth})
        return self._helper.finish(result, self.bias, -1, self._act)
