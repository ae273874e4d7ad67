"""The variables and ops of a `GraphWrapper`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ....framework import Operator, OpRole, Variable

if TYPE_CHECKING:
    from .graph_wrapper import GraphWrapper


class VarWrapper:
    """A variable, which knows the ops around it."""

    def __init__(self, var: Variable, graph: GraphWrapper) -> None:
        self._var, self._graph = var, graph

    def __eq__(self, other: object) -> bool:
        return isinstance(other, VarWrapper) and self.name() == other.name()

    def __hash__(self) -> int:
        return hash(self.name())

    def name(self) -> str:
        """Its name."""
        return self._var.name

    def shape(self) -> tuple[int, ...]:
        """Its declared shape."""
        return self._var.shape

    def set_shape(self, shape: Sequence[int]) -> None:
        """Declares another shape. The scope's value stays as it is."""
        self._var.desc.set_shape(list(shape))

    def inputs(self) -> list[OpWrapper]:
        """The ops that write it."""
        return [op for op in self._graph.ops() if self.name() in op._op.output_arg_names]

    def outputs(self) -> list[OpWrapper]:
        """The ops that read it."""
        return [op for op in self._graph.ops() if self.name() in op._op.input_arg_names]


class OpWrapper:
    """An op, which knows its variables."""

    def __init__(self, op: Operator, graph: GraphWrapper) -> None:
        self._op, self._graph = op, graph

    def __eq__(self, other: object) -> bool:
        return isinstance(other, OpWrapper) and self._op is other._op

    def __hash__(self) -> int:
        return hash(self._op)

    def _wrapped(self, names: Sequence[str]) -> list[VarWrapper]:
        return [VarWrapper(self._op.block._var_recursive(name), self._graph) for name in names]

    def _has_role(self, roles: int) -> bool:
        return self._op.has_attr("op_role") and bool(self._op.attr("op_role") & roles)

    def all_inputs(self) -> list[VarWrapper]:
        """The variables that it reads."""
        return self._wrapped(self._op.input_arg_names)

    def all_outputs(self) -> list[VarWrapper]:
        """The variables that it writes."""
        return self._wrapped(self._op.output_arg_names)

    def inputs(self, name: str) -> list[VarWrapper]:
        """The variables in an input slot."""
        return self._wrapped(self._op.input(name))

    def outputs(self, name: str) -> list[VarWrapper]:
        """The variables in an output slot."""
        return self._wrapped(self._op.output(name))

    def idx(self) -> int:
        """Its position in its block."""
        return self._op.idx

    def type(self) -> str:
        """Its type."""
        return self._op.type

    def is_bwd_op(self) -> bool:
        """Whether it is part of a gradient."""
        return self._has_role(OpRole.Backward)

    def is_opt_op(self) -> bool:
        """Whether it is part of an optimiser's step."""
        return self._has_role(OpRole.Optimize) and not self._has_role(OpRole.LRSched)

    def attr(self, name: str) -> Any:
        """An attribute's value."""
        return self._op.attr(name)

    def set_attr(self, key: str, value: Any) -> None:
        """Sets an attribute."""
        self._op._set_attr(key, value)
