"""Elementwise formulas on tensors large enough for vectors, tiles and generated code."""

import numpy as np
import pytest

import paddle
from paddle import fluid
from paddle.fluid import layers
from support import CPU, passes_on, randn, run

SPECIAL = np.array([0, -0.0, 1, -1, 0.5, 2, np.inf, -np.inf, np.nan, 1e-42, 3e38], "float32")
UNARY = [layers.abs, layers.floor, layers.ceil, layers.sqrt, layers.sign, layers.relu6, layers.leaky_relu, lambda x: -x]
BINARY = [getattr(layers, f"elementwise_{name}") for name in ("add", "sub", "mul", "div", "max", "min")]


def awkward(*shape):
    return np.where(np.random.rand(*shape) < 0.1, np.random.choice(SPECIAL, shape), randn(*shape) * 3)


@pytest.mark.parametrize("seed", range(24))
def test_a_large_tensor_gives_what_its_small_parts_give(seed):
    np.random.seed(seed)
    rows, width = 3, np.random.choice([515, 1024, 2500])
    feed = {"x": awkward(rows, width), "y": awkward(rows, width), "row": awkward(1, width), "column": randn(rows, 1)}
    operands = [fluid.data(name, [-1, -1]) for name in feed]
    values = operands[:2]
    for _ in range(3 + 2 * seed):
        x, y = (pool[np.random.randint(len(pool))] for pool in (values, values + operands))
        values.append(np.random.choice(UNARY)(x) if np.random.rand() < 0.4 else np.random.choice(BINARY)(x, y))
    results = [*values[-1:1:-3], layers.less_equal(*values[-2:])]
    executor = fluid.Executor(CPU)
    whole = executor.run(feed=feed, fetch_list=results)
    for begin in range(0, width, 200):
        part = np.s_[:, begin : begin + 200]
        parts = {name: value if name == "column" else value[part] for name, value in feed.items()}
        for got, want in zip(whole, executor.run(feed=parts, fetch_list=results)):
            np.testing.assert_array_equal(got[part], want)
            assert (np.signbit(got[part]) == np.signbit(want))[want == 0].all()


def test_operands_that_repeat_over_runs_of_different_lengths():
    feed = {"x": randn(2, 3, 5, 601), "a": randn(1, 3, 1, 1), "b": randn(1, 1, 5, 1), "c": randn(2, 1, 5, 1)}
    x, a, b, c = (fluid.data(name, value.shape) for name, value in feed.items())
    want = feed["x"] * feed["a"] + feed["b"] - feed["c"]
    np.testing.assert_allclose(run(x * a + b - c, **feed)[0], want, atol=1e-6)


@pytest.mark.parametrize("name", ["logical_and", "logical_or", "logical_xor", "equal", "not_equal"])
def test_logic(name):
    x, y = np.random.rand(2, 5003) < 0.5
    found = getattr(paddle, name)(paddle.logical_not(paddle.to_tensor(x)), paddle.to_tensor(y))
    np.testing.assert_array_equal(found.numpy(), getattr(np, name)(~x, y))


@pytest.mark.parametrize("name", ["add", "subtract", "maximum", "minimum", "less_equal", "equal", "floor_divide"])
def test_integers_beyond_float64(name):
    x = np.random.randint(-(2**62), 2**62, 1003)
    y = np.where(np.random.rand(1003) < 0.5, x + np.random.randint(-1, 2, 1003), np.random.randint(1, 99, 1003))
    found = getattr(paddle, name)(paddle.to_tensor(x), paddle.to_tensor(y))
    np.testing.assert_array_equal(found.numpy(), getattr(np, name)(x, y))


@pytest.mark.parametrize("bits", [8, 31, 51, 53, 62])
def test_integer_quotients_and_remainders_are_exact(bits):
    y = np.random.randint(1, 2 ** np.random.randint(1, bits, 1003) + 1) * np.random.choice([-1, 1], 1003)
    x = np.random.randint(-(2**bits), 2**bits, 1003) // y * y + np.random.randint(-1, 2, 1003)
    a, b = (fluid.data(name, [-1], "int64") for name in "xy")
    quotients, remainders = run(layers.elementwise_floordiv(a, b), layers.elementwise_mod(a, b), x=x, y=y)
    np.testing.assert_array_equal(remainders, np.fmod(x, y))
    np.testing.assert_array_equal(quotients * y + remainders, x)


@pytest.mark.parametrize("dividend", [0, 5])
def test_a_divisor_of_zero_is_found_among_many(dividend):
    with pytest.raises(ValueError, match="divided by zero"):
        paddle.remainder(paddle.full([1000], dividend, "int64"), paddle.arange(1000) - 70)


@pytest.mark.parametrize("width", [515, 2048])
def test_masks_are_made_and_used_as_bytes(width):
    x, limits = awkward(5, width), randn(5, 1)
    mask = paddle.greater_than(paddle.to_tensor(x), paddle.to_tensor(limits))
    np.testing.assert_array_equal(mask.numpy().view("uint8"), x > limits)
    chosen = paddle.where(mask, paddle.to_tensor(x), paddle.to_tensor(limits))
    np.testing.assert_array_equal(chosen.numpy(), np.where(x > limits, x, limits))
    np.testing.assert_array_equal(paddle.to_tensor(x).astype("bool").numpy().view("uint8"), x != 0)


@pytest.mark.parametrize("limit", [0.5, np.nan])
def test_a_maximum_with_one_number_keeps_nan(limit):
    x, limit = awkward(3000), np.float32([limit])
    found = paddle.maximum(paddle.to_tensor(x), paddle.to_tensor(limit))
    np.testing.assert_array_equal(found.numpy(), np.maximum(x, limit))


def test_more_constants_than_registers():
    x = randn(3000)
    y, want = fluid.data("x", [-1]), x
    for step in np.linspace(0.5, 1.5, 20, dtype="float32"):
        y, want = layers.scale(y, float(step), float(step / 4)), want * step + step / 4
    np.testing.assert_array_equal(run(y, x=x)[0], want)


@pytest.mark.parametrize("name", ["sin", "cos"])
def test_waves_are_precise_near_their_zeros_and_far_from_the_origin(name):
    x = np.concatenate([np.arange(30_000) * np.pi / 2, randn(50_000) * 10 ** np.random.uniform(-9, 9, 50_000), SPECIAL])
    x = x.astype("float32")
    with np.errstate(invalid="ignore"):
        want = getattr(np, name)(x.astype("float64"))
    np.testing.assert_allclose(getattr(paddle, name)(paddle.to_tensor(x)).numpy(), want, rtol=3 * 2.0**-23)


def test_remainders_are_exact():
    x, y = awkward(2, 20_000) * np.float32(2) ** np.random.randint(-30, 1, (2, 20_000)).astype("float32")
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(paddle.remainder(paddle.to_tensor(x), paddle.to_tensor(y)).numpy(), x % y)


@pytest.mark.parametrize("isa", ["avx2", "sse4"])
def test_narrower_vectors(isa):
    passes_on(isa, __file__, "-k", "not narrower")
