from __future__ import annotations

from typing import Any

from .dtypes import convert_dtype
from .variable import Variable

_TYPES = {"float32": "complex64", "float64": "complex128"}


class ComplexVariable:
    """A complex tensor as two real ones. `paddle.complex` computes with them."""

    def __init__(self, real: Variable, imag: Variable) -> None:
        kinds = [(convert_dtype(part.dtype), list(part.shape)) for part in (real, imag)]
        if kinds[0] != kinds[1] or kinds[0][0] not in _TYPES:
            raise ValueError(f"both parts need one shape, and float32 or float64, not {kinds[0]} and {kinds[1]}")
        self.real, self.imag = real, imag

    @property
    def name(self) -> dict[str, str]:
        return {"real": self.real.name, "imag": self.imag.name}

    @name.setter
    def name(self, name: str) -> None:
        self.real.name, self.imag.name = f"{name}.real", f"{name}.imag"

    @property
    def dtype(self) -> str:
        return _TYPES[convert_dtype(self.real.dtype)]

    @property
    def shape(self) -> Any:
        return self.real.shape

    def numpy(self) -> Any:
        """The values as an array of complex numbers."""
        value = self.real.numpy().astype(self.dtype)
        value.imag = self.imag.numpy()
        return value

    def __repr__(self) -> str:
        return f"REAL: {self.real}\nIMAG: {self.imag}"
