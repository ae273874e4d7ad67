"""Ops in Paddle's saved programs that Oarlock composes from others. Loading replaces each by its function's ops."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .. import tensor
from ..fluid.framework import Block, Operator, Program, as_list, program_guard
from ..tensor import linalg, stat


def _matrix_rank(x: Any, given: Any, usual: bool, number: float, hermitian: bool) -> Any:
    return linalg.matrix_rank(x, None if usual else number if given is None else given, hermitian)


def _nanmedian(x: Any, axis: list[int], keepdim: bool) -> Any:
    return stat.nanmedian(x, axis or None, keepdim)


# For each op: the function, its arguments as input slots or else attributes, and the output slots of its results.
_FUNCTIONS: dict[str, tuple[Callable[..., Any], str, str]] = {
    "bincount": (tensor.bincount, "X Weights minlength", "Out"),
    "cholesky_solve": (linalg.cholesky_solve, "X Y upper", "Out"),
    "conj": (tensor.conj, "X", "Out"),
    "eigvalsh": (linalg.eigvalsh, "X UPLO", "Eigenvalues"),
    "histogram": (tensor.histogram, "X bins min max", "Out"),
    "logspace": (tensor.logspace, "Start Stop Num Base dtype", "Out"),
    "matrix_power": (linalg.matrix_power, "X n", "Out"),
    "matrix_rank": (_matrix_rank, "X TolTensor use_default_tol tol hermitian", "Out"),
    "mode": (tensor.mode, "X axis keepdim", "Out Indices"),
    "nanmedian": (_nanmedian, "X axis keepdim", "Out"),
    "renorm": (tensor.renorm, "X p axis max_norm", "Out"),
    "triangular_solve": (linalg.triangular_solve, "X Y upper transpose unitriangular", "Out"),
    "tril_indices": (tensor.tril_indices, "rows cols offset dtype", "out"),
    "triu_indices": (tensor.triu_indices, "row col offset dtype", "out"),
}


def _argument(op: Operator, name: str) -> Any:
    if op.has_attr(name):
        return op.attr(name)
    variables = [op.block._var_recursive(each) for each in op.input(name)]
    return variables[0] if len(variables) == 1 else variables or None


def _replace(block: Block, op: Operator) -> None:
    function, arguments, outputs = _FUNCTIONS[op.type]
    index, end = op.idx, len(block.ops)
    with program_guard(block.program), block.as_current():
        results = function(*(_argument(op, name) for name in arguments.split()))
        for slot, result in zip(outputs.split(), as_list(results)):
            tensor.assign(result, block._var_recursive(op.output(slot)[0]))
    added = block.ops[end:]
    for offset, each in enumerate(added):
        block.desc._insert_op(index + offset).copy_from(each.desc)
    block.desc._remove_op(end + len(added), end + 2 * len(added))
    block.desc._remove_op(index + len(added), index + len(added) + 1)
    block._sync_with_cpp()


def expand_composed_ops(program: Program) -> None:
    """Replaces each such op of the program."""
    for block in program.blocks:
        for op in [op for op in block.ops if op.type in _FUNCTIONS]:
            _replace(block, op)
