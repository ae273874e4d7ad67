"""Paddle 2's collective calls. Each has ended when it returns, whatever `sync_op` says."""

from __future__ import annotations

import dataclasses
import enum
import pickle
from collections.abc import Sequence
from typing import Any

import paddle

from ..fluid.framework.eager import VarBase, no_grad
from ..fluid.layer_helper import call
from ..fluid.layers.collective import append_collective
from . import job


class ReduceOp(enum.IntEnum):
    """How the ranks' tensors are combined."""

    SUM = 0
    MAX = 1
    MIN = 2
    PROD = 3
    AVG = 4


@dataclasses.dataclass
class Group:
    """Some of the job's ranks. `rank` is this process's position among them, or -1."""

    ranks: list[int]
    id: int = 0

    @property
    def rank(self) -> int:
        return self.get_group_rank(job.rank())

    @property
    def nranks(self) -> int:
        return len(self.ranks)

    world_size = nranks

    def is_member(self) -> bool:
        return self.rank >= 0

    def get_group_rank(self, rank: int) -> int:
        return self.ranks.index(rank) if rank in self.ranks else -1


class Task:
    """A call that has ended."""

    def wait(self) -> bool:
        return True

    def is_completed(self) -> bool:
        return True


_groups: list[Group] = []  # The first has all ranks, once the job is initialised.


def init_parallel_env() -> Group:
    """Joins the job that the launcher started."""
    job.join()
    _groups[:1] = [Group(list(range(job.size())))]
    return _groups[0]


def is_initialized() -> bool:
    """Whether `init_parallel_env` has been called."""
    return bool(_groups)


def is_available() -> bool:
    """True: Open MPI is looked for only when a job starts."""
    return True


def destroy_process_group(group: Group | None = None) -> None:
    """Without a group, waits for the ranks that have more batches. The job itself ends with its processes."""
    if group is None:
        job.end_pass()
        _groups.clear()


def new_group(ranks: Sequence[int] | None = None, backend: str | None = None, timeout: Any = None) -> Group:
    """A group of those ranks, or of all."""
    everyone = init_parallel_env().ranks
    if not {*(ranks or ())} <= {*everyone}:
        raise ValueError(f"the job has {len(everyone)} ranks, and so not all of {ranks}")
    _groups.append(Group(sorted({*(ranks or everyone)}), len(_groups)))
    return _groups[-1]


def get_group(id: int = 0) -> Group | None:
    """The group with that number."""
    return _groups[id] if 0 <= id < len(_groups) else None


def get_rank(group: Group | None = None) -> int:
    """This process's number in the group, or in the job."""
    return job.rank() if group is None else group.rank


def get_world_size(group: Group | None = None) -> int:
    """The number of processes in the group, or in the job."""
    return job.size() if group is None else group.nranks


def _is_whole(group: Group | None) -> bool:
    return group is None or group.nranks == job.size()


def _team(group: Group | None, reduces: bool = False) -> Any:
    return job.meet(reduces) if group is None or _is_whole(group) else job.team_of(group.ranks)


def _position(rank: int, group: Group | None) -> int:
    position = rank if group is None else group.get_group_rank(rank)
    if not 0 <= position < get_world_size(group):
        raise ValueError(f"rank {rank} is not in the group")
    return position


def _run(op_type: str, tensor: Any, group: Group | None, mean: bool = False, **attrs: Any) -> Any:
    if not isinstance(tensor, VarBase):
        if not _is_whole(group):
            raise NotImplementedError("in a graph, collective ops span all the ranks")
        result = append_collective(op_type, tensor, None, attrs)
        return result / job.size() if mean else result
    team = _team(group, op_type.startswith("c_allreduce"))
    with no_grad(), job.within(team):
        result = call(op_type, {"X": tensor}, attrs)
        return result / team.size if mean else result


def _reduced(tensor: Any, op: int, group: Group | None) -> Any:
    kind = ReduceOp.SUM if op == ReduceOp.AVG else ReduceOp(op)
    return _run(f"c_allreduce_{kind.name.lower()}", tensor, group, mean=op == ReduceOp.AVG)


def _store(target: Any, value: Any) -> Task:
    if isinstance(target, VarBase):
        target._variable().get_tensor()._share_data_with(value._variable().get_tensor())
    else:
        call("assign", {"X": value}, out=target)
    return Task()


def _is_member(group: Group | None) -> bool:
    return group is None or group.is_member()


def all_reduce(tensor: Any, op: int = ReduceOp.SUM, group: Group | None = None, sync_op: bool = True) -> Task:
    """Replaces the tensor with the combination of all ranks'."""
    return _store(tensor, _reduced(tensor, op, group)) if _is_member(group) else Task()


def reduce(tensor: Any, dst: int, op: int = ReduceOp.SUM, group: Group | None = None, sync_op: bool = True) -> Task:
    """The same, but only the tensor of rank `dst` changes."""
    if not _is_member(group):
        return Task()
    receives, result = _position(dst, group) == get_rank(group), _reduced(tensor, op, group)
    return _store(tensor, result) if receives else Task()


def broadcast(tensor: Any, src: int, group: Group | None = None, sync_op: bool = True) -> Task:
    """Replaces the tensor with that of rank `src`."""
    return (
        _store(tensor, _run("c_broadcast", tensor, group, root=_position(src, group))) if _is_member(group) else Task()
    )


def all_gather(tensor_list: list[Any], tensor: Any, group: Group | None = None, sync_op: bool = True) -> Task:
    """Fills the list with each rank's tensor."""
    if _is_member(group):
        joined = _run("c_allgather", paddle.unsqueeze(tensor, 0), group, nranks=get_world_size(group))
        tensor_list[:] = paddle.unstack(joined)
    return Task()


def _stacked(tensors: Sequence[Any], group: Group | None) -> Any:
    if len(tensors) != get_world_size(group):
        raise ValueError(f"there are {len(tensors)} tensors for {get_world_size(group)} ranks")
    return paddle.stack(list(tensors))


def reduce_scatter(
    tensor: Any, tensor_list: Sequence[Any], op: int = ReduceOp.SUM, group: Group | None = None, sync_op: bool = True
) -> Task:
    """Gives the tensor of rank i the combination of entry i of all ranks' lists."""
    if not _is_member(group):
        return Task()
    parts = _stacked(tensor_list, group)
    if op != ReduceOp.SUM:
        return _store(tensor, paddle.unstack(_reduced(parts, op, group))[get_rank(group)])
    return _store(tensor, paddle.squeeze(_run("c_reducescatter", parts, group, nranks=len(tensor_list)), 0))


def alltoall(
    in_tensor_list: Sequence[Any], out_tensor_list: list[Any], group: Group | None = None, sync_op: bool = True
) -> Task:
    """Fills the second list of rank i with entry i of each rank's first."""
    if _is_member(group):
        out_tensor_list[:] = paddle.unstack(_run("alltoall", _stacked(in_tensor_list, group), group))
    return Task()


def scatter(
    tensor: Any, tensor_list: Any = None, src: int = 0, group: Group | None = None, sync_op: bool = True
) -> Task:
    """Gives the tensor of rank i entry i of the list of rank `src`."""
    if not _is_member(group):
        return Task()
    received: list[Any] = []
    alltoall(tensor_list if job.rank() == src else [tensor] * get_world_size(group), received, group)
    return _store(tensor, received[_position(src, group)])


def all_gather_object(object_list: list[Any], obj: Any, group: Group | None = None) -> None:
    """Fills the list with each rank's object, by pickle."""
    if _is_member(group):
        team, own = _team(group), pickle.dumps(obj)
        object_list[:] = [pickle.loads(job.broadcast_bytes(team, own, root)) for root in range(team.size)]


def broadcast_object_list(object_list: list[Any], src: int, group: Group | None = None) -> None:
    """Fills the list with the objects of rank `src`, by pickle."""
    if _is_member(group):
        own = pickle.dumps(object_list) if job.rank() == src else b""
        object_list[:] = pickle.loads(job.broadcast_bytes(_team(group), own, _position(src, group)))


def barrier(group: Group | None = None) -> Task:
    """Waits for the other ranks."""
    if _is_member(group):
        _team(group).gather([0])
    return Task()


def wait(tensor: Any, group: Group | None = None, use_calc_stream: bool = True) -> None:
    """Does nothing, since later work sees the result of every earlier call."""
