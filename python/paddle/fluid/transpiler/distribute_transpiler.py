"""The oldest way to train on several processes. In every mode the trainers average their gradients directly."""

from __future__ import annotations

import warnings
from typing import Any

from ..framework import Program, default_main_program


class DistributeTranspilerConfig:
    """`mode` and the settings of asynchrony matter. The rest tuned Paddle's servers and NCCL."""

    mode = "pserver"
    sync_mode = slice_var_up = wait_port = True
    half_async = completely_not_async = runtime_split_send_recv = enable_dc_asgd = geo_sgd_mode = False
    print_log = use_hierarchical_allreduce = False
    split_method: Any = None
    collective_mode: str | None = None
    min_block_size = 8192
    geo_sgd_need_push_nums = 100
    nccl_comm_num = 1
    hierarchical_allreduce_inter_nranks = 0

    def _check(self, notify: bool, sync_mode: bool = True) -> None:
        if self.mode not in ("pserver", "nccl2", "collective"):
            raise ValueError(f"mode must be pserver, nccl2 or collective, not {self.mode!r}")
        if self.geo_sgd_mode or self.collective_mode == "local_sgd":
            raise NotImplementedError(
                "GEO-SGD and local SGD let trainers' weights differ, and Oarlock keeps them equal"
            )
        if notify and self.mode == "pserver" and not (sync_mode and self.sync_mode):
            message = "asynchronous training runs synchronously here: each step averages all trainers' gradients"
            warnings.warn(message, stacklevel=3)


class DistributeTranspiler:
    """Gives the trainers' program. A server's programs are empty."""

    def __init__(self, config: DistributeTranspilerConfig | None = None) -> None:
        self.config = config or DistributeTranspilerConfig()

    def transpile(
        self,
        trainer_id: int,
        program: Program | None = None,
        pservers: str = "127.0.0.1:6174",
        trainers: int | str = 1,
        sync_mode: bool = True,
        startup_program: Program | None = None,
        current_endpoint: str = "127.0.0.1:6174",
    ) -> None:
        """Makes each run of the program a step of all trainers. `trainers` is their number or their endpoints."""
        from ...distributed import job, replication

        self.config._check(trainer_id == 0, sync_mode)
        has_servers = self.config.mode == "pserver"
        self.origin_program = program or default_main_program()
        self.pserver_endpoints = pservers.split(",") if has_servers else []
        endpoints = trainers.split(",") if isinstance(trainers, str) else []
        self.trainer_id, self.trainer_num = trainer_id, len(endpoints) or int(trainers)
        job.declare(trainer_id, self.trainer_num, self.pserver_endpoints or endpoints)
        replication.replicate(self.origin_program, by_samples=not has_servers)

    def get_trainer_program(self, wait_port: bool = True) -> Program:
        """The program that each worker runs."""
        return self.origin_program

    def get_pserver_program(self, endpoint: str) -> Program:
        """An empty program, so that a server ends at once."""
        if endpoint not in self.pserver_endpoints:
            raise ValueError(f"{endpoint} is not one of the servers, {','.join(self.pserver_endpoints)}")
        return Program()

    def get_startup_program(
        self, endpoint: str, pserver_program: Program | None = None, startup_program: Program | None = None
    ) -> Program:
        """A server's startup program."""
        return self.get_pserver_program(endpoint)

    def get_pserver_programs(self, endpoint: str) -> tuple[Program, Program]:
        """A server's main and startup programs."""
        return self.get_pserver_program(endpoint), self.get_startup_program(endpoint)
