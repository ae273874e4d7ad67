"""Starting the ranks of a job from a function."""

from __future__ import annotations

import multiprocessing
import multiprocessing.connection
import os
import time
import traceback
import uuid
from collections.abc import Callable, Sequence
from typing import Any

from ..fluid.core import get_cuda_device_count
from . import job
from .rank import variables


def _run_rank(func: Callable[..., Any], args: Sequence[Any], place: tuple[int, int, str], gpus: str, out: Any) -> None:
    rank, size, name = place
    os.environ["OARLOCK_JOB_GPUS"] = gpus
    os.environ.update(variables(rank, size, rank))
    job.declare(rank, size, [f"127.0.0.1:{name}"])
    try:
        out.send((func(*args), None))
    except Exception:
        out.send((None, traceback.format_exc()))
        raise SystemExit(1) from None


class MultiprocessContext:
    """The processes that `spawn` started."""

    def __init__(self, processes: list[Any], pipes: list[Any]) -> None:
        self.processes, self.results = processes, [None] * len(processes)
        self._pending = {pipe: rank for rank, pipe in enumerate(pipes)}

    def join(self, timeout: float | None = None) -> bool:
        """Whether all have ended within that time. If one has failed, it ends the others and raises."""
        deadline = None if timeout is None else time.monotonic() + timeout
        while self._pending:
            ready = multiprocessing.connection.wait(self._pending, deadline and max(0, deadline - time.monotonic()))
            if not ready:
                return False
            pipe: Any = ready[0]
            rank = self._pending.pop(pipe)
            try:
                self.results[rank], error = pipe.recv()
            except EOFError:
                self.processes[rank].join()
                status = self.processes[rank].exitcode
                error = f"it ended with status {status}" if status else None
            if error is not None:
                self._pending = {}
                for process in self.processes:
                    process.terminate()
                raise RuntimeError(f"rank {rank} has failed: {error}")
        for process in self.processes:
            process.join()
        return True


def spawn(
    func: Callable[..., Any],
    args: Sequence[Any] = (),
    nprocs: int = -1,
    join: bool = True,
    daemon: bool = False,
    *,
    gpus: str = "",
    backend: str = "auto",
    start_method: str = "spawn",
) -> MultiprocessContext:
    """Calls `func(*args)` in each of `nprocs` new processes on this host, which form a job."""
    if start_method != "spawn":
        raise NotImplementedError("a forked process ends without leaving its job, so start_method must be 'spawn'")
    if nprocs == -1:
        nprocs = len(gpus.split(",")) if gpus else get_cuda_device_count() or 1
    context, name, processes, pipes = multiprocessing.get_context("spawn"), uuid.uuid4().hex, [], []
    for rank in range(nprocs):
        receiving, sending = context.Pipe(duplex=False)
        arguments = func, args, (rank, nprocs, name), gpus, sending
        processes.append(context.Process(target=_run_rank, args=arguments, daemon=daemon))
        processes[-1].start()
        sending.close()
        pipes.append(receiving)
    started = MultiprocessContext(processes, pipes)
    if join:
        started.join()
    return started
