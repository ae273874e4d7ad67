"""Calling the op of a layer, so that a graph gets the names and outputs that Paddle gives it."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from ...fluid.framework import mode
from ...fluid.layer_helper import LayerHelper, run_if_eager
from ...tensor.classes import Tensor
from ...tensor.dispatch import Value, adopt


def call_layer(
    op_type: str,
    inputs: dict[str, Any],
    attrs: dict[str, Any] | None = None,
    slot: str = "Out",
    scratch: Sequence[str] = (),
    layer: str = "",
) -> Value:
    """The result in `slot`. In a graph, the op also has the `scratch` outputs, and is named after `layer`."""
    results = run_if_eager(op_type, inputs, attrs, {slot: None}, Tensor)
    if results is not NotImplemented:
        return results[0]
    with mode.switched(False):
        return adopt(LayerHelper(layer or op_type).call_many(op_type, inputs, attrs, [slot, *scratch])[0])


@functools.cache
def channels_last(data_format: str, axes: int | None = None) -> bool:
    """Whether the layout ends with the channels. It must have that many spatial axes, if a number is given."""
    spatial = [("L", "W"), ("HW",), ("DHW",)][axes - 1] if axes else ("", "L", "W", "HW", "DHW")
    known = list(dict.fromkeys(layout for each in spatial for layout in (f"NC{each}", f"N{each}C")))
    if data_format.upper() not in known:
        raise ValueError(f"data_format must be one of {known}, not {data_format!r}")
    return len(data_format) > 2 and data_format[-1] in "Cc"


def check_rank(x: Value, rank: int, layer: str) -> None:
    """Refuses an input with another number of axes."""
    if len(x.shape) != rank:
        raise ValueError(f"the input of {layer} must have {rank} axes, but its shape is {list(x.shape)}")
