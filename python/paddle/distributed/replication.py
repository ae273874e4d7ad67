"""Training a program on all ranks at once.

The user's program is only marked. What runs is a copy with the ops that average its gradients, so saving, cloning and
later edits see nothing of them.
"""

from __future__ import annotations

import contextlib
import dataclasses
import weakref
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..fluid.framework import Block, Operator, OpRole, Program, Variable, VarType
from . import job

BUCKET_BYTES = 4 << 20

_REDUCTIONS = {"c_allreduce_sum", "c_allreduce_max", "c_allreduce_min", "c_allreduce_prod"}
_COLLECTIVES = {*_REDUCTIONS, "c_broadcast", "c_allgather", "c_reducescatter", "alltoall", "barrier"}


@dataclasses.dataclass(frozen=True)
class Replication:
    """The mark on a program, which says how its gradients are joined."""

    averages: bool = True  # Or else the program only has collective ops of its own.
    by_samples: bool = True  # Whether a rank counts by the number of terms in its mean loss.
    sums: bool = False  # Whether the average is multiplied by the number of ranks.
    sync_batch_norm: bool = False

    @contextlib.contextmanager
    def running(self, program: Program, scope: Any) -> Iterator[Program]:
        """Meets the other ranks, and gives the program to run with them."""
        rewritten = _rewrite(program, self, job.size())
        if rewritten.gradients:
            with rewritten.step(scope):
                yield rewritten.program
        elif rewritten.collectives:
            with job.within(job.meet(reduces=rewritten.collectives <= _REDUCTIONS)):
                yield program
        else:
            yield program

    def step(self, program: Program, scope: Any) -> contextlib.AbstractContextManager[None]:
        """Makes one step of several runs, if the program trains."""
        rewritten = _rewrite(program, self, job.size())
        return rewritten.step(scope) if rewritten.gradients else contextlib.nullcontext()

    def end_pass(self, program: Program, scope: Any) -> None:
        """Waits for the ranks that have more batches for the program, even if this one had none."""
        rewritten = _rewrite(program, self, job.size())
        if rewritten.gradients:
            job.join()
            job.register(rewritten.replica_in(scope))
            job.end_pass()


def replicate(program: Program, **settings: bool) -> Program:
    """Marks the program for training on all ranks, if there are several."""
    if job.size() > 1:
        program._replication = dataclasses.replace(program._replication or Replication(), averages=True, **settings)
    return program


def role_of(op: Operator) -> int:
    """Its OpRole bits."""
    return op.attr("op_role") if op.has_attr("op_role") else OpRole.Forward


def _gradients_of(op: Operator) -> list[str]:
    return op.attr("op_role_var")[1::2] if role_of(op) & OpRole.Backward and op.has_attr("op_role_var") else []


def _terms_of_mean(value: Variable) -> Variable | None:
    """What a loss is the mean of, if that varies in size."""
    pending, seen = [value], set()
    while pending:
        op = pending.pop().op
        for name in op.input_arg_names if op is not None and op not in seen else ():
            source = value.block.var(name)
            if source.type == VarType.LOD_TENSOR and -1 not in source.shape:
                pending.append(source)
            elif op is not None and op.type in ("mean", "reduce_mean"):
                return source
        seen.add(op)
    return None


def _backward_passes(block: Block) -> Iterator[tuple[Variable | None, list[Operator]]]:
    """Each run of backward ops, with the loss that was made before it."""
    losses: list[str] = []
    ops: list[Operator] = []
    for op in [*block.ops, None]:
        if op is not None and role_of(op) & OpRole.Backward:
            ops.append(op)
            continue
        if any(map(_gradients_of, ops)):
            read = {name for each in ops for name in each.input_arg_names}
            names = [name for name in losses if name in read] or losses
            yield block.var(names[-1]) if names else None, ops
        ops = []
        if op is not None and role_of(op) & OpRole.Loss:
            losses += op.output_arg_names[:1]


class _ScopeReplica:
    def __init__(self, scope: Any, names: list[str]) -> None:
        self._scope, self._names, self.fresh = weakref.ref(scope), names, True

    def state(self) -> dict[str, Any]:
        scope = self._scope()
        found = {name: scope.find_var(name) for name in self._names} if scope is not None else {}
        return {name: variable for name, variable in found.items() if variable is not None}

    def schedules(self) -> list[Any]:
        return []


class Rewritten:
    """A copy of a program, with the ops that join the gradients of a team of `size`."""

    def __init__(self, source: Program, settings: Replication, size: int) -> None:
        self.key = source.desc._revision(), settings, size
        self.program = source.clone()
        self.program._replication, self.program._feeders = None, []
        self.gradients: list[str] = []
        self.collectives = {op.type for block in source.blocks for op in block.ops} & _COLLECTIVES
        self._block, self._settings, self._scale = self.program.global_block(), settings, size if settings.sums else 1
        self._replicas: weakref.WeakKeyDictionary[Any, _ScopeReplica] = weakref.WeakKeyDictionary()
        self._labels = {"op_role": int(OpRole.Backward)}
        if not settings.averages:
            return
        for op in (op for block in source.blocks[1:] for op in block.ops):
            if _gradients_of(op) or (settings.sync_batch_norm and op.type == "batch_norm_grad"):
                raise NotImplementedError("ranks cannot share a minimize or a batch_norm inside a loop or a branch")
        for loss, ops in list(_backward_passes(self._block)):
            terms = _terms_of_mean(loss) if loss is not None and settings.by_samples else None
            self._average(ops, {} if terms is None else {"Terms": terms})
        if settings.sync_batch_norm and self.gradients:
            self._share_statistics()
        variables = map(self._block.var, self.gradients)
        self._layout = zlib.crc32(repr([(each.shape, int(each.type), int(each.dtype)) for each in variables]).encode())

    def _insert(self, after: Operator, op_type: str, inputs: Any, outputs: Any, **attrs: Any) -> Operator:
        return self._block._insert_op(after.idx + 1, op_type, inputs, outputs, {**self._labels, **attrs})

    def _average(self, ops: list[Operator], share: dict[str, Variable]) -> None:
        """Each bucket sets out as soon as it is full, and all are awaited after the last backward op."""
        buckets: list[list[tuple[Operator, Variable]]] = []
        filling: dict[Any, list[tuple[Operator, Variable]]] = {}
        sparse = []
        for op in ops:
            if op.type == "batch_norm_grad" and self._settings.sync_batch_norm:
                op.desc.set_input("Terms", [each.name for each in share.values()])
                op._set_attr("share_by_rows", False)
            for gradient in (self._block.var(name) for name in dict.fromkeys(_gradients_of(op))):
                self.gradients.append(gradient.name)
                if gradient.type == VarType.SELECTED_ROWS:
                    sparse.append(gradient)
                    continue
                members = filling.setdefault(gradient.dtype, [])
                members.append((op, gradient))
                if 4 * sum(abs(int(np.prod(each.shape))) for _, each in members) >= BUCKET_BYTES:
                    buckets.append(filling.pop(gradient.dtype))

        last, started = ops[-1], []
        for members in [*buckets, *filling.values()]:
            gradients, bucket = [each for _, each in members], self._block.create_var()
            start = self._insert(members[-1][0], "start_average", {"X": gradients, **share}, {"Bucket": bucket})
            last = max(last, start, key=lambda op: op.idx)
            started.append((bucket, gradients))
        scale = float(self._scale)
        for gradient in sparse:
            last = self._insert(last, "average_rows", {"X": gradient, **share}, {"Out": gradient}, scale=scale)
        for bucket, gradients in started:
            inputs = {"Bucket": bucket, "Like": gradients}
            last = self._insert(last, "finish_average", inputs, {"Out": gradients}, scale=scale)

    def _share_statistics(self) -> None:
        for op in self._block.ops:
            if op.type in ("batch_norm", "batch_norm_grad"):
                attrs = op.all_attrs()
                testing = attrs.get("is_test") and not attrs.get("trainable_statistics")
                if not testing and not attrs.get("use_global_stats"):
                    op.desc.set_type(f"team_{op.type}")

    def state_names(self) -> list[str]:
        """The parameters, and the persistable variables of their updates and schedules."""
        names = {parameter.name for parameter in self.program.all_parameters()}
        for op in (op for block in self.program.blocks for op in block.ops):
            if role_of(op) & (OpRole.Optimize | OpRole.LRSched):
                names.update(op.input_arg_names, op.output_arg_names)
        known = [self._block.var(name) for name in sorted(names) if self._block.has_var(name)]
        return [each.name for each in known if each.persistable and each.type == VarType.LOD_TENSOR]

    def replica_in(self, scope: Any) -> _ScopeReplica:
        """The program's state in that scope."""
        if scope not in self._replicas:
            self._replicas[scope] = _ScopeReplica(scope, self.state_names())
        return self._replicas[scope]

    @contextlib.contextmanager
    def step(self, scope: Any) -> Iterator[None]:
        """One step of the job, in that scope, unless one is under way."""
        if job.is_stepping():
            yield
            return
        replica = self.replica_in(scope)
        job.register(replica)
        job.close_step()
        team = job.open_step(replica, replica.fresh, self._layout)
        replica.fresh = False
        try:
            with job.within(team, in_step=True):
                yield
        finally:
            job.close_step()


_rewritten: weakref.WeakKeyDictionary[Program, Rewritten] = weakref.WeakKeyDictionary()


def _rewrite(program: Program, settings: Replication, size: int) -> Rewritten:
    known = _rewritten.get(program)
    if known is None or known.key != (program.desc._revision(), settings, size):
        known = _rewritten[program] = Rewritten(program, settings, size)
    return known
