"""The Transformer and its parts. Inputs are [batch, steps, d_model]."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ... import tensor
from ...fluid.layers.cell_units import suffixed
from ...tensor.dispatch import Value
from .. import functional as F
from ..functional.extension import additive_mask
from .attention import MultiHeadAttention
from .common import Dropout, Linear
from .container import LayerList
from .layers import Layer
from .norm import LayerNorm

__all__ = [
    *("MultiHeadAttention", "Transformer", "TransformerDecoder", "TransformerDecoderLayer", "TransformerEncoder"),
    "TransformerEncoderLayer",
]


def _for_parts(attr: Any, count: int) -> list[Any]:
    """An attr for each part of a layer, from one or from that many."""
    if not isinstance(attr, (list, tuple)):
        return [suffixed(attr, f"_{part}") for part in range(count)]
    if len(attr) != count:
        raise ValueError(f"this layer takes one attr or {count}, not {len(attr)}")
    return list(attr)


# Private names of Paddle that model code imports.
_convert_attention_mask, _convert_param_attr_to_list = additive_mask, _for_parts


class _TransformerLayer(Layer):
    _attentions: tuple[str, ...]

    def __init__(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int,
        dropout: float = 0.1,
        activation: str = "relu",
        attn_dropout: float | None = None,
        act_dropout: float | None = None,
        normalize_before: bool = False,
        weight_attr: Any = None,
        bias_attr: Any = None,
    ) -> None:
        self._config = {name: value for name, value in locals().items() if name not in ("self", "__class__")}
        super().__init__()
        self.normalize_before, self.activation = normalize_before, getattr(F, activation)
        parts = len(self._attentions) + 1
        attrs = list(zip(_for_parts(weight_attr, parts), _for_parts(bias_attr, parts)))
        rate = dropout if attn_dropout is None else attn_dropout
        for name, (weight, bias) in zip(self._attentions, attrs):
            self.add_sublayer(name, MultiHeadAttention(d_model, nhead, rate, weight_attr=weight, bias_attr=bias))
        self.linear1 = Linear(d_model, dim_feedforward, *attrs[-1])
        self.dropout = Dropout(dropout if act_dropout is None else act_dropout)
        self.linear2 = Linear(dim_feedforward, d_model, *attrs[-1])
        for part in range(1, parts + 1):
            self.add_sublayer(f"norm{part}", LayerNorm(d_model))
        for part in range(1, parts + 1):
            self.add_sublayer(f"dropout{part}", Dropout(dropout))

    def _residual(self, part: int, x: Value, function: Callable[[Value], Any]) -> tuple[Value, Any]:
        """x plus the function of it, with a normalisation before or after; and the function's cache, if any."""
        norm, dropout = getattr(self, f"norm{part}"), getattr(self, f"dropout{part}")
        results = function(norm(x) if self.normalize_before else x)
        change, *_, cache = results if isinstance(results, tuple) else (results, None)
        total = tensor.add(x, dropout(change))
        return total if self.normalize_before else norm(total), cache

    def _feed_forward(self, x: Value) -> Value:
        return self.linear2(self.dropout(self.activation(self.linear1(x))))

    self_attn: Any
    cross_attn: Any


class TransformerEncoderLayer(_TransformerLayer):
    """Self-attention and a feed-forward network, each added to its input. A list of attrs has one for each."""

    _attentions = ("self_attn",)

    def forward(self, src: Value, src_mask: Value = None, cache: Any = None) -> Any:
        x, grown = self._residual(1, src, lambda x: self.self_attn(x, x, x, src_mask, cache))
        x = self._residual(2, x, self._feed_forward)[0]
        return x if cache is None else (x, grown)

    def gen_cache(self, src: Value) -> Any:
        """An empty cache for that batch."""
        return self.self_attn.gen_cache(src)


class TransformerDecoderLayer(_TransformerLayer):
    """Self-attention, attention to `memory` and a feed-forward network. A list of attrs has one for each."""

    _attentions = ("self_attn", "cross_attn")

    def forward(
        self, tgt: Value, memory: Value, tgt_mask: Value = None, memory_mask: Value = None, cache: Any = None
    ) -> Any:
        own, fixed = cache or (None, None)
        x, own = self._residual(1, tgt, lambda x: self.self_attn(x, x, x, tgt_mask, own))
        x = self._residual(2, x, lambda x: self.cross_attn(x, memory, memory, memory_mask, fixed))[0]
        x = self._residual(3, x, self._feed_forward)[0]
        return x if cache is None else (x, (own, fixed))

    def gen_cache(self, memory: Value) -> tuple[Any, Any]:
        """An empty cache for the self-attention, and the projections of `memory`."""
        return self.self_attn.gen_cache(memory), self.cross_attn.gen_cache(memory, memory, self.cross_attn.StaticCache)


class _Stack(Layer):
    def __init__(self, first: Any, num_layers: int, norm: Any) -> None:
        super().__init__()
        self.layers = LayerList(type(first)(**first._config) if i else first for i in range(num_layers))
        self.num_layers, self.norm = num_layers, norm

    def _run(self, x: Value, caches: Any, *args: Any, **kwargs: Any) -> Any:
        grown = []
        for i, layer in enumerate(self.layers):
            if caches is None:
                x = layer(x, *args, **kwargs)
            else:
                x, cache = layer(x, *args, **kwargs, cache=caches[i])
                grown.append(cache)
        x = x if self.norm is None else self.norm(x)
        return x if caches is None else (x, grown)


class TransformerEncoder(_Stack):
    """`encoder_layer`, then new layers with the same settings, then `norm`."""

    def __init__(self, encoder_layer: Any, num_layers: int, norm: Any = None) -> None:
        super().__init__(encoder_layer, num_layers, norm)

    def forward(self, src: Value, src_mask: Value = None, cache: Any = None) -> Any:
        return self._run(src, cache, src_mask=src_mask)

    def gen_cache(self, src: Value) -> list[Any]:
        """A cache for each layer."""
        return [layer.gen_cache(src) for layer in self.layers]


class TransformerDecoder(_Stack):
    """`decoder_layer`, then new layers with the same settings, then `norm`."""

    def __init__(self, decoder_layer: Any, num_layers: int, norm: Any = None) -> None:
        super().__init__(decoder_layer, num_layers, norm)

    def forward(
        self, tgt: Value, memory: Value, tgt_mask: Value = None, memory_mask: Value = None, cache: Any = None
    ) -> Any:
        return self._run(tgt, cache, memory, tgt_mask=tgt_mask, memory_mask=memory_mask)

    def gen_cache(self, memory: Value, do_zip: bool = False) -> list[Any]:
        """A pair of caches for each layer; with `do_zip`, all the first ones and all the second ones."""
        caches = [layer.gen_cache(memory) for layer in self.layers]
        return list(zip(*caches)) if do_zip else caches


def _for_both(attr: Any) -> tuple[Any, Any]:
    """The encoder's and the decoder's, from attrs for self-attention, cross-attention and the feed-forward network."""
    if not isinstance(attr, (list, tuple)):
        return attr, attr
    if not 1 <= len(attr) <= 3:
        raise ValueError(f"a Transformer takes 1 to 3 attrs, not {len(attr)}")
    return [attr[0], attr[-1]], [attr[0], attr[1 if len(attr) == 3 else 0], attr[-1]]


class Transformer(Layer):
    """An encoder and a decoder, each of which ends with a normalisation."""

    def __init__(
        self,
        d_model: int = 512,
        nhead: int = 8,
        num_encoder_layers: int = 6,
        num_decoder_layers: int = 6,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: str = "relu",
        attn_dropout: float | None = None,
        act_dropout: float | None = None,
        normalize_before: bool = False,
        weight_attr: Any = None,
        bias_attr: Any = None,
        custom_encoder: Any = None,
        custom_decoder: Any = None,
    ) -> None:
        super().__init__()
        self.d_model, self.nhead = d_model, nhead
        settings = (d_model, nhead, dim_feedforward, dropout, activation, attn_dropout, act_dropout, normalize_before)
        first, second = zip(_for_both(weight_attr), _for_both(bias_attr))
        if custom_encoder is None:
            encoding = TransformerEncoderLayer(*settings, *first)
            custom_encoder = TransformerEncoder(encoding, num_encoder_layers, LayerNorm(d_model))
        if custom_decoder is None:
            decoding = TransformerDecoderLayer(*settings, *second)
            custom_decoder = TransformerDecoder(decoding, num_decoder_layers, LayerNorm(d_model))
        self.encoder, self.decoder = custom_encoder, custom_decoder

    def forward(
        self, src: Value, tgt: Value, src_mask: Value = None, tgt_mask: Value = None, memory_mask: Value = None
    ) -> Value:
        return self.decoder(tgt, self.encoder(src, src_mask=src_mask), tgt_mask=tgt_mask, memory_mask=memory_mask)

    def generate_square_subsequent_mask(self, length: Any) -> Value:
        """The mask that hides later steps: -inf above the diagonal, and 0 elsewhere."""
        return tensor.triu(tensor.full([length, length], float("-inf")), 1)
