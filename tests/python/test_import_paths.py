"""The side doors of the API that model code uses."""

import importlib
import inspect

import numpy as np
import pytest

import paddle
from paddle import fluid
from paddle.fluid import layers
from paddle.fluid.proto.framework_pb2 import VarType
from support import close, parameter, randn, run, start, stored


@pytest.mark.parametrize(
    "path",
    [
        "control_flow.While",
        "control_flow.less_than",
        "distributions.Normal",
        "io.data",
        "io.load",
        "nn.interpolate",
        "tensor.full",
        "learning_rate_scheduler.noam_decay",
        "loss.cross_entropy",
        "metric_op.accuracy",
        "nn.autoincreased_step_counter",
        "nn.fc",
        "nn.lod_reset",
        "nn.py_func",
        "ops.sigmoid",
        "sequence_lod.sequence_pool",
        "rnn.GRUCell",
        "tensor.arange",
        "tensor.fill_constant",
        "tensor.tril",
    ],
)
def test_a_layer_is_also_in_its_module(path):
    module, name = path.split(".")
    assert getattr(importlib.import_module(f"paddle.fluid.layers.{module}"), name) is getattr(layers, name)


def test_the_version_has_parts():
    assert ".".join([paddle.version.major, paddle.version.minor, paddle.version.patch]) == paddle.__version__


def test_a_script_can_parse_the_header_of_a_tensor_file(tmp_path):
    parameter("w", np.zeros((3, 300), "float64"))
    fluid.io.save_params(start(), tmp_path)
    data = (tmp_path / "w").read_bytes()
    header = data[20 : 20 + int.from_bytes(data[16:20], "little")]
    desc = VarType.TensorDesc.FromString(header)
    assert (desc.data_type, desc.dims) == (VarType.FP64, [3, 300]) and desc.SerializeToString() == header
    assert fluid.core_avx.VarDesc.VarType.FP64 == VarType.FP64
    assert VarType.TensorDesc.FromString(VarType.TensorDesc(0, [-1, 0]).SerializeToString()).dims == [-1, 0]
    for broken in (b"", header[:-1], header[2:], b"\xff" * 20):
        with pytest.raises(ValueError, match="no TensorDesc"):
            VarType.TensorDesc.FromString(broken)


def test_parameters_can_be_read_by_name():
    value = randn(2, 3)
    w, executor = parameter("w", value), start()
    close(fluid.io.get_parameter_value(w, executor), value)
    close(fluid.io.get_parameter_value_by_name("w", executor), value)
    with pytest.raises(ValueError, match="no variable v"):
        fluid.executor._fetch_var("v")


def test_hints_change_no_result():
    paddle.enable_static()
    with fluid.device_guard("gpu"):
        y = layers.ones([1], "float32") * 3
    fluid.memory_optimize(fluid.default_main_program())
    fluid.release_memory(fluid.default_main_program())
    assert run(y) == [3]
    with pytest.raises(ValueError, match="'tpu'"), fluid.device_guard("tpu"):
        pass


def test_a_wrapped_decorator_keeps_the_signature():
    @fluid.wrapped_decorator.wrap_decorator
    def doubled(function):
        return lambda *args: 2 * function(*args)

    add = doubled(lambda a, b=1: a + b)
    assert add(2) == 6 and str(inspect.signature(add)) == "(a, b=1)"


@pytest.mark.parametrize(("dim", "axes"), [(None, (0, 1)), (0, 1), (-1, 0)])
def test_weight_norm_trains_length_and_direction(dim, axes):
    first, x = randn(3, 4), randn(5, 3)
    attr = fluid.WeightNormParamAttr(dim, "w", fluid.initializer.NumpyArrayInitializer(first))
    y = layers.fc(fluid.data("x", [None, 3]), 4, param_attr=attr, bias_attr=False)
    fluid.optimizer.SGD(0.1).minimize(layers.mean(y))
    executor = start()
    close(executor.run(feed={"x": x}, fetch_list=[y])[0], x @ first)
    g, v = stored("w_g"), stored("w_v")
    assert not np.allclose(v, first) and not np.allclose(g, np.linalg.norm(first, axis=axes, keepdims=True))
    close(executor.run(feed={"x": x}, fetch_list=[y])[0], x @ (g * v / np.linalg.norm(v, axis=axes, keepdims=True)))


def test_decoupled_decay_bypasses_the_gradient():
    w, b = parameter("w", np.ones(1, "float32")), parameter("b", np.ones(1, "float32"))
    optimizer = fluid.contrib.extend_with_decoupled_weight_decay(fluid.optimizer.SGD)
    optimizer(0.25, lambda name: name == "w", learning_rate=0.1).minimize(w * w + b * b)
    run()
    close([stored("w"), stored("b")], [[0.55], [0.8]])


@pytest.mark.parametrize(
    ("path", "name", "same"),
    [
        ("contrib.mixed_precision.decorator", "decorate", fluid.contrib.mixed_precision.decorate),
        (
            "contrib.mixed_precision.fp16_lists",
            "AutoMixedPrecisionLists",
            fluid.contrib.mixed_precision.AutoMixedPrecisionLists,
        ),
        ("data", "data", fluid.data),
        ("dygraph.dygraph_to_static", "ProgramTranslator", fluid.dygraph.ProgramTranslator),
        ("dataloader", "Dataset", paddle.io.Dataset),
        ("dygraph.backward_strategy", "BackwardStrategy", fluid.core.BackwardStrategy),
        ("dygraph.nn", "Linear", fluid.Linear),
        ("incubate.fleet.utils.hdfs", "HDFSClient", fluid.contrib.HDFSClient),
    ],
)
def test_a_name_has_another_path(path, name, same):
    assert getattr(importlib.import_module(f"paddle.fluid.{path}"), name) is same and callable(fluid.data)


@pytest.mark.parametrize("shuffle", [False, True])
def test_fluids_batch_sampler_takes_indices(shuffle):
    first, second = fluid.dataloader.BatchSampler(indices=list(range(10, 30)), shuffle=shuffle, batch_size=15)
    assert len(first) == 15 and sorted(first + second) == list(range(10, 30)) and (first != sorted(first)) == shuffle
