"""CompiledProgram and its strategies. Every program is prepared anyway, so only data parallelism changes a run."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from typing import Any

from .data_parallel import Replicas
from .executor import Executor, global_scope
from .framework import Program, as_list, cpu_places, cuda_places, default_main_program
from .framework.ir_graph import Graph


class BuildStrategy:
    """`gradient_scale_strategy`, `sync_batch_norm` and the trainers change a result. The rest tuned Paddle's engine."""

    class ReduceStrategy(enum.Enum):
        AllReduce = 0
        Reduce = 1

    class GradientScaleStrategy(enum.Enum):
        CoeffNumDevice = 0
        One = 1
        Customized = 2

    def __init__(self) -> None:
        self.gradient_scale_strategy = self.GradientScaleStrategy.CoeffNumDevice
        self.reduce_strategy = self.ReduceStrategy.AllReduce
        self.memory_optimize = None
        self.enable_inplace = self.fuse_all_reduce_ops = self.fuse_broadcast_ops = self.remove_unnecessary_lock = True
        self.enable_auto_fusion = self.enable_sequential_execution = self.cache_runtime_context = False
        self.fuse_all_optimizer_ops = self.fuse_bn_act_ops = self.fuse_elewise_add_act_ops = False
        self.fuse_relu_depthwise_conv = self.sync_batch_norm = False
        self.debug_graphviz_path = ""
        self.num_trainers, self.trainer_id = 1, 0
        self.trainers_endpoints: list[str] = []

    def _replication_settings(self) -> dict[str, bool]:
        if self.gradient_scale_strategy == self.GradientScaleStrategy.Customized:
            raise NotImplementedError("GradientScaleStrategy.Customized is not supported; scale the loss instead")
        sums = self.gradient_scale_strategy == self.GradientScaleStrategy.One
        return {name: True for name, on in (("sums", sums), ("sync_batch_norm", self.sync_batch_norm)) if on}


class ExecutionStrategy:
    """These tuned Paddle's engine, and change nothing here."""

    def __init__(self) -> None:
        self.num_threads, self.num_iteration_per_drop_scope, self.num_iteration_per_run = 0, 100, 1
        self.allow_op_delay = self.use_thread_barrier = False
        self.use_cuda = self.use_experimental_executor = True


class CompiledProgram:
    """A program with the settings to run it by, for `Executor.run`."""

    def __init__(self, program_or_graph: Program | Graph, build_strategy: BuildStrategy | None = None) -> None:
        if isinstance(program_or_graph, Graph):
            program_or_graph = program_or_graph._settled()
        if not isinstance(program_or_graph, Program):
            raise TypeError(f"CompiledProgram takes a Program, not {type(program_or_graph).__name__}")
        self._program = program_or_graph
        self._build_strategy = build_strategy or BuildStrategy()
        self._replicas: Replicas | None = None
        self._share_vars_from: CompiledProgram | None = None
        self._scope: Any = None

    def with_data_parallel(
        self,
        loss_name: str | None = None,
        build_strategy: BuildStrategy | None = None,
        exec_strategy: ExecutionStrategy | None = None,
        share_vars_from: CompiledProgram | None = None,
        places: Any = None,
    ) -> CompiledProgram:
        """Divides each batch between the places, by default `cpu_places()`, and averages their gradients."""
        strategy = self._build_strategy = build_strategy or self._build_strategy
        settings = strategy._replication_settings()
        if exec_strategy is not None and exec_strategy.num_iteration_per_run != 1:
            raise NotImplementedError("with_data_parallel does not support num_iteration_per_run")
        for place in as_list(places):
            Executor(place)  # Refuses a place that cannot be used.
        if strategy.num_trainers != 1 or (self._program._replication and self._program._replication.averages):
            from ..distributed import job, replication

            if self._program._replication is None:
                job.declare(strategy.trainer_id, strategy.num_trainers, strategy.trainers_endpoints)
            replication.replicate(self._program, **settings)
        self._replicas = Replicas(self._program, as_list(places), settings)
        self._share_vars_from = share_vars_from
        return self

    def _run(
        self, executor: Executor, feed: Any, fetches: list[Any], scope: Any, as_numpy: bool, merged: bool
    ) -> list[Any]:
        self._scope = scope = getattr(self._share_vars_from, "_scope", None) or scope
        if self._replicas is None:
            return executor.run(self._program, feed, fetches, scope=scope, return_numpy=as_numpy)
        return self._replicas.run(executor, feed, fetches, scope, as_numpy, merged)


class ParallelExecutor:
    """The older spelling of an Executor with a data-parallel CompiledProgram."""

    def __init__(
        self,
        use_cuda: bool,
        loss_name: str | None = None,
        main_program: Program | None = None,
        share_vars_from: ParallelExecutor | None = None,
        exec_strategy: ExecutionStrategy | None = None,
        build_strategy: BuildStrategy | None = None,
        num_trainers: int = 1,
        trainer_id: int = 0,
        scope: Any = None,
    ) -> None:
        build_strategy = build_strategy or BuildStrategy()
        if num_trainers != 1:
            build_strategy.num_trainers, build_strategy.trainer_id = num_trainers, trainer_id
        self._places = cuda_places() if use_cuda else cpu_places()
        self._executor = Executor(self._places[0])
        self._scope: Any = share_vars_from._scope if share_vars_from else scope or global_scope()
        program = CompiledProgram(main_program or default_main_program(), build_strategy)
        self._compiled_program = program.with_data_parallel(loss_name, exec_strategy=exec_strategy, places=self._places)

    @property
    def device_count(self) -> int:
        return len(self._places)

    def run(
        self, fetch_list: Sequence[Any], feed: Any = None, feed_dict: Any = None, return_numpy: bool = True
    ) -> list[Any]:
        """Runs the program once, and returns the values of `fetch_list`."""
        return self._executor.run(
            self._compiled_program, feed or feed_dict, fetch_list, scope=self._scope, return_numpy=return_numpy
        )

    def drop_local_exe_scopes(self) -> None:
        """Frees what the executor keeps between runs."""
        self._executor.close()
