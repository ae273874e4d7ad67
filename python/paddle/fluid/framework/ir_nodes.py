"""The nodes of an `IrGraph`: one for each op, and one for each value that a variable takes."""

from __future__ import annotations

import enum
import itertools
from collections.abc import Sequence
from typing import Any

from .operator import Operator
from .variable import Variable

_ids = itertools.count()


class NodeType(enum.Enum):
    """What a node stands for."""

    Operation = 0
    Variable = 1


class IrNode:
    """A node with its edges. `inputs` are what an op reads or the op that writes a value, and `outputs` the reverse."""

    def __init__(self, node: Any) -> None:
        self._part = node  # An Operator or a Variable; None for an edge that only orders ops.
        self._id = next(_ids)
        self.inputs: list[Any] = []
        self.outputs: list[Any] = []

    @property
    def node(self) -> IrNode:
        """Itself; Paddle wraps another object."""
        return self

    def id(self) -> int:
        """A number that no other node has."""
        return self._id

    def name(self) -> str:
        """An op's type or a variable's name."""
        return (
            self._part.type if self.is_op() else f"__control_var@{self._id}" if self.is_ctrl_var() else self._part.name
        )

    def node_type(self) -> NodeType:
        """Whether it is an op or a variable."""
        return NodeType.Operation if self.is_op() else NodeType.Variable

    def is_op(self) -> bool:
        """Whether it stands for an op."""
        return isinstance(self._part, Operator)

    def is_var(self) -> bool:
        """Whether it stands for a value, or only orders ops."""
        return not self.is_op()

    def is_ctrl_var(self) -> bool:
        """Whether it only orders ops."""
        return self._part is None

    def op(self) -> Any:
        """The op's description, or None."""
        return self._part.desc if self.is_op() else None

    def var(self) -> Any:
        """The variable's description, or None."""
        return self._part.desc if isinstance(self._part, Variable) else None

    def append_input(self, node: IrNode) -> None:
        """Adds this end of an edge; `IrGraph.link_to` adds both."""
        self.inputs.append(node)

    def append_output(self, node: IrNode) -> None:
        """Adds this end of an edge; `IrGraph.link_to` adds both."""
        self.outputs.append(node)

    def remove_input_by_id(self, node_id: int) -> None:
        """Removes this end of the edges from that node."""
        self.inputs = [each for each in self.inputs if each.id() != node_id]

    def remove_output_by_id(self, node_id: int) -> None:
        """Removes this end of the edges to that node."""
        self.outputs = [each for each in self.outputs if each.id() != node_id]

    def remove_input(self, node: IrNode) -> None:
        """Removes this end of the edges from that node."""
        self.remove_input_by_id(node.id())

    def remove_output(self, node: IrNode) -> None:
        """Removes this end of the edges to that node."""
        self.remove_output_by_id(node.id())

    def clear_inputs(self) -> None:
        """Removes this end of every edge that arrives."""
        self.inputs = []

    def clear_outputs(self) -> None:
        """Removes this end of every edge that leaves."""
        self.outputs = []


class IrVarNode(IrNode):
    """One value of a variable."""

    def persistable(self) -> bool:
        """Whether the variable lives in the scope."""
        return not self.is_ctrl_var() and self._part.persistable

    def type(self) -> Any:
        """The kind of variable, such as LOD_TENSOR."""
        return self._part.type

    def dtype(self) -> Any:
        """The type of its elements."""
        return self._part.dtype

    def shape(self) -> list[int]:
        """Its declared shape."""
        return list(self._part.shape)

    def set_shape(self, shape: Sequence[int]) -> None:
        """Declares another shape."""
        self.var().set_shape(list(shape))


class IrOpNode(IrNode):
    """An op. These methods read and edit its description, and leave the edges alone."""

    def input(self, name: str) -> list[str]:
        """The names of the variables in that input slot."""
        return self._part.input(name)

    def output(self, name: str) -> list[str]:
        """The names of the variables in that output slot."""
        return self._part.output(name)

    def input_arg_names(self) -> list[str]:
        """The names of all that it reads."""
        return self._part.input_arg_names

    def output_arg_names(self) -> list[str]:
        """The names of all that it writes."""
        return self._part.output_arg_names

    def rename_input(self, old_input_name: str, new_input_name: str) -> None:
        """Makes it read another variable."""
        self._part._rename_input(old_input_name, new_input_name)

    def rename_output(self, old_output_name: str, new_output_name: str) -> None:
        """Makes it write another variable."""
        self._part._rename_output(old_output_name, new_output_name)

    def set_type(self, new_type: str) -> None:
        """Makes it another op with the same slots."""
        self.op().set_type(new_type)

    def set_attr(self, name: str, val: Any) -> None:
        """Sets an attribute."""
        self._part._set_attr(name, val)
