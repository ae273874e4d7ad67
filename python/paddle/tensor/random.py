"""Random tensors. `paddle.seed` makes them repeatable."""

from __future__ import annotations

from typing import Any

from ..fluid.framework import DTypeLike, Variable, mode
from ..framework import seed as set_seed
from ..framework.dtypes import as_dtype
from .dispatch import Value, call, composed
from .operands import converted, size_arguments, sizes_of

__all__ = [
    "bernoulli",
    "get_rng_state",
    "multinomial",
    "normal",
    "poisson",
    "rand",
    "randint",
    "randint_like",
    "randn",
    "randperm",
    "set_rng_state",
    "standard_normal",
    "uniform",
]


def get_rng_state(device: Any = None) -> list[int]:
    """A state for `set_rng_state`. All devices share one stream, which this call seeds anew from itself."""
    with mode.switched(True):
        high, low = randint(0, 2**31 - 1, [2]).tolist()
    state = [high << 31 | low]
    set_rng_state(state)
    return state


def set_rng_state(state_list: list[int], device: Any = None) -> None:
    """Repeats the random numbers that followed `get_rng_state`."""
    set_seed(state_list[0])


def _draw(op_type: str, shape: Any, dtype: DTypeLike, **attrs: Any) -> Value:
    inputs, sizes = size_arguments(shape, "ShapeTensor", "ShapeTensorList")
    made = call(op_type, inputs, {"shape": sizes, "dtype": as_dtype(dtype), **attrs})
    made.stop_gradient = True
    return made


def uniform(
    shape: Any, dtype: DTypeLike = None, min: Any = -1.0, max: Any = 1.0, seed: int = 0, name: str | None = None
) -> Value:
    """Numbers spread evenly over [min, max). With a seed of its own, every call gives the same ones."""
    if isinstance(min, Variable) or isinstance(max, Variable):
        return uniform(shape, dtype, 0, 1, seed) * (max - min) + min
    return _draw("uniform_random", shape, dtype, min=float(min), max=float(max), seed=seed)


def rand(shape: Any, dtype: DTypeLike = None, name: str | None = None) -> Value:
    """Numbers spread evenly over [0, 1)."""
    return uniform(shape, dtype, 0, 1)


def gaussian(
    shape: Any, mean: float = 0.0, std: float = 1.0, seed: int = 0, dtype: DTypeLike = None, name: str | None = None
) -> Value:
    """Normally distributed numbers."""
    return _draw("gaussian_random", shape, dtype, mean=float(mean), std=float(std), seed=seed)


def standard_normal(shape: Any, dtype: DTypeLike = None, name: str | None = None) -> Value:
    """Normally distributed numbers of mean 0 and deviation 1."""
    return gaussian(shape, dtype=dtype)


def randn(shape: Any, dtype: DTypeLike = None, name: str | None = None) -> Value:
    """Normally distributed numbers of mean 0 and deviation 1."""
    return gaussian(shape, dtype=dtype)


@composed
def normal(mean: Any = 0.0, std: Any = 1.0, shape: Any = None, name: str | None = None) -> Value:
    """Normally distributed numbers. If the mean or the deviation is a tensor, they have its shape."""
    model = mean if isinstance(mean, Variable) else std
    if not isinstance(model, Variable):
        return gaussian(shape, mean, std)
    if isinstance(std, Variable) and std is not model and len(std.shape) != 0:
        std = converted(std, model.dtype).reshape(sizes_of(model))
    made = gaussian(sizes_of(model), dtype=model.dtype) * std + mean
    made.stop_gradient = True
    return made


def randint(
    low: int = 0, high: int | None = None, shape: Any = (1,), dtype: DTypeLike = None, name: str | None = None
) -> Value:
    """Integers from `low` to `high` - 1, or without `high`, from 0 to `low` - 1."""
    low, high = (0, low) if high is None else (low, high)
    return _draw("randint", shape, "int64" if dtype is None else dtype, low=int(low), high=int(high))


@composed
def randint_like(
    x: Value, low: int = 0, high: int | None = None, dtype: DTypeLike = None, name: str | None = None
) -> Value:
    """`randint` in the shape and type of x."""
    return converted(randint(low, high, sizes_of(x)), x.dtype if dtype is None else dtype)


def randperm(n: int, dtype: DTypeLike = "int64", name: str | None = None) -> Value:
    """The integers below n in a random order."""
    return call("randperm", {}, {"n": int(n), "dtype": as_dtype(dtype)})


def bernoulli(x: Value, name: str | None = None) -> Value:
    """For each probability, 1 with that chance and otherwise 0."""
    return call("bernoulli", {"X": x})


def poisson(x: Value, name: str | None = None) -> Value:
    """For each mean, a count from the Poisson distribution."""
    return call("poisson", {"X": x})


def multinomial(x: Value, num_samples: int = 1, replacement: bool = False, name: str | None = None) -> Value:
    """For each row of weights, that many columns drawn by them."""
    return call("multinomial", {"X": x}, {"num_samples": int(num_samples), "replacement": replacement})
