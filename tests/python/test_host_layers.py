import numpy as np
import pytest

from paddle import fluid
from paddle.fluid import layers
from support import close, parameter, run


def test_print_shows_values_and_gradients(capfd):
    shown = layers.Print(parameter("w", np.float32([1.5, 2, 3])), first_n=1, message="100% <here>", summarize=2)
    fluid.optimizer.SGD(0.0).minimize(layers.reduce_sum(shown * 4))
    run()
    run()
    text = capfd.readouterr().out
    assert text.count("100% <here>") == 2
    assert "data: [1.5 2]" in text and "w@GRAD" in text and "data: [4 4]" in text


def test_assert():
    x = fluid.data("x", [1], "int64")
    layers.Assert(x < 5, [x])
    run(x=[4])
    with pytest.raises(ValueError, match=r"x is \[7\]"):
        run(x=[7])


def declared(like):
    return fluid.default_main_program().current_block().create_var(shape=like.shape, dtype=like.dtype)


def test_py_func_with_a_gradient():
    w = parameter("w", np.float32([0.5, 1]))
    y = layers.py_func(np.tanh, w, declared(w), lambda y, dy: np.array(dy) * (1 - np.array(y) ** 2), w)
    (gradient,) = fluid.gradients(layers.reduce_sum(y * 3), w)
    close(run(y, gradient), [np.tanh([0.5, 1]), 3 / np.cosh([0.5, 1]) ** 2])


def test_py_func_raises_in_the_caller_and_a_saved_one_calls_nothing():
    def fail(x):
        raise KeyError("mine")

    x = layers.ones([1], "float32")
    op = layers.py_func(fail, x, declared(x)).op
    with pytest.raises(KeyError, match="mine"):
        run()
    op._set_attr("function", "0")
    with pytest.raises(ValueError, match="the process that built"):
        run()
