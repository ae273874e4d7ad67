import numpy as np
import pytest

from paddle import fluid
from paddle.fluid import layers
from support import check_gradients, close, parameter, randn, run


def variable(name, shape=(3,)):
    x = fluid.data(name, shape, "float64")
    x.stop_gradient = False
    return x


def test_any_gradient_can_be_fetched_by_name():
    w = parameter("w", randn(3))
    doubled = w * 2
    loss = layers.reduce_sum(layers.square(doubled + 1) + doubled)
    ((_, gradient),) = fluid.backward.append_backward(loss)
    assert gradient.name == "w@GRAD"
    value, of_doubled, of_w, of_loss = run(doubled, doubled.grad_name, gradient, loss.grad_name)
    close(of_doubled, 2 * (value + 1) + 1)
    close(of_w, 2 * of_doubled)
    close(of_loss, [1])


def test_overwritten_variables_keep_the_values_that_gradients_need():
    x = variable("x")
    y = layers.sin(x)
    z = y * y
    for op in ("exp", "sin"):
        y.block.append_op(op, {"X": y}, {"Out": y})
    product = x * z
    layers.assign(product + y, x)
    check_gradients(layers.reduce_sum(x * x), [x], {"x": np.random.randn(3)})


def test_stopped_variables_pass_nothing_on():
    a, b, c = (parameter(name, np.float32([2])) for name in "abc")
    stopped, listed = a * a, b * b
    stopped.stop_gradient = True
    pairs = fluid.backward.append_backward(stopped * listed * c * a, no_grad_set={listed})
    assert [p.name for p, _ in pairs] == ["a", "c"]
    close(run(*(g for _, g in pairs)), [[32], [32]])


def test_gradients_take_seeds_and_can_be_asked_for_twice():
    x, unused = variable("x"), variable("unused")
    y = x * x * x
    first, nothing = fluid.gradients(y, [x, unused], layers.assign(np.array([1.0, 2, 3])))
    (second,) = fluid.gradients(first, x)
    assert nothing is None
    close(run(first, second, x=[1, 1, 2]), [[3, 6, 36], [6, 12, 36]])


def test_error_clip():
    w = parameter("w", np.float32([1, 1]))
    hidden = w * 10
    hidden.error_clip = fluid.clip.ErrorClipByValue(2)
    ((_, gradient),) = fluid.backward.append_backward(layers.reduce_sum(hidden * layers.assign(np.float32([1, 5]))))
    close(run(gradient)[0], [10, 20])


def test_an_op_without_a_gradient_is_refused_only_where_one_is_needed():
    def select(x):
        return fluid.layer_helper.call("select_input", {"X": [x], "Mask": layers.zeros([1], "int32")})

    x, y = variable("x"), variable("y")
    loss = select(x) * y
    before = str(fluid.default_main_program())
    with pytest.raises(NotImplementedError, match="select_input: it has no gradient"):
        fluid.gradients(loss, x)
    assert str(fluid.default_main_program()) == before
    close(run(*fluid.gradients(loss, y), x=[1, 2, 3], y=[0, 0, 0])[0], [1, 2, 3])


def test_a_sparse_gradient_from_a_loop_that_may_not_run():
    count = fluid.data("count", [1], "int64")

    def body(i, total):
        row = fluid.embedding(i, [4, 1], is_sparse=True, param_attr="table")
        return i + 1, total + layers.reduce_sum(row) * i.astype("float32")

    _, total = layers.while_loop(
        lambda i, _: i < count, body, [layers.zeros([1], "int64"), layers.zeros([1], "float32")]
    )
    ((_, gradient),) = fluid.backward.append_backward(total)
    assert gradient.type == fluid.core.VarDesc.VarType.SELECTED_ROWS
    close(run(gradient, count=[3])[0].ravel(), [0, 1, 2, 0])
    close(run(gradient, count=[0])[0].ravel(), [0, 0, 0, 0])


def test_a_stopped_initial_value_stays_stopped_when_a_loop_carries_it():
    a, b = parameter("a", np.float32([2])), parameter("b", np.float32([3]))
    state = a * 1
    state.stop_gradient = True
    _, state = layers.while_loop(lambda i, _: i < 2, lambda i, x: (i + 1, x * b), [layers.zeros([1], "int64"), state])
    ((trained, gradient),) = fluid.backward.append_backward(state)
    assert trained is b
    close(run(gradient)[0], [12])
