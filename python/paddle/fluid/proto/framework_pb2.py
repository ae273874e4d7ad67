"""The messages of framework.proto. `VarType`'s codes and `TensorDesc` work without Python's protobuf package."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from ...missing import missing_name
from .. import core
from .messages import definitions

_DATA_TYPE_TAG, _DIM_TAG = 0x08, 0x10
_WRAP = 1 << 64


def _varint(number: int) -> bytes:
    number %= _WRAP
    *leading, last = [number >> shift & 0x7F for shift in range(0, max(number.bit_length(), 1), 7)]
    return bytes([*(group | 0x80 for group in leading), last])


def _varints(data: bytes) -> Iterator[int]:
    number = shift = 0
    for byte in data:
        number, shift = number | (byte & 0x7F) << shift, shift + 7
        if byte < 0x80:
            yield number - _WRAP if number >= _WRAP // 2 else number
            number = shift = 0
        elif shift >= 64:
            break
    if shift:
        raise ValueError("the bytes are no TensorDesc: a number does not end")


class VarType:
    """Has each member of `core.VarDesc.VarType`, such as FP32, as a plain integer."""

    class TensorDesc:
        def __init__(self, data_type: int = 0, dims: Sequence[int] = ()) -> None:
            self.data_type, self.dims = data_type, list(dims)

        @classmethod
        def FromString(cls, serialized: bytes) -> VarType.TensorDesc:
            desc = cls()
            desc.ParseFromString(serialized)
            return desc

        def ParseFromString(self, serialized: bytes) -> int:
            numbers = list(_varints(serialized))
            tags, values = numbers[::2], numbers[1::2]
            if tags != [_DATA_TYPE_TAG] + [_DIM_TAG] * (len(values) - 1) or not values:
                raise ValueError("the bytes are no TensorDesc: it holds a data type and then the sizes")
            self.data_type, *self.dims = values
            return len(serialized)

        def SerializeToString(self) -> bytes:
            fields = [(_DATA_TYPE_TAG, self.data_type), *((_DIM_TAG, size) for size in self.dims)]
            return b"".join(_varint(tag) + _varint(int(value)) for tag, value in fields)


for _name, _member in core.VarDesc.VarType.__members__.items():
    setattr(VarType, _name, int(_member))


def __getattr__(name: str) -> Any:
    if name[:1].isupper() and name in definitions():
        return definitions()[name]
    raise missing_name(__name__, name)
