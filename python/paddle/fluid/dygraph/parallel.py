"""The data-parallel API, for one process. Several are refused, since their gradients would not be averaged."""

from __future__ import annotations

import os
from typing import Any

from .layers import Layer

__all__ = ["DataParallel", "Env", "ParallelEnv", "prepare_context"]


class ParallelEnv:
    """This process's place among the trainers, from the launcher's environment variables."""

    def __init__(self) -> None:
        self.nranks = int(os.environ.get("PADDLE_TRAINERS_NUM", 1))
        self.local_rank = int(os.environ.get("PADDLE_TRAINER_ID", 0))
        self.dev_id = int(os.environ.get("FLAGS_selected_gpus", "0").split(",")[0])  # noqa: SIM112
        self.trainer_endpoints = os.environ.get("PADDLE_TRAINER_ENDPOINTS", "").split(",")
        self.current_endpoint = os.environ.get("PADDLE_CURRENT_ENDPOINT", "")


Env = ParallelEnv


def prepare_context(strategy: Any = None) -> None:
    """Checks that this is the only trainer."""
    if (trainers := (strategy or ParallelEnv()).nranks) > 1:
        raise NotImplementedError(f"Oarlock trains in one process, not in {trainers}")


class DataParallel(Layer):
    """Calls the layer, whose state it has under the same keys."""

    def __init__(self, layers: Layer, strategy: Any = None) -> None:
        super().__init__(f"{layers.full_name()}_data_parallel")
        prepare_context(strategy)
        self._layers = layers

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        return self._layers(*inputs, **kwargs)

    def scale_loss(self, loss: Any) -> Any:
        """The loss over the number of trainers, which is 1."""
        return loss

    def apply_collective_grads(self) -> None:
        """One trainer's gradients are already their sum."""

    def state_dict(
        self, destination: Any = None, include_sublayers: bool = True, structured_name_prefix: str = ""
    ) -> dict[str, Any]:
        return self._layers.state_dict(destination, include_sublayers, structured_name_prefix)
