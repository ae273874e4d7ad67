"""What follows from the declared shapes of a program's weights: the other shapes, and the arithmetic."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from ....framework import Block, Operator, VarType

Shapes = Mapping[str, tuple[int, ...]]

CONVOLUTIONS = ("conv2d", "depthwise_conv2d", "conv3d")


def declared_shapes(block: Block) -> dict[str, tuple[int, ...]]:
    """Those of the block's tensors, by name."""
    return {name: var.shape for name, var in block.vars.items() if var.type == VarType.LOD_TENSOR}


def attr_or(op: Operator, name: str, fallback: Any) -> Any:
    """An attribute that the op may lack."""
    return op.attr(name) if op.has_attr(name) else fallback


def channel_axis(op: Operator, rank: int) -> int:
    """Where the op takes its images to have their channels."""
    layout = attr_or(op, "data_format", None) if "norm" not in op.type else None
    layout = layout or attr_or(op, "data_layout", "NCHW")
    return rank - 1 if layout in ("NHWC", "NDHWC") else 1


def infer_shapes(block: Block) -> None:
    """Declares each result again. Attributes that count channels, in a convolution or a reshape, follow the input."""
    before = declared_shapes(block)
    for op in block.ops:
        if op.type.startswith(CONVOLUTIONS) and "transpose" not in op.type:  # With their gradients.
            image, filters = (block.var(op.input(slot)[0]).shape for slot in ("Input", "Filter"))
            if filters[1] == 1 and (channels := image[channel_axis(op, len(image))]) > 0:
                op._set_attr("groups", channels)
        elif op.type in ("reshape", "reshape2"):
            source, sizes = block.var(op.input("X")[0]), op.attr("shape")
            if len(sizes) > 1 and sizes[1] > 0 and source.shape[1:2] != before[source.name][1:2]:
                op._set_attr("shape", [sizes[0], sizes[1] * source.shape[1] // before[source.name][1], *sizes[2:]])
        if op.type not in ("feed", "fetch"):
            op.desc.infer()


def flops(block: Block, shapes: Shapes, only_conv: bool = False) -> float:
    """The arithmetic for one sample, counted as Paddle does so that the same ratios are chosen.

    That divides a grouped convolution's work by its groups once too often, and takes a product's depth from axis 1.
    """

    def size(name: str) -> int:
        return math.prod(each for each in shapes[name][1:] if each >= 0)

    total = 0.0
    for op in block.ops:
        if op.type in CONVOLUTIONS:
            filters, out = op.input("Filter")[0], shapes[op.output("Output")[0]]
            pixels = size(op.output("Output")[0]) / out[channel_axis(op, len(out))]
            is_depthwise = op.attr("groups") > 1 and shapes[filters][1] == 1
            groups = shapes[filters][0] * op.attr("groups") / block.var(filters).shape[0]
            total += 2 * pixels * math.prod(shapes[filters]) / (groups if is_depthwise else op.attr("groups"))
        elif only_conv:
            continue
        elif op.type == "pool2d":
            total += size(op.output("Out")[0]) * op.attr("ksize")[0] ** 2
        elif op.type == "mul":
            total += 2 * abs(shapes[op.input("X")[0]][1]) * shapes[op.input("Y")[0]][1]
        elif op.type in ("relu", "sigmoid", "batch_norm"):
            total += size(op.input("X")[0])
    return total
