"""The modes that a parameter-server script may ask for."""

from __future__ import annotations

import types
from typing import Any

from paddle.fluid.compiler import BuildStrategy, ExecutionStrategy
from paddle.fluid.transpiler import DistributeTranspilerConfig


class DistributedStrategy:
    """Only the mode in its program config matters. The rest tuned Paddle's servers."""

    def __init__(self, **mode: Any) -> None:
        self._program_config = DistributeTranspilerConfig()
        self._build_strategy, self._execute_strategy = BuildStrategy(), ExecutionStrategy()
        self._runtime_config = types.SimpleNamespace(runtime_configs={})
        self.set_program_config(mode)

    def _set(self, field: str, config: Any) -> None:
        if not isinstance(config, dict):
            return setattr(self, field, config)
        for name, value in config.items():
            if not hasattr(getattr(self, field), name):
                raise ValueError(f"{type(getattr(self, field)).__name__} has no setting {name}")
            setattr(getattr(self, field), name, value)

    def get_program_config(self) -> DistributeTranspilerConfig:
        """The DistributeTranspilerConfig."""
        return self._program_config

    def set_program_config(self, config: Any) -> None:
        """Takes a DistributeTranspilerConfig, or a dictionary of its fields."""
        self._set("_program_config", config)

    def get_build_strategy(self) -> BuildStrategy:
        """The BuildStrategy."""
        return self._build_strategy

    def set_build_strategy(self, config: Any) -> None:
        """Takes a BuildStrategy, or a dictionary of its fields."""
        self._set("_build_strategy", config)

    def get_execute_strategy(self) -> ExecutionStrategy:
        """The ExecutionStrategy."""
        return self._execute_strategy

    def set_execute_strategy(self, config: Any) -> None:
        """Takes an ExecutionStrategy, or a dictionary of its fields."""
        self._set("_execute_strategy", config)

    def get_trainer_runtime_config(self) -> Any:
        """The settings of a worker's communication."""
        return self._runtime_config

    def set_trainer_runtime_config(self, config: Any) -> None:
        """Has no effect."""

    get_server_runtime_config = get_trainer_runtime_config
    set_server_runtime_config = set_debug_opt = set_trainer_runtime_config


class SyncStrategy(DistributedStrategy):
    """Each step averages all workers' gradients."""


class AsyncStrategy(DistributedStrategy):
    """Runs synchronously, with a notice."""

    def __init__(self) -> None:
        super().__init__(sync_mode=False)


class HalfAsyncStrategy(DistributedStrategy):
    """Runs synchronously, with a notice."""

    def __init__(self) -> None:
        super().__init__(sync_mode=False, half_async=True)


class GeoStrategy(DistributedStrategy):
    """Is refused."""

    def __init__(self, update_frequency: int = 100) -> None:
        super().__init__(sync_mode=False, geo_sgd_mode=True, geo_sgd_need_push_nums=update_frequency)


class StrategyFactory:
    """Makes each strategy."""

    create_sync_strategy = SyncStrategy
    create_async_strategy = AsyncStrategy
    create_half_async_strategy = HalfAsyncStrategy
    create_geo_strategy = GeoStrategy
