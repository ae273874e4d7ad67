"""Reductions over the axes `dim`, or over all."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ..framework import Variable, as_list
from ..layer_helper import call

__all__ = ["mean", "reduce_all", "reduce_any", "reduce_max", "reduce_mean", "reduce_min", "reduce_prod", "reduce_sum"]


def _reduction(op_type: str) -> Callable[..., Variable]:
    def layer(
        input: Variable, dim: int | Sequence[int] | None = None, keep_dim: bool = False, name: str | None = None
    ) -> Variable:
        axes, rank = as_list(dim), len(input.shape)
        # Paddle's kernel gives wrong results for a list of all the axes, unless reduce_all says so too.
        whole = not axes or sorted(axis + rank if axis < 0 else axis for axis in axes) == list(range(rank))
        return call(op_type, {"X": input}, {"dim": axes or [0], "keep_dim": keep_dim, "reduce_all": whole}, name=name)

    layer.__name__ = layer.__qualname__ = op_type
    return layer


reduce_all = _reduction("reduce_all")
reduce_any = _reduction("reduce_any")
reduce_max = _reduction("reduce_max")
reduce_mean = _reduction("reduce_mean")
reduce_min = _reduction("reduce_min")
reduce_prod = _reduction("reduce_prod")
reduce_sum = _reduction("reduce_sum")


def mean(x: Variable, name: str | None = None) -> Variable:
    return call("mean", {"X": x}, name=name)
