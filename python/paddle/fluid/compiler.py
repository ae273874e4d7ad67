"""CompiledProgram and its strategies. Every program is prepared anyway, so only data parallelism changes a run."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from typing import Any

from . import core
from .data_parallel import Replicas
from .executor import Executor, global_scope
from .framework import Program, as_list, cpu_places, default_main_program


class BuildStrategy:
    """Only `gradient_scale_strategy` changes a result. The rest tuned Paddle's engine."""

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


class ExecutionStrategy:
    """These tuned Paddle's engine, and change nothing here."""

    def __init__(self) -> None:
        self.num_threads, self.num_iteration_per_drop_scope, self.num_iteration_per_run = 0, 100, 1
        self.allow_op_delay = self.use_thread_barrier = False
        self.use_cuda = self.use_experimental_executor = True


class CompiledProgram:
    def __init__(self, program_or_graph: Program, build_strategy: BuildStrategy | None = None) -> None:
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
        scales = BuildStrategy.GradientScaleStrategy
        count = len(as_list(places) or cpu_places())
        for place in as_list(places):
            Executor(place)  # Refuses a place that cannot be used.
        has_batch_norm = any(op.type == "batch_norm" for op in self._program.global_block().ops)
        refused = {
            "several trainers": strategy.num_trainers != 1,
            "GradientScaleStrategy.Customized": strategy.gradient_scale_strategy == scales.Customized,
            "sync_batch_norm": strategy.sync_batch_norm and count > 1 and has_batch_norm,
            "num_iteration_per_run": exec_strategy is not None and exec_strategy.num_iteration_per_run != 1,
        }
        for feature in filter(refused.get, refused):
            raise NotImplementedError(f"with_data_parallel does not support {feature}")
        self._replicas = Replicas(self._program, count, strategy.gradient_scale_strategy == scales.CoeffNumDevice)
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
        if num_trainers != 1:
            raise NotImplementedError("ParallelExecutor does not support several trainers")
        self._executor = Executor(core.CUDAPlace(0) if use_cuda else core.CPUPlace())
        self._places = cpu_places()
        self._scope: Any = share_vars_from._scope if share_vars_from else scope or global_scope()
        program = CompiledProgram(main_program or default_main_program(), build_strategy)
        self._compiled_program = program.with_data_parallel(loss_name, exec_strategy=exec_strategy, places=self._places)

    @property
    def device_count(self) -> int:
        return len(self._places)

    def run(
        self, fetch_list: Sequence[Any], feed: Any = None, feed_dict: Any = None, return_numpy: bool = True
    ) -> list[Any]:
        return self._executor.run(
            self._compiled_program, feed or feed_dict, fetch_list, scope=self._scope, return_numpy=return_numpy
        )

    def drop_local_exe_scopes(self) -> None:
        self._executor.close()
