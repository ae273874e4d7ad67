import numpy as np
import pytest

from paddle import fluid
from paddle.fluid import core, layers
from paddle.fluid.framework import IrGraph
from support import close, parameter, start, stored

X = np.array([1, -2], "float32")


def graph_of_main():
    return IrGraph(core.Graph(fluid.default_main_program().desc))


def op_named(graph, name):
    return graph._find_node_by_name(graph.all_op_nodes(), name)


def scale_between(graph, value, reader, factor):
    """Makes the reader see the value times the factor."""
    scaled = graph.create_var_node("scaled", value.type(), value.shape(), value.dtype())
    graph.update_input_link(value, scaled, reader)
    op = graph.create_op_node("scale", {"scale": factor}, {"X": value}, {"Out": scaled})
    graph.link_to(value, op)
    graph.link_to(op, scaled)


def test_a_pass_inserts_an_op_and_leaves_the_program_alone():
    out = layers.abs(layers.relu(fluid.data("x", [2])))
    graph = graph_of_main()
    scale_between(graph, op_named(graph, "relu").inputs[0], op_named(graph, "relu"), -3.0)
    assert [op.name() for op in graph.topology_sort()] == ["scale", "relu", "abs"]
    for edited in (graph.to_program(), fluid.CompiledProgram(graph.graph), graph.clone().to_program()):
        close(start().run(edited, {"x": X}, [out.name])[0], [0, 6])
    close(start().run(feed={"x": X}, fetch_list=[out])[0], [1, 0])


def test_a_new_reader_runs_before_the_value_is_overwritten():
    w = parameter("w", X)
    out = layers.abs(w)
    layers.increment(layers.reduce_sum(w))
    layers.assign(X * 100, w)
    graph = graph_of_main()
    scale_between(graph, op_named(graph, "abs").inputs[0], op_named(graph, "abs"), 2.0)
    assert [node.name() for node in graph.all_persistable_nodes()] == ["w", "w"]
    close(start().run(graph.to_program(), fetch_list=[out.name])[0], [2, 4])
    close(stored("w"), X * 100)


def test_a_pass_removes_an_op_before_a_loop(tmp_path):
    x = layers.relu(fluid.data("x", [2]))
    _, out = layers.while_loop(lambda i, y: i < 2, lambda i, y: (i + 1, y * 2), [layers.zeros([1], "int64"), x + 0])
    graph = graph_of_main()
    relu = op_named(graph, "relu")
    graph.update_input_link(relu.outputs[0], relu.inputs[0], relu.outputs[0].outputs[0])
    graph.safe_remove_nodes({relu, relu.outputs[0]})
    close(start().run(graph.to_program(), {"x": X}, [out.name])[0], X * 4)
    assert graph.graph_num() == 1
    graph.draw(tmp_path, "picture", {op_named(graph, "while")})
    assert "color=red" in (tmp_path / "picture.dot").read_text()
    with pytest.raises(ValueError, match="not in this graph"):
        graph.link_to(relu, op_named(graph, "while"))


def test_a_circle_is_refused():
    layers.abs(layers.relu(fluid.data("x", [2])))
    graph = graph_of_main()
    assert not graph.has_circle()
    order = graph.create_control_dep_var()
    graph.link_to(op_named(graph, "abs"), order)
    graph.link_to(order, op_named(graph, "relu"))
    assert graph.has_circle()
    with pytest.raises(ValueError, match="circle"):
        graph.to_program()
