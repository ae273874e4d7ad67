"""The fleet whose workers average their gradients."""

from __future__ import annotations

import dataclasses
import json
import os
import re
import shutil
import uuid
from pathlib import Path
from typing import Any

from paddle.fluid import io
from paddle.fluid.compiler import BuildStrategy, ExecutionStrategy

from .base.fleet_base import DistributedOptimizer, Fleet

_CHECKPOINT, _PARAMETERS, _STATUS = "__paddle_fleet_checkpoint__", "_paddle_fleet_param__", "fleet_train_status"


class DistributedStrategy(BuildStrategy):
    """A BuildStrategy with the fleet's own settings. Those that only tuned Paddle's engine have no effect."""

    def __init__(self) -> None:
        super().__init__()
        self.use_local_sgd = self.use_dist_fc = self.forward_recompute = self.use_amp = False
        self.dist_fc_config = self.collective_mode = None
        self.mode = "nccl2"
        self.recompute_checkpoints: list[Any] = []
        self.amp_loss_scaling = 2**15
        self.exec_strategy = ExecutionStrategy()


@dataclasses.dataclass
class TrainStatus:
    """The last epoch that a checkpoint has finished."""

    _epoch_no: int

    def __init__(self, epoch_no: int = -1) -> None:
        self._epoch_no = epoch_no

    def next(self) -> int:
        return self._epoch_no + 1


def _checkpoints(path: Any, fs: Any) -> dict[int, Path]:
    """By number, the oldest first."""
    if fs is not None and type(fs).__name__ != "LocalFS":
        raise NotImplementedError("checkpoints are kept in local or mounted folders")
    matches = {each: re.fullmatch(rf"{_CHECKPOINT}\.(\d+)", each.name) for each in Path(path).glob("*")}
    return dict(sorted((int(match[1]), each) for each, match in matches.items() if match))


class Collective(Fleet):
    """The class of `fleet`."""

    def distributed_optimizer(self, optimizer: Any, strategy: Any = None) -> DistributedOptimizer:
        strategy = strategy or DistributedStrategy()
        if strategy.use_local_sgd or strategy.collective_mode == "local_sgd":
            raise NotImplementedError("local SGD lets the workers' weights differ, and Oarlock keeps them equal")
        if strategy.use_dist_fc:
            raise NotImplementedError("use_dist_fc divides a layer between workers, and here each has the whole model")
        if strategy.use_amp:
            from paddle.fluid.contrib import mixed_precision

            optimizer = mixed_precision.decorate(optimizer, init_loss_scaling=strategy.amp_loss_scaling)
        return DistributedOptimizer(self, optimizer, **strategy._replication_settings())

    def save_check_point(
        self,
        executor: Any,
        path: Any,
        train_status: TrainStatus,
        main_program: Any = None,
        fs: Any = None,
        local_cache_path: str = ".cache",
        remain_all_checkpoint: bool = True,
    ) -> None:
        """Adds a numbered folder to `path`, which appears only when it is whole."""
        number = max(_checkpoints(path, fs), default=-1) + 1
        draft, target = Path(path, f".{uuid.uuid4().hex}"), Path(path, f"{_CHECKPOINT}.{number}")
        try:
            self.save_persistables(executor, str(draft), main_program, _PARAMETERS)
            with open(draft / _STATUS, "w") as status:
                json.dump({"epoch_no": train_status._epoch_no}, status)
                status.flush()
                os.fsync(status.fileno())
            try:
                draft.rename(target)
            except OSError:
                if not target.is_dir():  # Or else another worker has just saved the same.
                    raise
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        if not remain_all_checkpoint:
            self.clean_redundant_check_points(path)

    def load_check_point(
        self,
        executor: Any,
        path: Any,
        trainer_id: int,
        main_program: Any = None,
        fs: Any = None,
        local_cache_path: str = ".cache",
        ignore_empty: bool = True,
    ) -> TrainStatus | None:
        """Loads the latest checkpoint in `path`; None if there is none."""
        folders = list(_checkpoints(path, fs).values())
        if not folders:
            if not ignore_empty:
                raise FileNotFoundError(f"{path} has no checkpoint")
            return None
        io.load_persistables(executor, folders[-1], main_program or self.main_program, _PARAMETERS)
        return TrainStatus(json.loads((folders[-1] / _STATUS).read_text())["epoch_no"])

    def clean_redundant_check_points(self, root_path: Any, fs: Any = None, checkpoint_num: int = 1) -> None:
        """Removes all but the latest `checkpoint_num`, which is 1 at least."""
        for folder in list(_checkpoints(root_path, fs).values())[: -max(checkpoint_num, 1)]:
            shutil.rmtree(folder, ignore_errors=True)


fleet = Collective()
