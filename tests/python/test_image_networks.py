"""Convolutions and the ops between them as one network, each against the plain plan."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from paddle import fluid
from paddle.fluid import layers
from support import CPU, flags, passes_on, start, weight


class RandomNetwork:
    """Layers drawn from a seed. Sizes only ever halve or double, so images of one level can be combined."""

    def __init__(self, seed):
        self.random = np.random.RandomState(seed)
        x = fluid.data("x", [None, self.pick(1, 3, 8, 20), None, None], "float32")
        self.channels = x.shape[1]
        self.images = [(x, 0)]
        makers = [self.dense] * 3 + [self.bottleneck] * 2
        makers += [self.grouped, self.pooled, self.excited, self.combined, self.combined, self.joined, self.enlarged]
        self.images.append(self.dense(x, 0))
        for _ in range(self.random.randint(3, 9)):
            self.images.append(self.pick(*makers)(*self.pick(*self.images[-2:])))
        self.fetches = [image for image, _ in self.images[1:-1] if self.random.rand() < 0.25]
        self.fetches += [self.images[-1][0], self.irregular(self.images[-1][0])]

    def pick(self, *choices):
        return choices[self.random.randint(len(choices))]

    def numbers(self, *shape, low=-1.0):
        return weight(self.random.uniform(low, 1, shape).astype("float32"))

    def filter(self, *shape):
        return weight((self.random.randn(*shape) * np.prod(shape[1:]) ** -0.5).astype("float32"))

    def conv(self, x, filters, size, groups=1, **options):
        shape = filters, x.shape[1] // groups, *np.broadcast_to(size, 2)
        bias = self.pick(False, self.numbers(filters))
        return layers.conv2d(x, filters, size, groups=groups, param_attr=self.filter(*shape), bias_attr=bias, **options)

    def finish(self, x):
        channels = x.shape[1]
        if self.random.rand() < 0.6:
            names = [fluid.unique_name.generate(name) for name in ("mean", "variance")]
            statistics = {"moving_mean_name": names[0], "moving_variance_name": names[1]}
            x = layers.batch_norm(
                x, is_test=True, param_attr=self.numbers(channels), bias_attr=self.numbers(channels), **statistics
            )
        return self.pick(
            *[lambda x: x, layers.relu, layers.relu6, layers.hard_swish] * 2,
            layers.hard_sigmoid,
            layers.leaky_relu,
            layers.swish,
            layers.tanh,
            lambda x: layers.prelu(x, "channel", self.numbers(channels)),
            lambda x: 0.5 + self.pick(layers.relu, layers.hard_swish, layers.leaky_relu)(x) * self.pick(-1.5, 0.7),
            lambda x: layers.hard_swish(x) * layers.create_parameter([1], "float32", attr=self.numbers(1)) - 0.2,
        )(x)

    def stride(self, level):
        return self.pick(1, 1, 2) if level < 3 else 1

    def dense(self, x, level):
        size, stride = self.pick(1, 1, 3, 3, 3, 5), self.stride(level)
        filters = self.pick(1, 5, 8, 16, 24, 40, 56, 72, 100)
        return self.finish(self.conv(x, filters, size, stride=stride, padding=size // 2)), level + stride - 1

    def bottleneck(self, x, level):
        wide, size, stride = self.pick(8, 13, 48, 88), self.pick(3, 3, 5, 7), self.stride(level)
        y = self.finish(self.conv(x, wide, 1))
        y = self.finish(self.conv(y, wide, size, wide, stride=stride, padding=size // 2))
        y = self.conv(y, x.shape[1], self.pick(1, 3), padding="SAME")
        return (self.finish(x + y) if stride == 1 else y), level + stride - 1

    def grouped(self, x, level):
        y = self.conv(x, 12, 1)
        return self.finish(self.conv(y, self.pick(24, 9), self.pick(1, 3), 3, padding="SAME")), level

    def pooled(self, x, level):
        size, stride = (self.pick(2, 3), 2) if level < 3 else (3, 1)
        options = {"pool_padding": (size - 1) // 2, "exclusive": self.pick(True, False)}
        return layers.pool2d(x, size, self.pick("max", "avg"), stride, **options), level + stride - 1

    def excited(self, x, level):
        gate = layers.pool2d(x, pool_type=self.pick("avg", "avg", "max"), global_pooling=True)
        gate = self.conv(layers.relu(self.conv(gate, 6, 1)), x.shape[1], 1)
        y = x * self.pick(layers.hard_sigmoid, layers.sigmoid)(gate)
        return self.pick(y, y + x, layers.elementwise_max(y, gate)), level

    def other(self, level, channels):
        """An earlier image at that level."""
        y, own = self.pick(*[each for each in self.images if each[1] >= level])
        y = self.conv(y, channels, 1) if y.shape[1] != channels else y
        return layers.resize_nearest(y, scale=2 ** (own - level), align_corners=False) if own > level else y

    def combined(self, x, level):
        op = self.pick(*[layers.elementwise_add] * 3, layers.elementwise_mul, layers.elementwise_sub)
        return self.finish(op(x, self.other(level, x.shape[1]))), level

    def joined(self, x, level):
        return self.finish(layers.concat([self.other(level, self.pick(3, 8, 24)), x, layers.relu(x)], 1)), level

    def enlarged(self, x, level):
        if level == 0:
            return self.dense(x, level)
        size, filters = self.pick(2, 4), self.pick(1, 8, 24)
        attr = self.filter(x.shape[1], filters, size, size)
        y = layers.conv2d_transpose(x, filters, filter_size=size, stride=2, padding=size // 2 - 1, param_attr=attr)
        return self.finish(y), level - 1

    def irregular(self, x):
        """Windows and sizes of any kind."""

        def pair(*choices):
            return [self.pick(*choices), self.pick(*choices)]

        channels = x.shape[1]
        x = layers.resize_nearest(x, out_shape=pair(9, 14, 23), align_corners=self.pick(True, False))
        window = {"stride": pair(1, 1, 2, 3), "dilation": pair(1, 1, 2), "padding": pair(0, 1, 4) + pair(0, 1, 2)}
        x = self.conv(x, channels, pair(1, 2, 3, 3, 5), self.pick(1, channels), **window)
        x = layers.pool2d(x, pair(1, 2, 3), self.pick("max", "avg"), pair(1, 2), 1, ceil_mode=self.pick(True, False))
        size = pair(1, 2, 3)
        window = {"stride": pair(1, 2, 3), "dilation": pair(1, 2), "param_attr": self.filter(channels, 5, *size)}
        return layers.conv2d_transpose(layers.clip(x, -9, 9), 5, filter_size=size, **window)

    def feed(self):
        batch, height, width = self.pick(1, 1, 2, 3, 5), 8 * self.pick(1, 2, 3, 11), 8 * self.pick(1, 2, 5, 13)
        return {"x": self.random.randn(batch, self.channels, height, width).astype("float32")}


def assert_agree(got, want):
    assert got.shape == want.shape
    np.testing.assert_allclose(got, want, rtol=0, atol=2e-5 * max(1, np.abs(want[np.isfinite(want)]).max(initial=0)))


def check_against_plain(executor, fetches, feed):
    with flags(optimize_plans=False):
        expected = executor.run(feed=feed, fetch_list=fetches)
    for threads in (1, 2, 2):
        with flags(paddle_num_threads=threads):
            for got, want in zip(executor.run(feed=feed, fetch_list=fetches), expected):
                assert_agree(got, want)


def randomize_statistics(random):
    for variable in fluid.default_main_program().list_vars():
        if variable.name.startswith(("mean_", "variance_")):
            tensor = fluid.global_scope().find_var(variable.name).get_tensor()
            tensor.set(random.uniform(0.3, 1.5, variable.shape).astype("float32"), CPU)


@pytest.mark.parametrize("seed", range(int(os.environ.get("OARLOCK_TEST_SEEDS", 40))))
def test_random_networks(seed):
    network = RandomNetwork(seed)
    executor = start()
    randomize_statistics(network.random)
    for _ in range(2):
        check_against_plain(executor, network.fetches, network.feed())


@pytest.mark.parametrize("isa", ["avx2", "sse4"])
def test_random_networks_on_narrower_vectors(isa):
    passes_on(isa, f"{__file__}::test_random_networks", OARLOCK_TEST_SEEDS="8")


def small_network(dtype="float32"):
    x = fluid.data("x", [None, 16, None, None], dtype)
    y = layers.conv2d(x, 24, 3, padding=1, param_attr="filter", bias_attr="bias")
    y = layers.batch_norm(y, is_test=True, param_attr="scale", moving_mean_name="mean", moving_variance_name="variance")
    return layers.conv2d(layers.relu(y), 16, 1) + x


def image(*shape):
    return {"x": np.random.RandomState(0).randn(*shape).astype("float32")}


def plan_of(capfd, fetches, feed):
    with flags(print_plans=True):
        start().run(feed=feed, fetch_list=fetches)
    return capfd.readouterr().err.split("plan after")[-1]


def test_inference_makes_one_network_and_training_none(capfd):
    y = small_network()
    plan = plan_of(capfd, [y], image(1, 16, 8, 8))
    assert plan.count("image network") == 1
    assert "one pass" not in plan
    fluid.optimizer.SGD(0.1).minimize(layers.mean(y))
    assert "image network" not in plan_of(capfd, [y], image(1, 16, 8, 8))


def test_float64_stays_out(capfd):
    assert "image network" not in plan_of(capfd, [small_network("float64")], image(1, 16, 8, 8))


@pytest.mark.parametrize("name", ["filter", "bias", "scale", "mean", "variance"])
def test_a_weight_that_is_set_between_runs_is_seen(name):
    y, executor, feed = small_network(), start(), image(2, 16, 12, 12)
    (before,) = executor.run(feed=feed, fetch_list=[y])
    tensor = fluid.global_scope().find_var(name).get_tensor()
    tensor.set(np.array(tensor) * 2 + 0.5, CPU)
    assert np.abs(executor.run(feed=feed, fetch_list=[y])[0] - before).max() > 0.01
    check_against_plain(executor, [y], feed)


def test_evaluation_follows_training():
    y = small_network()
    evaluation = fluid.default_main_program().clone(for_test=True)
    fluid.optimizer.SGD(0.1).minimize(layers.mean(layers.square(y)))
    executor, feed = start(), image(2, 16, 12, 12)
    for _ in range(3):
        (evaluated,) = executor.run(evaluation, feed=feed, fetch_list=[y.name])
        assert_agree(evaluated, executor.run(feed=feed, fetch_list=[y])[0])


def test_empty_batches_and_bad_shapes():
    y, executor = small_network(), start()
    assert executor.run(feed=image(0, 16, 8, 8), fetch_list=[y])[0].shape == (0, 16, 8, 8)
    fluid.global_scope().find_var("scale").get_tensor().set(np.ones(5, "float32"), CPU)
    with pytest.raises(Exception, match="batch_norm"):
        executor.run(feed=image(1, 16, 8, 8), fetch_list=[y])


def test_a_size_that_is_fed_is_seen():
    size = fluid.data("size", [2], "int32")
    y = layers.conv2d(layers.resize_nearest(small_network(), out_shape=size), 8, 1)
    executor = start()
    for sizes in ([5, 9], [9, 5], [8, 8]):
        check_against_plain(executor, [y], {**image(1, 16, 8, 8), "size": np.int32(sizes)})


def test_a_constant_along_the_width_is_not_taken_for_channels():
    y = small_network() * layers.create_parameter([16], "float32")
    check_against_plain(start(), [y], image(1, 16, 4, 16))


@pytest.mark.parametrize("activation", ["relu", "relu6", "hard_swish", "leaky_relu"])
def test_nan_passes_through_activations(activation):
    x = fluid.data("x", [None, 16, None, None], "float32")
    y = layers.pool2d(getattr(layers, activation)(layers.conv2d(x, 24, 1)), 2, "max", 2)
    feed = image(1, 16, 6, 6)
    feed["x"][0, 3, 1, 1] = np.nan
    check_against_plain(start(), [y], feed)


def test_clones_on_other_threads_and_sizes(tmp_path):
    y, executor = small_network(), start()
    feeds = [image(1 + size % 2, 16, size, 40 - size) for size in range(3, 35, 4)]
    expected = [executor.run(feed=feed, fetch_list=[y])[0] for feed in feeds]
    fluid.io.save_inference_model(str(tmp_path), ["x"], [y], executor)
    predictor = fluid.core.create_paddle_predictor(fluid.core.AnalysisConfig(str(tmp_path)))

    def check(clone):
        for feed, want in zip(feeds, expected):
            assert_agree(clone.run([fluid.core.PaddleTensor(feed["x"])])[0].as_ndarray(), want)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(check, [predictor.clone() for _ in range(3)]))


@pytest.mark.parametrize("channels, size, side", [(600, 1, 7), (130, 3, 14), (64, 3, 45), (300, 3, 3)])
def test_deep_layers_are_as_accurate_as_float32(channels, size, side):
    random = np.random.RandomState(1)
    filters = random.randn(128, channels, size, size).astype("float32")
    feed = np.abs(random.randn(1, channels, side, side)).astype("float32")
    results = [
        layers.conv2d(fluid.data(t, feed.shape, t), 128, size, padding=size // 2, param_attr=weight(filters.astype(t)))
        for t in ("float32", "float64")
    ]
    with flags(paddle_num_threads=2):
        got, want = start().run(feed={"float32": feed, "float64": feed}, fetch_list=results)
    assert np.abs(got - want).max() < 5e-6 * np.abs(want).max()
