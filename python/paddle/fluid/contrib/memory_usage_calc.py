"""Estimating a program's memory."""

from __future__ import annotations

import math

import numpy as np

from ..data_feeder import check_type
from ..framework import Program, VarType, convert_dtype


def memory_usage(program: Program, batch_size: int) -> tuple[float, float, str]:
    """A low and a high estimate, and their unit: 5% and 10% above the size of all that block 0's ops write.

    A run reuses buffers, so it usually needs less.
    """
    check_type(program, "program", Program, "memory_usage")
    if batch_size <= 0:
        raise ValueError(f"batch_size must be positive, not {batch_size}")
    block, total = program.global_block(), 0.0
    written = {name for op in block.ops for name in op.output_arg_names}
    for variable in block.vars.values():
        if variable.name not in written or variable.type != VarType.LOD_TENSOR:
            continue
        if sum(size < 0 for size in variable.shape) > 1:
            raise ValueError(f"{variable.name} has the shape {list(variable.shape)}, with more than one unknown size")
        count = math.prod(batch_size if size < 0 else size for size in variable.shape)
        total += count * np.dtype(convert_dtype(variable.dtype)).itemsize
    power = (total > 1024) + (total > 1024**2)
    total /= 1024**power
    return total * 1.05, total * 1.1, ("B", "KB", "MB")[power]
