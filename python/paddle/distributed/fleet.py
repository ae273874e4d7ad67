"""Paddle 2's fleet, for data parallelism."""

from __future__ import annotations

from typing import Any

from ..fluid import framework
from ..fluid.incubate.fleet.base.fleet_base import DistributedOptimizer, Fleet
from ..fluid.transpiler import DistributeTranspilerConfig
from ..missing import missing_name
from .communication import init_parallel_env

__all__ = [
    *("DistributedStrategy", "MultiSlotDataGenerator", "MultiSlotStringDataGenerator", "PaddleCloudRoleMaker", "Role"),
    *("UserDefinedRoleMaker", "distributed_model", "distributed_optimizer", "init"),
]

# These would change what is computed, or where the model is kept.
_REFUSED = (
    *("adaptive_localsgd", "amp", "asp", "auto", "dgc", "elastic", "fp16_allreduce", "gradient_merge", "lamb", "lars"),
    *("localsgd", "pipeline", "qat", "semi_auto", "sharding", "tensor_parallel"),
)


class DistributedStrategy:
    """Settings. Those that only tuned Paddle's engine have no effect."""

    def __init__(self) -> None:
        self.a_sync = self.sync_batch_norm = self.find_unused_parameters = self.recompute = False
        self.a_sync_configs: dict[str, Any] = {}
        self.hybrid_configs: dict[str, Any] = {}
        self.gradient_scale_configs = {"scale_strategy": "avg"}
        self.fuse_grad_size_in_MB = 32
        vars(self).update(dict.fromkeys(_REFUSED, False))

    def _check(self) -> None:
        asked = [name for name in _REFUSED if getattr(self, name)]
        divisions = ("mp_degree", "pp_degree", "sharding_degree", "sep_degree")
        asked += [name for name in divisions if self.hybrid_configs.get(name, 1) > 1]
        asked += ["gradient_scale_configs"] * (self.gradient_scale_configs["scale_strategy"] not in ("avg", "sum"))
        if asked:
            raise NotImplementedError(f"fleet does plain data parallelism here, without {', '.join(asked)}")


class _Fleet(Fleet):
    strategy = DistributedStrategy()


_fleet = _Fleet()


def init(role_maker: Any = None, is_collective: bool = False, strategy: Any = None, log_level: str = "INFO") -> None:
    """Takes this process's part in the job."""
    _fleet.strategy = strategy or DistributedStrategy()
    _fleet.strategy._check()
    _fleet.init(role_maker)
    if is_collective:
        init_parallel_env()


def distributed_optimizer(optimizer: Any, strategy: DistributedStrategy | None = None) -> Any:
    """An optimiser whose `minimize` makes a graph train on all workers. Eager steps are its own."""
    strategy = strategy or _fleet.strategy
    strategy._check()
    config = DistributeTranspilerConfig()
    config.sync_mode = not strategy.a_sync
    config.geo_sgd_mode = strategy.a_sync and strategy.a_sync_configs.get("k_steps", 0) > 0
    config._check(notify=_fleet.is_first_worker())
    if framework.mode.now.eager is not False and optimizer._parameter_list:
        return optimizer
    settings = {
        "by_samples": not _fleet.server_num(),
        "sums": strategy.gradient_scale_configs["scale_strategy"] == "sum",
    }
    if strategy.sync_batch_norm:  # A SyncBatchNorm layer may have asked for it too.
        settings["sync_batch_norm"] = True
    return DistributedOptimizer(_fleet, optimizer, **settings)


def distributed_model(model: Any) -> Any:
    """The model as a `paddle.DataParallel`, if there are several workers."""
    from .parallel import DataParallel

    return model if _fleet.worker_num() == 1 else DataParallel(model, None, _fleet.strategy.fuse_grad_size_in_MB)


def __getattr__(name: str) -> Any:
    if name.startswith("_") or not hasattr(_fleet, name):
        raise missing_name(__name__, name)
    return getattr(_fleet, name)
