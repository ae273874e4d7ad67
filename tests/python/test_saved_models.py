"""What Paddle's tools leave in saved programs."""

import numpy as np
import pytest

from paddle import fluid
from paddle.fluid import contrib, core, layers
from paddle.fluid.framework import as_list
from paddle.fluid.layer_helper import LayerHelper
from support import close, parameter, randn, run, sequences, start, stored


def reloaded():
    return fluid.Program.parse_from_string(fluid.default_main_program().desc.serialize_to_string())


def prepend_foreign_op(op_type, inputs, outputs, attrs=None):
    op = fluid.default_main_program().global_block().desc._insert_op(0)
    op.set_type(op_type)
    for slots, put in [(inputs, op.set_input), (outputs, op.set_output)]:
        for slot, names in slots.items():
            put(slot, as_list(names))
    for name, value in (attrs or {}).items():
        op._set_attr(name, value)


def test_what_a_reader_gave_is_fed_by_name():
    y = layers.scale(fluid.data("x", [None, 2]), 2)
    for name in ("queue", "buffer"):
        y.block.create_var(name=name, type=core.VarDesc.VarType.READER, persistable=True)
    prepend_foreign_op("read", {"Reader": "buffer"}, {"Out": "x"})
    prepend_foreign_op("create_double_buffer_reader", {"UnderlyingReader": "queue"}, {"Out": "buffer"})
    x = randn(3, 2)
    close(start().run(reloaded(), {"x": x}, [y.name])[0], 2 * x)


@pytest.mark.parametrize("shape", [(), (1, 2)])
def test_a_vector_that_paddle_2_stored_with_other_axes_loads(tmp_path, shape):
    value = np.full(shape, 3, "float32")
    y = fluid.data("x", [2]) * parameter("scale", value.ravel())
    executor = start()
    fluid.global_scope().find_var("scale").get_tensor().set(value, fluid.CPUPlace())
    fluid.io.save_inference_model(tmp_path, ["x"], [y], executor)
    with pytest.raises(core.EnforceNotMet, match="but the program declares"):
        fluid.io.load_inference_model(tmp_path, executor)
    with open(tmp_path / "__model__", "ab") as file:
        file.write(b"\x22\x04\x08\xf2\xb7\x7a")  # version { version: 2006002 }
    program, _, targets = fluid.io.load_inference_model(tmp_path, executor)
    close(executor.run(program, {"x": np.float32([1, 2])}, targets)[0], [3, 6])


def state(name, *values, dtype="float32"):
    made = parameter(name, np.array(values, dtype))
    made.trainable = False
    return made


def test_a_scale_follows_the_largest_value_in_its_window():
    scale, history, step = state("scale", 0.001), state("history", 0, 0, 0), state("step", 0, dtype="int64")
    inputs = {"X": fluid.data("x", [1]), "InScale": scale, "Iter": step}
    outputs = {"Out": None, "OutScale": scale, "OutScales": history}
    LayerHelper("quantize").call_many("fake_quantize_range_abs_max", inputs, {"window_size": 3}, outputs)
    layers.increment(step)
    executor, scales = start(), []
    for value in [2, -5, 3, 1, 1, 1]:
        executor.run(feed={"x": np.float32([value])})
        scales.append(stored("scale")[0])
    assert scales == [2, 5, 5, 5, 3, 1]


def test_a_network_learns_through_rounding_and_a_test_keeps_the_scale():
    x, scale, total, weight = fluid.data("x", [3]), state("scale", 1), state("total", 1), state("weight", 1)
    x.stop_gradient = False
    inputs = {"X": x, "InScale": scale, "InAccum": total, "InState": weight}
    outputs = {"Out": None, "OutScale": scale, "OutAccum": total, "OutState": weight}
    op, attrs = "fake_quantize_dequantize_moving_average_abs_max", {"moving_rate": 1.0, "bit_length": 3}
    y = LayerHelper("quantize").call_many(op, inputs, attrs, outputs)[0]
    test = fluid.default_main_program().clone(for_test=True)
    executor, feed = start(), {"x": np.float32([0.4, -1.6, 5])}
    results = executor.run(feed=feed, fetch_list=[y, *fluid.gradients(layers.reduce_sum(y * y), x)])
    close(results, [[0, -2, 3], [0, -4, 6]])
    close(executor.run(test, feed, [y.name])[0], [0, -2, 3])
    assert stored("scale") == 3


def test_matching_layers_chain():
    x, y = (fluid.data(name, [None, 4], lod_level=1) for name in "xy")
    maps, _ = contrib.layers.match_matrix_tensor(x, y, 2, act="relu")
    maps = contrib.layers.var_conv_2d(maps, x, y, 2, 3, 3)
    pooled = contrib.layers.sequence_topk_avg_pooling(maps, x, y, [1], 3)
    part = contrib.layers.partial_sum([pooled, contrib.layers.partial_concat([pooled] * 3, 0, 1)], 1)
    whole, got = run(pooled, part, x=sequences(randn(5, 4), [2, 3]), y=sequences(randn(4, 4), [3, 1]))
    close(got, whole[:, 1:] + whole[:, :1])
    shapes = {each.name: each.shape for each in x.block.all_parameters()}
    assert shapes == {"match_matrix_tensor_0.w_0": (4, 2, 4), "var_conv_2d_0.w_0": (3, 18)}


def test_tree_layers():
    tree = fluid.ParamAttr(
        initializer=fluid.initializer.NumpyArrayInitializer(np.int32([[0] * 4, [0, 0, 0, 2], [8, 1, 1, 0]]))
    )
    children, leaves = contrib.layers.tdm_child(fluid.data("ids", [None, 1], "int32"), 3, 1, tree)
    y = contrib.layers.tree_conv(fluid.data("x", [None, 2, 3]), fluid.data("edges", [None, 1, 2], "int32"), 4, 2)
    x = randn(1, 2, 3)
    results = run(children, leaves, y, ids=np.int32([[1], [2]]), x=x, edges=np.int32([[[1, 2]]]))
    assert [each.ravel().tolist() for each in results[:2]] == [[2, 0], [1, 0]]
    close(results[2][0, 1], np.tanh(np.tensordot(x[0, 1], stored("tree_conv_0.w_0")[:, 2], 1)))


def run_foreign(op_type, inputs, attrs=None, outputs=("Out",)):
    """Saves and loads an op that Oarlock has only as a shorthand, and runs it."""
    block, feed, slots = fluid.default_main_program().global_block(), {}, {}
    for slot, values in inputs.items():
        for value in as_list(values):
            array = np.array(value)
            name = block.create_var(shape=array.shape, dtype=array.dtype).name
            feed[name] = value
            slots.setdefault(slot, []).append(name)
    results = {slot: [block.create_var().name] for slot in outputs}
    prepend_foreign_op(op_type, slots, results, attrs)
    return start().run(reloaded(), feed, [name for (name,) in results.values()])


def test_an_attribute_may_come_from_a_list_of_tensors():
    block, x = fluid.default_main_program().global_block(), randn(1, 1, 4, 6)
    for name, shape, dtype in [("x", x.shape, "float32"), ("y", [-1] * 4, "float32"), ("size", [1], "int32")]:
        block.create_var(name=name, shape=shape, dtype=dtype)
    attrs = {"wrapped_type": "pool2d", "tensor_attrs": ["ksize"], "pooling_type": "max", "adaptive": True}
    prepend_foreign_op("with_tensor_attributes", {"X": "x", "ksize@VALUE": ["size", "size"]}, {"Out": "y"}, attrs)
    (got,) = start().run(reloaded(), {"x": x, "size": np.int32([2])}, ["y"])
    close(got[0, 0], x.reshape(2, 2, 2, 3).max((1, 3)))


X, V = np.float32([[3, -1, 2], [0, 5, 4]]), np.float32([1, -2, 3])
STEPS = sequences(X, [2])


@pytest.mark.parametrize(
    ("op_type", "inputs", "attrs", "want"),
    [
        ("memcpy", {"X": X}, {}, X),
        ("mv", {"X": X, "Vec": V}, {}, X @ V),
        ("multi_dot", {"X": [X.T, X, V]}, {}, X.T @ X @ V),
        ("diag_v2", {"X": X}, {"offset": 1}, [-1, 4]),
        ("diag_v2", {"X": V}, {"offset": -1, "padding_value": 7.0}, np.diag(V - 7, -1) + 7),
        ("kthvalue", {"X": X}, {"k": 2}, [2, 4]),
        ("index_add", {"X": X, "Index": np.int64([2, 0, 2]), "AddValue": X}, {"axis": -1}, [[2, -1, 7], [5, 5, 8]]),
        ("fusion_repeated_fc_relu", {"X": X, "W": [X.T], "Bias": [V[:2]]}, {}, np.maximum(X @ X.T + V[:2], 0)),
        ("fusion_seqpool_concat", {"X": [STEPS, STEPS]}, {}, [[3, 4, 6] * 2]),
        (
            "fusion_seqconv_eltadd_relu",
            {"X": STEPS, "Filter": V[:, None], "Bias": V[:1]},
            {"contextLength": 1, "contextStart": 1},
            [[3], [1]],
        ),
        (
            "fused_embedding_seq_pool",
            {"W": X, "Ids": sequences([[1], [0], [1]], [2, 1])},
            {"padding_idx": 0},
            X[[1, 1]],
        ),
        ("fused_elemwise_activation", {"X": X, "Y": V}, {"functor_list": ["elementwise_mul", "relu"]}, X * [1, 0, 3]),
        (
            "fused_elemwise_activation",
            {"X": X, "Y": V},
            {"functor_list": ["scale", "elementwise_add"], "scale": 2.0},
            2 * (X + V),
        ),
    ],
)
def test_a_shorthand_loads(op_type, inputs, attrs, want):
    close(run_foreign(op_type, inputs, attrs)[0], want)


def test_a_fused_gru_loads():
    inputs = {"X": sequences(X, [1, 1]), "WeightX": randn(3, 6) / 4, "WeightH": randn(2, 6)}
    update, _, candidate = np.split(X @ inputs["WeightX"], 3, 1)
    close(run_foreign("fusion_gru", inputs, outputs=["Hidden"])[0], np.tanh(candidate) / (1 + np.exp(-update)))
