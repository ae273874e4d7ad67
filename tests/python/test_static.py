"""paddle.static: its files, control flow, and the forms of ops in Paddle 2's programs."""

import numpy as np
import pytest

import paddle
from paddle import fluid, static
from support import close, randn, run


def test_a_saved_model_gives_the_same_results(tmp_path):
    paddle.enable_static()
    x = static.data("x", [None, 4])
    total = static.nn.fc(x, 3, activation="tanh").mean()
    executor, feed = static.Executor(), {"x": randn(5, 4)}
    executor.run(static.default_startup_program())
    (expected,) = executor.run(feed=feed, fetch_list=[total])
    assert expected.shape == ()
    static.save_inference_model(tmp_path / "model", x, total, executor)
    files = {"model_filename": "model.pdmodel", "params_filename": "model.pdiparams"}
    contents = {key: static.load_from_file(tmp_path / name) for key, name in files.items()}
    assert static.serialize_persistables(x, total, executor) == contents["params_filename"]
    for prefix, options in [(tmp_path / "model", {}), (tmp_path, files), (None, contents)]:
        with static.scope_guard(static.Scope()):
            program, feeds, targets = static.load_inference_model(prefix, executor, **options)
            assert feeds == ["x"]
            close(executor.run(program, feed, targets)[0], expected)


def test_one_program_mixes_the_generations():
    old, new = fluid.data("old", [2], "int64"), static.data("new", [2], "int64")
    feed = dict.fromkeys(["old", "new"], np.array([-7, 7]))
    results = static.Executor().run(feed=feed, fetch_list=[old[0] % 2, new[0] % 2, old / 2, new / 2])
    assert [result.tolist() for result in results] == [[-1], 1, [-3, 3], [-3.5, 3.5]]


@pytest.mark.parametrize("in_graph", [False, True])
def test_control_flow(in_graph):
    if in_graph:
        paddle.enable_static()
    start = paddle.to_tensor(1)
    count, value = static.nn.while_loop(lambda n, x: x < 20, lambda n, x: (n + 1, x * 3), [start, start])
    chosen = static.nn.cond(count > 3, lambda: value + start, lambda: value - start)
    results = [count, static.nn.switch_case(count, {4: lambda: chosen}, lambda: -chosen)]
    results = static.Executor().run(fetch_list=results) if in_graph else results
    assert [int(result) for result in results] == [4, 28]


@pytest.mark.parametrize("in_graph", [False, True])
def test_tensor_arrays(in_graph):
    if in_graph:
        paddle.enable_static()
    array = paddle.tensor.create_array("float32", [paddle.ones([1])])
    position = paddle.ones([1], "int64")
    paddle.tensor.array_write(paddle.tensor.array_read(array, position - 1) * 2, position, array)
    results = [paddle.concat(array), paddle.tensor.array_length(array)]
    joined, length = static.Executor().run(fetch_list=results) if in_graph else results
    assert (joined.tolist(), int(length)) == ([1, 2], 2)


def test_layers_that_differ_from_fluids():
    paddle.enable_static()
    x = -paddle.ones([1, 2, 2, 3])
    slopes = paddle.ParamAttr(initializer=paddle.nn.initializer.Assign([1.0, 2.0, 3.0]))
    ones = paddle.ParamAttr(initializer=paddle.nn.initializer.Constant(1))
    moved = static.nn.deform_conv2d(x, paddle.zeros([1, 2, 2, 3]), None, 1, 1, weight_attr=ones)
    rectified, moved = run(static.nn.prelu(x, "channel", slopes, "NHWC"), moved)
    close(rectified, np.broadcast_to([-1, -2, -3], x.shape))
    close(moved, np.full([1, 1, 2, 3], -2))


def test_python_cannot_branch_on_a_variable():
    with pytest.raises(TypeError, match="cond"):
        bool(static.data("x", []).detach())


def saved_by_paddle(version, op, out_dims=""):
    """A program of one op, from the matrix x and the integer n to the variable out."""
    variables = {"x": "FP32 dims: 2 dims: 2", "n": "INT64 dims: 1", "out": f"FP32 {out_dims}"}
    declared = "".join(
        f'vars {{ name: "{name}" type {{ type: LOD_TENSOR lod_tensor {{ tensor {{ data_type: {what} }} }} }} }}'
        for name, what in variables.items()
    )
    op += ' outputs { parameter: "Out" arguments: "out" }'
    text = f"blocks {{ idx: 0 parent_idx: -1 {declared} ops {{ {op} }} }} {version}"
    program = static.deserialize_program(fluid.core.ProgramDesc.from_text(text).serialize_to_string())
    return lambda n=0: (
        static.Executor().run(program, {"x": np.float32([[1, 2], [3, 4]]), "n": [n]}, ["out"])[0].tolist()
    )


X = 'inputs { parameter: "X" arguments: "x" }'


@pytest.mark.parametrize(
    "version, out_dims, expected",
    [
        ("", "", [2.5]),
        ("version { version: 2003002 }", "dims: 1", [2.5]),
        ("version { version: 2006002 }", "", 2.5),
        ("op_version_map {}", "dims: 1", [2.5]),
        ("op_version_map {}", "", 2.5),
    ],
)
def test_the_loader_infers_the_generation(version, out_dims, expected):
    assert saved_by_paddle(version, f'type: "mean" {X}', out_dims)() == expected


def test_an_attribute_may_be_a_variable():
    op = f'type: "reduce_sum" {X} attrs {{ name: "dim" type: VAR var_name: "n" }}'
    run = saved_by_paddle("version { version: 2006002 }", op, "dims: -1")
    assert (run(0), run(-1)) == ([4, 6], [3, 7])


def test_composed_ops_are_expanded():
    op = f'type: "matrix_power" {X} attrs {{ name: "n" type: INT i: 2 }}'
    assert saved_by_paddle("version { version: 2006002 }", op)() == [[7, 10], [15, 22]]
