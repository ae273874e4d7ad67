"""Ops that all the ranks of a job run together."""

from __future__ import annotations

from typing import Any

from ..framework import VarBase, Variable
from ..layer_helper import call


def append_collective(op_type: str, x: Variable, out: Variable | None, attrs: dict[str, Any]) -> Variable:
    """Appends the op, and marks the program as one that meets the other ranks. An eager tensor meets them now."""
    from ...distributed import job, replication

    if isinstance(x, VarBase):
        with job.within(job.meet()):
            return call(op_type, {"X": x}, attrs, out=out)
    program = x.block.program
    program._replication = program._replication or replication.Replication(averages=False)
    return call(op_type, {"X": x}, attrs, out=out)


def _c_allreduce(
    x: Variable, out: Variable | None = None, reduce_type: str = "sum", ring_id: int = 0, use_calc_stream: bool = False
) -> Variable:
    if reduce_type not in ("sum", "prod", "max", "min"):
        raise TypeError(f"reduce_type must be sum, prod, max or min, not {reduce_type!r}")
    return append_collective(f"c_allreduce_{reduce_type}", x, out, {"ring_id": ring_id})


def _allreduce(x: Variable, out: Variable | None = None, reduce_type: str = "sum", sync_mode: bool = False) -> Variable:
    return _c_allreduce(x, out, reduce_type)


def _c_broadcast(x: Variable, root: int = 0, ring_id: int = 0, use_calc_stream: bool = False) -> Variable:
    return append_collective("c_broadcast", x, x, {"root": root, "ring_id": ring_id})


def _broadcast(x: Variable, root: int, sync_mode: bool = False) -> Variable:
    return _c_broadcast(x, root)


def _c_allgather(x: Variable, nranks: int, ring_id: int = 0, use_calc_stream: bool = False) -> Variable:
    return append_collective("c_allgather", x, None, {"nranks": nranks, "ring_id": ring_id})


def _c_reducescatter(x: Variable, nranks: int, ring_id: int = 0, use_calc_stream: bool = False) -> Variable:
    return append_collective("c_reducescatter", x, None, {"nranks": nranks, "ring_id": ring_id})


def _c_sync_calc_stream(x: Variable) -> Variable:
    return x


def _c_sync_comm_stream(x: Variable, ring_id: int) -> Variable:
    return x
