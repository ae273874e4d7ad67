"""Ops on ragged batches, and decoders."""

from __future__ import annotations

from typing import Any

import numpy as np

from paddle import fluid
from paddle.fluid import layers as L

from .dense import Case
from .inputs import Inputs


def pool(kind: str) -> Case:
    return lambda i: L.sequence_pool(i.sequences(), kind)


def crf_decoding(i: Inputs) -> Any:
    scores = i.given(i.random.randn(sum(i.lengths), 8 + i.n), i.lengths)
    L.create_parameter([10 + i.n, 8 + i.n], "float32", attr=fluid.ParamAttr("moves"))
    return L.crf_decoding(scores, fluid.ParamAttr("moves"))


def beam_search(i: Inputs) -> Any:
    beams, levels = 4 * i.n, ([4] * i.n, [1] * 4 * i.n)
    last = i.given(np.ones((beams, 1), "int64"), *levels), i.given(np.zeros((beams, 1)), *levels)
    offered = i.given(i.random.randint(1, 99, (beams, 4)), *levels), i.given(i.random.rand(beams, 4), *levels)
    return L.beam_search(*last, *offered, 4, 0)


def size(i: Inputs) -> int:
    return 4 + 4 * i.n


CASES: dict[str, Case] = {
    **{f"sequence_pool_{kind}": pool(kind) for kind in ("sum", "max", "last")},
    "sequence_softmax": lambda i: L.sequence_softmax(i.sequences(1)),
    "sequence_conv": lambda i: L.sequence_conv(i.sequences(), size(i)),
    "sequence_expand": lambda i: L.sequence_expand(i.reals(len(i.lengths), size(i)), i.words(9)),
    "sequence_mask": lambda i: L.sequence_mask(i.given(i.lengths), dtype="float32"),
    "sequence_pad": lambda i: L.sequence_pad(i.sequences(), i.given([0.0]))[0],
    "sequence_unpad": lambda i: L.sequence_unpad(i.reals(len(i.lengths), max(i.lengths), size(i)), i.given(i.lengths)),
    "sequence_reshape": lambda i: L.sequence_reshape(i.sequences(), 4),
    "lod_reset": lambda i: L.lod_reset(i.matrix(), target_lod=[0, 3, i.rows]),
    "lookup_table": lambda i: L.embedding(i.words(5000), [5000, size(i)]),
    "im2sequence": lambda i: L.im2sequence(i.images(), [8, 1]),
    "gru": lambda i: L.dynamic_gru(i.sequences(3 * size(i)), size(i)),
    "gru_unit": lambda i: L.gru_unit(i.reals(2 * i.n, 3 * size(i)), i.reals(2 * i.n, size(i)), 3 * size(i))[0],
    "lstm": lambda i: L.dynamic_lstm(i.sequences(4 * size(i)), 4 * size(i))[0],
    "lstmp": lambda i: L.dynamic_lstmp(i.sequences(4 * size(i)), 4 * size(i), size(i) // 2)[0],
    "linear_chain_crf": lambda i: L.linear_chain_crf(i.sequences(8 + i.n), i.words(8 + i.n)),
    "crf_decoding": crf_decoding,
    "chunk_eval": lambda i: L.chunk_eval(i.words(7), i.words(7), "IOB", 3)[2],
    "ctc_greedy_decoder": lambda i: L.ctc_greedy_decoder(i.given(i.random.rand(sum(i.lengths), 40), i.lengths), 0),
    "beam_search": beam_search,
    "gather_tree": lambda i: L.gather_tree(i.integers(99, 8 + i.n, i.n, 4), i.integers(4, 8 + i.n, i.n, 4)),
}
