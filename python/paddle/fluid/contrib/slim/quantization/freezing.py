"""Turning a program that simulates quantisation into one whose weights are levels."""

from __future__ import annotations

from typing import Any

import numpy as np

from ....executor import _fetch_var
from ....framework import Block, Operator, Program, convert_dtype
from .simulation import FACTORS, forward_ops, highest_level, result_of

_RESTORING = ("fake_dequantize_max_abs", "fake_channel_wise_dequantize_max_abs")


def largest_magnitudes(weight: np.ndarray, axis: int | None) -> np.ndarray:
    """The largest magnitude of each channel on that axis, or of all; with every axis kept."""
    others = tuple(each for each in range(weight.ndim) if each != axis)
    return np.abs(weight).max(others, keepdims=True, initial=0)


def levels_of(weight: np.ndarray, scales: np.ndarray, bits: int) -> np.ndarray:
    """The nearest levels, as floats. `scales` are the magnitudes that the highest level stands for."""
    return np.round(np.clip(weight / np.where(scales > 0, scales, 1), -1, 1) * highest_level(bits))


def _store(block: Block, name: str, array: np.ndarray, scope: Any, place: Any) -> None:
    if not block.has_var(name):
        block.create_var(name=name, shape=array.shape, dtype=array.dtype, persistable=True)
    scope.var(name).get_tensor().set(array, place)


def _remove_unused(program: Program) -> None:
    """Removes the rounding ops that nothing reads any longer, and then the variables that no op names."""
    block = program.global_block()
    read = {name for inner in program.blocks[1:] for op in inner.ops for name in op.input_arg_names}
    for index, op in reversed(list(enumerate(block.ops))):
        if op.type.startswith("fake_") and op.output("Out")[0] not in read and ".quantized" in op.output("Out")[0]:
            block._remove_op(index)
        else:
            read.update(op.input_arg_names)
    for name in block.vars.keys() - read - program._written_names():
        if not block.var(name).is_data:
            block._remove_var(name)


def _freeze_weight(block: Block, rounding: Operator, scope: Any, place: Any) -> np.ndarray:
    """Replaces the weight in the scope by its levels, and returns its scales."""
    name = rounding.input("X")[0]
    weight = np.asarray(_fetch_var(name, scope))
    if "InScale" in rounding.input_names:
        scales = np.asarray(_fetch_var(rounding.input("InScale")[0], scope))
    else:
        scales = largest_magnitudes(weight, 0 if "channel_wise" in rounding.type else None)
    _store(block, name, levels_of(weight, scales, rounding.attr("bit_length")).astype(weight.dtype), scope, place)
    return scales.reshape(-1)


def freeze(program: Program, scope: Any, place: Any) -> None:
    """Makes each product of a rounded activation and a rounded weight multiply levels, and rescale its result.

    A weight that anything else reads as well stays as it is, and so does the simulation around it.
    """
    block = program.global_block()
    writers = {name: op for op in block.ops for name in op.output_arg_names}
    products: dict[Operator, list[Operator]] = {}  # The rounding ops of each one's activation and weight.
    for op in forward_ops(block, FACTORS):
        restoring = [writers.get(op.input(slot)[0]) for slot in FACTORS[op.type]]
        pair = [writers[each.input("X")[0]] for each in restoring if each is not None and each.type in _RESTORING]
        if [block.var(each.input("X")[0]).persistable for each in pair if "_quantize_" in each.type] == [False, True]:
            products[op] = pair
    readers: dict[str, set[Operator]] = {}
    for op in (op for inner in program.blocks for op in inner.ops):
        for name in op.input_arg_names:
            readers.setdefault(name, set()).add(op)

    scales: dict[str, np.ndarray] = {}
    for op, (of_input, of_weight) in products.items():
        weight, slots = of_weight.input("X")[0], FACTORS[op.type]
        if readers[weight] != {of_weight} or not readers[op.input(slots[1])[0]] <= products.keys():
            continue
        if weight not in scales:
            scales[weight] = _freeze_weight(block, of_weight, scope, place)
        op.desc.set_input(slots[0], of_input.output("Out"))
        op.desc.set_input(slots[1], [weight])
        # The result keeps its name, so that a script which fetches it gets the true values.
        result = block.var(result_of(op))
        levels = block.create_var(name=f"{result.name}.levels", shape=result.shape, dtype=result.dtype)
        op._rename_output(result.name, levels.name)
        bits = [of_weight.attr("bit_length"), of_input.attr("bit_length")]
        if "channel_wise" in of_weight.type:
            _store(block, f"{weight}.channel_scale", scales[weight], scope, place)
            inputs = {"X": levels, "Scales": [f"{weight}.channel_scale", *of_input.output("OutScale")]}
            block._insert_op(op.idx + 1, _RESTORING[1], inputs, {"Out": result}, {"quant_bits": bits})
        else:
            max_range = highest_level(bits[0]) * highest_level(bits[1]) / (float(scales[weight][0]) or 1)
            inputs = {"X": levels, "Scale": of_input.output("OutScale")}
            block._insert_op(op.idx + 1, _RESTORING[0], inputs, {"Out": result}, {"max_range": max_range})
    _remove_unused(program)


def store_as_int8(program: Program, scope: Any, place: Any) -> None:
    """Makes frozen products read `<weight>.int8`."""
    block = program.global_block()
    for op in forward_ops(block, FACTORS):
        weight = block.var(op.input(FACTORS[op.type][1])[0])
        if weight.persistable and result_of(op).endswith(".levels") and convert_dtype(weight.dtype) != "int8":
            levels = np.asarray(_fetch_var(weight.name, scope))
            if np.abs(levels).max(initial=0) > 127:
                raise ValueError(f"the levels of {weight.name} need more than 8 bits")
            _store(block, f"{weight.name}.int8", levels.astype("int8"), scope, place)
            op._rename_input(weight.name, f"{weight.name}.int8")
    _remove_unused(program)
