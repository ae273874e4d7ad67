from __future__ import annotations

import contextlib
import weakref
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from .. import _core, core
from . import mode
from .block import Block
from .feeder import Feeder
from .operator import Operator, OpRole, as_list
from .variable import Parameter, Variable


def _name_of(variable: Variable | str) -> str:
    return variable if isinstance(variable, str) else variable.name


class Program:
    """Block 0 and the blocks nested under it."""

    _living: weakref.WeakSet[Program] = weakref.WeakSet()

    def __init__(self) -> None:
        self._living.add(self)
        self.desc = core.ProgramDesc()
        self.blocks = [Block(self, 0)]
        self.current_block_idx = 0
        self._seed = 0
        self._factor_type: Any = None  # What a GPU rounds the factors of its products to, under mixed precision.
        self._captured: dict[str, Any] = {}  # The eager tensors that its variables stand for.
        self._op_role: int = OpRole.Forward
        self._op_role_var: list[str] = []
        self._pruned: dict[Any, Program] = {}  # For Executor.run(use_prune=True).
        # Each gives more feeds for a run, if a reader is attached to the program.
        self._feeders: list[Feeder] = []
        self._replication: Any = None  # How it trains on all the ranks of a job, if it does.

    @staticmethod
    def _construct_from_desc(desc: Any) -> Program:
        program = Program()
        program.desc, program.blocks = desc, []
        program._sync_with_cpp()
        return program

    @staticmethod
    def _owner_of(desc: Any) -> Program:
        """The program that has that description, and knows its parameters and readers; or else a new one."""
        owners = [program for program in list(Program._living) if program.desc is desc]
        return owners[0] if owners else Program._construct_from_desc(desc)

    @staticmethod
    def parse_from_string(binary_str: bytes) -> Program:
        """The program that these bytes describe."""
        return Program._construct_from_desc(core.ProgramDesc(binary_str))

    def _sync_with_cpp(self) -> None:
        self.blocks.extend(Block(self, idx) for idx in range(len(self.blocks), self.desc.num_blocks()))
        for block in self.blocks:
            block._sync_with_cpp()

    @property
    def random_seed(self) -> int:
        """Unless it is 0, it seeds the initializers and dropout that are added later, in eager mode too."""
        return self._seed

    @random_seed.setter
    def random_seed(self, seed: int) -> None:
        self._seed = seed
        if seed and mode.now.eager:
            _core.seed_unseeded_ops(seed)

    def _share_captured(self, scope: Any) -> None:
        for name, tensor in self._captured.items():
            scope._adopt(name, tensor._variable())

    @property
    def num_blocks(self) -> int:
        return self.desc.num_blocks()

    def global_block(self) -> Block:
        """Block 0, where a run starts."""
        return self.blocks[0]

    def block(self, index: int) -> Block:
        """The block with this index."""
        return self.blocks[index]

    def current_block(self) -> Block:
        """The block that layers add their ops to."""
        return self.blocks[self.current_block_idx]

    def _create_block(self, parent_idx: int | None = None) -> Block:
        """Starts a block under the current one; `_rollback` ends it."""
        parent = self.current_block() if parent_idx is None else self.block(parent_idx)
        self.current_block_idx = self.desc.append_block(parent.desc).id
        self.blocks.append(Block(self, self.current_block_idx))
        return self.current_block()

    def _rollback(self) -> None:
        self.current_block_idx = self.current_block().parent_idx

    def list_vars(self) -> Iterator[Variable]:
        """An iterator over the variables of all blocks."""
        return (var for block in self.blocks for var in list(block.vars.values()))

    def _written_names(self) -> set[str]:
        return {name for block in self.blocks for op in block.ops for name in op.output_arg_names}

    def all_parameters(self) -> list[Parameter]:
        """The parameters of all blocks."""
        return [parameter for block in self.blocks for parameter in block.iter_parameters()]

    def global_seed(self, seed: int = 0) -> None:
        """Sets `random_seed`."""
        self.random_seed = seed

    def _version(self) -> int:
        return self.desc._version()

    @contextlib.contextmanager
    def _role_guard(self, role: int, variables: Sequence[Variable | str | None] = ()) -> Iterator[None]:
        previous = self._op_role, self._op_role_var
        self._op_role, self._op_role_var = role, [_name_of(var) for var in variables if var is not None]
        try:
            yield
        finally:
            self._op_role, self._op_role_var = previous

    def _backward_role_guard(self) -> contextlib.AbstractContextManager[None]:
        return self._role_guard(OpRole.Backward)

    def _optimized_guard(self, param_and_grads: Sequence[Variable | str]) -> contextlib.AbstractContextManager[None]:
        return self._role_guard(OpRole.Optimize, param_and_grads)

    def _lr_schedule_guard(self, is_with_opt: bool = False) -> contextlib.AbstractContextManager[None]:
        return self._role_guard(OpRole.LRSched | (OpRole.Optimize if is_with_opt else 0))

    def _add_feeder(self, feeder: Feeder) -> None:
        self._feeders.append(feeder)
        self._pruned = {}

    def _feeders_beside(self, fed: Collection[str]) -> list[Feeder]:
        """The feeders to call in a run with those feeds. To feed one of a reader's variables is to replace it."""
        return [feeder for feeder in self._feeders if not any(name in fed for name in feeder.names)]

    def _derived(self, desc: Any) -> Program:
        """A program of that description, with what only Python knows of this one."""
        program = Program._construct_from_desc(desc)
        program._seed, program._factor_type = self._seed, self._factor_type
        program._captured = {
            name: tensor for name, tensor in self._captured.items() if program.global_block().has_var(name)
        }
        program._feeders, program._replication = list(self._feeders), self._replication
        # Pruning renumbers the blocks, but a block keeps its variables.
        by_variables = {frozenset(block.vars): block for block in self.blocks}
        for block in program.blocks:
            source = by_variables.get(frozenset(block.vars)) if block.idx else self.global_block()
            if source is not None:
                block._copy_variable_state_from(source)
        return program

    def clone(self, for_test: bool = False) -> Program:
        """A copy. One for testing has no backward or optimiser ops, and its ops have `is_test` set."""
        return self._derived(self.desc.forward_only() if for_test else core.ProgramDesc(self.desc))

    def __deepcopy__(self, memo: Any) -> Program:
        return self.clone()

    def _inference_optimize(self, prune_read_op: bool = True) -> Program:
        program = self.clone(for_test=True)
        if prune_read_op:
            program._feeders = []
        return program

    def _prune(self, targets: Any) -> Program:
        return self._prune_with_input([], targets)

    def _prune_with_input(self, feeded_var_names: Any, targets: Any) -> Program:
        """A copy with only the ops that lead from those feeds to the targets: variables, names or ops."""
        names = []
        for target in as_list(targets):
            names += target.output_arg_names if isinstance(target, Operator) else [_name_of(target)]
        fed = as_list(feeded_var_names)
        program = self._derived(self.desc.pruned(fed, names))
        has_var = program.global_block().has_var
        program._feeders = [feeder for feeder in self._feeders_beside(fed) if any(map(has_var, feeder.names))]
        return program

    def to_string(self, throw_on_error: bool, with_details: bool = False) -> str:
        """The program in protobuf's text format."""
        return self.desc.to_text()

    def __str__(self) -> str:
        return self.to_string(True)

    def _repr_svg_(self) -> str:
        from . import drawing

        return drawing.svg(self)
