"""A program as a picture: a box for each op, and a frame for each sub-block."""

from __future__ import annotations

import html
import subprocess
from collections.abc import Callable
from typing import Any

from ..core import AttrType
from .dtypes import VarType

MOST_OPS = 5000
_SECONDS = 60


def _label(*lines: str) -> str:
    """Graphviz reads entities and backslashes in labels, so names have both escaped."""
    plain = ("".join(each if each.isprintable() else "?" for each in line[:200]) for line in lines if line)
    return '"' + "\\n".join(html.escape(line).replace("\\", "\\\\") for line in plain) + '"'


def _shape(var: Any) -> str:
    is_tensor = var is not None and var.type == VarType.LOD_TENSOR
    return "×".join("?" if size < 0 else str(size) for size in var.shape) if is_tensor else ""


class _Drawing:
    def __init__(self, program: Any, is_marked: Callable[[Any], bool]) -> None:
        self.is_marked = is_marked
        self.lines: list[str] = []
        self.edges: dict[str, None] = {}  # They come last, since naming a node inside a frame would move it there.
        self.writers: dict[str, str] = {}
        self.undrawn = dict(enumerate(program.blocks))

    def add_block(self, block: Any) -> None:
        for index, op in enumerate(block.ops):
            node, notes = f"op{block.idx}_{index}", []
            for name in op.input_arg_names:
                var = block._find_var_recursive(name)
                if name not in self.writers and var is not None and var.persistable:
                    notes += [f"{name} {_shape(var)}"] * bool(_shape(var))
                    continue
                if name not in self.writers:
                    self.writers[name] = f"in{len(self.writers)}"
                    self.lines.append(f"{self.writers[name]} [shape=oval label={_label(name)}]")
                self.edges[f"{self.writers[name]} -> {node} [label={_label(_shape(var))} tooltip={_label(name)}]"] = (
                    None
                )
            ends = {"feed": op.output_arg_names, "fetch": op.input_arg_names}.get(op.type)
            style = " ".join(["shape=oval"] * bool(ends) + ["color=red"] * self.is_marked(op))
            box = f"{node} [{style} label={_label(*(ends or [op.type, *notes[:8]]))}]"
            inner = [op.desc._block_attr_id(n) for n in op.attr_names if op.desc.attr_type(n) == AttrType.BLOCK]
            self.lines += [f"subgraph cluster_{node} {{ style=rounded color=steelblue"] * bool(inner) + [box]
            for each in inner:
                if each in self.undrawn:
                    self.add_block(self.undrawn.pop(each))
            self.lines += ["}"] * bool(inner)
            self.writers.update(dict.fromkeys(op.output_arg_names, node))


def dot(program: Any, block: int = 0, is_marked: Callable[[Any], bool] = lambda op: False) -> str:
    """That block, and those under it, in Graphviz's language. Marked ops are red."""
    drawing = _Drawing(program, is_marked)
    drawing.add_block(drawing.undrawn.pop(block))
    # The limits trade a few crossings for a layout in seconds.
    head = "digraph program { nslimit=4 mclimit=0.5 node [shape=box fontname=sans fontsize=10] edge [fontsize=8]"
    return "\n".join([head, *drawing.lines, *drawing.edges, "}\n"])


def svg(program: Any) -> str:
    """The program as laid out by Graphviz's `dot`."""
    ops = sum(len(block.ops) for block in program.blocks)
    if ops > MOST_OPS:
        raise ValueError(f"the program has {ops} ops, and at most {MOST_OPS} are laid out")
    try:
        return subprocess.check_output(["dot", "-Tsvg"], input=dot(program), encoding="utf-8", timeout=_SECONDS)
    except (FileNotFoundError, subprocess.SubprocessError) as error:
        raise OSError(f"drawing needs Graphviz's dot, which failed: {error}") from None
