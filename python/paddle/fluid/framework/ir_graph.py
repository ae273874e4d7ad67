"""Block 0 of a program as a graph of ops and values, for passes that are written in Python."""

from __future__ import annotations

import heapq
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from .ir_nodes import IrNode, IrOpNode, IrVarNode
from .operator import Operator, as_list
from .program import Program


def _link(source: IrNode, target: IrNode) -> None:
    source.append_output(target)
    target.append_input(source)


def _unlink(source: IrNode, target: IrNode) -> None:
    source.remove_output(target)
    target.remove_input(source)


class Graph:
    """A copy of the described program, which `IrGraph` edits and `CompiledProgram` runs."""

    def __init__(self, program_desc: Any) -> None:
        self._origin = program_desc
        self._program = Program._owner_of(program_desc).clone()
        self._nodes: dict[int, Any] | None = None  # Made when first asked for; they then overrule the order of ops.
        self._overwritten: dict[IrNode, IrNode] = {}  # For a value, the variable's value before it.

    def origin_program_desc(self) -> Any:
        """The description that it was made from."""
        return self._origin

    def clone(self) -> Graph:
        """An independent copy."""
        return Graph(self._settled().desc)

    def nodes(self) -> set[Any]:
        """Every node."""
        return set(self._by_id().values())

    def _by_id(self) -> dict[int, Any]:
        if self._nodes is None:
            self._nodes, self._overwritten = {}, {}
            block = self._program.global_block()
            latest: dict[str, IrNode] = {}
            for op in block.ops:
                node = self._add(IrOpNode(op))
                for name in dict.fromkeys(op.input_arg_names):
                    if name not in latest:
                        latest[name] = self._add(IrVarNode(block.var(name)))
                    _link(latest[name], node)
                for name in dict.fromkeys(op.output_arg_names):
                    value = self._add(IrVarNode(block.var(name)))
                    if name in latest:
                        self._overwritten[value] = latest[name]
                    latest[name] = value
                    _link(node, value)
        return self._nodes

    def _add(self, node: IrNode) -> Any:
        self._by_id()[node.id()] = node
        return node

    def _predecessors(self) -> dict[Any, set[Any]]:
        """For each op, those that write what it reads, and those that use a value which it overwrites."""
        before = {}
        for op in filter(IrNode.is_op, self._by_id().values()):
            earlier = [self._overwritten[value] for value in op.outputs if value in self._overwritten]
            users = {user for value in earlier for user in value.inputs + value.outputs}
            before[op] = {writer for value in op.inputs for writer in value.inputs} | users - {op}
        return before

    def _sorted(self) -> list[Any] | None:
        """The ops, in their first order where the edges allow that; None if they form a circle."""
        waiting = self._predecessors()
        after: dict[Any, list[Any]] = {op: [] for op in waiting}
        for op, others in waiting.items():
            for other in others:
                after[other].append(op)
        ready, ops = sorted(op.id() for op, others in waiting.items() if not others), []
        while ready:
            ops.append(op := self._by_id()[heapq.heappop(ready)])
            for other in after[op]:
                waiting[other].discard(op)
                if not waiting[other]:
                    heapq.heappush(ready, other.id())
        return ops if len(ops) == len(waiting) else None

    def _in_order(self) -> list[Any]:
        ops = self._sorted()
        if ops is None:
            raise ValueError("the graph's ops form a circle, so they have no order to run in")
        return ops

    def _settled(self) -> Program:
        """Its own program, with the ops that the nodes give."""
        if self._nodes is not None:
            block, nodes = self._program.global_block(), self._in_order()
            if [node._part for node in nodes] != block.ops:
                count = len(block.ops)
                for node in nodes:
                    node._part = block._append_copy(node._part)
                for _ in range(count):
                    block._remove_op(0)
        return self._program

    def _program_to_edit(self) -> Program:
        """Its own program, for a pass that edits that directly. The nodes are made again afterwards."""
        program, self._nodes = self._settled(), None
        return program


class IrGraph:
    """Reads and edits a `core.Graph`. `for_test` tells passes that it will not train."""

    def __init__(self, graph: Graph, for_test: bool = False) -> None:
        if not isinstance(graph, Graph):
            raise TypeError(f"IrGraph takes a core.Graph, not {type(graph).__name__}")
        self.graph, self._for_test = graph, for_test

    def clone(self) -> IrGraph:
        """An independent copy."""
        return IrGraph(self.graph.clone(), self._for_test)

    def is_test(self) -> bool:
        """Whether it was made for testing."""
        return self._for_test

    def to_program(self) -> Program:
        """A new program of its ops, in an order in which they can run."""
        return self.graph._settled().clone()

    def all_nodes(self) -> set[IrNode]:
        """Every node."""
        return self.graph.nodes()

    def all_op_nodes(self) -> set[IrOpNode]:
        """The nodes of ops."""
        return set(filter(IrNode.is_op, self.graph.nodes()))

    def all_var_nodes(self) -> set[IrVarNode]:
        """The nodes of values."""
        return set(filter(IrNode.is_var, self.graph.nodes()))

    def all_persistable_nodes(self) -> set[IrVarNode]:
        """The nodes of persistable variables' values."""
        return set(filter(IrVarNode.persistable, self.all_var_nodes()))

    def _find_node_by_name(self, nodes: Iterable[IrNode], node_name: str) -> Any:
        for node in nodes:
            if node.name() == node_name:
                return node
        raise ValueError(f"none of the nodes is named {node_name}")

    def create_var_node(self, name: str, var_type: Any, shape: Sequence[int], var_dtype: Any) -> IrVarNode:
        """Declares a variable, and returns a node for it without edges."""
        block = self.graph._program.global_block()
        return self.graph._add(IrVarNode(block.create_var(var_type, name, shape, var_dtype)))

    def create_persistable_node(self, name: str, var_type: Any, shape: Sequence[int], var_dtype: Any) -> IrVarNode:
        """The same, for a variable that lives in the scope."""
        node = self.create_var_node(name, var_type, shape, var_dtype)
        node.var().set_persistable(True)
        return node

    def create_var_node_from_desc(self, var_desc: Any) -> IrVarNode:
        """A node without edges, for another value of the described variable."""
        create = self.create_persistable_node if var_desc.persistable() else self.create_var_node
        return create(var_desc.name(), var_desc.type(), var_desc.shape(), var_desc.dtype())

    def create_control_dep_var(self) -> IrVarNode:
        """A node to put between two ops, so that they run in that order."""
        return self.graph._add(IrVarNode(None))

    def create_op_node(
        self, op_type: str, attrs: Mapping[str, Any], inputs: Mapping[str, Any], outputs: Mapping[str, Any]
    ) -> IrOpNode:
        """An op whose slots hold those nodes' variables. `link_to` must add its edges."""
        node = self._new_op()
        node.set_type(op_type)
        for name, value in attrs.items():
            node.set_attr(name, value)
        for slots, fill in ((inputs, node.op().set_input), (outputs, node.op().set_output)):
            for slot, values in slots.items():
                fill(slot, [value.name() for value in as_list(values)])
        return node

    def create_op_node_from_desc(self, op_desc: Any) -> IrOpNode:
        """A node without edges, for a copy of the described op."""
        node = self._new_op()
        node.op().copy_from(op_desc)
        return node

    def _new_op(self) -> IrOpNode:
        self.graph._by_id()
        block = self.graph._program.global_block()
        block.ops.append(Operator(block, block.desc.append_op()))
        return self.graph._add(IrOpNode(block.ops[-1]))

    def _check_own(self, *nodes: IrNode) -> None:
        for node in nodes:
            if node.id() not in self.graph._by_id():
                raise ValueError(f"the node {node.name()} is not in this graph; after a pass, ask for the nodes again")

    def link_to(self, node_in: IrNode, node_out: IrNode) -> None:
        """Adds an edge."""
        self._check_own(node_in, node_out)
        _link(node_in, node_out)

    def update_input_link(self, old_input_node: IrNode, new_input_node: IrNode, op_node: IrOpNode) -> None:
        """Makes the op read another value."""
        self._check_own(old_input_node, new_input_node, op_node)
        _unlink(old_input_node, op_node)
        _link(new_input_node, op_node)
        op_node.rename_input(old_input_node.name(), new_input_node.name())

    def update_output_link(self, old_output_node: IrNode, new_output_node: IrNode, op_node: IrOpNode) -> None:
        """Makes the op write another value."""
        self._check_own(old_output_node, new_output_node, op_node)
        _unlink(op_node, old_output_node)
        _link(op_node, new_output_node)
        op_node.rename_output(old_output_node.name(), new_output_node.name())

    def safe_remove_nodes(self, remove_nodes: IrNode | Iterable[IrNode]) -> None:
        """Removes the nodes and their edges."""
        for node in [remove_nodes] if isinstance(remove_nodes, IrNode) else list(remove_nodes):
            for source in list(node.inputs):
                _unlink(source, node)
            for target in list(node.outputs):
                _unlink(node, target)
            self.graph._by_id().pop(node.id(), None)

    def resolve_hazard(self) -> None:
        """Has nothing to add: an op that overwrites a value always follows those that read it."""

    def build_adjacency_list(self) -> dict[IrOpNode, set[IrOpNode]]:
        """For each op, those that must run before it."""
        return self.graph._predecessors()

    def has_circle(self) -> bool:
        """Whether an op must run before itself."""
        return self.graph._sorted() is None

    def topology_sort(self) -> list[IrOpNode]:
        """The ops, in an order in which they can run."""
        return self.graph._in_order()

    def graph_num(self) -> int:
        """The number of parts that no edge joins."""
        left, count = self.graph.nodes(), 0
        while left:
            reached, count = [left.pop()], count + 1
            for node in reached:
                near = left.intersection(node.inputs + node.outputs)
                left -= near
                reached += near
        return count

    def draw(
        self, save_path: str, name: str, marked_nodes: Collection[IrNode] | None = None, remove_ctr_var: bool = True
    ) -> None:
        """Writes `<name>.dot` in Graphviz's language into that folder. Marked ops are red."""
        from . import drawing

        program = self.graph._settled()
        marked = {node._part for node in marked_nodes or () if node.is_op()}
        os.makedirs(save_path, exist_ok=True)
        with open(os.path.join(save_path, f"{name}.dot"), "w", encoding="utf-8") as file:
            file.write(drawing.dot(program, 0, marked.__contains__))
