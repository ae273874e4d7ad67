"""Running one program as if on several places.

On the CPU the replicas run one after another, each with all threads. Their gradients are then joined, and the update
runs once. On several GPUs, or with synchronised batch normalisation, they run at once: see distributed/places.py.
"""

from __future__ import annotations

import contextlib
import weakref
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from . import _core, core
from .executor import Executor, as_numpy
from .framework import Block, Operator, OpRole, Program, VarType, cpu_places, cuda_places
from .lod_tensor import create_lod_tensor

Feed = dict[str, Any]


def _lengths(value: Any) -> list[list[int]]:
    return value.recursive_sequence_lengths() if isinstance(value, core.LoDTensor) else []


def _entries(value: Any, begin: int, end: int) -> Any:
    """Those sequences of a tensor, or those rows."""
    lengths = []
    for level in _lengths(value):
        lengths.append(level[begin:end])
        begin, end = sum(level[:begin]), sum(level[:end])
    rows = np.asarray(value)[begin:end]
    return create_lod_tensor(rows, lengths, core.CPUPlace()) if lengths else rows


def _divide(program: Program, feed: Mapping[str, Any], count: int) -> list[Feed]:
    """At most `count` feeds, none empty. A persistable variable, such as a learning rate, goes to all."""
    block = program.global_block()
    batched = [name for name in feed if block.has_var(name) and not block.var(name).persistable]
    sizes = {
        name: len(_lengths(feed[name])[0]) if _lengths(feed[name]) else len(np.atleast_1d(feed[name]))
        for name in batched
    }
    if len(set(sizes.values())) > 1:
        raise ValueError(f"feeds that are divided between places must have one batch size, not {sizes}")
    size = max(sizes.values(), default=0)
    if size == 0:
        return [dict(feed)] * (1 if batched else count)
    share = -(-size // count)
    return [
        {**feed, **{name: _entries(feed[name], at, at + share) for name in batched}} for at in range(0, size, share)
    ]


def _join(parts: list[Any]) -> Any:
    if len(parts) == 1 or not isinstance(parts[0], core.LoDTensor):
        return parts[0]
    lengths = [[length for level in levels for length in level] for levels in zip(*map(_lengths, parts))]
    return create_lod_tensor(np.concatenate([np.atleast_1d(part) for part in parts]), lengths, core.CPUPlace())


def _role(op: Operator) -> int:
    return op.attr("op_role") if op.has_attr("op_role") else OpRole.Forward


def _accessed(op: Operator) -> tuple[set[str], set[str]]:
    """What the op reads and writes, in its blocks too."""
    reads, writes = set(op.input_arg_names), set(op.output_arg_names)
    for inner in op.attr("sub_block").ops if op.has_attr("sub_block") else ():
        more_reads, more_writes = _accessed(inner)
        reads, writes = reads | more_reads, writes | more_writes
    return reads, writes


def _inputs(block: Block) -> set[str]:
    return {name for name, var in block.vars.items() if var.op is None and not var.persistable}


def running_statistics(program: Program) -> set[str]:
    """The persistable variables that the forward pass derives from its samples, such as `auc`'s counts.

    Each place keeps its own from step to step, until something else writes the first place's.
    """
    block = program.global_block()
    varying, trained = _inputs(block), set()
    for op in block.ops:
        reads, writes = _accessed(op)
        if _role(op) & (OpRole.Backward | OpRole.Optimize):
            trained |= writes
        elif reads & varying:
            varying |= writes
    return {name for name in varying - trained if block.has_var(name) and block.var(name).persistable}


class _Halves:
    """A program as the part that each replica runs, and the part that runs once on the joined gradients."""

    def __init__(self, program: Program, count: int, average: bool) -> None:
        block = program.global_block()
        last_backward = max(
            (i for i, op in enumerate(block.ops) if _role(op) & OpRole.Backward), default=len(block.ops)
        )
        varying = _inputs(block)
        gradients: set[str] = set()
        self.once: set[str] = set()  # What the second part writes.
        self.own_state: set[str] = set()
        in_update, needed = [], set()
        for index, op in enumerate(block.ops):
            reads, writes = _accessed(op)
            in_update.append(
                index > last_backward and bool(_role(op) & OpRole.Optimize or not reads & (varying - gradients))
            )
            if in_update[-1]:
                needed |= reads - self.once
                self.once |= writes
                continue
            varying |= writes if reads & varying else set()
            gradients |= writes if _role(op) & OpRole.Backward else set()
            self.own_state |= {name for name in writes if block.has_var(name) and block.var(name).persistable}
        self.statistics = running_statistics(program) - self.once
        self.handed_over = sorted(name for name in needed if block.has_var(name) and not block.var(name).persistable)
        self.gradients = gradients.intersection(self.handed_over)

        self.replica, self.update = program.clone(), program.clone()
        for index in reversed(range(len(block.ops))):
            (self.replica if in_update[index] else self.update).global_block()._remove_op(index)
        self.replica._feeders = self.update._feeders = []
        self.replica._replication = None
        for name in sorted(self.gradients):
            self._prepend_join(name, count, average)

    def _prepend_join(self, name: str, count: int, average: bool) -> None:
        block = self.update.global_block()
        total = block.var(name)
        declared = {"type": total.type, "shape": total.shape, "dtype": total.dtype}
        parts = [block.create_var(name=f"{name}@{replica}", **declared) for replica in range(count)]
        scaled, attrs = block.create_var(), {"scale": 1 / count if average else 1}
        ops: list[tuple[Any, ...]] = [("accumulate", {"X": parts[0], "Y": parts[1:]}, {"Out": total})]
        if total.type == VarType.SELECTED_ROWS:
            ops.append(("get_tensor_from_selected_rows", {"X": total}, {"Out": scaled}))
            ops.append(("scale", {"X": scaled}, {"Out": scaled}, attrs))
            ops.append(("selected_rows_like", {"X": scaled, "Rows": total}, {"Out": total}))
        else:
            ops.append(("scale", {"X": total}, {"Out": total}, attrs))
        inserted = [block._insert_op(index, *op) for index, op in enumerate(ops)]
        # It is this gradient that the ranks of a job average.
        inserted[-1]._set_attr("op_role", int(OpRole.Backward))
        inserted[-1]._set_attr("op_role_var", [name, name])


class Replicas:
    def __init__(self, program: Program, places: list[Any], settings: dict[str, bool]) -> None:
        self._program, self._places, self._settings = program, places, settings
        self._count, self._average = len(places or cpu_places()), not settings.get("sums")
        self._at_once: Any = None
        self._halves: dict[tuple[int, int], _Halves] = {}
        self._scopes: weakref.WeakKeyDictionary[Any, tuple[list[Any], dict[str, int]]] = weakref.WeakKeyDictionary()

    def run(
        self, executor: Executor, feed: Any, fetches: list[Any], scope: Any, numpy: bool, merged: bool
    ) -> list[Any]:
        if not self._places:
            on_gpu = isinstance(executor.place, core.CUDAPlace)
            self._places = cuda_places() if on_gpu else [executor.place] * self._count
            self._count = len(self._places)
        if self._count == 1:
            results = executor.run(self._program, feed, fetches, scope=scope, return_numpy=numpy)
            return results if merged else [[result] for result in results]
        feeds, mark = self._feeds(feed), self._program._replication
        if self._settings.get("sync_batch_norm") or isinstance(self._places[0], core.CUDAPlace):
            results = self._run_at_once(feeds, fetches, scope)
        else:
            with mark.step(self._program, scope) if mark else contextlib.nullcontext():
                results = self._run_in_turn(executor, feeds, fetches, scope)
        results = [_join(parts) for parts in results] if merged else results
        return as_numpy(results) if numpy else results

    def _run_at_once(self, feeds: list[Feed], fetches: list[Any], scope: Any) -> list[Any]:
        from ..distributed import places, replication

        if self._at_once is None:
            settings = replication.Replication(by_samples=False, **self._settings)
            self._at_once = places.Places(self._program, self._places, settings)
        return [list(parts) for parts in zip(*self._at_once.run(feeds, fetches, scope))]

    def _run_in_turn(self, executor: Executor, feeds: list[Feed], fetches: list[Any], scope: Any) -> list[Any]:
        key = (self._program.desc._revision(), len(feeds))
        if key not in self._halves:
            self._halves[key] = _Halves(self._program, len(feeds), self._average)
        halves = self._halves[key]

        names = [fetch if isinstance(fetch, str) else fetch.name for fetch in fetches]
        shared = [name for name in names if name in halves.once or name in halves.gradients]
        own = sorted({*names} - {*shared} | {*halves.handed_over})
        with self._replica_scopes(scope, halves) as scopes:
            outputs = [
                dict(zip(own, executor.run(halves.replica, part, own, scope=own_scope, return_numpy=False)))
                for part, own_scope in zip(feeds, scopes)
            ]
        handed = {name: outputs[0][name] for name in halves.handed_over if name not in halves.gradients}
        handed.update({f"{name}@{i}": output[name] for name in halves.gradients for i, output in enumerate(outputs)})
        handed.update(
            {name: value for name, value in feeds[0].items() if name not in handed and name not in halves.once}
        )
        joint = dict(zip(shared, executor.run(halves.update, handed, shared, scope=scope, return_numpy=False)))
        return [[{**output, **joint}[name] for output in outputs] for name in names]

    def _feeds(self, feed: Any) -> list[Feed]:
        if isinstance(feed, (list, tuple)):
            if not 0 < len(feed) <= self._count:
                raise ValueError(f"there are {len(feed)} feeds for {self._count} places")
            feeds = list(feed)
        else:
            feeds = _divide(self._program, feed or {}, self._count)
        feeders = self._program._feeders_beside(feeds[0])
        for index in range(len(feeds)):
            try:
                for feeder in feeders:
                    feeds[index] = {**feeder(), **feeds[index]}
            except core.EOFException:
                if index == 0 or any(feeder.drop_last for feeder in feeders):
                    raise
                return feeds[:index]
        return feeds

    @contextlib.contextmanager
    def _replica_scopes(self, scope: Any, halves: _Halves) -> Iterator[list[Any]]:
        """The first replica uses the scope itself. The others have their own counters and running statistics."""
        if scope not in self._scopes:
            self._scopes[scope] = [scope.new_scope() for _ in range(1, self._count)], {}
        children, versions = self._scopes[scope]
        state = {name: found.get_tensor() for name in halves.own_state if (found := scope.find_var(name)) is not None}
        for name, tensor in state.items():
            if not 0 < _core.contents_version(tensor) == versions.get(name):
                for child in children:
                    child.var(name).get_tensor()._share_data_with(tensor)
        try:
            yield [scope, *children]
        finally:
            versions.update({name: _core.contents_version(state[name]) for name in halves.statistics & state.keys()})
