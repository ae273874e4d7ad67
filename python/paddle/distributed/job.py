"""This process's part in a job, and how the ranks keep in step.

Before each training step and each collective call, all ranks answer a roll call with what they are about to do. Those
that have a batch take the step as a team of their own, and the others wait. When nobody has a batch left, the ranks
that missed steps get the weights and the optimiser's state from one that took them all.
"""

from __future__ import annotations

import contextlib
import enum
import json
import os
import pickle
import threading
import warnings
import weakref
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..fluid import _core
from ..fluid.executor import global_scope
from . import mpirun, rendezvous
from .rank import given_place


class Replica(Protocol):
    """Something that every rank has a copy of."""

    def state(self) -> dict[str, Any]:
        """The core.Variables that must be equal on all ranks, by name."""

    def schedules(self) -> list[Any]:
        """The eager learning-rate schedules that must be equal too."""


class _Intent(enum.IntEnum):
    ENDED = 0
    STEP = 1
    END_PASS = 2
    MEET = 3
    REDUCE = 4  # A meeting that the ranks of the last step may hold alone, as when they add up its loss.


class _Answer(NamedTuple):
    intent: int
    steps: int  # That this rank's state has been through.
    fresh: int  # Whether its replica has yet to get the first rank's values.
    layout: int  # A hash of the step's gradients.


class _Job:
    def __init__(self) -> None:
        self.declared: tuple[int, int, Sequence[str]] | None = None
        self.joined = self.deserted = self.warned = False
        self.steps = 0
        self.last_team: list[int] = []  # Of the last step, until the others have caught up.
        self.open_step: Any = None  # Its team.
        self.replicas: list[weakref.ref[Replica]] = []  # The latest is last.


class _Thread(threading.local):
    steps = 0
    stepping = False


_job, _thread = _Job(), _Thread()


def _place() -> tuple[int, int, Sequence[str]]:
    if _job.declared is not None:
        return _job.declared
    endpoints = [each for each in os.environ.get("PADDLE_TRAINER_ENDPOINTS", "").split(",") if each]
    named = int(os.environ.get("PADDLE_TRAINER_ID", 0)), int(os.environ.get("PADDLE_TRAINERS_NUM", 1))
    own, count = (given_place() or named)[:2]
    return own, count, endpoints


def rank() -> int:
    """This process's number in the job."""
    return _place()[0]


def size() -> int:
    """The number of processes in the job."""
    return _place()[1]


def declare(own: int, count: int, endpoints: Sequence[str] = ()) -> None:
    """Takes note of what a script says about its job. Under a launcher it must be true, and the job is joined now."""
    if not 0 <= own < count:
        raise ValueError(f"trainer {own} is not one of {count}")
    if given_place() is None and not _job.joined:
        _job.declared = own, count, endpoints or _place()[2]
    elif (own, count) != (rank(), size()):
        raise ValueError(f"this process is rank {rank()} of {size()}, but the script calls it trainer {own} of {count}")
    else:
        join()


def join() -> None:
    """Waits for the other ranks, the first time. A job of one process needs no MPI."""
    own, count, endpoints = _place()
    if _job.joined or count == 1:
        return
    if given_place() is None:
        rendezvous.gather(own, count, endpoints)
    if os.environ.get("OMPI_COMM_WORLD_LOCAL_SIZE") == str(count):
        for name, value in mpirun.ONE_HOST.items():
            os.environ.setdefault(f"OMPI_MCA_{name}", value)
    found = _core.join_job()
    if found != (own, count):
        raise RuntimeError(
            f"this process was started as rank {own} of {count}, but MPI has it as {found[0]} of {found[1]}; "
            "srun needs --mpi=pmix"
        )
    _job.declared, _job.joined = (own, count, endpoints), True


def team_of(ranks: Sequence[int]) -> Any:
    """The core.Team of those ranks, which all ask for it at once."""
    join()
    return _core.team_of(ranks) if size() > 1 else _core.ThreadTeam.form(1)[0]


def broadcast_bytes(team: Any, data: bytes, root: int) -> bytes:
    """The root's data."""
    buffer = np.zeros(team.gather([len(data)])[root], np.uint8)
    if team.rank == root:
        buffer[:] = np.frombuffer(data, np.uint8)
    team.broadcast(buffer, root)
    return buffer.tobytes()


def copy_state(team: Any, state: dict[str, Any], root: int) -> None:
    """Gives the variables the root's values. One that is not in this rank's `state` is sought in the global scope."""
    tensors = {name: variable.get_tensor() for name, variable in state.items()}
    own = {name: np.asarray(each) for name, each in tensors.items() if team.rank == root and each._is_initialized()}
    listing = json.dumps([(name, array.dtype.str, array.shape) for name, array in own.items()])
    for name, dtype, shape in json.loads(broadcast_bytes(team, listing.encode(), root)):
        array = own[name] if team.rank == root else np.empty(shape, dtype)
        team.broadcast(array.reshape(-1).view(np.uint8), root)
        if team.rank == root or (variable := state.get(name) or global_scope().find_var(name)) is None:
            continue
        tensor = variable.get_tensor()
        if tensor._is_initialized() and tensor.shape() != shape:
            raise ValueError(f"{name} has the shape {tensor.shape()} on rank {rank()}, but {shape} on another")
        tensor.set(array, tensor._place())


def register(replica: Replica) -> None:
    """Has the replica kept equal on all ranks while it lives."""
    if not _job.replicas or _job.replicas[-1]() is not replica:
        _job.replicas = [each for each in _job.replicas if each() not in (None, replica)] + [weakref.ref(replica)]


def _catch_up(present: list[int], answers: list[_Answer]) -> None:
    counts = [answers[each].steps for each in present]
    _job.steps, _job.last_team = max(counts), []
    if min(counts) < max(counts):
        team, root = team_of(present), counts.index(max(counts))
        replicas = [replica for each in _job.replicas if (replica := each()) is not None]
        state = {name: variable for replica in replicas for name, variable in replica.state().items()}
        copy_state(team, state, root)
        schedules = [schedule for replica in replicas for schedule in replica.schedules()]
        states = broadcast_bytes(team, pickle.dumps([each.state_dict() for each in schedules]), root)
        for schedule, saved in zip(schedules, pickle.loads(states)):
            schedule.set_dict(saved)


def _check_step(stepping: list[int], answers: list[_Answer]) -> None:
    for other in stepping:
        if answers[other].layout != answers[rank()].layout:
            raise RuntimeError(f"ranks {rank()} and {other} are about to train different models in one step")
    if answers[0].intent == _Intent.ENDED and rank() == stepping[0] and not _job.warned:
        _job.warned = True
        warnings.warn(
            "rank 0 has ended while others still train, so what it saved lacks their last batches; "
            "call fleet.barrier_worker() or paddle.distributed.barrier() on every rank before saving",
            stacklevel=1,
        )


def _roll_call(intent: _Intent, fresh: bool = False, layout: int = 0) -> tuple[list[int], list[_Answer]]:
    """Answers until it is this rank's turn. Returns the ranks that go on with it, and the last answers."""
    join()
    if _job.deserted:
        raise RuntimeError(f"a training step has failed on rank {rank()}, which is now out of step with the others")
    close_step()
    while True:
        answers = [_Answer(*each) for each in _core.roll_call((intent, _job.steps, fresh, layout))]
        ranks: list[list[int]] = [[] for _ in _Intent]
        for other, answer in enumerate(answers):
            ranks[answer.intent].append(other)
        if ranks[_Intent.STEP]:
            going = _job.last_team = ranks[_Intent.STEP]
        elif ranks[_Intent.REDUCE] and ranks[_Intent.REDUCE] == _job.last_team:
            going = _job.last_team
        else:
            present = [other for other, answer in enumerate(answers) if answer.intent != _Intent.ENDED]
            _catch_up(present, answers)
            going = ranks[_Intent.END_PASS] or present
            if ranks[_Intent.ENDED] and not ranks[_Intent.END_PASS]:
                raise RuntimeError(f"rank {ranks[_Intent.ENDED][0]} has ended, while rank {rank()} waits for it")
        if rank() in going:
            return going, answers


def meet(reduces: bool = False) -> Any:
    """Waits until all ranks have come to a collective call, and returns their team."""
    return team_of(_roll_call(_Intent.REDUCE if reduces else _Intent.MEET)[0] if size() > 1 else [0])


def open_step(replica: Replica | None = None, fresh: bool = False, layout: int = 0) -> Any:
    """The team of the step under way, which begins now if there is none. A `fresh` replica is made equal first."""
    if _job.open_step is None:
        stepping, answers = _roll_call(_Intent.STEP, fresh, layout)
        _check_step(stepping, answers)
        team = team_of(stepping)
        if replica is not None and any(answers[other].fresh for other in stepping):
            copy_state(team, replica.state(), min(range(team.size), key=lambda each: answers[stepping[each]].fresh))
        _job.steps += 1
        _thread.steps += 1
        _job.open_step = team
        _core.use_team(team)  # An eager step's backward pass has collectives too.
    return _job.open_step


def close_step() -> None:
    """Ends the step under way."""
    _job.open_step = None
    _core.use_team(None)  # type: ignore[arg-type]


@contextlib.contextmanager
def within(team: Any, in_step: bool = False) -> Iterator[None]:
    """This thread's collective ops run in that team. An error `in_step` strands the others, so it ends the job."""
    previous, stepping, _thread.stepping = _core.use_team(team), _thread.stepping, in_step
    try:
        yield
    except BaseException:
        if in_step and team.size > 1:
            _job.deserted = True
            _core.desert_job()
        raise
    finally:
        _core.use_team(previous)
        _thread.stepping = stepping


def is_stepping() -> bool:
    """Whether this thread is within a step."""
    return _thread.stepping


def steps_of_thread() -> int:
    """How many steps this thread has taken."""
    return _thread.steps


def end_pass() -> None:
    """Waits for the ranks that have more batches, if this one has ever trained with them."""
    if _job.joined and not _job.deserted and not _thread.stepping:
        _roll_call(_Intent.END_PASS)
