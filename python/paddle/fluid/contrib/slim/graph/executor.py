"""Running a `GraphWrapper` on any kind of reader."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from .... import core
from ....data_feeder import DataFeeder
from ....executor import Executor
from .graph_wrapper import GraphWrapper

__all__ = ["SlimGraphExecutor"]


@contextlib.contextmanager
def reading(reader: Any) -> Iterator[Iterable[Any]]:
    """One pass over the batches. A loader that feeds the program by itself gives None until a run finds its end."""
    if getattr(reader, "iterable", True):
        yield reader()
        return
    reader.start()
    try:
        with contextlib.suppress(core.EOFException):
            yield itertools.repeat(None)
    finally:
        reader.reset()


class SlimGraphExecutor:
    """Feeds a graph's `in_nodes` and fetches its `out_nodes`."""

    def __init__(self, place: Any) -> None:
        self.place, self.exe = place, Executor(place)

    def run(self, graph: GraphWrapper, scope: Any, data: Any = None) -> list[Any]:
        """Runs it once. `data` is a list of samples, a feed, or a feed for each place."""
        if data is not None and not isinstance(data, Mapping) and not (len(data) and isinstance(data[0], Mapping)):
            data = DataFeeder(graph.in_nodes.values(), self.place, graph.program).feed(data)
        if graph.compiled_graph is None or graph.compiled_graph._program is not graph.program:
            graph.compile()
        return self.exe.run(graph.compiled_graph, data, list(graph.out_nodes.values()), scope=scope)

    def _means(self, graph: GraphWrapper, scope: Any, data: Any) -> list[Any]:
        return [np.mean(np.asarray(each)) for each in self.run(graph, scope, data)]
