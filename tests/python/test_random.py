import numpy as np
import pytest

from paddle import fluid
from paddle.fluid import initializer, layers
from support import run, start, stored


@pytest.mark.parametrize(
    ("make", "mean", "deviation", "limit"),
    [
        (initializer.Uniform(1, 3), 2, 3**-0.5, 1),
        (initializer.Normal(1, 2), 1, 2, np.inf),
        (initializer.TruncatedNormal(0, 2), 0, 2 * 0.8796, 4),
        (initializer.Xavier(), 0, (2 / 700) ** 0.5, (6 / 700) ** 0.5),
        (initializer.MSRA(uniform=False), 0, (2 / 300) ** 0.5, np.inf),
    ],
)
def test_initializers(make, mean, deviation, limit):
    layers.create_parameter([300, 400], "float32", "w", default_initializer=make)
    run()
    values = stored("w")
    assert abs(values.mean() - mean) < 0.02 * deviation and abs(values.std() / deviation - 1) < 0.02
    assert abs(values - mean).max() <= limit * 1.0001


def test_a_diagonal_and_a_bilinear_filter():
    layers.create_parameter([3, 3], "float32", "d", default_initializer=initializer.Uniform(0, 0, 0, 3, 3, 7))
    layers.create_parameter([1, 1, 4, 4], "float32", "b", default_initializer=initializer.Bilinear())
    run()
    assert (stored("d") == 7 * np.eye(3)).all()
    assert (stored("b")[0, 0] == np.outer(*[[0.25, 0.75, 0.75, 0.25]] * 2)).all()


def test_batch_size_like():
    x = fluid.data("x", [None, 1])
    drawn = run(
        layers.uniform_random_batch_size_like(x, [-1, 900], min=0),
        layers.gaussian_random_batch_size_like(x, [-1, 900], mean=0.5, std=0.1),
        x=np.zeros((7, 1)),
    )
    assert all(each.shape == (7, 900) and abs(each.mean() - 0.5) < 0.03 for each in drawn)


def draws(seed, threads):
    fluid.set_flags({"FLAGS_paddle_num_threads": threads})
    main, startup = fluid.Program(), fluid.Program()
    main.random_seed = startup.random_seed = seed
    with fluid.program_guard(main, startup), fluid.unique_name.guard():
        weights = [layers.create_parameter([300, 300], "float32") for _ in range(2)]
        dropped, executor = layers.dropout(weights[0], 0.5), start()
        results = executor.run(fetch_list=weights) + [executor.run(fetch_list=[dropped])[0] for _ in range(3)]
    fluid.set_flags({"FLAGS_paddle_num_threads": 0})
    return [each.tobytes() for each in results]


def test_a_seed_repeats_at_any_thread_count_but_not_between_steps_or_variables():
    assert draws(7, 1) == draws(7, 2)
    assert len({*draws(7, 0), *draws(8, 0), *draws(0, 0), *draws(0, 0)}) == 20


def test_dropout_scales_and_its_gradient_uses_the_same_mask():
    x = layers.ones([200, 200], "float32")
    x.stop_gradient = False
    y = layers.dropout(x, 0.2, dropout_implementation="upscale_in_train")
    values, gradient = run(y, *fluid.gradients(y, x))
    assert np.unique(values).tolist() == [0, 1.25] and abs(values.mean() - 1) < 0.02
    assert (values == gradient).all()
