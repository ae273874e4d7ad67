"""Counting a program's ops."""

from __future__ import annotations

from collections import Counter

from ..framework import Program

__all__ = ["op_freq_statistic"]


def op_freq_statistic(program: Program) -> tuple[list[tuple[str, int]], list[tuple[str, int]]]:
    """How often block 0 has each type of op, and each pair "writer->reader", commonest first.

    Updates of parameters are left out.
    """
    parameters = {parameter.name for parameter in program.all_parameters()}
    singles: Counter[str] = Counter()
    pairs: Counter[str] = Counter()
    writers: dict[str, str] = {}
    for op in program.global_block().ops:
        written = set(op.output_arg_names) - parameters
        singles.update([op.type] if written else [])
        pairs.update(f"{writers[name]}->{op.type}" for name in op.input_arg_names if name in writers)
        writers.update(dict.fromkeys(written, op.type))
    return singles.most_common(), pairs.most_common()
