"""Attention with several heads."""

from __future__ import annotations

from typing import Any, NamedTuple

from ... import tensor
from ...tensor.dispatch import Value, composed
from ...tensor.operands import size_of
from ..functional.extension import attend
from .common import Linear
from .layers import Layer


class MultiHeadAttention(Layer):
    """Scaled dot-product attention over [batch, steps, embed_dim] inputs, in `num_heads` subspaces.

    It gives its result alone, or a tuple that also has the weights, if `need_weights`, and the cache, if given one.
    """

    class Cache(NamedTuple):
        """The keys and values of the steps so far, as [batch, heads, steps, width]; each call adds its own."""

        k: Value
        v: Value

    class StaticCache(NamedTuple):
        """Keys and values that serve instead of those of each call."""

        k: Value
        v: Value

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        kdim: int | None = None,
        vdim: int | None = None,
        need_weights: bool = False,
        weight_attr: Any = None,
        bias_attr: Any = None,
    ) -> None:
        super().__init__()
        if embed_dim < 1 or num_heads < 1 or embed_dim % num_heads:
            raise ValueError(f"an embed_dim of {embed_dim} does not divide into {num_heads} heads")
        self.embed_dim, self.num_heads, self.head_dim = embed_dim, num_heads, embed_dim // num_heads
        self.kdim, self.vdim = kdim or embed_dim, vdim or embed_dim
        self.dropout, self.need_weights = dropout, need_weights
        self.q_proj, self.k_proj, self.v_proj, self.out_proj = (
            Linear(width, embed_dim, weight_attr, bias_attr) for width in (embed_dim, self.kdim, self.vdim, embed_dim)
        )

    def _heads(self, x: Value) -> Value:
        return x.reshape([0, 0, self.num_heads, self.head_dim]).transpose([0, 2, 1, 3])

    def compute_kv(self, key: Value, value: Value) -> tuple[Value, Value]:
        """Their projections, as [batch, heads, steps, width]."""
        return self._heads(self.k_proj(key)), self._heads(self.v_proj(value))

    @composed
    def gen_cache(self, key: Value, value: Value = None, type: Any = Cache) -> Any:
        """A StaticCache of their projections; or a Cache of them as they are, which is empty without `value`."""
        if type is self.StaticCache:
            return self.StaticCache(*self.compute_kv(key, key if value is None else value))
        if value is None:
            key = value = tensor.zeros([size_of(key, 0), self.num_heads, 0, self.head_dim], key.dtype)
        return self.Cache(key, value)

    def forward(
        self, query: Value, key: Value = None, value: Value = None, attn_mask: Value = None, cache: Any = None
    ) -> Any:
        """`attn_mask` is added to the scores if it holds floats; otherwise it is 0 where there is no attention."""
        q = self._heads(self.q_proj(query))
        if isinstance(cache, self.StaticCache):
            k, v = cache
        else:
            k, v = self.compute_kv(query if key is None else key, query if value is None else value)
        if isinstance(cache, self.Cache):
            k, v = cache = self.Cache(tensor.concat([cache.k, k], 2), tensor.concat([cache.v, v], 2))
        heads, weights = attend(q, k, v, attn_mask, self.dropout, self.training)
        result = self.out_proj(heads.transpose([0, 2, 1, 3]).reshape([0, 0, self.embed_dim]))
        extras = [weights] * self.need_weights + [cache] * (cache is not None)
        return (result, *extras) if extras else result
