"""The arguments that convolutions and pools share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Union

Size = Union[int, Sequence[int]]
Padding = Union[str, int, Sequence[int], Sequence[Sequence[int]]]


def is_channels_last(data_format: str, axes: int = 2) -> bool:
    spatial = "DHW"[-axes:]
    if data_format not in (f"NC{spatial}", f"N{spatial}C"):
        raise ValueError(f"the layout must be 'NC{spatial}' or 'N{spatial}C', not {data_format!r}")
    return data_format.endswith("C")


def padding_attrs(padding: Any, axes: int, channels_last: bool) -> dict[str, Any]:
    """`paddings` and `padding_algorithm`.

    Padding is "SAME", "VALID", one number, one or two for each spatial axis, or a pair for each axis of the tensor.
    """
    if isinstance(padding, str):
        if padding.upper() not in ("SAME", "VALID"):
            raise ValueError(f"padding must be 'SAME', 'VALID' or numbers, not {padding!r}")
        return {"paddings": [0] * axes, "padding_algorithm": padding.upper()}
    if not isinstance(padding, (list, tuple)):
        return {"paddings": [int(padding)] * axes, "padding_algorithm": "EXPLICIT"}
    sizes = list(padding)
    if len(sizes) == axes + 2 and isinstance(sizes[0], (list, tuple)):
        if any(sizes.pop(-1 if channels_last else 1)) or any(sizes.pop(0)):
            raise ValueError(f"the batch and channel axes cannot be padded, as they are in {padding}")
        sizes = [size for pair in sizes for size in pair]
    if len(sizes) not in (axes, 2 * axes):
        raise ValueError(f"padding must have {axes} or {2 * axes} numbers, or {axes + 2} pairs, not {padding}")
    if len(sizes) == 2 * axes and sizes[::2] == sizes[1::2]:
        sizes = sizes[::2]
    return {"paddings": [int(size) for size in sizes], "padding_algorithm": "EXPLICIT"}
