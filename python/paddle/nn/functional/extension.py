"""Functions for padded sequences."""

from __future__ import annotations

from typing import Any

from ...fluid import layers
from ...fluid.framework import DTypeLike
from ...framework.dtypes import FLOATS
from ...tensor import creation, gathering, manipulation, products
from ...tensor.dispatch import Value, call, composed
from ...tensor.operands import converted, like, size_of
from .activation import softmax
from .common import dropout

__all__ = ["gather_tree", "scaled_dot_product_attention", "sequence_mask"]


@composed
def sequence_mask(x: Value, maxlen: Any = None, dtype: DTypeLike = "int64", name: str | None = None) -> Value:
    """On a new last axis of `maxlen`, or of the greatest length, whether each step comes before the length."""
    return layers.sequence_mask(x, maxlen, dtype)


def gather_tree(ids: Value, parents: Value) -> Value:
    """The whole path behind each last beam, given each step's ids and parents as [steps, batch, beams]."""
    return call("gather_tree", {"Ids": ids, "Parents": parents})


def additive_mask(attn_mask: Value, dtype: DTypeLike) -> Value:
    """What to add to attention scores: a mask of floats itself, and for any other, -1e9 where it is 0."""
    if attn_mask is None:
        return None
    floats = converted(attn_mask, dtype)
    return floats if attn_mask.dtype in FLOATS else (floats - 1.0) * 1e9


def attend(query: Value, key: Value, value: Value, mask: Value, rate: float, training: bool) -> tuple[Value, Value]:
    """The weighted values and the weights, for [batch, heads, steps, width] operands."""
    scores = products.matmul(query * query.shape[-1] ** -0.5, key, transpose_y=True)
    if mask is not None:
        scores = scores + additive_mask(mask, scores.dtype)
    weights = dropout(softmax(scores), rate, training=training)
    return products.matmul(weights, value), weights


@composed
def scaled_dot_product_attention(
    query: Value,
    key: Value,
    value: Value,
    attn_mask: Value = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    training: bool = True,
    name: str | None = None,
) -> Value:
    """softmax(query key' / sqrt(width) + attn_mask) value, for [batch, steps, heads, width] operands."""
    if is_causal:
        seen = creation.tril(creation.ones([size_of(query, 1), size_of(key, 1)], "int32")) > 0
        allowed = 1 if attn_mask is None else attn_mask
        floats = attn_mask is not None and attn_mask.dtype in FLOATS
        dtype = query.dtype if floats else "int32"
        attn_mask = gathering.where(seen, like(allowed, query, dtype), like(-1e9 if floats else 0, query, dtype))
    query, key, value = (manipulation.transpose(each, [0, 2, 1, 3]) for each in (query, key, value))
    return attend(query, key, value, attn_mask, dropout_p, training)[0].transpose([0, 2, 1, 3])
