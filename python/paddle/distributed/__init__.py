"""Training on several processes."""

from __future__ import annotations

import importlib
from typing import Any

from ..fluid.dataset import InMemoryDataset, QueueDataset
from ..fluid.dygraph.parallel import ParallelEnv
from ..missing import missing_name
from .communication import (
    ReduceOp,
    all_gather,
    all_gather_object,
    all_reduce,
    alltoall,
    barrier,
    broadcast,
    broadcast_object_list,
    destroy_process_group,
    get_group,
    get_rank,
    get_world_size,
    init_parallel_env,
    is_available,
    is_initialized,
    new_group,
    reduce,
    reduce_scatter,
    scatter,
    wait,
)
from .processes import spawn


def __getattr__(name: str) -> Any:
    if name in ("fleet", "launch", "parallel"):
        return importlib.import_module(f"{__name__}.{name}")
    raise missing_name(__name__, name)
