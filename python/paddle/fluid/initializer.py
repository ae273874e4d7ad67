"""How parameters get their first values. An initializer adds one op to the startup program."""

from __future__ import annotations

import math
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from .framework import Block, Operator, VarBase, Variable, VarType, convert_dtype, convert_np_dtype_to_dtype_, mode
from .framework.dispatch import no_recording
from .wrapped_decorator import signature_safe_contextmanager

global_initializers: list[Any] = [None, None]  # For weights and biases; they outrank a layer's own choice.


def seed_for(variable: Variable, seed: int | None, purpose: str = "") -> int:
    """An op's own seed, or else one from the program's. That differs by variable, so equal shapes differ in value."""
    program_seed = variable.block.program.random_seed
    if seed or not program_seed or isinstance(variable, VarBase):
        return seed or 0
    return zlib.crc32(f"{program_seed} {variable.name}{purpose}".encode()) >> 1 or 1


def value_attrs(array: np.ndarray) -> dict[str, Any]:
    """The attributes with which the op assign_value makes that array."""
    dtype = convert_np_dtype_to_dtype_(array.dtype)
    names = {VarType.FP64: "fp64", VarType.INT64: "int64", VarType.BOOL: "bool"}
    name = names.get(dtype, "fp32" if array.dtype.kind == "f" else "int32")
    return {"shape": array.shape, "dtype": dtype, f"{name}_values": array.ravel().tolist()}


class Initializer:
    def __call__(self, var: Variable, block: Block | None = None) -> Any:
        """Fills an eager tensor at once. For a variable, returns the op that it put first in the block."""
        if isinstance(var, VarBase):
            with mode.switched(True), no_recording():
                return self._fill(var)
        return self._prepend(var, block or var.block)

    def _fill(self, var: VarBase) -> None:
        stops = var.stop_gradient
        self._prepend(var, var.block)
        var.stop_gradient = stops

    def _prepend(self, var: Variable, block: Block) -> Operator:
        op_type, attrs = self._op(var)
        return block._prepend_op(op_type, {}, {"Out": var}, {"shape": var.shape, "dtype": var.dtype, **attrs})

    def _op(self, var: Variable) -> tuple[str, dict[str, Any]]:
        raise NotImplementedError

    def _compute_fans(self, var: Variable) -> tuple[int, int]:
        """A matrix is [in, out]; a filter is [out, in, ...]."""
        shape = var.shape or (1,)
        if len(shape) <= 2:
            return shape[0], shape[-1]
        return shape[1] * math.prod(shape[2:]), shape[0] * math.prod(shape[2:])


class ConstantInitializer(Initializer):
    """Fills a parameter with one value."""

    def __init__(self, value: float = 0.0, force_cpu: bool = False) -> None:
        self._value = value

    def _op(self, var: Variable) -> tuple[str, dict[str, Any]]:
        return "fill_constant", {"value": float(self._value), "str_value": str(np.asarray(self._value).item())}


class UniformInitializer(Initializer):
    """Draws evenly from between `low` and `high`."""

    def __init__(
        self,
        low: float = -1.0,
        high: float = 1.0,
        seed: int = 0,
        diag_num: int = 0,
        diag_step: int = 0,
        diag_val: float = 1.0,
    ) -> None:
        if low > high:
            raise ValueError(f"low, {low}, is greater than high, {high}")
        self._seed = seed
        self._attrs = {"min": low, "max": high, "diag_num": diag_num, "diag_step": diag_step, "diag_val": diag_val}

    def _op(self, var: Variable) -> tuple[str, dict[str, Any]]:
        return "uniform_random", {**self._attrs, "seed": seed_for(var, self._seed)}


class NormalInitializer(Initializer):
    """Draws from the normal distribution with mean `loc` and standard deviation `scale`."""

    _OP_TYPE = "gaussian_random"

    def __init__(self, loc: float = 0.0, scale: float = 1.0, seed: int = 0) -> None:
        self._mean, self._std_dev, self._seed = loc, scale, seed

    def _op(self, var: Variable) -> tuple[str, dict[str, Any]]:
        return self._OP_TYPE, {"mean": self._mean, "std": self._std_dev, "seed": seed_for(var, self._seed)}


class TruncatedNormalInitializer(NormalInitializer):
    """Draws from a normal distribution, within two standard deviations of its mean."""

    _OP_TYPE = "truncated_gaussian_random"


def _with_variance(variance: float, uniform: bool, seed: int) -> Initializer:
    limit = math.sqrt(3 * variance)
    return UniformInitializer(-limit, limit, seed) if uniform else NormalInitializer(0, math.sqrt(variance), seed)


class XavierInitializer(Initializer):
    """Variance 2 / (fan_in + fan_out)."""

    def __init__(
        self, uniform: bool = True, fan_in: float | None = None, fan_out: float | None = None, seed: int = 0
    ) -> None:
        self._uniform, self._fans, self._seed = uniform, (fan_in, fan_out), seed

    def _op(self, var: Variable) -> tuple[str, dict[str, Any]]:
        fans = sum(own if given is None else given for given, own in zip(self._fans, self._compute_fans(var)))
        return _with_variance(2 / (fans or 1), self._uniform, self._seed)._op(var)


class MSRAInitializer(Initializer):
    """Variance 2 / fan_in."""

    _squared_gain = 2.0

    def __init__(self, uniform: bool = True, fan_in: float | None = None, seed: int = 0) -> None:
        self._uniform, self._fan_in, self._seed = uniform, fan_in, seed

    def _op(self, var: Variable) -> tuple[str, dict[str, Any]]:
        fan_in = self._fan_in or self._compute_fans(var)[0] or 1
        return _with_variance(self._squared_gain / fan_in, self._uniform, self._seed)._op(var)


class ArrayInitializer(Initializer):
    """Its values are worked out on the host."""

    def _array(self, shape: list[int]) -> np.ndarray:
        raise NotImplementedError

    def _checked_array(self, var: Variable) -> np.ndarray:
        array = self._array(list(var.shape))
        if array.size != math.prod(var.shape):
            raise ValueError(f"{var.name} has the shape {list(var.shape)}, but its value {list(array.shape)}")
        return array

    def _fill(self, var: VarBase) -> None:
        var.set_value(self._checked_array(var).astype(convert_dtype(var.dtype), copy=False).reshape(var.shape))

    def _op(self, var: Variable) -> tuple[str, dict[str, Any]]:
        return "assign_value", {**value_attrs(self._checked_array(var)), "shape": var.shape, "dtype": var.dtype}


class NumpyArrayInitializer(ArrayInitializer):
    """Gives a parameter the values of an array."""

    def __init__(self, value: np.ndarray) -> None:
        self._value = np.asarray(value)

    def _array(self, shape: list[int]) -> np.ndarray:
        return self._value


class BilinearInitializer(ArrayInitializer):
    """The filter with which a transposed convolution interpolates linearly."""

    def _array(self, shape: list[int]) -> np.ndarray:
        if len(shape) != 4 or shape[2] != shape[3]:
            raise ValueError(f"Bilinear needs a square filter of four axes, not {shape}")
        factor = math.ceil(shape[3] / 2)
        line = 1 - np.abs(np.arange(shape[3]) / factor - (2 * factor - 1 - factor % 2) / (2 * factor))
        return np.broadcast_to(np.outer(line, line).astype("float32"), shape)


def force_init_on_cpu() -> bool:
    return False


@signature_safe_contextmanager
def init_on_cpu() -> Iterator[None]:
    """The executor places every value itself, so this changes nothing."""
    yield


Constant = ConstantInitializer
Uniform = UniformInitializer
Normal = NormalInitializer
TruncatedNormal = TruncatedNormalInitializer
Xavier = XavierInitializer
MSRA = MSRAInitializer
Bilinear = BilinearInitializer
NumpyArray = NumpyArrayInitializer
