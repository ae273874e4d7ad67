"""What a `Compressor` shows its strategies."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ....executor import _fetch_var
from ....io.checkpoint import read_dict, write_files
from ....io.pickles import dumps
from ....io.variables import PathLike, is_persistable
from ..graph import GraphWrapper, SlimGraphExecutor
from ..graph.executor import reading

__all__ = ["Context"]


class Context:
    """`train_graph` is the network with its loss, and `optimize_graph` what a step runs. `eval_results` has a list of
    values for each metric. A strategy may replace the graphs and readers, and set `skip_training`."""

    def __init__(
        self,
        place: Any,
        scope: Any,
        train_graph: Any = None,
        train_reader: Any = None,
        eval_graph: Any = None,
        eval_reader: Any = None,
        teacher_graphs: Any = None,
        train_optimizer: Any = None,
        distiller_optimizer: Any = None,
        search_space: Any = None,
    ) -> None:
        self.place, self.scope, self.search_space = place, scope, search_space
        self.train_graph, self.train_reader = train_graph, train_reader
        self.eval_graph, self.eval_reader = eval_graph, eval_reader
        self.teacher_graphs = teacher_graphs or []
        self.train_optimizer, self.distiller_optimizer = train_optimizer, distiller_optimizer
        self.optimize_graph: Any = None
        self.epoch = self.epoch_id = self.batch_id = 0
        self.eval_results: dict[str, list[Any]] = {}
        self.skip_training = False
        self.k_v: dict[str, Any] = {}
        self._executor = SlimGraphExecutor(place)
        self._eval_func: Mapping[str, Any] | None = None
        self._sample: tuple[Any, list[Any]] = None, []
        self._is_trial = False  # A search will throw these weights away, so they get no checkpoint.

    def put(self, key: str, value: Any) -> None:
        """Keeps a value for other hooks."""
        self.k_v[key] = value

    def get(self, key: str) -> Any:
        """What `put` has kept, or None."""
        return self.k_v.get(key)

    def to_file(self, file_name: PathLike) -> None:
        """Saves the epoch's number and the results so far."""
        write_files(file_name, {"": dumps({"epoch_id": self.epoch_id, "eval_results": self.eval_results})})

    def from_file(self, file_name: PathLike) -> None:
        """Loads what `to_file` saved."""
        state = read_dict(str(file_name))
        self.epoch_id, self.eval_results = state["epoch_id"], state["eval_results"]

    def eval_converged(self, metric_name: str, delta: float = 0.001) -> bool:
        """Whether the metric's last two values differ by less than that share."""
        values = self.eval_results.get(metric_name, [])
        return len(values) > 1 and (values[-1] == values[-2] or abs(values[-1] - values[-2]) < delta * abs(values[-2]))

    def _sampled(self, rate: float, key: int) -> list[Any]:
        if self._sample[0] != (rate, key):
            random = np.random.RandomState(key)
            kept = [batch for index, batch in enumerate(self.eval_reader()) if index == 0 or random.rand() < rate]
            self._sample = (rate, key), kept
        return self._sample[1]

    def run_eval_graph(self, sampled_rate: float | None = None, cached_id: int = 0) -> tuple[np.ndarray, list[str]]:
        """The mean over batches of each of `eval_graph`'s results, and their keys.

        With `sampled_rate`, it takes that share of the batches: the same ones while `cached_id` is the same.
        """
        if self.eval_graph is None or self.eval_reader is None:
            raise ValueError("evaluating needs eval_program and eval_reader")
        if sampled_rate and not getattr(self.eval_reader, "iterable", True):
            raise ValueError("a reader that feeds the program by itself cannot be sampled")
        rows = []
        with reading((lambda: self._sampled(sampled_rate, cached_id)) if sampled_rate else self.eval_reader) as batches:
            for batch in batches:
                rows.append(self._executor._means(self.eval_graph, self.scope, batch))
        if not rows:
            raise ValueError("eval_reader gave no batch")
        return np.mean(rows, axis=0), list(self.eval_graph.out_nodes)

    def _evaluate(self, sampled_rate: float | None = None, cached_id: int = 0) -> dict[str, Any]:
        if self._eval_func is not None:
            return {key: score(self.eval_graph.program, self.scope) for key, score in self._eval_func.items()}
        values, keys = self.run_eval_graph(sampled_rate, cached_id)
        return dict(zip(keys, values))

    def _graphs(self) -> list[GraphWrapper]:
        """All that use the model's weights, those too that a strategy has put aside."""
        held = [self.train_graph, self.eval_graph, self.optimize_graph, *self.k_v.values()]
        return list({id(each): each for each in held if isinstance(each, GraphWrapper)}.values())

    def _state(self) -> dict[str, Any]:
        """The variables of the model and its optimisers, by name."""
        found = {var.name: var for graph in self._graphs() for var in graph.program.list_vars() if is_persistable(var)}
        own = {var.name for var in self.train_graph.program.list_vars()}
        borrowed = {var.name for graph in self.teacher_graphs for var in graph.program.list_vars()} - own
        return {name: var for name, var in found.items() if name not in borrowed}

    def _read(self, names: Iterable[str]) -> dict[str, np.ndarray]:
        return {name: np.asarray(_fetch_var(name, self.scope)) for name in names}

    def _write(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Sets variables, and fits the graphs to any new shapes."""
        for name, array in arrays.items():
            (self.scope.find_var(name) or self.scope.var(name)).get_tensor().set(array, self.place)
        for graph in self._graphs():
            if graph._declare({name: array.shape for name, array in arrays.items()}):
                graph.infer_shape()


def metric_of(results: Mapping[str, Any], name: str) -> Any:
    """The entry of a strategy's metric."""
    if name not in results:
        raise ValueError(f"metric_name is {name!r}, but the evaluation gives {', '.join(results) or 'nothing'}")
    return results[name]
