from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from .. import _core
from . import mode
from .dispatch import fill_if_eager, no_recording
from .operator import Operator
from .variable import Parameter, Variable

if TYPE_CHECKING:
    from .program import Program


class Block:
    """A list of ops, and the variables local to it."""

    def __init__(self, program: Program, idx: int) -> None:
        self.program = program
        self.desc = program.desc.block(idx)
        self.vars: dict[str, Variable] = {}
        self.ops: list[Operator] = []

    @property
    def idx(self) -> int:
        return self.desc.id

    @property
    def parent_idx(self) -> int:
        return self.desc.parent

    @property
    def forward_block_idx(self) -> int:
        return self.desc.get_forward_block_idx()

    @contextlib.contextmanager
    def as_current(self) -> Iterator[None]:
        """Layers add to this block for a while, even if one inside it is being built."""
        previous, self.program.current_block_idx = self.program.current_block_idx, self.idx
        try:
            yield
        finally:
            self.program.current_block_idx = previous

    def has_var(self, name: str) -> bool:
        """Whether this block itself has a variable of the name."""
        return name in self.vars

    def var(self, name: str) -> Variable:
        """This block's own variable of the name."""
        if name not in self.vars:
            raise ValueError(f"block {self.idx} has no variable {name}")
        return self.vars[name]

    def _find_var_recursive(self, name: str) -> Variable | None:
        block = self
        while name not in block.vars and block.parent_idx >= 0:
            block = self.program.block(block.parent_idx)
        return block.vars.get(name)

    def _var_recursive(self, name: str) -> Variable:
        found = self._find_var_recursive(name)
        if found is None:
            raise ValueError(f"neither block {self.idx} nor a block around it has a variable {name}")
        return found

    def iter_parameters(self) -> Iterator[Parameter]:
        """An iterator over this block's parameters."""
        return (var for var in self.vars.values() if isinstance(var, Parameter))

    def all_parameters(self) -> list[Parameter]:
        """A list of this block's parameters."""
        return list(self.iter_parameters())

    def create_var(self, *args: Any, **kwargs: Any) -> Variable:
        """Adds a variable, from the arguments of `Variable`."""
        var = Variable(self, *args, **kwargs)
        if kwargs.get("initializer") is not None:
            kwargs["initializer"](var, self)
        return var

    def create_parameter(self, *args: Any, **kwargs: Any) -> Parameter:
        """Declares it in block 0. Its initializer runs only for the first parameter of that name."""
        top = self.program.global_block()
        earlier = top.vars.get(kwargs.get("name", ""))
        parameter = Parameter(top, *args, **kwargs)
        if earlier is not None and earlier.op is not None:
            parameter.op = earlier.op
        elif kwargs.get("initializer") is not None:
            kwargs["initializer"](parameter, self)
        return parameter

    def _clone_variable(self, var: Variable, force_persistable: bool = True) -> Variable:
        """Declares a variable of another block here too."""
        return self.create_var(
            name=var.name,
            type=var.type,
            shape=var.shape,
            dtype=var.dtype,
            lod_level=var.lod_level,
            persistable=force_persistable or var.persistable,
            is_data=var.is_data,
            need_check_feed=var.desc.need_check_feed(),
        )

    def _rename_var(self, name: str, new_name: str) -> Variable:
        self.desc._rename_var(name, new_name)
        var = self.vars[new_name] = self.vars.pop(name)
        var._name = new_name
        return var

    def _remove_var(self, name: str) -> None:
        self.desc._remove_var(name)
        del self.vars[name]

    def _insert_op(
        self,
        index: int,
        type: str,
        inputs: Mapping[str, Any] | None = None,
        outputs: Mapping[str, Any] | None = None,
        attrs: Mapping[str, Any] | None = None,
        stop_gradient: bool = False,
    ) -> Any:
        """Returns the Operator; or None if its operands are eager, so that it has run at once."""
        if mode.now.eager is not False and outputs:
            with no_recording(stop_gradient):
                if fill_if_eager(type, dict(inputs or {}), dict(attrs or {}), outputs) is not NotImplemented:
                    return None
        desc = self.desc._insert_op(index)
        try:
            op = Operator(self, desc, type, inputs, outputs, attrs)
        except BaseException:
            self.desc._remove_op(index, index + 1)
            raise
        self.ops.insert(index, op)
        if mode.now.traced_layers is not None and (stop_gradient or not _core.gradients_enabled()):
            for name in filter(self.has_var, op.output_arg_names):
                self.vars[name].stop_gradient = True
        return op

    def append_op(self, *args: Any, **kwargs: Any) -> Operator:
        """Adds an op at the end, from its `type`, `inputs`, `outputs` and `attrs`."""
        return self._insert_op(self.desc.op_size(), *args, **kwargs)

    def _prepend_op(self, *args: Any, **kwargs: Any) -> Operator:
        return self._insert_op(0, *args, **kwargs)

    def _append_copy(self, op: Operator) -> Operator:
        """Appends a copy of an op of this program, or of a clone of it."""
        desc = self.desc.append_op()
        desc.copy_from(op.desc)
        for name in (name for name in op.attr_names if op.attr_type(name) == _core.AttrType.BLOCK):
            desc.set_block_attr(name, self.program.block(op._block_attr_id(name)).desc)
        self.ops.append(copy := Operator(self, desc))
        for name in filter(self.has_var, copy.output_arg_names):
            self.vars[name].op = copy
        return copy

    def _remove_op(self, index: int) -> None:
        index = range(len(self.ops))[index]
        self.desc._remove_op(index, index + 1)
        del self.ops[index]

    def _slice_ops(self, start: int, end: int) -> list[Operator]:
        return self.ops[start:end]

    def _sync_with_cpp(self) -> None:
        """Catches up with edits that were made to the description directly."""
        names = self.desc.var_names()
        for name in self.vars.keys() - set(names):
            del self.vars[name]
        for name in names:
            if name not in self.vars:
                Variable(self, name=name, type=self.desc.var(name).type())
        known = {op.desc: op for op in self.ops}
        self.ops[:] = [
            known.get(desc) or Operator(self, desc) for desc in map(self.desc.op, range(self.desc.op_size()))
        ]
        for op in self.ops:
            for name in op.output_arg_names if op.desc not in known else ():
                if name in self.vars:
                    self.vars[name].op = op

    def _copy_variable_state_from(self, other: Block) -> None:
        """Takes over what only Python knows of the variables, and their order."""
        ordered = {}
        for name in filter(self.has_var, other.vars):
            own, theirs = self.vars[name], other.vars[name]
            if isinstance(theirs, Parameter):
                own, op = Parameter(self, own.shape, own.dtype, own.type, name=name), own.op
                own.op = op
            for field in theirs._PYTHON_STATE:
                setattr(own, field, getattr(theirs, field))
            ordered[name] = own
        self.vars = {**ordered, **self.vars}

    def to_string(self, throw_on_error: bool, with_details: bool = False) -> str:
        """The block in protobuf's text format."""
        return self.desc.to_text()

    def __str__(self) -> str:
        return self.to_string(True)
