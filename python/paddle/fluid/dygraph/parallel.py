"""What scripts written for several processes call, for the one process that Oarlock runs."""

from __future__ import annotations

import os
from typing import Any

from .layers import Layer

__all__ = ["DataParallel", "ParallelEnv", "prepare_context"]


class ParallelEnv:
    """This process's place among the trainers, as Paddle's launcher sets it in the environment."""

    def __init__(self) -> None:
        self.nranks = int(os.getenv("PADDLE_TRAINERS_NUM", "1"))
        self.local_rank = int(os.getenv("PADDLE_TRAINER_ID", "0"))
        self.dev_id = int(os.getenv("FLAGS_selected_gpus", "0").split(",")[0])  # noqa: SIM112
        self.current_endpoint = os.getenv("PADDLE_CURRENT_ENDPOINT", "")
        self.trainer_endpoints = os.getenv("PADDLE_TRAINER_ENDPOINTS", "").split(",")


Env = ParallelEnv


def prepare_context(strategy: Any = None) -> None:
    """Checks that there is only one trainer."""
    if (count := (strategy or ParallelEnv()).nranks) > 1:
        raise NotImplementedError(f"Oarlock trains in one process, but {count} trainers were asked for")


class DataParallel(Layer):
    """Calls `layers`, whose state it has under the same keys."""

    def __init__(self, layers: Layer, strategy: Any) -> None:
        prepare_context(strategy)
        super().__init__(f"{layers.full_name()}_data_parallel")
        self._layers = layers

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        return self._layers(*inputs, **kwargs)

    def scale_loss(self, loss: Any) -> Any:
        """The loss over the number of trainers."""
        return loss

    def apply_collective_grads(self) -> None:
        """Adds up the trainers' gradients, which with one trainer changes nothing."""

    def state_dict(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        return self._layers.state_dict(*args, **kwargs)
