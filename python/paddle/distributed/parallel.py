"""Paddle 2's DataParallel."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from ..fluid import _core
from ..fluid.dygraph import parallel
from ..fluid.framework.eager import backward_listeners
from ..nn import Layer
from . import job
from .communication import Group, init_parallel_env

__all__ = ["DataParallel", "ParallelEnv", "init_parallel_env"]

ParallelEnv = parallel.ParallelEnv


class DataParallel(parallel.DataParallel, Layer):
    """A layer of which each rank has a copy. `backward` averages their gradients, and parameters may go unused."""

    def __init__(
        self,
        layers: Layer,
        strategy: Any = None,
        comm_buffer_size: float = 25,
        last_comm_buffer_size: float = 1,
        find_unused_parameters: bool = False,
        group: Group | None = None,
    ) -> None:
        if group is not None and group.nranks != job.size():
            raise NotImplementedError("DataParallel spans all the ranks of the job")
        super().__init__(layers, strategy, bucket_mb=comm_buffer_size)
        self._syncs = True

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        if self._gradients is not None and _core.gradients_enabled():
            self._gradients.prepare(listen=True)
            if self._syncs:
                backward_listeners[id(self)] = self._gradients
            else:
                backward_listeners.pop(id(self), None)
        return super().forward(*inputs, **kwargs)

    @contextlib.contextmanager
    def no_sync(self) -> Iterator[None]:
        """The gradients of a forward pass inside stay on this rank, until those of a later one are averaged."""
        previous, self._syncs = self._syncs, False
        try:
            yield
        finally:
            self._syncs = previous

    def state_dict(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        return self._layers.state_dict(*args, **kwargs)

    def scale_loss(self, loss: Any) -> Any:
        """The loss itself: `backward` averages."""
        return loss

    def apply_collective_grads(self) -> None:
        """Does nothing, since `backward` has done it."""
