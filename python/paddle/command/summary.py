"""What a model holds."""

from __future__ import annotations

import collections
import math
from argparse import Namespace
from typing import Any

from ..fluid import _core, core
from ..fluid.framework import VarType, convert_dtype
from .arrays import example_shape
from .model import Model, Report


def _described(var: Any) -> dict[str, Any]:
    if var.type not in (VarType.LOD_TENSOR, VarType.LOD_TENSOR_ARRAY):
        return {"name": var.name, "dtype": var.type.name.lower(), "shape": [], "lod_level": 0}
    return {"name": var.name, "dtype": convert_dtype(var.dtype), "shape": list(var.shape), "lod_level": var.lod_level}


def _factors(op: Any) -> list[int]:
    """Sizes whose product is the op's multiply-adds, if it is a product, a convolution or a recurrent layer."""

    def shape(names: list[str]) -> list[int]:
        return list(op.block._var_recursive(names[0]).shape)

    def attr(*names: str) -> Any:
        return next((op.attr(name) for name in names if op.has_attr(name)), None)

    if op.type == "mul":
        return shape(op.output("Out")) + shape(op.input("Y"))[: attr("y_num_col_dims") or 1]
    if op.type in ("matmul", "matmul_v2", "bmm"):
        return shape(op.output("Out")) + [shape(op.input("X"))[-2:][0 if attr("transpose_X", "trans_x") else -1]]
    if "conv" in op.type and "Output" in op.output_names:
        return (
            shape(op.input("Input") if "transpose" in op.type else op.output("Output")) + shape(op.input("Filter"))[1:]
        )
    if op.type in ("lstm", "gru"):
        return shape(op.input("Input"))[:1] + shape(op.input("Weight"))
    return shape(op.input("X"))[:1] + shape(op.input("Filter")) if op.type == "sequence_conv" else [0]


def _multiply_adds(model: Model, shapes: dict[str, list[int]]) -> tuple[int, int]:
    """Their number for those input shapes, and how many ops are left out since only a run would tell their sizes."""
    program = model.program.clone()
    for var in model.inputs:
        program.global_block().var(var.name).desc.set_shape(shapes.get(var.name) or example_shape(var))
    total = unknown = 0
    for op in (op for block in program.blocks for op in block.ops if op.type not in ("feed", "fetch")):
        try:
            op.desc.infer()
        except core.EnforceNotMet:
            if shapes:
                raise
        factors = _factors(op)
        if min(factors) < 0 or op.block.idx > 0 < min(factors):
            unknown += 1
        else:
            total += math.prod(factors)
    return total, unknown


def _problem(model: Model) -> str | None:
    try:
        model.program.desc.verify()
    except core.EnforceNotMet as error:
        return str(error)
    return None


def _text(facts: dict[str, Any]) -> str:
    lines = [f"{facts['file']}: {facts['blocks']} block(s), {sum(facts['ops'].values())} ops"]
    for side in ("inputs", "outputs"):
        lines.append(f"{side}:")
        for var in facts[side]:
            levels = f", {var['lod_level']} LoD level(s)" if var["lod_level"] else ""
            lines.append(f"  {var['name']}: {var['dtype']} {var['shape']}{levels}")
    lines.append(f"parameters: {len(facts['parameters'])} tensors, {facts['parameter_elements']:,} elements")
    if not facts["problem"]:
        left_out = f", and {facts['ops_of_unknown_size']} ops of unknown size" * bool(facts["ops_of_unknown_size"])
        lines.append(f"multiply-adds: {facts['multiply_adds']:,}{left_out}")
    lines += ["ops:", *(f"  {count:6} {name}" for name, count in facts["ops"].items())]
    return "\n".join([*lines, f"cannot run: {facts['problem']}" if facts["problem"] else "every op is supported"])


def inspect(model: Model, args: Namespace) -> Report:
    """Lists a model's inputs, outputs, ops and parameters, and whatever is unsupported."""
    ops = collections.Counter(op.type for block in model.program.blocks for op in block.ops)
    problem = _problem(model)
    multiply_adds, unknown = (None, None) if problem else _multiply_adds(model, model.by_input(args.shape))
    parameters = list(map(_described, model.weights))
    facts = {
        "file": str(model.file),
        "version": model.program._version(),
        "inputs": list(map(_described, model.inputs)),
        "outputs": list(map(_described, model.outputs)),
        "blocks": model.program.num_blocks,
        "ops": dict(ops.most_common()),
        "parameters": parameters,
        "parameter_elements": sum(math.prod(each["shape"]) for each in parameters),
        "multiply_adds": multiply_adds,
        "ops_of_unknown_size": unknown,
        "unsupported": sorted(ops.keys() - _core.describe_ops().keys() - {"feed", "fetch"}),
        "problem": problem,
    }
    return facts, _text(facts)
