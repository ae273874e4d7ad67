"""Role makers, which tell a process what part it plays."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

import paddle
from paddle import distributed


class Role:
    """The parts."""

    WORKER = 1
    SERVER = 2


def _endpoints(variable: str) -> list[str]:
    return [each for each in os.environ.get(variable, "").split(",") if each]


class RoleMakerBase:
    """By default it reads the launcher's variables."""

    def __init__(self) -> None:
        self._role, self._current_id, self._worker_count = Role.WORKER, 0, 1
        self._worker_endpoints: list[str] = []
        self._server_endpoints: list[str] = []

    def generate_role(self) -> None:
        role = os.environ.get("TRAINING_ROLE", "TRAINER")
        if role not in ("TRAINER", "PSERVER"):
            raise ValueError(f"TRAINING_ROLE must be TRAINER or PSERVER, not {role!r}")
        self._worker_endpoints = _endpoints("PADDLE_TRAINER_ENDPOINTS")
        self._server_endpoints = _endpoints("PADDLE_PSERVERS_IP_PORT_LIST")
        self._worker_count = int(os.environ.get("PADDLE_TRAINERS_NUM", len(self._worker_endpoints) or 1))
        self._role, self._current_id = Role.WORKER, int(os.environ.get("PADDLE_TRAINER_ID", 0))
        if role == "PSERVER":
            own = f"{os.environ.get('POD_IP')}:{os.environ.get('PADDLE_PORT')}"
            self._role = Role.SERVER
            self._current_id = self._server_endpoints.index(own) if own in self._server_endpoints else 0

    def is_worker(self) -> bool:
        return self._role == Role.WORKER

    def is_server(self) -> bool:
        return self._role == Role.SERVER

    def is_first_worker(self) -> bool:
        return self.is_worker() and self._current_id == 0

    def worker_num(self) -> int:
        return self._worker_count

    def server_num(self) -> int:
        return len(self._server_endpoints)

    def worker_index(self) -> int:
        return self._current_id

    server_index = worker_index

    def get_trainer_endpoints(self) -> list[str]:
        return self._worker_endpoints

    def get_pserver_endpoints(self) -> list[str]:
        return self._server_endpoints

    def barrier_worker(self) -> None:
        """Waits for the other workers."""
        if self.is_worker():
            distributed.barrier()

    barrier_all = _barrier_worker = _barrier_all = barrier_worker

    def all_gather(self, input: Any) -> list[Any]:
        """Each worker's object."""
        objects: list[Any] = []
        distributed.all_gather_object(objects, input)
        return objects

    def all_reduce_worker(self, input: Any, output: np.ndarray, mode: str = "sum") -> None:
        """Fills `output` with the sum, max or min of the workers' arrays."""
        if mode not in ("sum", "max", "min"):
            raise ValueError(f"mode must be sum, max or min, not {mode!r}")
        tensor = paddle.Tensor(np.asarray(input))
        distributed.all_reduce(tensor, distributed.ReduceOp[mode.upper()])
        output[...] = tensor.numpy().reshape(output.shape)

    _all_reduce = all_reduce_worker


class PaddleCloudRoleMaker(RoleMakerBase):
    """Reads the launcher's variables."""

    def __init__(self, is_collective: bool = False) -> None:
        super().__init__()
        self.generate_role()


class GeneralRoleMaker(PaddleCloudRoleMaker):
    """The same. Its arguments told Gloo where to meet."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__()


class MPISymetricRoleMaker(PaddleCloudRoleMaker):
    """The same: every rank is a worker, where Paddle made servers of half."""


class UserDefinedRoleMaker(RoleMakerBase):
    """The part that the script names."""

    def __init__(
        self,
        current_id: int = 0,
        role: int = Role.WORKER,
        worker_num: int = 0,
        server_endpoints: Sequence[str] | None = None,
    ) -> None:
        super().__init__()
        if role not in (Role.WORKER, Role.SERVER) or worker_num < 1 or current_id < 0:
            raise ValueError("role must be a Role, worker_num positive, and current_id at least 0")
        self._role, self._current_id, self._worker_count = role, current_id, worker_num
        self._server_endpoints = list(server_endpoints or ())

    def generate_role(self) -> None:
        """The arguments have said it all."""


class UserDefinedCollectiveRoleMaker(UserDefinedRoleMaker):
    """The worker that the script names."""

    def __init__(self, current_id: int = 0, worker_endpoints: Sequence[str] | None = None) -> None:
        super().__init__(current_id, Role.WORKER, len(worker_endpoints or ()))
        self._worker_endpoints = list(worker_endpoints or ())
