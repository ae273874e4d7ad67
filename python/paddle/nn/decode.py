"""Generating sequences step by step."""

from __future__ import annotations

from typing import Any

from ..fluid.layers import decoders
from ..fluid.layers.decoders import Decoder
from ..fluid.layers.utils import flatten
from ..tensor.dispatch import adopt, composed
from ..tensor.search import topk

__all__ = ["BeamSearchDecoder", "Decoder", "dynamic_decode"]


class BeamSearchDecoder(decoders.BeamSearchDecoder):
    """Keeps the `beam_size` likeliest sequences of each batch entry. Its result is their tokens, best first.

    Any tensor that the cell uses, apart from its states, must come through `tile_beam_merge_with_batch`.
    """

    tracks_own_finished = True
    _best = staticmethod(topk)  # Unlike Fluid's, it passes gradients on.
    tile_beam_merge_with_batch = staticmethod(composed(decoders.BeamSearchDecoder.tile_beam_merge_with_batch))

    def _hand_over(self, operands: Any) -> Any:
        return adopt(operands)


class _Adopting:
    """A decoder whose methods get their arguments with Paddle 2's operators."""

    def __init__(self, decoder: Decoder) -> None:
        self._decoder = decoder

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._decoder, name)
        return (lambda *args, **kwargs: member(*adopt(args), **kwargs)) if callable(member) else member


def dynamic_decode(
    decoder: Decoder,
    inits: Any = None,
    max_step_num: int | None = None,
    output_time_major: bool = False,
    impute_finished: bool = False,
    is_test: bool = False,
    return_length: bool = False,
    **kwargs: Any,
) -> tuple[Any, ...]:
    """Steps until all sequences have finished, or for max_step_num + 1 steps. `kwargs` go to `decoder.step`.

    Returns the outputs at every step, the final states and, if asked for, the lengths.
    """
    impute_finished &= not getattr(decoder, "tracks_own_finished", False)  # Such a decoder moves its sequences about.
    settings = (max_step_num, output_time_major, impute_finished, is_test, return_length)
    adopting: Any = _Adopting(decoder)
    run = composed(lambda operands: decoders.dynamic_decode(adopting, inits, *settings, **kwargs))
    return run(flatten([inits, kwargs]))
