"""Training a Layer on several processes."""

from __future__ import annotations

import dataclasses
import os
from typing import Any

from ..framework import VarBase
from ..framework.operator import as_list
from .layers import Layer

__all__ = ["DataParallel", "Env", "ParallelEnv", "prepare_context"]


class ParallelEnv:
    """The variables that the launcher has set. As in Paddle, `local_rank` counts over all hosts."""

    def __init__(self) -> None:
        self.rank = self.local_rank = int(os.environ.get("PADDLE_TRAINER_ID", 0))
        self.world_size = self.nranks = int(os.environ.get("PADDLE_TRAINERS_NUM", 1))
        self.device_id = self.dev_id = int(os.environ.get("FLAGS_selected_gpus", "").split(",")[0] or 0)  # noqa: SIM112
        self.current_endpoint = os.environ.get("PADDLE_CURRENT_ENDPOINT", "")
        self.trainer_endpoints = os.environ.get("PADDLE_TRAINER_ENDPOINTS", "").split(",")
        self.nrings = 1


Env = ParallelEnv


@dataclasses.dataclass
class ParallelStrategy:
    """A process's place in its job."""

    nranks: int = 1
    local_rank: int = 0
    trainer_endpoints: list[str] = dataclasses.field(default_factory=list)
    current_endpoint: str = ""


def prepare_context(strategy: ParallelStrategy | None = None) -> ParallelStrategy:
    """Joins the job that the launcher started, or that `strategy` describes."""
    from ...distributed import job

    if strategy is None:
        env = ParallelEnv()
        strategy = ParallelStrategy(env.nranks, env.local_rank, env.trainer_endpoints, env.current_endpoint)
    else:
        job.declare(strategy.local_rank, strategy.nranks, strategy.trainer_endpoints)
    job.join()
    return strategy


def _rows(outputs: Any, inputs: list[Any]) -> int:
    """What a mean loss most likely runs over: the rows of the first result that has several, or of the first input."""
    results = [*outputs.values()] if isinstance(outputs, dict) else as_list(outputs)
    shapes = [each.shape for each in results if isinstance(each, VarBase) and each.shape not in ([], [1])]
    shapes += [each.shape for each in inputs if isinstance(each, VarBase) and each.shape]
    return shapes[0][0] if shapes else 1


class DataParallel(Layer):
    """A layer of which each rank has a copy. Call `scale_loss` before `backward` and `apply_collective_grads` after."""

    def __init__(self, layers: Layer, strategy: ParallelStrategy | None = None, *, bucket_mb: float = 25) -> None:
        from ...distributed import eager_gradients, job

        super().__init__(f"{layers.full_name()}_data_parallel")
        self._layers, self._strategy, self._nranks = layers, strategy, job.size()
        self._gradients = eager_gradients.EagerGradients(layers, bucket_mb * 2**20) if self._nranks > 1 else None

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        outputs = self._layers(*inputs, **kwargs)
        if self._gradients is not None:
            self._gradients.rows = _rows(outputs, [*inputs, *kwargs.values()])
        return outputs

    def scale_loss(self, loss: Any) -> Any:
        """The loss over the number of ranks."""
        return loss if self._nranks == 1 else loss / self._nranks

    def apply_collective_grads(self) -> None:
        """Adds up the ranks' gradients."""
        if self._gradients is not None:
            self._gradients.prepare()
            self._gradients.average(float(self._nranks))

    def state_dict(
        self, destination: Any = None, include_sublayers: bool = True, structured_name_prefix: str = ""
    ) -> dict[str, Any]:
        """The inner layer's, so that either loads what the other saved."""
        return self._layers.state_dict(destination, include_sublayers, structured_name_prefix)
