"""Convolutions, pools and normalisations as layers, at sizes that cross the kernels' tiles."""

import os
import signal

import numpy as np
import pytest

from op_table.images import channels_last, convolve, pool, spread, standardize
from paddle import fluid
from paddle.fluid import layers, nets
from support import check_gradients, close, randn, run, sequences, start, stored, weight


def fed(name, value):
    variable = fluid.data(name, value.shape, value.dtype)
    variable.stop_gradient = False
    return variable


def pull_back(y, variables, **feed):
    """y, a random gradient for it, and the variables' gradients from that."""
    feed["dy"] = np.random.randn(*y.shape).astype(feed["x"].dtype)
    value, *gradients = run(y, *fluid.gradients(layers.reduce_sum(y * fed("dy", feed["dy"])), variables), **feed)
    return value, feed["dy"], gradients


@pytest.mark.parametrize("seed", range(50))
def test_random_convolutions(seed):
    random = np.random.RandomState(seed)
    axes, last, dtype = 2 + (seed % 5 == 0), seed % 4 == 0, "float64" if seed % 3 == 0 else "float32"
    groups, channels, filters, batch = (
        int(random.choice(each)) for each in ([1, 1, 2, 7], [1, 3, 37], [1, 5, 14], [1, 2, 9])
    )
    taps, strides, dilations = (random.randint(1, high, axes).tolist() for high in (6, 4, 3))
    paddings = random.randint(0, 3, 2 * axes).tolist()
    sizes = [(k - 1) * d + 1 + random.randint(50 if axes == 2 else 5) for k, d in zip(taps, dilations)]
    if seed % 4 == 2:
        strides = [1] * axes
    if seed % 3 == 1:  # Enough work for Winograd's transforms.
        groups, channels, filters, batch = min(groups, 2), 33, 35, min(batch + 2, 5)
        taps[-2], strides[-2], dilations[-2] = int(random.choice([3, 5])), 1, 1
        sizes[-2] += 6
    x = random.randn(batch, groups * channels, *sizes).astype(dtype)
    w = (random.randn(groups * filters, channels, *taps) / np.sqrt(channels * np.prod(taps))).astype(dtype)
    given = np.ascontiguousarray(np.moveaxis(x, 1, -1)) if last else x
    layout = "N{}C" if last else "NC{}"
    source = fed("x", given)
    y = (layers.conv2d if axes == 2 else layers.conv3d)(
        source,
        len(w),
        taps,
        strides,
        paddings,
        dilations,
        groups,
        weight(w, "w"),
        False,
        data_format=layout.format("DHW"[-axes:]),
    )
    value, dy, (dx, dw) = pull_back(y, [source, y.block.var("w")], x=given)
    if last:
        value, dy, dx = (np.moveaxis(each, -1, 1) for each in (value, dy, dx))
    attrs = {"strides": strides, "paddings": paddings, "dilations": dilations, "groups": groups}
    close(value, convolve(x, w, **attrs), 1e-4)
    close(dx, spread(dy, w, **attrs, output_size=sizes), 1e-4)
    direction = random.randn(*w.shape)
    assert abs((dw * direction).sum() - (convolve(x, direction, **attrs) * dy).sum()) < 1e-4 * np.linalg.norm(dw) + 1e-4


@pytest.mark.parametrize("seed", range(30))
def test_random_pools(seed):
    random = np.random.RandomState(seed)
    kind, last = ("max", "avg")[seed % 2], seed % 3 == 0
    taps, strides = random.randint(1, 5, 2).tolist(), random.randint(1, 4, 2).tolist()
    paddings = [random.randint(k) for k in taps]
    x = random.randn(3, random.randint(1, 40), *random.randint(5, 45, 2)).astype("float32")
    source = fed("x", x)
    y = layers.pool2d(source, taps, kind, strides, paddings, data_format="NHWC" if last and x.shape[1] > 4 else "NCHW")
    value, dy, (dx,) = pull_back(y, [source], x=x)

    def plain(x):
        return pool(x, kind, taps, strides, paddings)[0]

    reference = channels_last(plain) if last and x.shape[1] > 4 else plain
    close(value, reference(x))
    step = 1e-9 * random.randn(*x.shape)
    close((dx * step).sum() * 1e9, ((reference(x + step) - reference(x.astype("float64"))) * dy).sum() * 1e9, 1e-2)


def test_a_maximum_is_the_first_of_equals_and_keeps_nan_and_infinity():
    x = np.tile(np.float32([[1, 1, 2, np.nan, -np.inf, -np.inf]]), (1, 20, 2, 1))
    value, places = run(*layers.adaptive_pool2d(fed("x", x), [1, 3], require_index=True), x=x)
    close(value[0, -1, 0], np.float32([1, np.nan, -np.inf]))
    assert places[0, -1, 0].tolist() == [0, 3, 4]


def test_a_window_that_is_nearly_all_padding_is_quick():
    x = randn(9, 9, 2, 2)
    (value,) = run(layers.pool2d(fed("x", x), 10**9, "max", 10**9 - 1, 10**9 - 2), x=x)
    close(value[..., 0, 0], x.max((2, 3)))


def test_every_form_of_padding():
    x, w = randn(1, 2, 6, 6), randn(3, 2, 3, 3)
    source = fed("x", x)
    forms = [1, [1, 1], [1, 1, 1, 1], [[0, 0], [0, 0], [1, 1], [1, 1]], "same"]
    for value in run(*(layers.conv2d(source, 3, 3, padding=form, param_attr=weight(w)) for form in forms), x=x):
        close(value, convolve(x, w, paddings=[1, 1]))
    for form, message in ([1, 2, 3], "2 or 4 numbers"), ([[1, 0]] * 4, "cannot be padded"), ("full", "SAME"):
        with pytest.raises(ValueError, match=message):
            layers.conv2d(source, 3, 3, padding=form)


def test_a_transposed_filter_size_follows_from_the_output_size():
    y = layers.conv2d_transpose(fluid.data("x", [None, 4, 8, 9]), 6, [17, 19], stride=2, padding=1, groups=2)
    assert (y.shape, y.block.var("conv2d_transpose_0.w_0").shape) == ((-1, 6, 17, 19), (4, 3, 5, 5))


@pytest.mark.parametrize("as_tensor", [False, True])
def test_batch_norm_moves_its_statistics_only_in_training(as_tensor):
    x = randn(6, 3, 4, 4) * 2 + 5
    y = layers.batch_norm(fed("x", x), momentum=layers.fill_constant([1], "float32", 0.75) if as_tensor else 0.75)
    test = fluid.default_main_program().clone(for_test=True)
    executor = start()
    close(executor.run(feed={"x": x}, fetch_list=[y])[0], standardize(x, (0, 2, 3)))
    mean, variance = 0.25 * x.mean((0, 2, 3)), 0.75 + 0.25 * x.var((0, 2, 3))
    (tested,) = executor.run(test, feed={"x": x}, fetch_list=[y])
    close(tested, (x - mean[:, None, None]) / np.sqrt(variance + 1e-5)[:, None, None])
    close(stored("batch_norm_0.w_1"), mean)
    close(stored("batch_norm_0.w_2"), variance)


def test_batch_norm_passes_a_single_row_through():
    x = randn(1, 3)
    close(run(layers.batch_norm(fed("x", x)), x=x)[0], x)
    close(stored("batch_norm_0.w_2"), np.ones(3))


def test_a_gradient_penalty_can_be_trained():
    x = np.random.randn(3, 2, 8, 8)
    source = fed("x", x)
    features = layers.pool2d(layers.batch_norm(layers.conv2d(source, 4, 3), "tanh"), 2, "max", 2)
    score = layers.layer_norm(layers.instance_norm(layers.conv2d_transpose(features, 2, None, 2, act="tanh")))
    (slope,) = fluid.gradients(layers.reduce_sum(layers.sin(score)), [source])
    check_gradients(layers.reduce_sum(layers.square(slope)), [source], {"x": x})


def test_variance_survives_a_large_mean():
    x = randn(2, 100000) + 1000
    close(run(layers.layer_norm(fed("x", x)), x=x)[0], standardize(x.astype("float64"), 1), 1e-3)


def test_layers_name_their_parameters_as_paddle_does():
    x = fluid.data("x", [None, 4, 8, 8])
    layers.conv2d(x, 4, 3, groups=4, use_cudnn=False, bias_attr=False)
    layers.group_norm(x, 2, bias_attr=True)
    layers.instance_norm(x)
    layers.prelu(x, "channel")
    layers.data_norm(layers.flatten(x))
    assert {each.name: each.shape for each in x.block.all_parameters()} == {
        "depthwise_conv2d_0.w_0": (4, 1, 3, 3),
        "group_norm_0.b_0": (4,),
        "instance_norm_0.w_0": (4,),
        "instance_norm_0.b_0": (4,),
        "prelu_0.w_0": (1, 4, 1, 1),
        **{f"dn.batch_{name}": (256,) for name in ("size", "sum", "square_sum")},
    }


def test_data_norm_gives_its_summaries_the_batch_as_gradients():
    x = randn(5, 2)
    y = layers.data_norm(fed("x", x), epsilon=0.5)
    _, _, found = pull_back(y, [y.block.var(f"dn.batch_{name}") for name in ("size", "sum", "square_sum")], x=x)
    close(found, [[5, 5], x.sum(0), (x**2).sum(0) + 2.5])


def test_spectral_norm_has_the_true_gradient_for_a_sum():
    x = randn(3, 4)
    source = fed("x", x)
    y = layers.spectral_norm(source, power_iters=200)
    value, slope = run(y, *fluid.gradients(layers.reduce_sum(y), [source]), x=x)
    u, sigma, v = np.linalg.svd(x)
    close(value, x / sigma[0], 1e-4)
    close(slope, (1 - np.outer(u[:, 0], v[0]) * x.sum() / sigma[0]) / sigma[0], 1e-3)


def test_a_small_network_of_nets_learns():
    x, labels = randn(16, 2, 10, 10), np.random.randint(0, 3, (16, 1))
    features = nets.simple_img_conv_pool(fed("x", x), 6, 3, 2, 2, act="relu")
    features = nets.img_conv_group(features, [4, 8], 2, conv_act="relu", conv_with_batchnorm=[True, False])
    features = layers.inplace_abn(features, "elu")
    loss = layers.mean(
        layers.softmax_with_cross_entropy(layers.fc(features, 3), fluid.data("labels", [None, 1], "int64"))
    )
    fluid.optimizer.Adam(0.01).minimize(loss)
    executor = start()
    losses = [executor.run(feed={"x": x, "labels": labels}, fetch_list=[loss])[0] for _ in range(40)]
    assert losses[-1] < losses[0] / 10


def test_glu_and_attention():
    q, k = randn(2, 3, 4), randn(2, 5, 4)
    queries, keys = fed("q", q), fed("k", k)
    attended = [nets.scaled_dot_product_attention(queries, keys, keys, heads) for heads in (1, 2)]
    gated, single, double = run(nets.glu(queries), *attended, q=q, k=k)

    def attend(q, k, v):
        scores = np.exp(q @ k.swapaxes(1, 2) / np.sqrt(q.shape[2]))
        return scores / scores.sum(2, keepdims=True) @ v

    close(gated, q[..., :2] / (1 + np.exp(-q[..., 2:])))
    close(single, attend(q, k, k))
    halves = [np.split(x @ stored(f"fc_{i}.w_0"), 2, 2) for i, x in enumerate((q, k, k))]
    close(double, np.concatenate([attend(*head) for head in zip(*halves)], 2))


def test_sequence_conv_pool():
    x, w = randn(5, 4), randn(4, 3)
    y = nets.sequence_conv_pool(fluid.data("x", [None, 4], lod_level=1), 3, 1, weight(w), "tanh")
    close(run(y, x=sequences(x, [2, 3]))[0], [np.tanh(part @ w).max(0) for part in (x[:2], x[2:])])


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_forked_after_a_convolution_runs_one_too():
    x = randn(8, 16, 32, 32)
    y = layers.conv2d(fed("x", x), 32, 3)
    executor = start()
    (want,) = executor.run(feed={"x": x}, fetch_list=[y])
    child = os.fork()
    if child == 0:
        signal.alarm(20)
        try:
            os._exit(int(not np.array_equal(executor.run(feed={"x": x}, fetch_list=[y])[0], want)))
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
