import numpy as np
import pytest

from paddle import fluid
from paddle.fluid import layers, optimizer
from support import close, parameter, randn, run, start, stored, weight

OPTIMIZERS = {
    "sgd": lambda: optimizer.SGD(0.1),
    "momentum": lambda: optimizer.Momentum(0.05, 0.9),
    "lars": lambda: optimizer.LarsMomentum(5.0, 0.5, lars_coeff=0.01),
    "adagrad": lambda: optimizer.Adagrad(0.5),
    "decayed_adagrad": lambda: optimizer.DecayedAdagrad(0.05),
    "adadelta": lambda: optimizer.Adadelta(1.0, epsilon=1e-4),
    "adam": lambda: optimizer.Adam(0.1),
    "adamax": lambda: optimizer.Adamax(0.1),
    "lamb": lambda: optimizer.Lamb(0.05),
    "rmsprop": lambda: optimizer.RMSProp(0.05, centered=True),
    "ftrl": lambda: optimizer.Ftrl(0.5),
    "lookahead": lambda: optimizer.LookaheadOptimizer(optimizer.SGD(0.2), k=3),
    "recompute": lambda: optimizer.RecomputeOptimizer(optimizer.SGD(0.1)),
}


def linear_loss(*gradients):
    """A loss whose gradient for the parameter wN is gradients[N]. The parameters start as ones."""
    pairs = [
        (parameter(f"w{n}", np.ones(len(g), "float32")), layers.assign(np.float32(g))) for n, g in enumerate(gradients)
    ]
    return layers.sums([layers.reduce_sum(w * g) for w, g in pairs])


@pytest.mark.parametrize("make", OPTIMIZERS.values(), ids=OPTIMIZERS)
def test_each_optimizer_fits_a_line(make):
    x = randn(32, 4)
    prediction = layers.fc(fluid.data("x", [None, 4]), 1, param_attr=weight(randn(4, 1)))
    loss = layers.mean(layers.square(prediction - layers.assign(x @ randn(4, 1))))
    make().minimize(loss)
    executor = start()
    losses = [float(executor.run(feed={"x": x}, fetch_list=[loss])[0]) for _ in range(150)]
    assert losses[-1] < losses[0] / 20


def train_table(make, sparse, batches):
    with fluid.program_guard(fluid.Program(), fluid.Program()), fluid.scope_guard(fluid.Scope()):
        table = weight(np.arange(12, dtype="float32").reshape(6, 2) / 10, "table")
        ids = fluid.data("ids", [None], "int64")
        looked_up = [fluid.embedding(each, [6, 2], sparse, padding_idx=5, param_attr=table) for each in (ids, ids * 0)]
        make().minimize(layers.reduce_sum(layers.sin(looked_up[0] * looked_up[1] + 1)))
        executor = start()
        for batch in batches:
            executor.run(feed={"ids": batch})
        return stored("table")


@pytest.mark.parametrize(
    "make",
    [
        *(make for name, make in OPTIMIZERS.items() if name != "ftrl"),
        lambda: optimizer.SGD(0.1, regularization=fluid.regularizer.L2Decay(0.1)),
        lambda: optimizer.SGD(0.1, grad_clip=fluid.clip.GradientClipByGlobalNorm(0.1)),
        lambda: optimizer.SGD(0.1, grad_clip=fluid.clip.GradientClipByValue(0.1)),
    ],
)
def test_sparse_updates_equal_dense_ones(make):
    batches = [[1, 3, 1, 5], [2], [5], [4, 4]]
    close(train_table(make, True, batches), train_table(make, False, batches))


def test_lazy_adam_leaves_other_rows_alone():
    once, twice = (train_table(lambda: optimizer.Adam(0.1, lazy_mode=True), True, [[1], [2]][:n]) for n in (1, 2))
    assert (once != twice).any(1).tolist() == [True, False, True, False, False, False]


def test_an_update_in_place_spares_what_was_fetched_or_viewed_before():
    loss = linear_loss([1, 2])
    copy = layers.assign(fluid.default_main_program().global_block().var("w0"))
    optimizer.SGD(1.0).minimize(loss)
    executor = start()
    (before,) = executor.run(fetch_list=[copy])
    (held,) = executor.run(fetch_list=["w0"], return_numpy=False)
    executor.run()
    close(before, [1, 1])
    close(np.array(held), [-1, -3])
    close(stored("w0"), [-2, -5])


def test_a_test_program_sees_updates_of_a_packed_weight():
    x = randn(3, 4)
    y = layers.fc(fluid.data("x", [None, 4]), 5, param_attr="w", bias_attr=False)
    test = fluid.default_main_program().clone(for_test=True)
    optimizer.SGD(0.5).minimize(layers.mean(y))
    executor = start()
    for _ in range(3):
        close(executor.run(test, {"x": x}, [y])[0], x @ stored("w"))
        executor.run(feed={"x": x})


@pytest.mark.parametrize(
    ("clip", "want"),
    [
        (fluid.clip.GradientClipByValue(3.5, -1), [[3, 3.5], [-1]]),
        (fluid.clip.GradientClipByNorm(6), [[3, 4], [-6]]),
        (fluid.clip.GradientClipByGlobalNorm(6.5), [[1.5, 2], [-6]]),
        (fluid.clip.GradientClipByGlobalNorm(1, need_clip=lambda p: p.name == "w0"), [[0.6, 0.8], [-12]]),
    ],
)
@pytest.mark.parametrize("on_the_optimizer", [True, False])
def test_clipping(clip, want, on_the_optimizer):
    loss = linear_loss([3, 4], [-12])
    if not on_the_optimizer:
        fluid.clip.set_gradient_clip(clip)
    optimizer.SGD(1.0, grad_clip=clip if on_the_optimizer else None).minimize(loss)
    run()
    for n, gradient in enumerate(want):
        close(1 - stored(f"w{n}"), gradient)


def test_a_clip_that_cannot_apply_is_refused():
    clip = fluid.clip.GradientClipByValue(1)
    with pytest.raises(ValueError, match="no parameters"):
        fluid.clip.set_gradient_clip(clip)
    optimizer.SGD(1.0).minimize(linear_loss([1]))
    with pytest.raises(ValueError, match="after minimize"):
        fluid.clip.set_gradient_clip(clip)


def test_a_parameters_own_settings_come_first():
    attrs = [
        fluid.ParamAttr("a", fluid.initializer.Constant(2), regularizer=fluid.regularizer.L1Decay(0.5)),
        fluid.ParamAttr("b", fluid.initializer.Constant(2), learning_rate=3),
        fluid.ParamAttr("c", fluid.initializer.Constant(2), trainable=False),
    ]
    loss = layers.sums([layers.create_parameter([1], "float32", attr=attr) for attr in attrs])
    optimizer.SGD(0.1, regularization=fluid.regularizer.L2Decay(2)).minimize(loss)
    run()
    close([stored(name)[0] for name in "abc"], [2 - 0.1 * 1.5, 2 - 0.3 * 5, 2])


@pytest.mark.parametrize(
    ("schedule", "want"),
    [
        (lambda: layers.noam_decay(4, 4), [1 / 16, 2 / 16, 3 / 16, 4 / 16, 0.5 / 5**0.5]),
        (lambda: layers.exponential_decay(1, 2, 0.5, staircase=True), [1, 1, 0.5, 0.5, 0.25]),
        (lambda: layers.natural_exp_decay(1, 2, 0.5), np.exp(-np.arange(5) / 4)),
        (lambda: layers.inverse_time_decay(1, 2, 0.5), 1 / (1 + np.arange(5) / 4)),
        (lambda: layers.polynomial_decay(1, 2, 0.2), [1, 0.6, 0.2, 0.2, 0.2]),
        (lambda: layers.polynomial_decay(1, 2, 0, power=2, cycle=True), [1, 0.25, 0, 0.0625, 0]),
        (lambda: layers.piecewise_decay([1, 3], [1, 2, 3]), [1, 2, 2, 3, 3]),
        (lambda: layers.piecewise_decay([], [7]), [7] * 5),
        (lambda: layers.cosine_decay(1, 2, 2), [1, 1, 0.5, 0.5, 0]),
        (lambda: layers.linear_lr_warmup(layers.piecewise_decay([3], [5, 6]), 2, 0, 1), [0, 0.5, 5, 6, 6]),
    ],
)
def test_schedules_advance_only_in_training(schedule, want):
    rate = schedule()
    optimizer.SGD(rate).minimize(linear_loss([1]))
    test, executor = fluid.default_main_program().clone(for_test=True), start()
    rates = []
    for _ in want:
        rates.append(float(executor.run(fetch_list=[rate])[0]))
        executor.run(test)
    close(rates, want)
    close(stored("w0"), [1 - sum(want)])


@pytest.mark.parametrize("kind", ["window", "exponential"])
def test_averages_stand_in_for_the_parameters(kind):
    optimizer.SGD(1.0).minimize(linear_loss([-1]))
    average = optimizer.ModelAverage(1.0) if kind == "window" else optimizer.ExponentialMovingAverage(0.5)
    if kind == "exponential":
        average.update()
    executor = start()
    with average.apply(executor):
        close(stored("w0"), [1])
    for _ in range(3):
        executor.run()
    with average.apply(executor):
        close(stored("w0"), [3 if kind == "window" else (2 + 2 * 3 + 4 * 4) / 7])
    close(stored("w0"), [4])


def test_a_pruned_run_trains_only_if_asked():
    loss = linear_loss([1])
    step = optimizer.SGD(1.0).minimize(loss)
    executor = start()
    executor.run(fetch_list=[loss], use_prune=True)
    close(stored("w0"), [1])
    executor.run(fetch_list=[loss, step], use_prune=True)
    close(stored("w0"), [0])


@pytest.mark.parametrize("nesterov", [False, True])
def test_gradient_compression_applies_the_largest_updates_and_keeps_the_rest(nesterov):
    size, slopes = 16384, np.random.randn(5, 16384)
    large, small = parameter("large", np.zeros(size)), parameter("small", np.zeros(1))
    loss = layers.reduce_sum(large * fluid.data("slope", [size], "float64")) + small
    fluid.optimizer.DGCMomentumOptimizer(0.5, 0.75, 1, 2, [0.5, 0.875], use_nesterov=nesterov).minimize(loss)
    executor, (expected, velocity, pending) = start(), np.zeros((3, size))
    for slope, count in zip(slopes, [None, size // 2, size // 8, size // 8, size // 8]):
        executor.run(feed={"slope": slope})
        if count is None:
            velocity = 0.75 * velocity + slope
            expected -= 0.5 * (slope + 0.75 * velocity if nesterov else velocity)
        else:
            velocity = 0.75 * (velocity + slope) if nesterov else 0.75 * velocity + slope
            pending += velocity + slope * nesterov
            sent = np.argsort(-np.abs(pending))[:count]
            expected[sent] -= 0.5 * pending[sent]
            velocity[sent] = pending[sent] = 0
        close(stored("large"), expected)
    assert stored("small") < -2.5
