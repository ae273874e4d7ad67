"""The passes that keep a large result from going to memory: epilogues of products, and the slope of a softmax."""

import numpy as np
import pytest

from paddle import fluid
from paddle.fluid import layers
from plan_support import check_against_plain, final_plan
from support import close, flags, parameter, start, stored

RANDOM = np.random.RandomState(0)
SHAPES = [(300, 60, 130), (9000, 3, 33), (49, 80, 700), (8, 9, 5000), (530, 64, 1100), (3, 4, 5)]


@pytest.mark.parametrize("rows, depth, columns", SHAPES)
def test_elementwise_work_after_a_product(capfd, rows, depth, columns):
    x, other = fluid.data("x", [None, depth], "float64"), fluid.data("other", [None, columns], "float64")
    column = fluid.data("column", [None, 1], "float64")
    row = parameter("row", RANDOM.randn(columns))
    products = [layers.fc(x, columns, bias_attr=None if n % 2 else False) for n in range(5)]
    inner = layers.tanh(products[1]) * row
    fetches = [layers.relu(products[0]), inner, inner * column + other, products[2] * products[2]]
    fetches += [layers.sigmoid(products[3]) * products[4]]
    feed = {name: RANDOM.randn(rows, n) for name, n in [("x", depth), ("other", columns), ("column", 1)]}
    assert final_plan(capfd, fetches, feed).count("epilogue of") == 4
    check_against_plain(fetches, feed)


def test_a_product_that_is_repeated_or_cast_by_its_reader():
    x, stack = fluid.data("x", [None, 8], "float64"), fluid.data("stack", [None, None, 200], "float64")
    fetches = [
        layers.elementwise_mul(stack, layers.fc(x, 200)),
        layers.cast(layers.fc(x, 200), "int32"),
        layers.fc(x, 200) > 0,
    ]
    check_against_plain(fetches, {"x": RANDOM.randn(200, 8), "stack": RANDOM.randn(2, 200, 200)})


OPTIMIZERS = {
    "sgd": lambda: fluid.optimizer.SGD(0.1),
    "adam": lambda: fluid.optimizer.Adam(0.01),
    "momentum": lambda: fluid.optimizer.Momentum(0.1, 0.9),
    "lamb": lambda: fluid.optimizer.Lamb(0.01),
}


@pytest.mark.parametrize("name", OPTIMIZERS)
@pytest.mark.parametrize("inputs, hidden, batch", [(300, 200, 16), (520, 1100, 64)])
def test_an_update_takes_its_gradient_as_it_is_made(capfd, name, inputs, hidden, batch):
    x = fluid.data("x", [None, inputs], "float64")
    shapes = {"first": (inputs, hidden), "second": (hidden, 190)}
    first, second = (parameter(each, RANDOM.randn(*shape) / 20) for each, shape in shapes.items())
    loss = layers.reduce_mean(layers.square(layers.mul(layers.tanh(layers.mul(x, first)), second)))
    OPTIMIZERS[name]().minimize(loss)
    feeds = [{"x": RANDOM.randn(rows, inputs)} for rows in (batch, 1, batch + 1)]
    assert ("epilogue of first@GRAD" in final_plan(capfd, [loss], feeds[0])) == (name != "lamb")

    def train(fetches, **settings):
        executor = start()
        with flags(**settings):
            fetched = [executor.run(feed=feed, fetch_list=fetches) for feed in feeds]
        return [*fetched[-1], *map(stored, shapes)]

    for fetches in ([loss], ["first@GRAD"]):
        plain = train(fetches, optimize_plans=False)
        for threads in (1, 2):
            for got, want in zip(train(fetches, paddle_num_threads=threads), plain):
                close(got, want, 1e-9)


def test_a_failure_in_the_backward_pass_changes_no_weight():
    def refuse(*_):
        raise ValueError("no gradient")

    hidden = layers.fc(fluid.data("x", [None, 4], "float64"), 200)
    passed = fluid.default_main_program().current_block().create_var(shape=[-1, 200], dtype="float64")
    layers.py_func(lambda x: np.array(x), hidden, passed, refuse)
    weight = RANDOM.randn(200, 200)
    loss = layers.reduce_sum(layers.mul(passed, parameter("w", weight)))
    fluid.optimizer.Adam(0.1).minimize(loss)
    with pytest.raises(Exception, match="no gradient"):
        start().run(feed={"x": RANDOM.randn(8, 4)}, fetch_list=[loss])
    assert np.array_equal(stored("w"), weight)


@pytest.mark.parametrize("shape, axis", [((5, 7), -1), ((2, 3, 40), -1), ((5, 7), 0), ((4, 1), -1), ((0, 3), -1)])
def test_the_slope_of_a_softmax_under_a_cross_entropy(capfd, shape, axis):
    x = fluid.data("x", [None, *shape[1:]], "float64")
    x.stop_gradient = False
    labels = fluid.data("labels", [None, *shape[1:-1], 1], "int64")
    probabilities = layers.softmax(x * 3, axis=axis)
    gradients = fluid.gradients(layers.square(layers.cross_entropy(probabilities, labels, ignore_index=2)), x)
    feed = {"x": RANDOM.randn(*shape), "labels": RANDOM.randint(0, min(shape[-1], 4), (*shape[:-1], 1))}
    assert "slope at the labels" in final_plan(capfd, gradients, feed)
    for others in ([], [probabilities], [probabilities.name + "@GRAD"]):
        check_against_plain(gradients + others, feed)
