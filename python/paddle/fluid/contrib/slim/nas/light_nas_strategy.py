"""Training one network after another from a search space."""

from __future__ import annotations

from typing import Any

from ..core import Context, Strategy
from ..graph import GraphWrapper
from ..searcher import SAController
from ..searcher.trials import Trials

__all__ = ["LightNASStrategy"]


class LightNASStrategy(Strategy):
    """Tries networks within `target_flops` and `target_latency`, and from `end_epoch` on trains the best.

    The search runs in this process, which must have `is_server`. It opens no port, so the server's settings do nothing.
    """

    def __init__(
        self,
        controller: Any = None,
        end_epoch: int = 1000,
        target_flops: float = 629145600,
        target_latency: float = 0,
        retrain_epoch: int = 1,
        metric_name: str = "top1_acc",
        server_ip: str | None = None,
        server_port: int = 0,
        is_server: bool = False,
        max_client_num: int = 100,
        search_steps: int | None = None,
        key: str = "light-nas",
    ) -> None:
        if not is_server:
            raise NotImplementedError("Oarlock has no search across processes, so LightNASStrategy needs is_server")
        super().__init__(0, end_epoch if search_steps is None else min(end_epoch, search_steps * max(retrain_epoch, 1)))
        self.target_flops, self.target_latency = target_flops, target_latency
        self._trials = Trials(controller or SAController(), 0, self.end_epoch, retrain_epoch, metric_name)

    def _allows(self, space: Any, tokens: list[int]) -> bool:
        test = space.create_net(tokens)[2]
        is_fast = not self.target_latency or space.get_model_latency(test) <= self.target_latency
        return is_fast and GraphWrapper(test).flops() <= self.target_flops

    def _build(self, context: Context, tokens: list[int]) -> None:
        startup, train, test, _, _, *readers = context.search_space.create_net(tokens)
        context._executor.exe.run(startup, scope=context.scope)
        context.train_graph.program = context.optimize_graph.program = train
        context.eval_graph.program = test
        if readers:
            context.train_reader, context.eval_reader = readers

    def on_compression_begin(self, context: Context) -> None:
        space = context.search_space
        if space is None:
            raise ValueError("LightNASStrategy needs the Compressor's search_space")
        if context.epoch_id == 0:
            self._trials.start(space.range_table(), space.init_tokens(), lambda tokens: self._allows(space, tokens))

    def on_epoch_begin(self, context: Context) -> None:
        if (tokens := self._trials.begin(context)) is not None:
            self._build(context, tokens)
            self.tokens = tokens

    def on_epoch_end(self, context: Context) -> None:
        self._trials.end(context)

    def restore_from_checkpoint(self, context: Context) -> None:
        self._build(context, self.tokens)
