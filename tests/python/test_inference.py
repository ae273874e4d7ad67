import numpy as np
import pytest

from paddle import fluid, inference
from paddle.fluid import core, layers
from paddle.tensor import to_tensor
from support import close, megabytes, needs_malloc, randn, start, weight

MATRIX = np.random.RandomState(0).randn(4, 3).astype("float32")


def save(folder, feeds, targets):
    fluid.io.save_inference_model(folder, feeds, targets, start(), model_filename="m", params_filename="p")
    return inference.Config(folder / "m", folder / "p")


@pytest.fixture
def config(tmp_path):
    return save(tmp_path, ["x"], [layers.fc(fluid.data("x", [None, 4]), 3, param_attr=weight(MATRIX))])


def output(predictor):
    return predictor.get_output_handle(predictor.get_output_names()[0])


def predict(predictor, x):
    predictor.get_input_handle("x").copy_from_cpu(x)
    predictor.run()
    return output(predictor).copy_to_cpu()


def test_handles_tell_what_is_declared_and_then_what_they_hold(config):
    predictor, x = inference.create_predictor(config), randn(5, 4)
    source = predictor.get_input_handle("x")
    assert (source.shape(), source.type()) == ([-1, 4], inference.DataType.FLOAT32)
    with pytest.raises(core.EnforceNotMet, match="the input x has no value"):
        predictor.run()
    with pytest.raises(core.EnforceNotMet, match="no input 'y'"):
        predictor.get_input_handle("y")
    source.set_lod([[0, 2, 5]])
    close(predict(predictor, x.astype("float64")), x @ MATRIX)
    assert (output(predictor).shape(), output(predictor).lod()) == ([5, 3], [[0, 2, 5]])


def test_a_run_takes_and_gives_tensors(config):
    x = randn(2, 4)
    (result,) = inference.create_predictor(config).run([to_tensor(x)])
    close(result.numpy(), x @ MATRIX)


def test_shared_data_is_read_by_each_run(config):
    predictor, x = inference.create_predictor(config), randn(2, 4)
    predictor.get_input_handle("x").share_external_data(x)
    x += 1
    predictor.run()
    close(output(predictor).copy_to_cpu(), x @ MATRIX)
    close(predict(predictor, 2 * x), 2 * x @ MATRIX)


def test_a_model_loads_from_bytes_into_a_pool(config, tmp_path):
    program, weights = (tmp_path / "m").read_bytes(), (tmp_path / "p").read_bytes()
    config = inference.Config()
    config.set_model_buffer(program, len(program), weights, len(weights))
    pool, x = inference.PredictorPool(config, 2), randn(3, 4)
    close(predict(pool.retrive(0), x), x @ MATRIX)
    close(predict(pool.retrive(1), -x), -x @ MATRIX)
    close(output(pool.retrive(0)).copy_to_cpu(), x @ MATRIX)


def test_tuning_is_accepted_and_other_devices_are_refused(config):
    config.enable_mkldnn()
    config.enable_mkldnn_bfloat16()
    config.enable_memory_optim()
    config.enable_tensorrt_engine(workspace_size=1 << 30, precision_mode=inference.PrecisionType.Half)
    config.pass_builder().delete_pass("fc_fuse_pass")
    x = randn(3, 4)
    close(predict(inference.create_predictor(config), x), x @ MATRIX)
    with pytest.raises(core.UnimplementedError, match="enable_xpu"):
        config.enable_xpu()


def test_an_input_may_have_no_axes(tmp_path):
    x = fluid.default_main_program().global_block().create_var(name="x", shape=[], dtype="float32")
    result = predict(inference.create_predictor(save(tmp_path, ["x"], [layers.scale(x, 2)])), np.float32(3))
    assert (result.shape, result) == ((), 6)


@needs_malloc
def test_shrinking_hands_memory_back(tmp_path):
    large = layers.expand(fluid.data("x", [None, 4]), [1 << 12, 1 << 10])
    predictor = inference.create_predictor(save(tmp_path, ["x"], [layers.reduce_max(large)]))
    x = randn(1, 4)
    predict(predictor, x)
    before = megabytes("VmRSS")
    assert predictor.try_shrink_memory() >= 60 << 20
    assert megabytes("VmRSS") < before - 50
    close(output(predictor).copy_to_cpu(), [x.max()])
    close(predict(predictor, -x), [-x.min()])
