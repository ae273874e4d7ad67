"""Training a model while strategies make it smaller."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ....framework import Program
from ....io.variables import PathLike
from ..graph import GraphWrapper
from ..graph.executor import reading
from . import checkpoints
from .config import ConfigFactory
from .context import Context
from .strategy import Strategy, logger

__all__ = ["Compressor", "Context"]


def _listed(results: Mapping[str, Any]) -> str:
    return ", ".join(f"{key} {value}" for key, value in results.items())


class Compressor:
    """Trains and evaluates by epochs, on the strategies of a YAML file.

    The lists of feeds and fetches pair a key with a variable's name. `train_optimizer` minimises the fetch `loss`;
    without one, `train_program` must train by itself. `eval_func` maps keys to functions of the evaluation program and
    the scope, and replaces the evaluation by `eval_reader`. The startup programs must have run.
    """

    def __init__(
        self,
        place: Any,
        scope: Any,
        train_program: Program,
        train_reader: Any = None,
        train_feed_list: Any = None,
        train_fetch_list: Any = None,
        eval_program: Program | None = None,
        eval_reader: Any = None,
        eval_feed_list: Any = None,
        eval_fetch_list: Any = None,
        eval_func: Mapping[str, Callable[[Program, Any], float]] | None = None,
        save_eval_model: bool = True,
        prune_infer_model: Sequence[Sequence[str]] | None = None,
        teacher_programs: Sequence[Program] = (),
        checkpoint_path: PathLike | None = None,
        train_optimizer: Any = None,
        distiller_optimizer: Any = None,
        search_space: Any = None,
        log_period: int = 20,
    ) -> None:
        if log_period < 1:
            raise ValueError(f"log_period must be positive, not {log_period}")
        if eval_func is not None and not isinstance(eval_func, Mapping):
            raise TypeError("eval_func must be a dict of each metric's name to its function")
        self.place, self.scope, self.search_space = place, scope, search_space
        self.train_graph = GraphWrapper(train_program, train_feed_list or (), train_fetch_list or ())
        self.eval_graph = GraphWrapper(eval_program, eval_feed_list or (), eval_fetch_list or ())
        self.teacher_graphs = [GraphWrapper(each) for each in teacher_programs]
        self.train_reader, self.eval_reader, self.eval_func = train_reader, eval_reader, eval_func
        self.train_optimizer, self.distiller_optimizer = train_optimizer, distiller_optimizer
        self.save_eval_model, self.prune_infer_model = save_eval_model, prune_infer_model
        self.checkpoint_path, self.log_period = checkpoint_path, log_period
        self.strategies: list[Strategy] = []
        self.epoch, self.eval_epoch = 0, 1
        self.init_model: PathLike | None = None

    def _add_strategy(self, strategy: Strategy) -> None:
        self.strategies.append(strategy)
        self.epoch = max(self.epoch, strategy.end_epoch)

    def config(self, config_file: PathLike) -> None:
        """Takes the strategies from the file, and `epoch`, `eval_epoch`, `checkpoint_path` and `init_model`."""
        factory = ConfigFactory(config_file)
        settings = dict(factory.compressor)
        names = settings.pop("strategies") or ()
        for key, value in settings.items():
            if key not in ("epoch", "eval_epoch", "checkpoint_path", "init_model"):
                raise ValueError(f"{config_file}: the compressor has no setting {key!r}")
            setattr(self, key, value)
        for name in names:
            if not isinstance(factory.instance(name), Strategy):
                raise ValueError(f"{config_file} defines no strategy {name!r}")
            self._add_strategy(factory.instance(name))

    def _call(self, hook: str, context: Context) -> None:
        for strategy in self.strategies:
            getattr(strategy, hook)(context)

    def _train(self, context: Context) -> None:
        with reading(context.train_reader) as batches:
            for context.batch_id, batch in enumerate(batches):
                self._call("on_batch_begin", context)
                means = context._executor._means(context.optimize_graph, context.scope, batch)
                if context.batch_id % self.log_period == 0:
                    results = dict(zip(context.optimize_graph.out_nodes, means))
                    logger.info("Epoch %d, batch %d: %s", context.epoch_id, context.batch_id, _listed(results))
                self._call("on_batch_end", context)
        context.batch_id = 0

    def _run_epoch(self, context: Context) -> None:
        self._call("on_epoch_begin", context)
        if context.train_reader is not None and not context.skip_training:
            self._train(context)
        can_evaluate = context.eval_reader is not None or self.eval_func is not None
        if can_evaluate and self.eval_epoch and context.epoch_id % self.eval_epoch == 0:
            results = context._evaluate()
            logger.info("Epoch %d, evaluation: %s", context.epoch_id, _listed(results))
            for key, value in results.items():
                context.eval_results.setdefault(key, []).append(value)
        self._call("on_epoch_end", context)
        if self.checkpoint_path and not context._is_trial:
            models = self.save_eval_model, self.prune_infer_model
            checkpoints.save(Path(self.checkpoint_path), context, self.strategies, *models)

    def run(self) -> GraphWrapper:
        """Runs the epochs, or those after the latest checkpoint, and returns the graph of the evaluation program."""
        parts = self.train_graph, self.train_reader, self.eval_graph, self.eval_reader, self.teacher_graphs
        optimizers = self.train_optimizer, self.distiller_optimizer
        context = self.context = Context(self.place, self.scope, *parts, *optimizers, self.search_space)
        context.epoch, context._eval_func = self.epoch, self.eval_func
        context.put("teachers", self.teacher_graphs)
        if self.init_model:
            checkpoints.load_weights(Path(self.init_model), context)
        context.optimize_graph = self.train_graph
        if self.train_optimizer is not None:
            context.optimize_graph = self.train_graph._trained(
                self.train_optimizer, "train_opt", self.place, self.scope
            )
        if self.checkpoint_path:
            checkpoints.resume(Path(self.checkpoint_path), context, self.strategies)
        self._call("on_compression_begin", context)
        for epoch in range(context.epoch_id, self.epoch):
            context.epoch_id = epoch
            self._run_epoch(context)
        self._call("on_compression_end", context)
        return context.eval_graph
