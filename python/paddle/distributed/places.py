"""Training one program at several places of this process at once, such as its GPUs."""

from __future__ import annotations

import concurrent.futures
import weakref
from collections.abc import Sequence
from typing import Any

from ..fluid import _core
from ..fluid.data_parallel import running_statistics
from ..fluid.executor import Executor
from ..fluid.framework import Program, VarType
from . import job
from .replication import Replication, Rewritten


class _Copy:
    """One place's copy of a scope's persistable variables."""

    def __init__(self, scope: Any) -> None:
        self.scope = scope.new_scope()
        self.versions: dict[str, int] = {}  # Of the originals that it equals.


class Places:
    """A thread for each place. The first works in the user's scope, and the others on copies of it."""

    def __init__(self, program: Program, places: Sequence[Any], settings: Replication) -> None:
        if job.size() > 1:
            raise NotImplementedError(
                "in a job of several processes, each has one GPU and one batch for sync_batch_norm"
            )
        gpus = [place.get_device_id() for place in places if isinstance(place, _core.CUDAPlace)]
        if gpus and len(set(gpus)) < len(places):
            raise ValueError(f"the places must be different GPUs, not {places}")
        self._program, self._settings = program, settings
        self._executors = [Executor(place) for place in places]
        self._threads = [concurrent.futures.ThreadPoolExecutor(1) for _ in places]
        self._teams: dict[int, list[Any]] = {}  # By their size, since the last batches may be too few.
        self._rewritten: dict[int, Rewritten] = {}
        self._copies: weakref.WeakKeyDictionary[Any, list[_Copy]] = weakref.WeakKeyDictionary()

    def _run_at(self, member: Any, program: Program, feed: Any, fetches: list[Any], scope: Any) -> list[Any]:
        try:
            with job.within(member):
                return self._executors[member.rank].run(program, feed, fetches, scope=scope, return_numpy=False)
        except BaseException:
            member.abandon()
            raise

    def run(self, feeds: list[Any], fetches: list[Any], scope: Any) -> list[list[Any]]:
        """Each place's results."""
        count = len(feeds)
        rewritten = self._rewritten.get(count)
        if rewritten is None or rewritten.key[0] != self._program.desc._revision():
            rewritten = self._rewritten[count] = Rewritten(self._program, self._settings, count)
        self._program._share_captured(scope)
        rewritten.program._captured = {}
        if scope not in self._copies:
            self._copies[scope] = [_Copy(scope) for _ in self._executors[1:]]
        copies = self._copies[scope]
        variables = [each for each in self._program.list_vars() if each.persistable and each.type == VarType.LOD_TENSOR]
        originals = {each.name: found.get_tensor() for each in variables if (found := scope.find_var(each.name))}
        for copy, executor in zip(copies, self._executors[1:]):
            for name, tensor in originals.items():
                version = _core.contents_version(tensor)
                if tensor._is_initialized() and (version == 0 or copy.versions.get(name) != version):
                    _core.copy_tensor(tensor, executor.place, copy.scope.var(name).get_tensor())
            copy.versions = {}

        members = self._teams.pop(count, None) or _core.ThreadTeam.form(count)
        scopes = [scope, *(copy.scope for copy in copies)]
        runs = [
            thread.submit(self._run_at, member, rewritten.program, feed, fetches, own)
            for thread, member, feed, own in zip(self._threads, members, feeds, scopes)
        ]
        if errors := [error for run in runs if (error := run.exception())]:
            raise min(errors, key=lambda error: "another place has failed" in str(error))
        self._teams[count] = members
        versions = {name: _core.contents_version(tensor) for name, tensor in originals.items()}
        for copy in copies[: count - 1]:
            copy.versions = versions
        for copy in copies[count - 1 :]:  # Without a batch it fell behind, but its statistics are still its own.
            copy.versions = {name: versions[name] for name in running_statistics(self._program) & versions.keys()}
        return [run.result() for run in runs]
