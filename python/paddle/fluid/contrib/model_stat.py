"""A table of a program's weights and arithmetic."""

from __future__ import annotations

import math

from ..framework import Operator, Program

__all__ = ["summary"]

_ACTIVATIONS = ("sigmoid", "tanh", "relu", "leaky_relu", "prelu")
_HEADINGS = ("No.", "TYPE", "INPUT", "OUTPUT", "PARAMs", "FLOPs")


def _measure(op: Operator) -> tuple[tuple[int, ...], tuple[int, ...], int, int] | None:
    """For one sample: the shapes of the input and the output, the number of weights and that of operations."""

    def shape(*slots: str) -> tuple[int, ...]:
        known = op.desc.inputs() | op.desc.outputs()
        return op.block._var_recursive(next(known[slot][0] for slot in slots if known.get(slot))).shape

    if op.type not in ("conv2d", "depthwise_conv2d", "mul", "batch_norm", "pool2d", *_ACTIVATIONS):
        return None
    given, result = shape("Input", "X")[1:], shape("Output", "Out", "Y")[1:]
    elements = math.prod(result)
    if op.type.endswith("conv2d"):
        return given, result, math.prod(shape("Filter")), 2 * elements * math.prod(shape("Filter")[1:])
    if op.type == "mul":
        return given, result, math.prod(shape("Y")), elements * shape("Y")[0]
    if op.type == "batch_norm":
        return given, result, 2 * shape("Mean")[0], 2 * elements
    if op.type == "pool2d":
        return (
            given,
            result,
            0,
            math.prod(given) if op.attr("global_pooling") else elements * math.prod(op.attr("ksize")),
        )
    return given, result, math.prod(shape("Alpha")) if op.type == "prelu" else 0, elements


def summary(main_prog: Program) -> None:
    """Prints a row for each convolution, dense product, batch norm, pooling and common activation, and the totals."""
    measured = [(op.type, *row) for block in main_prog.blocks for op in block.ops if (row := _measure(op))]
    table = [_HEADINGS, *([str(cell) for cell in (number, *row)] for number, row in enumerate(measured))]
    widths = [max(map(len, column)) for column in zip(*table)]
    for cells in table:
        print(" | ".join(map(str.rjust, cells, widths)))
    weights, operations = sum(row[3] for row in measured), sum(row[4] for row in measured)
    print(f"Total PARAMs: {weights}({weights / 1e6:.4f}M)\nTotal FLOPs: {operations}({operations / 1e9:.2f}G)")
