"""Averaging a Layer's gradients over the ranks."""

from __future__ import annotations

import functools
import math
import weakref
import zlib
from typing import Any

import numpy as np

from ..fluid import _core
from ..fluid.framework import mode
from ..fluid.framework.eager import VarBase, no_grad
from ..fluid.layer_helper import LayerHelper, call
from ..fluid.optimizer import Optimizer
from . import job

_HELPER = LayerHelper("average", name="average")
_NO_ROWS = {"axes": [0], "starts": [0], "ends": [0]}
_NONE, _ROWS, _DENSE = range(3)


def _has_sparse_weight(layer: Any) -> bool:
    settings = vars(layer)
    return bool(settings.get("_sparse") or settings.get("_is_sparse") or settings.get("_attrs", {}).get("is_sparse"))


class EagerGradients:
    """The ranks' copies of a layer. Making one gives them all rank 0's values."""

    def __init__(self, layer: Any, bucket_bytes: float) -> None:
        self._layer, self._bucket_bytes = layer, bucket_bytes
        self.rows = 1  # How much this rank counts.
        self._prepared_for: list[int] | None = None
        self._buckets: list[list[Any]] = []
        self._tables: list[Any] = []  # The parameters whose gradients may be sparse.
        self._hooks: list[Any] = []
        self._expected = False  # Whether a forward pass has run since the last average.
        self._arrived: set[int] | None = None  # During a backward pass.
        self._grown = False  # Whether a nested pass has added to a gradient that may have set out.
        self._started: list[Any] = []  # The sums under way, for the first few buckets.
        job.copy_state(job.meet(), self.state(), 0)
        job.register(self)

    def _optimizers(self) -> list[Any]:
        own = {id(each) for each in self._layer.parameters()}
        return [each for each in Optimizer._living.values() if own.intersection(map(id, each._parameter_list or ()))]

    def state(self) -> dict[str, Any]:
        tensors = {each.name: each for each in self._layer.state_dict().values()}
        for optimizer in self._optimizers():
            if not optimizer._eager_states():
                optimizer._eager_steps.create_states(optimizer, [p for p in optimizer._parameter_list if p.trainable])
            tensors.update(optimizer._eager_states())
        return {name: tensor._variable() for name, tensor in tensors.items()}

    def schedules(self) -> list[Any]:
        return [each._learning_rate for each in self._optimizers() if hasattr(each._learning_rate, "state_dict")]

    def prepare(self, listen: bool = False) -> None:
        """Divides the trainable parameters into buckets, the last first. With `listen` each sets out once full."""
        self._expected = True
        trainable = [each for each in reversed(self._layer.parameters()) if each.trainable]
        if [*map(id, trainable)] == self._prepared_for:
            return
        self._prepared_for = [*map(id, trainable)]
        self._layout = zlib.crc32(repr([(each.shape, str(each.dtype)) for each in trainable]).encode())
        layers = (layer for _, layer in self._layer._tree("", set()))
        tables = {id(layer.weight) for layer in layers if _has_sparse_weight(layer)}
        self._tables = [each for each in trainable if id(each) in tables]
        self._buckets, filled = [], 0
        dense = [each for each in trainable if id(each) not in tables]
        for parameter in dense:
            if not self._buckets or filled >= self._bucket_bytes or parameter.dtype != self._buckets[-1][0].dtype:
                self._buckets.append([])
                filled = 0
            self._buckets[-1].append(parameter)
            filled += 4 * math.prod(parameter.shape)
        for hook in self._hooks:
            hook.remove()
        notify = functools.partial(EagerGradients._notify, weakref.ref(self))
        self._hooks = [each.register_hook(functools.partial(notify, id(each))) for each in dense if listen]

    @staticmethod
    def _notify(reference: weakref.ref[EagerGradients], parameter_id: int, gradient: Any) -> None:
        self = reference()
        if self is None or self._arrived is None:
            return
        # This gradient has yet to be added to its parameter's, but the earlier ones have been.
        for bucket in self._buckets[len(self._started) :]:
            if not all(id(each) in self._arrived for each in reversed(bucket)):
                break
            self._started.append(self._start(bucket))
        self._grown |= parameter_id in self._arrived
        self._arrived.add(parameter_id)

    def _terms(self) -> VarBase:
        return VarBase(np.empty(self.rows, bool))

    def _start(self, parameters: list[Any]) -> Any:
        with mode.switched(True), no_grad(), job.within(job.open_step(layout=self._layout), in_step=True):
            found = [each._grad_ivar() for each in parameters]
            gradients = [call("fill_zeros_like", {"X": p}) if g is None else g for p, g in zip(parameters, found)]
            return call("start_average", {"X": gradients, "Terms": self._terms()}, slot="Bucket")

    def begin_backward(self) -> bool:
        """Whether this is the outermost backward pass."""
        outermost = self._arrived is None
        if outermost:
            self._arrived = set()
        return outermost

    def end_backward(self) -> bool:
        """Whether the pass may have reached the layer. Tables have no hooks, which would make their gradients dense."""
        arrived, self._arrived = self._arrived, None
        return bool(arrived or (self._tables and self._expected))

    def _average_rows(self, table: Any, scale: float) -> Any:
        (gradient,) = _core.gradients_of([table])
        if gradient is None:
            nothing = {"Ids": VarBase(np.zeros(0, "int64")), "Out@GRAD": call("slice", {"Input": table}, _NO_ROWS)}
            gradient = call("lookup_table_v2_grad", {"W": table, **nothing}, {"is_sparse": True}, slot="W@GRAD")
        return call("average_rows", {"X": gradient, "Terms": self._terms()}, {"scale": scale})

    def average(self, scale: float = 1.0) -> None:
        """Replaces each gradient with the average times `scale`. One that no rank has stays None."""
        started = self._started + [self._start(bucket) for bucket in self._buckets[len(self._started) :]]
        grown, self._started, self._grown, self._expected = self._grown, [], False, False
        team = job.open_step(layout=self._layout)
        with mode.switched(True), no_grad(), job.within(team, in_step=True):
            parameters = [*self._tables, *(each for bucket in self._buckets for each in bucket)]
            own = [_NONE if g is None else _ROWS if g._is_sparse else _DENSE for g in _core.gradients_of(parameters)]
            grown, *most = np.reshape(team.gather([grown, *own]), (team.size, -1)).max(0)
            kinds = dict(zip(map(id, parameters), most))
            # A table that is also used densely, such as a tied one, makes a bucket of its own.
            tied = [[each] for each in self._tables if kinds[id(each)] == _DENSE]
            results = [(each, self._average_rows(each, scale)) for each in self._tables if kinds[id(each)] == _ROWS]
            for members, bucket in zip([*self._buckets, *tied], [*started, *map(self._start, tied)]):
                inputs, outputs = {"Bucket": bucket, "Like": members}, {"Out": len(members)}
                results += zip(members, _HELPER.call_many("finish_average", inputs, {"scale": scale}, outputs)[0])
        if grown:
            return self.average(scale)
        for parameter, average in results:
            if kinds[id(parameter)] != _NONE:
                parameter._set_gradient(average)
        job.close_step()
