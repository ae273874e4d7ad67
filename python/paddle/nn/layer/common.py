"""Dense layers, embeddings, dropout, padding, and layers that resize or rearrange."""

from __future__ import annotations

import numbers
from typing import Any

from ... import tensor
from ...fluid.framework import convert_dtype
from ...tensor.dispatch import Value, is_eager
from .. import functional as F
from .layers import Layer
from .wrapping import layer_of, publish

Dropout = layer_of("Dropout", F.dropout, "input")
Dropout2D = layer_of("Dropout2D", F.dropout2d, "input")
Dropout3D = layer_of("Dropout3D", F.dropout3d, "input")
AlphaDropout = layer_of("AlphaDropout", F.alpha_dropout, "input")
Flatten = layer_of("Flatten", tensor.flatten, "input", "start_axis stop_axis", start_axis=1)
Unflatten = layer_of("Unflatten", tensor.unflatten, "input")
Unfold = layer_of("Unfold", F.unfold, "input", "kernel_sizes dilations paddings strides name")
Fold = layer_of("Fold", F.fold, "input", "output_sizes kernel_sizes dilations paddings strides name")
CosineSimilarity = layer_of("CosineSimilarity", F.cosine_similarity, "x1 x2")
PairwiseDistance = layer_of("PairwiseDistance", F.pairwise_distance, "x y")
Upsample = layer_of("Upsample", F.interpolate)
_SIZING = "size scale_factor data_format name"
UpsamplingNearest2D = layer_of("UpsamplingNearest2D", F.interpolate, takes=_SIZING)
UpsamplingBilinear2D = layer_of(
    "UpsamplingBilinear2D", F.interpolate, takes=_SIZING, mode="bilinear", align_corners=True
)


def _pad(
    x: Value, padding: Any, mode: str = "constant", value: float = 0.0, data_format: str = "NCHW", name: Any = None
) -> Value:
    """Adds margins to the spatial axes, as `functional.pad` does. One number serves every side."""
    sizes = [padding] * 2 * (len(data_format) - 2) if isinstance(padding, numbers.Integral) else padding
    return F.pad(x, sizes, mode, value, data_format)


Pad1D = layer_of("Pad1D", _pad, data_format="NCL")
Pad2D = layer_of("Pad2D", _pad)
Pad3D = layer_of("Pad3D", _pad, data_format="NCDHW")
ZeroPad2D = layer_of("ZeroPad2D", _pad, takes="padding data_format name")


class Identity(Layer):
    """Returns its input. It takes any arguments, so that it can stand in for another layer."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__()

    def forward(self, input: Any) -> Any:
        return input


class Linear(Layer):
    """input weight + bias, along the last axis. The weight is [in_features, out_features]."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        weight_attr: Any = None,
        bias_attr: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__()
        self.name = name
        self.weight = self.create_parameter([in_features, out_features], weight_attr)
        self.bias = self.create_parameter([out_features], bias_attr, is_bias=True)

    def forward(self, input: Value) -> Value:
        return F.linear(input, self.weight, self.bias)

    def extra_repr(self) -> str:
        rows, columns = self.weight.shape
        return f"in_features={rows}, out_features={columns}, dtype={convert_dtype(self.weight.dtype)}"


class Bilinear(Layer):
    """x1 weight[k] x2 + bias[k] for each k and each pair of rows."""

    def __init__(
        self,
        in1_features: int,
        in2_features: int,
        out_features: int,
        weight_attr: Any = None,
        bias_attr: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__()
        self.weight = self.create_parameter([out_features, in1_features, in2_features], weight_attr)
        self.bias = self.create_parameter([1, out_features], bias_attr, is_bias=True)

    def forward(self, x1: Value, x2: Value) -> Value:
        return F.bilinear(x1, x2, self.weight, self.bias)


class Embedding(Layer):
    """The rows of a table that the ids name, on a new last axis. `padding_idx` gives zeros."""

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        sparse: bool = False,
        weight_attr: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__()
        if padding_idx is not None and not -num_embeddings <= padding_idx < num_embeddings:
            raise ValueError(f"a table of {num_embeddings} rows has no row {padding_idx} for padding_idx")
        self._num_embeddings, self._embedding_dim = num_embeddings, embedding_dim
        self._padding_idx, self._sparse = padding_idx, sparse
        self.weight = self.create_parameter([num_embeddings, embedding_dim], weight_attr)
        if padding_idx is not None and is_eager(self.weight):
            table = self.weight.numpy()
            table[padding_idx] = 0
            self.weight.set_value(table)

    def forward(self, x: Value) -> Value:
        return F.embedding(x, self.weight, self._padding_idx, self._sparse)

    def extra_repr(self) -> str:
        padding = "" if self._padding_idx is None else f", padding_idx={self._padding_idx}"
        return f"{self._num_embeddings}, {self._embedding_dim}{padding}, sparse={self._sparse}"


__all__ = publish(globals())
