"""Reductions over the axes `dim`, or over all."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ..framework import Variable, as_list
from ..layer_helper import call

__all__ = ["mean", "reduce_all", "reduce_any", "reduce_max", "reduce_mean", "reduce_min", "reduce_prod", "reduce_sum"]


def _reduction(op_type: str, result: str) -> Callable[..., Variable]:
    def layer(
        input: Variable, dim: int | Sequence[int] | None = None, keep_dim: bool = False, name: str | None = None
    ) -> Variable:
        axes, rank = as_list(dim), len(input.shape)
        # Paddle's kernel gives wrong results for a list of all the axes, unless reduce_all says so too.
        whole = not axes or sorted(axis + rank if axis < 0 else axis for axis in axes) == list(range(rank))
        return call(op_type, {"X": input}, {"dim": axes or [0], "keep_dim": keep_dim, "reduce_all": whole}, name=name)

    layer.__name__ = layer.__qualname__ = op_type
    layer.__doc__ = f"{result}, over the axes `dim` or over all."
    return layer


reduce_all = _reduction("reduce_all", "Whether every element is true")
reduce_any = _reduction("reduce_any", "Whether any element is true")
reduce_max = _reduction("reduce_max", "The greatest element")
reduce_mean = _reduction("reduce_mean", "The mean")
reduce_min = _reduction("reduce_min", "The least element")
reduce_prod = _reduction("reduce_prod", "The product")
reduce_sum = _reduction("reduce_sum", "The sum")


def mean(x: Variable, name: str | None = None) -> Variable:
    """The mean of all elements."""
    return call("mean", {"X": x}, name=name)
