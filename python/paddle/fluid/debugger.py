"""Looking at a program, as pseudocode or as a drawing."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import Any

from .core import AttrType
from .framework import Block, Operator, OpProtoHolder, OpRole, Program, Variable, VarType, convert_dtype, drawing

__all__ = ["draw_block_graphviz", "pprint_block_codes", "pprint_program_codes"]

_LABELS = OpProtoHolder.generated_op_attr_names()


def _declaration(variable: Variable) -> str:
    if variable.type not in (VarType.LOD_TENSOR, VarType.SELECTED_ROWS, VarType.LOD_TENSOR_ARRAY):
        return f"var {variable.name}: {variable.type.name}"
    return f"var {variable.name}: {variable.type.name} {convert_dtype(variable.dtype)} {list(variable.shape)}"


def _statement(op: Operator) -> str:
    def value(name: str) -> str:
        return f"block {op._block_attr_id(name)}" if op.attr_type(name) == AttrType.BLOCK else repr(op.attr(name))

    inputs = [f"{slot}={'|'.join(names)}" for slot, names in op.desc.inputs().items() if names]
    attrs = [f"{name}={value(name)}" for name in sorted(op.attr_names) if name not in _LABELS]
    return f"{', '.join(op.output_arg_names)} = {op.type}({', '.join(inputs + attrs)})"


def _is_backward(op: Operator) -> bool:
    return op.has_attr("op_role") and bool(op.attr("op_role") & OpRole.Backward)


def pprint_block_codes(block_desc: Block, show_backward: bool = False) -> str:
    """The block as text: a line for each variable, and then one for each op."""
    ops = [op for op in block_desc.ops if show_backward or not _is_backward(op)]
    hidden = {name for op in block_desc.ops if _is_backward(op) and not show_backward for name in op.output_arg_names}
    variables = [variable for name, variable in block_desc.vars.items() if name not in hidden]
    heading = f"// block {block_desc.idx}, in block {block_desc.parent_idx}"
    return "\n".join([heading, *map(_declaration, variables), *map(_statement, ops), ""])


def pprint_program_codes(program_desc: Program) -> str:
    """Every block as text, without the backward pass."""
    return "\n".join(map(pprint_block_codes, program_desc.blocks))


def draw_block_graphviz(
    block: Block, highlights: Sequence[str] | None = None, path: str | os.PathLike[str] = "./temp.dot"
) -> None:
    """Writes the block and those under it in Graphviz's language. Ops on variables that match a pattern are red."""

    def is_marked(op: Any) -> bool:
        names = [*op.input_arg_names, *op.output_arg_names]
        return any(re.match(pattern, name) for pattern in highlights or () for name in names)

    with open(path, "w", encoding="utf-8") as file:
        file.write(drawing.dot(block.program, block.idx, is_marked))
