"""Looking at programs, and at the registry of ops; and the ops that use files."""

import logging

import numpy as np
import pytest

import paddle
from paddle import fluid
from paddle.fluid import layers
from paddle.fluid.dygraph import to_variable
from paddle.fluid.incubate.fleet.utils import utils
from paddle.fluid.proto import framework_pb2
from support import close, parameter, randn, run, sequences, start, stored


def small_model():
    return layers.mean(layers.fc(fluid.data("x", [None, 2]), 3))


def test_a_callback_can_change_a_gradient_on_its_way():
    w = parameter("w", np.float32([2]))
    middle = w * w
    loss = layers.while_loop(lambda i, y: i < 2, lambda i, y: (i + 1, y * 3), [layers.zeros([1], "int64"), middle * 1])[
        1
    ]

    def halve(block, context):
        for name in context["__current_op_desc__"].output_arg_names():
            if context.get(name) == middle.name:
                block.append_op("scale", {"X": name}, {"Out": name}, {"scale": 0.5})

    ((_, gradient),) = fluid.backward.append_backward(loss, callbacks=[halve, fluid.clip.error_clip_callback])
    close(run(gradient)[0], [2 * 2 * 9 / 2])


def test_a_run_can_save_and_load(tmp_path):
    x, value = fluid.data("x", [None, 2], lod_level=1), randn(3, 2)
    layers.tensor.save(x, tmp_path / "one", overwrite=False)
    layers.tensor.save_combine([x * 2, layers.shape(x)], tmp_path / "two")
    run(x=sequences(value, [1, 2]))
    with pytest.raises(FileExistsError, match="overwrite"):
        run(x=value)
    with fluid.program_guard(fluid.Program()):
        block = fluid.default_main_program().global_block()
        whole, half = layers.create_tensor("float32"), layers.create_tensor("float32")
        both = [block.create_var(shape=[-1, 2], dtype="float32"), block.create_var(shape=[2], dtype="int32")]
        layers.load(whole, tmp_path / "one")
        layers.load(half, tmp_path / "one", load_as_fp16=True)
        layers.tensor.load_combine(both, tmp_path / "two")
        got = start().run(fetch_list=[whole, half, *both], return_numpy=False)
        for tensor, want in zip(got, [value, value.astype("float16"), value * 2, np.int32([3, 2])]):
            np.testing.assert_array_equal(np.array(tensor), want, strict=True)
        assert got[0].lod() == [[0, 1, 3]]
        (tmp_path / "one").unlink()
        with pytest.raises(FileNotFoundError, match="one"):
            run(whole)


@pytest.mark.parametrize("is_text", [False, True])
def test_a_fleet_stores_single_variables_and_programs(tmp_path, is_text):
    small_model()
    utils.save_program(fluid.default_main_program(), tmp_path / "model", is_text)
    assert str(utils.load_program(tmp_path / "model", is_text)) == str(fluid.default_main_program())
    utils.save_var(value := randn(2, 3), "v", [2, 3], "float32", tmp_path / "v")
    close(utils.load_var("v", [2, 3], "float32", tmp_path / "v")[0], value)


def test_an_array_can_be_reversed():
    x, array = layers.data("x", [2], stop_gradient=False), layers.create_array("float32")
    for index in range(3):
        layers.array_write(x * (index + 1), layers.fill_constant([1], "int64", index), array)
    reversed_array = layers.reverse(array, 0)
    first = layers.array_read(reversed_array, layers.zeros([1], "int64"))
    got = run(layers.tensor_array_to_tensor(reversed_array, 0)[0], *fluid.gradients(first, x), x=[[1, 2]])
    assert got[0].tolist() == [[3, 6], [2, 4], [1, 2]] and got[1].tolist() == [[3, 3]]


def test_the_debugger_prints_and_draws(tmp_path):
    fluid.backward.append_backward(small_model())
    block = fluid.default_main_program().global_block()
    text = fluid.debugger.pprint_program_codes(block.program)
    assert "var x: LOD_TENSOR float32 [-1, 2]" in text and "fc_0.tmp_0 = mul(X=x, Y=fc_0.w_0" in text
    assert "@GRAD" not in text and "fc_0.w_0@GRAD = " in fluid.debugger.pprint_block_codes(block, True)
    fluid.debugger.draw_block_graphviz(block.program.clone(True).block(0), [r".*\.w_0"], tmp_path / "graph.dot")
    assert ["mul" in line for line in (tmp_path / "graph.dot").read_text().splitlines() if "color=red" in line] == [
        True
    ]


def test_a_program_can_be_edited_as_a_protobuf_message():
    pytest.importorskip("google.protobuf")
    y = layers.scale(layers.ones([1], "float32"), 2.0)
    message = framework_pb2.ProgramDesc.FromString(fluid.default_main_program().desc.serialize_to_string())
    (attr,) = (each for each in message.blocks[0].ops[1].attrs if each.name == "scale")
    assert isinstance(attr, framework_pb2.OpDesc.Attr) and attr.type == framework_pb2.FLOAT
    assert message.blocks[0].vars[0].type.type == framework_pb2.VarType.LOD_TENSOR
    attr.f = 5
    assert start().run(fluid.Program.parse_from_string(message.SerializeToString()), fetch_list=[y.name]) == [5]


def test_layers_can_be_made_from_the_registry():
    generator = layers.layer_function_generator
    x = layers.assign(np.float32([[1, -2]]))
    subtract, relu = generator.generate_layer_fn("elementwise_sub"), generator.generate_activation_fn("relu")
    close(run(subtract(x, y=relu(x), act="abs"))[0], [[0, 2]])

    @generator.templatedoc()
    def tanh():
        """${comment}"""

    assert tanh.__doc__ == fluid.framework.OpProtoHolder.instance().get_op_proto("tanh").comment != ""
    with pytest.raises(ValueError, match="no op tahn"):
        generator.generate_layer_fn("tahn")


def test_core_ops_take_attributes_after_the_tensors():
    ops, value = fluid.core.ops, randn(1, 2, 4, 4)
    with fluid.dygraph.guard():
        x, conv = to_variable(value), fluid.Conv2D(2, 3, 3, stride=2, padding=1, bias_attr=False)
        close(ops.conv2d(x, conv.weight, "strides", [2, 2], "paddings", [1, 1]).numpy(), conv(x).numpy())
        close(ops.elementwise_sub(x, ops.relu(x), "axis", -1).numpy(), np.minimum(value, 0))
        assert ops.reshape2(x, "shape", [-1])[0].shape == [32] and len(ops.split(x, 2, "axis", 1, "num", 2)) == 2
        ops.matmul(x, x, out := fluid.core.VarBase())
        close(out.numpy(), value @ value)
        with pytest.raises(TypeError, match="takes X"):
            ops.relu(x, x)
    assert not hasattr(ops, "rpn_target_assign")


def test_complex_variables_compute_as_numpy_does():
    a, b = (randn(2, 2) + 1j * randn(2, 2) for _ in range(2))
    with fluid.dygraph.guard():
        x, y, ops = to_variable(a, "x"), to_variable(b), paddle.complex
        assert x.dtype == "complex64" and x.name["imag"] == "x.imag"
        for got, want in [
            (ops.elementwise_add(x, y.real), a + b.real),
            (ops.elementwise_sub(x.real, y), a.real - b),
            (ops.elementwise_mul(x, y), a * b),
            (ops.elementwise_div(x, y), a / b),
            (ops.matmul(x, y, True, alpha=2), 2 * a.T @ b),
            (ops.kron(x, y), np.kron(a, b)),
            (ops.reshape(ops.transpose(x, [1, 0]), [4]), a.T.ravel()),
            (ops.sum(x, 0), a.sum(0)),
            (ops.trace(x), [a.trace()]),
        ]:
            close(got.numpy(), want)


def test_a_saved_model_runs_and_trains_as_a_layer(tmp_path):
    loss, x = small_model(), randn(4, 2)
    (want,) = run(loss, x=x)
    fluid.io.save_inference_model(tmp_path, ["x"], [loss], fluid.Executor())
    with fluid.dygraph.guard():
        model = fluid.dygraph.static_runner.StaticModelRunner(tmp_path)
        got = model(x)
        got.backward()
        close(got.numpy(), want)
        close(model.state_dict()["fc_0.b_0"].gradient(), [1 / 3] * 3)


def test_the_old_dense_layer_and_the_tracer_switch():
    with fluid.dygraph.guard():
        dense, x = fluid.FC("dense", 4), to_variable(randn(2, 3, 2))
        with fluid.dygraph._switch_tracer_mode_guard_(is_train=False):
            y = layers.dropout(dense(x), 0.5, dropout_implementation="upscale_in_train")
        close(y.numpy(), x.numpy().reshape(2, 6) @ dense.weight.numpy())
        assert y.stop_gradient and not dense(x).stop_gradient


def test_a_pipeline_trains_as_its_optimiser_does(tmp_path):
    w = parameter("w", np.float32([2]))
    fluid.optimizer.PipelineOptimizer(fluid.optimizer.SGD(0.1), [[w]]).minimize(w * w)
    with fluid.profiler.cuda_profiler(tmp_path / "times", "csv"):
        run()
    close(stored("w"), [1.6])
    assert "\nsgd,1," in (tmp_path / "times").read_text()


def test_a_feed_description_can_be_changed(tmp_path):
    (tmp_path / "feed").write_text('batch_size: 2 # two\nmulti_slot_desc { slots { name: "a b" is_used: false } }')
    feed = fluid.DataFeedDesc(tmp_path / "feed")
    feed.set_batch_size(8)
    feed.set_use_slots(["a b"])
    feed.set_dense_slots(["a b"])
    assert " ".join(feed.desc().split()).startswith(
        'batch_size: 8 multi_slot_desc { slots { name: "a b" is_used: true is_dense: true } }'
    )
    with pytest.raises(ValueError, match="no slot c"):
        feed.set_use_slots(["c"])


def test_a_local_scope_sees_the_outer_one_and_ends():
    scopes, seen = fluid.default_scope_funcs, []
    scopes.var("outer")
    scopes.scoped_function(lambda: seen.extend([scopes.var("inner") is not None, scopes.find_var("outer") is not None]))
    assert seen == [True, True] and scopes.find_var("inner") is None


def test_messages_go_to_standard_error_once(capsys):
    for _ in range(2):
        logger = fluid.log_helper.get_logger("test_program_tools", logging.INFO, "<%(message)s>")
    logger.info("hello")
    assert fluid.annotations.deprecated("1.0", "new")(abs)(-1) == 1
    assert capsys.readouterr().err.startswith("<hello>\nabs is deprecated since 1.0; use new.")
