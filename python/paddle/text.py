"""Decoding tags."""

from __future__ import annotations

from .missing import explain_missing
from .nn import Layer
from .tensor.dispatch import Value, call_many

__all__ = ["ViterbiDecoder", "viterbi_decode"]
__getattr__ = explain_missing(__name__)


def viterbi_decode(
    potentials: Value,
    transition_params: Value,
    lengths: Value,
    include_bos_eos_tag: bool = True,
    name: str | None = None,
) -> tuple[Value, Value]:
    """The score and the tags of each sequence's best path, from [batch, steps, tags] scores.

    With `include_bos_eos_tag`, the last row of the transitions scores the first tag, and the row before it the last.
    """
    inputs = {"Input": potentials, "Transition": transition_params, "Length": lengths}
    attrs = {"include_bos_eos_tag": bool(include_bos_eos_tag)}
    scores, path = call_many("viterbi_decode", inputs, attrs, Scores=None, Path=None)
    return scores, path


class ViterbiDecoder(Layer):
    """`viterbi_decode` with fixed transitions."""

    def __init__(self, transitions: Value, include_bos_eos_tag: bool = True, name: str | None = None) -> None:
        super().__init__()
        self.transitions, self.include_bos_eos_tag = transitions, include_bos_eos_tag

    def forward(self, potentials: Value, lengths: Value) -> tuple[Value, Value]:
        return viterbi_decode(potentials, self.transitions, lengths, self.include_bos_eos_tag)
