"""Making a loader's batches in other processes."""

from __future__ import annotations

import collections
import functools
import itertools
import random
import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ..fluid import _core
from ..reader.processes import Processes

# Starts a pass. What it returns answers a request with a list of one batch, or of none once a stream has run out.
Fetch = Callable[[], Callable[[Any], list[Any]]]


class WorkerInfo(NamedTuple):
    id: int
    num_workers: int
    dataset: Any
    seed: int


_this_worker: WorkerInfo | None = None


def get_worker_info() -> WorkerInfo | None:
    """In a loader's worker: its `id`, `num_workers`, `dataset` and `seed`. Elsewhere None."""
    return _this_worker


def _answers(fetch: Fetch, requests: Iterator[tuple[int, Any]]) -> Iterator[list[Any]]:
    current = None
    for number, request in requests:
        if number != current:
            current, answer = number, fetch()
        yield answer(request)


def _work(info: WorkerInfo, prepare: Any, fetch: Fetch, requests: Iterator[Any]) -> Iterator[Any]:
    global _this_worker
    _this_worker = info
    # Or every worker would draw the same augmentations, in every pass.
    random.seed(info.seed)
    np.random.seed(info.seed % 2**32)
    _core.seed_unseeded_ops(info.seed % 2**31)
    if prepare is not None:
        prepare(info.id)
    return _answers(fetch, requests)


class Workers:
    """Processes that take requests in turn, each `ahead` of the consumer. The batches keep the requests' order."""

    def __init__(self, dataset: Any, fetch: Fetch, count: int, prepare: Any, ahead: int) -> None:
        seed = int(np.random.randint(0, sys.maxsize))
        infos = [WorkerInfo(index, count, dataset, seed + index) for index in range(count)]
        self._processes = Processes([functools.partial(_work, info, prepare, fetch) for info in infos], ahead)
        self._ahead, self._passes = ahead, 0
        self.close = self._processes.close

    def one_pass(self, requests: Iterator[Any], timeout: float) -> Iterator[Any]:
        self._passes += 1
        asked: collections.deque[Any] = collections.deque()

        def ask(pipe: Any) -> None:
            for request in itertools.islice(requests, 1):
                self._processes.send(pipe, (self._passes, request))
                asked.append(pipe)

        for pipe in self._processes.pipes * self._ahead:
            ask(pipe)
        while asked:
            pipe = asked.popleft()
            if timeout and not pipe.poll(timeout):
                raise TimeoutError(f"a worker of the loader gave no batch in {timeout} seconds")
            for batch in self._processes.receive(pipe):
                ask(pipe)
                yield batch
