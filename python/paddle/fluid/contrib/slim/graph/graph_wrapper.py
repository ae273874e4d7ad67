"""A program with named feeds and fetches."""

from __future__ import annotations

import collections
import contextlib
import copy
import math
import os
import weakref
from collections.abc import Iterator, Sequence
from typing import Any

from .... import io, unique_name
from ....compiler import CompiledProgram
from ....executor import Executor, _fetch_var
from ....framework import Parameter, Program, Variable, program_guard
from ....io.variables import PathLike, is_persistable
from . import shapes
from .nodes import OpWrapper, VarWrapper

__all__ = ["GraphWrapper", "OpWrapper", "VarWrapper"]


class GraphWrapper:
    """`in_nodes` and `out_nodes` pair keys with the names of variables. Its methods edit `program` itself."""

    def __init__(self, program: Program | None = None, in_nodes: Any = (), out_nodes: Any = ()) -> None:
        self.program = Program() if program is None else program
        self.in_nodes: dict[str, str] = dict(in_nodes)
        self.out_nodes: dict[str, str] = dict(out_nodes)
        self.compiled_graph: CompiledProgram | None = None

    def ops(self) -> list[OpWrapper]:
        """The ops of all blocks."""
        return [OpWrapper(op, self) for block in self.program.blocks for op in block.ops]

    def vars(self) -> list[VarWrapper]:
        """The variables of all blocks."""
        return [VarWrapper(var, self) for var in self.program.list_vars()]

    def var(self, name: str) -> VarWrapper:
        """Block 0's variable of the name."""
        return VarWrapper(self.program.global_block().var(name), self)

    def all_parameters(self) -> list[VarWrapper]:
        """The parameters."""
        return [VarWrapper(var, self) for var in self.program.all_parameters()]

    def is_parameter(self, var: VarWrapper) -> bool:
        """Whether the variable is a parameter."""
        return isinstance(var._var, Parameter)

    def is_persistable(self, var: VarWrapper) -> bool:
        """Whether the variable lasts from run to run."""
        return var._var.persistable

    def pre_ops(self, op: OpWrapper) -> list[OpWrapper]:
        """The ops that write what this one reads."""
        return [other for other in self.ops() if {*other._op.output_arg_names} & {*op._op.input_arg_names}]

    def next_ops(self, op: OpWrapper) -> list[OpWrapper]:
        """The ops that read what this one writes."""
        return [other for other in self.ops() if {*other._op.input_arg_names} & {*op._op.output_arg_names}]

    def get_param_by_op(self, op: OpWrapper) -> list[VarWrapper]:
        """The parameters that the op reads."""
        return list(filter(self.is_parameter, op.all_inputs()))

    def numel_params(self) -> int:
        """The number of weights in all parameters."""
        return sum(math.prod(each.shape()) for each in self.all_parameters())

    def flops(self, only_conv: bool = False) -> float:
        """An estimate of the arithmetic for one sample."""
        block = self.program.global_block()
        return shapes.flops(block, shapes.declared_shapes(block), only_conv)

    def compile(self, for_parallel: bool = True, for_test: bool = False, mem_opt: bool = False) -> None:
        """Sets `compiled_graph`. With `for_parallel`, it divides each batch between the default places."""
        compiled = CompiledProgram(self.program)
        self.compiled_graph = compiled.with_data_parallel() if for_parallel else compiled

    def clone(self, for_test: bool = False) -> GraphWrapper:
        """A graph of a copy of the program."""
        return GraphWrapper(self.program.clone(for_test), self.in_nodes, self.out_nodes)

    def merge(self, graph: GraphWrapper) -> None:
        """Appends another graph's ops, through which no gradient passes. The two share feeds and weights by name.

        A result whose name is taken gets another.
        """
        if graph.program.num_blocks > 1:
            raise NotImplementedError("a program with loops or branches cannot be merged into another")
        block, other = self.program.global_block(), graph.program.clone().global_block()
        ops = [op for op in other.ops if op.type not in ("feed", "fetch")]
        for name in {name for op in ops for name in op.output_arg_names if not other.var(name).persistable}:
            if block.has_var(name):
                other._rename_var(name, unique_name.generate(f"{name}.merged"))
        for op in ops:
            for name in op.input_arg_names + op.output_arg_names:
                if not block.has_var(name):
                    block._clone_variable(other.var(name), force_persistable=False).stop_gradient = True
            block._append_copy(op)

    @contextlib.contextmanager
    def _extending(self, startup: Program) -> Iterator[None]:
        """Layers add to the program, under names that it lacks: it may have been built under another generator."""
        generate, block = unique_name.generator, self.program.global_block()

        def free_name(key: str) -> str:
            while block.has_var(name := generate(key)):
                pass
            return name

        with program_guard(self.program, startup), unique_name.guard(free_name):
            yield

    def get_optimize_graph(
        self, optimizer: Any, place: Any, scope: Any, no_grad_var_names: Sequence[str] = ()
    ) -> GraphWrapper:
        """A copy that minimises the fetch `loss`, or else `cost`. The optimiser's states start in the scope."""
        graph, startup = self.clone(), Program()
        name = graph.out_nodes.get("loss", graph.out_nodes.get("cost"))
        if name is None:
            raise ValueError(f"training needs a fetch with the key 'loss', but there are {list(graph.out_nodes)}")
        block, rate = graph.program.global_block(), getattr(optimizer, "_learning_rate", None)
        if isinstance(rate, Variable) and block.has_var(rate.name):
            optimizer._learning_rate_map[graph.program] = block.var(rate.name)
        with graph._extending(startup):
            optimizer.minimize(block.var(name), startup, no_grad_set=set(no_grad_var_names))
        Executor(place).run(startup, scope=scope)
        return graph

    def _trained(self, optimizer: Any, name: str, place: Any, scope: Any) -> GraphWrapper:
        """`get_optimize_graph` with states of its own under that name, since one optimiser may serve twice."""
        own = copy.copy(optimizer)
        own._name, own._accumulators = name, collections.defaultdict(dict)
        own._learning_rate_map = weakref.WeakKeyDictionary()
        return self.get_optimize_graph(own, place, scope)

    def _export(self, path: PathLike, feeds: Any, fetches: Any, *files: str, program_only: bool = False) -> None:
        targets = [self.program.global_block().var(name) for name in fetches]
        # A loader that feeds the program by itself leaves `in_nodes` empty.
        feeds = list(feeds) or [var.name for var in self.program._prune(targets).list_vars() if var.is_data]
        model, weights = files
        io.save_inference_model(path, feeds, targets, None, self.program, model, weights, program_only=program_only)

    def save_model(self, path: PathLike, exe: Any) -> None:
        """Saves what leads from `in_nodes` to `out_nodes`, as `__model__` and `__params__`."""
        self._export(path, self.in_nodes.values(), self.out_nodes.values(), "__model__", "__params__")

    def save_infer_model(self, path: PathLike, exe: Any, in_out: Sequence[Any], program_only: bool = False) -> None:
        """Saves what leads from the names `in_out[0]` to `in_out[1]`, as `__model__.infer` and `__params__`."""
        self._export(path, in_out[0], in_out[1], "__model__.infer", "__params__", program_only=program_only)

    def save_persistables(self, path: PathLike, exe: Any) -> None:
        """Saves a file for each persistable variable."""
        io.save_persistables(exe, path, self.program)

    def load_persistables(self, path: PathLike, exe: Any) -> None:
        """Loads the persistable variables that have a file."""

        def is_stored(var: Variable) -> bool:
            return is_persistable(var) and os.path.isfile(os.path.join(path, var.name))

        io.load_vars(exe, path, self.program, predicate=is_stored)

    def _declare(self, wanted: shapes.Shapes) -> bool:
        """Gives those variables that it has these shapes, and tells whether any has changed."""
        block = self.program.global_block()
        changed = [name for name in wanted if block.has_var(name) and block.var(name).shape != wanted[name]]
        for name in changed:
            self.var(name).set_shape(wanted[name])
        return bool(changed)

    def update_param_shape(self, scope: Any) -> None:
        """Declares the parameters with the shapes of their values."""
        self._declare({each.name(): _fetch_var(each.name(), scope).shape for each in self.all_parameters()})

    def infer_shape(self) -> None:
        """Brings the results' shapes, and the groups of depthwise convolutions, in line with the weights."""
        shapes.infer_shapes(self.program.global_block())
        self.compiled_graph = None

    update_groups_of_conv = infer_shape
