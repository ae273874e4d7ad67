"""The fleet object and its optimiser."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddle.distributed import job
from paddle.distributed.replication import replicate
from paddle.fluid import io
from paddle.fluid.framework import Program, Variable, as_list, default_startup_program

from .role_maker import PaddleCloudRoleMaker, RoleMakerBase


class DistributedOptimizer:
    """An optimiser whose steps all workers take together."""

    def __init__(self, fleet: Fleet, optimizer: Any, **settings: bool) -> None:
        self._fleet, self._optimizer, self._settings = fleet, optimizer, settings

    def __getattr__(self, name: str) -> Any:
        return getattr(self._optimizer, name)

    def _share(self, program: Program, startup_program: Program | None) -> None:
        fleet = self._fleet
        if fleet.is_worker():
            replicate(program, **self._settings)
        fleet.main_program = fleet._origin_program = fleet._transpiled_program = program
        fleet.startup_program = startup_program or default_startup_program()

    def backward(self, loss: Variable, startup_program: Program | None = None, *args: Any, **kwargs: Any) -> Any:
        """Appends the gradients, and returns pairs of a parameter and its gradient."""
        self._share(loss.block.program, startup_program)
        return self._optimizer.backward(loss, startup_program, *args, **kwargs)

    def minimize(
        self,
        loss: Any,
        startup_program: Any = None,
        parameter_list: Any = None,
        no_grad_set: Any = None,
        scopes: Any = None,
    ) -> Any:
        """As the optimiser's own. It sets `fleet.main_program` and `fleet.startup_program`."""
        (loss,) = as_list(loss)
        self._share(loss.block.program, startup_program)
        # Some wrappers, such as Lookahead, do not take these.
        chosen = () if parameter_list is None and no_grad_set is None else (parameter_list, no_grad_set)
        return self._optimizer.minimize(loss, startup_program, *chosen)


class Fleet:
    """This process's view of the job. It answers its role maker's questions too."""

    _QUESTIONS = (
        *("is_worker", "is_server", "is_first_worker", "worker_index", "worker_num", "server_index", "server_num"),
        *("barrier_worker", "all_reduce_worker"),
    )

    def __init__(self) -> None:
        self._role_maker: Any = None
        self.main_program: Any = None
        self.startup_program: Any = None
        self._origin_program: Any = None
        self._transpiled_program: Any = None

    def init(self, role_maker: RoleMakerBase | None = None) -> None:
        """Takes the part that the role maker gives, by default from the launcher's variables."""
        role = self._role_maker = role_maker or PaddleCloudRoleMaker()
        role.generate_role()
        if role.is_worker():
            job.declare(role.worker_index(), role.worker_num(), role.get_pserver_endpoints() or self.worker_endpoints())

    def _role(self) -> Any:
        if self._role_maker is None:
            raise RuntimeError("call fleet.init first")
        return self._role_maker

    def __getattr__(self, name: str) -> Any:
        if name not in self._QUESTIONS:
            raise AttributeError(f"fleet has no {name}")
        return lambda *args, **kwargs: getattr(self._role(), name)(*args, **kwargs)

    def worker_endpoints(self, to_string: bool = False) -> Any:
        """The workers' addresses, as a list or joined by commas."""
        endpoints = self._role().get_trainer_endpoints()
        return ",".join(endpoints) if to_string else endpoints

    def server_endpoints(self, to_string: bool = False) -> Any:
        """The servers' addresses, as a list or joined by commas."""
        endpoints = self._role().get_pserver_endpoints()
        return ",".join(endpoints) if to_string else endpoints

    def split_files(self, files: Sequence[str]) -> list[str]:
        """This worker's run of the files. The first workers get those that are left over."""
        own = self.worker_index()
        share, extra = divmod(len(files), self.worker_num())
        return list(files[own * share + min(own, extra) : (own + 1) * share + min(own + 1, extra)])

    def init_worker(self) -> None:
        """Joins the job."""
        job.join()

    def stop_worker(self) -> None:
        """Waits for the workers that have more batches, and takes their weights."""
        job.end_pass()

    def init_server(self, model_dir: str | None = None) -> None:
        """Does nothing, since the workers hold the parameters. A `model_dir` is refused."""
        if model_dir is not None:
            raise NotImplementedError(
                "the workers hold the parameters, so a server cannot load them; "
                f"call fluid.io.load_persistables(exe, {model_dir!r}) on the first worker after its startup program"
            )

    def run_server(self) -> None:
        """Returns at once: the workers exchange their gradients directly."""
        print("this parameter server has nothing to do, since the workers exchange gradients directly", flush=True)

    def save_inference_model(
        self,
        executor: Any,
        dirname: str,
        feeded_var_names: Any = None,
        target_vars: Any = None,
        main_program: Any = None,
        export_for_deployment: bool = True,
    ) -> None:
        """As in `fluid.io`, by default of the fleet's program."""
        program = main_program or self.main_program
        io.save_inference_model(
            dirname, feeded_var_names, target_vars, executor, program, export_for_deployment=export_for_deployment
        )

    def save_persistables(
        self, executor: Any, dirname: str, main_program: Any = None, filename: str | None = None
    ) -> None:
        """As in `fluid.io`, by default of the fleet's program."""
        io.save_persistables(executor, dirname, main_program or self.main_program, filename)
