"""Random tensors and dropout. A seed of 0 means none."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..framework import DTypeLike, Variable, convert_np_dtype_to_dtype_, mode
from ..initializer import seed_for
from ..layer_helper import LayerHelper, call
from .utils import Sizes, split_sizes

__all__ = [
    "dropout",
    "gaussian_random",
    "gaussian_random_batch_size_like",
    "uniform_random",
    "uniform_random_batch_size_like",
]


def _draw(op_type: str, shape: Sizes, dtype: DTypeLike, like: Variable | None = None, **attrs: Any) -> Variable:
    inputs, sizes = split_sizes(shape, "ShapeTensor", "ShapeTensorList")
    return call(
        op_type, {"Input": like, **inputs}, {"shape": sizes, "dtype": convert_np_dtype_to_dtype_(dtype), **attrs}
    )


def uniform_random(
    shape: Sizes, dtype: DTypeLike = "float32", min: float = -1.0, max: float = 1.0, seed: int = 0
) -> Variable:
    """Draws evenly from between `min` and `max`."""
    return _draw("uniform_random", shape, dtype, min=min, max=max, seed=seed)


def gaussian_random(
    shape: Sizes, mean: float = 0.0, std: float = 1.0, seed: int = 0, dtype: DTypeLike = "float32"
) -> Variable:
    """Draws from a normal distribution."""
    return _draw("gaussian_random", shape, dtype, mean=mean, std=std, seed=seed)


def uniform_random_batch_size_like(
    input: Variable,
    shape: Sequence[int],
    dtype: DTypeLike = "float32",
    input_dim_idx: int = 0,
    output_dim_idx: int = 0,
    min: float = -1.0,
    max: float = 1.0,
    seed: int = 0,
) -> Variable:
    """Draws evenly from between `min` and `max`, with one size of `shape` taken from `input`."""
    axes: dict[str, Any] = {"input_dim_idx": input_dim_idx, "output_dim_idx": output_dim_idx}
    return _draw("uniform_random_batch_size_like", shape, dtype, input, min=min, max=max, seed=seed, **axes)


def gaussian_random_batch_size_like(
    input: Variable,
    shape: Sequence[int],
    input_dim_idx: int = 0,
    output_dim_idx: int = 0,
    mean: float = 0.0,
    std: float = 1.0,
    seed: int = 0,
    dtype: DTypeLike = "float32",
) -> Variable:
    """Draws from a normal distribution, with one size of `shape` taken from `input`."""
    axes: dict[str, Any] = {"input_dim_idx": input_dim_idx, "output_dim_idx": output_dim_idx}
    return _draw("gaussian_random_batch_size_like", shape, dtype, input, mean=mean, std=std, seed=seed, **axes)


def dropout(
    x: Variable,
    dropout_prob: float,
    is_test: bool = False,
    seed: int | None = None,
    name: str | None = None,
    dropout_implementation: str = "downgrade_in_infer",
) -> Variable:
    """Zeroes elements at random. With a seed, its own or the program's, the masks of successive runs repeat."""
    helper = LayerHelper("dropout", name=name)
    chosen = seed_for(x, seed, helper.name)
    attrs = {
        "dropout_prob": dropout_prob,
        "is_test": is_test or not mode.training.get(),
        "fix_seed": seed is not None or chosen != 0,
        "seed": chosen,
        "dropout_implementation": dropout_implementation,
    }
    return helper.call_many("dropout", {"X": x}, attrs, ["Out", "Mask"])[0]
