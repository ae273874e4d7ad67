import numpy as np
import pytest

from paddle import fluid
from paddle.fluid import core, layers
from paddle.fluid.contrib import QuantizeTranspiler
from paddle.fluid.contrib.slim import quantization
from paddle.fluid.contrib.slim.quantization import calibration
from paddle.fluid.framework import IrGraph
from support import PLACE, close, parameter, randn, start, stored

IMAGES = np.random.RandomState(0).randn(6, 2, 4, 4).astype("float32")
FEED = {"x": IMAGES}


def rounded(values, bits=8):
    step = np.abs(values).max() / (2 ** (bits - 1) - 1)
    return np.round(values / step) * step


def network():
    """The result, the loss and a test program; the main program trains."""
    fluid.default_startup_program().random_seed = 1
    features = layers.conv2d(fluid.data("x", [-1, 2, 4, 4]), 3, 3, padding=1, act="relu")
    out = layers.fc(layers.pool2d(features + features, 2, "max", 2), 2, bias_attr=False)
    loss = layers.mean(layers.square(out - 1))
    test = fluid.default_main_program().clone(for_test=True)
    fluid.optimizer.SGD(0.01).minimize(loss)
    return out, loss, test


def graphs(test):
    return IrGraph(core.Graph(fluid.default_main_program().desc)), IrGraph(core.Graph(test.desc), for_test=True)


def reloaded(folder, executor):
    with fluid.scope_guard(fluid.Scope()):
        program, _, targets = fluid.io.load_inference_model(folder, executor)
        return executor.run(program, FEED, targets)[0]


def test_gradients_use_the_rounded_factors_and_pass_the_rounding():
    x, first = randn(4, 3), randn(3, 2)
    loss = layers.reduce_sum(layers.square(layers.mul(fluid.data("x", [4, 3]), parameter("w", first))))
    fluid.optimizer.SGD(1.0).minimize(loss)
    QuantizeTranspiler(weight_bits=3, activation_bits=4).training_transpile()
    start().run(feed={"x": x})
    close(stored("w"), first - 2 * rounded(x, 4).T @ rounded(x, 4) @ rounded(first, 3), 1e-4)


def test_the_gradient_of_max_pooling_finds_the_rounded_maximum():
    w = parameter("w", IMAGES)
    fluid.optimizer.SGD(1.0).minimize(layers.reduce_sum(layers.pool2d(w * 0.1, 2, "max", 2)))
    executor, graph = start(), IrGraph(core.Graph(fluid.default_main_program().desc))
    executor.run(quantization.AddQuantDequantPass(place=PLACE).apply(graph).to_program())
    close((IMAGES - stored("w")).sum(), 0.1 * IMAGES.size / 4, 1e-4)


@pytest.mark.parametrize("activations", ["abs_max", "range_abs_max", "moving_average_abs_max"])
@pytest.mark.parametrize("weights", ["abs_max", "channel_wise_abs_max"])
def test_a_frozen_graph_computes_what_was_trained(activations, weights, tmp_path):
    out, loss, test = network()
    executor, scope, (train, test) = start(), fluid.global_scope(), graphs(test)
    for graph in (train, test):
        kinds = {"activation_quantize_type": activations, "weight_quantize_type": weights}
        quantization.QuantizationTransformPass(scope, PLACE, window_size=4, **kinds).apply(graph)
        quantization.AddQuantDequantPass(scope, PLACE).apply(graph)
    quantization.OutScaleForTrainingPass(scope, PLACE).apply(train)
    compiled = fluid.CompiledProgram(train.graph).with_data_parallel(loss.name, places=[PLACE])
    losses = [float(executor.run(compiled, FEED, [loss.name])[0]) for _ in range(10)]
    assert losses[-1] < 0.7 * losses[0]
    (simulated,) = executor.run(test.to_program(), FEED, [out.name])

    quantization.QuantizationFreezePass(scope, PLACE, weight_quantize_type=weights).apply(test)
    frozen = quantization.OutScaleForInferencePass(scope).apply(test).to_program()
    for name in ("conv2d_0.w_0", "fc_0.w_0"):
        assert np.abs(stored(name)).max() == 127 and (stored(name) % 1 == 0).all()
    (product,) = (op for op in frozen.global_block().ops if op.type == "mul")
    close(product.attr("out_threshold"), stored(f"{out.name}@scale")[0])
    fluid.io.save_inference_model(tmp_path, ["x"], [frozen.global_block().var(out.name)], executor, frozen)
    close(reloaded(tmp_path, executor), simulated, 1e-4)

    narrow = quantization.ConvertToInt8Pass(scope, PLACE).apply(test).to_program()
    assert stored("fc_0.w_0.int8").dtype == "int8" and not narrow.global_block().has_var("fc_0.w_0")
    close(stored("fc_0.w_0.int8"), stored("fc_0.w_0"))


def test_the_transpiler_freezes_a_clone():
    out, _, _ = network()
    transpiler = QuantizeTranspiler(activation_quantize_type="range_abs_max")
    transpiler.training_transpile()
    executor = start()
    executor.run(feed=FEED)
    close(stored("x.scale"), [np.abs(IMAGES).max()])
    test = fluid.default_main_program().clone(for_test=True)
    (simulated,) = executor.run(test, FEED, [out.name])
    transpiler.freeze_program(test, PLACE)
    close(executor.run(test, FEED, [out.name])[0], simulated, 1e-4)
    assert np.abs(stored("fc_0.w_0")).max() == 127


def test_skipped_ops_and_weights_with_other_readers_keep_their_values():
    x, w = fluid.data("x", [-1, 2, 4, 4]), parameter("w", first := randn(32, 2))
    with fluid.name_scope("skip_quant"):
        plain = layers.mul(x, w)
    out = layers.mul(x, w)
    executor, graph = start(), IrGraph(core.Graph(fluid.default_main_program().desc), for_test=True)
    quantization.QuantizationTransformPass(place=PLACE).apply(graph)
    quantization.QuantizationFreezePass(fluid.global_scope(), PLACE).apply(graph)
    results = executor.run(graph.to_program(), FEED, [plain.name, out.name])
    close(results, [IMAGES.reshape(6, -1) @ first, rounded(IMAGES).reshape(6, -1) @ rounded(first)], 1e-4)


@pytest.fixture
def saved(tmp_path):
    out, _, test = network()
    fluid.io.save_inference_model(tmp_path / "floats", ["x"], [out], start(), test)
    return tmp_path / "floats"


@pytest.mark.parametrize("algo", ["KL", "abs_max", "min_max"])
def test_quantising_after_training(saved, algo):
    executor = fluid.Executor(PLACE)
    samples = lambda: ((image,) for image in IMAGES)  # noqa: E731
    settings = {"sample_generator": samples, "batch_size": 4, "algo": algo, "is_full_quantize": True}
    tool = quantization.PostTrainingQuantization(executor, fluid.Scope(), saved, **settings)
    (first,) = (op for op in tool.quantize().global_block().ops if op.type == "conv2d")
    tool.save_quantized_model(saved.parent / "levels")
    exact, got = reloaded(saved, executor), reloaded(saved.parent / "levels", executor)
    assert first.attr("quantization_type") == f"post_{algo.lower()}"
    if algo == "min_max":
        close([first.attr("x.min"), first.attr("x.max")], [IMAGES.min(), IMAGES.max()])
        close(got, exact)
    else:
        assert 0 < np.abs(got - exact).max() < 0.1 * np.abs(exact).max()


def test_calibration_clips_only_a_thin_tail():
    flat = np.full(calibration.BINS, 100)
    assert calibration.least_divergent_fraction(flat, 128) == 1
    bell = np.histogram(np.abs(np.random.randn(200000)), calibration.BINS)[0]
    assert 0.7 <= calibration.least_divergent_fraction(bell, 128) < 0.95


def test_quantising_weights_alone(saved):
    quantization.WeightQuantization(saved).quantize_weight_to_int(saved.parent, generate_test_model=True)
    executor = fluid.Executor(PLACE)
    exact, got = reloaded(saved, executor), reloaded(saved.parent / "test_model", executor)
    assert 0 < np.abs(got - exact).max() < 0.02 * np.abs(exact).max()
    sizes = [(saved.parent / folder / "conv2d_0.w_0").stat().st_size for folder in ("floats", "quantized_model")]
    assert sizes[0] - sizes[1] == 3 * stored("conv2d_0.w_0").size
