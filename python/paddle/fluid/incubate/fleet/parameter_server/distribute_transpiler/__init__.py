"""The fleet of parameter-server scripts."""

from __future__ import annotations

from typing import Any

from paddle.fluid.transpiler import DistributeTranspilerConfig

from ...base.fleet_base import DistributedOptimizer, Fleet
from .distributed_strategy import DistributedStrategy, StrategyFactory


class TranspilerOptimizer(DistributedOptimizer):
    """Its `minimize` has the arguments in another order."""

    def minimize(  # type: ignore[override]
        self,
        loss: Any,
        scopes: Any = None,
        startup_program: Any = None,
        parameter_list: Any = None,
        no_grad_set: Any = None,
    ) -> Any:
        return super().minimize(loss, startup_program, parameter_list, no_grad_set)


class DistributedTranspiler(Fleet):
    """The class of `fleet`."""

    def distributed_optimizer(self, optimizer: Any, strategy: Any = None) -> TranspilerOptimizer:
        """Wraps an optimiser so that the workers train together."""
        config = strategy.get_program_config() if isinstance(strategy, DistributedStrategy) else strategy
        if config is not None and not isinstance(config, DistributeTranspilerConfig):
            raise TypeError(f"strategy must be a DistributeTranspilerConfig or come from StrategyFactory: {strategy!r}")
        (config or DistributeTranspilerConfig())._check(notify=self.is_first_worker())
        return TranspilerOptimizer(self, optimizer, by_samples=False)


fleet = DistributedTranspiler()
