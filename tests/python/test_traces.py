"""Loops that have run long enough to become tapes, against the same loops step by step."""

import re
import signal

import numpy as np
import pytest

import paddle
from paddle import fluid
from paddle.fluid import layers
from support import CPU, flags, parameter, randn


def number(value, dtype="int64"):
    return layers.fill_constant([1], dtype, value)


def repeat(turns, turn, *state):
    """The state after that many turns of `state = turn(i, *state)`."""
    return layers.while_loop(lambda i, *_: i < turns, lambda i, *s: [i + 1, *turn(i, *s)], [number(0), *state])[1:]


@pytest.fixture
def compare(capfd):
    """Checks the results of some feeds, and gives the number of steps that each trace calls as they are."""

    def check(fetches, *feeds, executor=None):
        executor = executor or fluid.Executor(CPU)
        with flags(skip_passes="replays"):
            plain = [executor.run(feed=feed, fetch_list=fetches) for feed in feeds]
        with flags(print_plans=True):
            np.testing.assert_equal([executor.run(feed=feed, fetch_list=fetches) for feed in feeds], plain)
        return [int(count) for count in re.findall(r"trace of .* (\d+) steps called", capfd.readouterr().err)]

    return check


def test_branches_and_inner_loops_need_no_step(compare):
    x = fluid.data("x", [1, 20], "float32")

    def turn(i, h):
        h = layers.while_loop(lambda h: layers.reduce_max(h) > 0.5, lambda h: h * 0.7, [layers.assign(h)])[0]
        return [layers.cond(i % number(40) == number(39), lambda: layers.sin(h) * x, lambda: h + x)]

    assert compare(repeat(100, turn, layers.assign(x)), *[{"x": randn(1, 20)} for _ in range(3)])[-1] == 0


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_integers_count_the_steps_of_collatz(dtype):
    def turn(n, steps):
        even = n % number(2, dtype) == number(0, dtype)
        return layers.cond(even, lambda: n // number(2, dtype), lambda: n * 3 + 1), steps + 1

    first = layers.assign(fluid.data("n", [1], dtype))
    steps = layers.while_loop(lambda n, _: n != number(1, dtype), turn, [first, number(0)])[1]
    executor = fluid.Executor(CPU)
    found = [executor.run(feed={"n": np.array([n], dtype)}, fetch_list=[steps])[0][0] for n in (27, 1, 97, 2, 871)]
    assert found == [111, 0, 118, 1, 178]


def test_carried_values_may_swap_places(compare):
    x = fluid.data("x", [4], "float32")
    state = repeat(
        41, lambda i, a, b, c: [layers.reshape(b, [4]), layers.reshape(a, [4]), c + a], x * 1.5, x * 2, x * 3
    )
    assert compare(state, {"x": randn(4)}) == [0]


def test_inputs_may_move_and_share_elements(compare):
    x = fluid.data("x", [5], "float32")
    other = layers.cond(fluid.data("same", [1], "bool"), lambda: layers.reshape(x, [5]), lambda: x * 2)
    total = repeat(40, lambda i, h: [layers.tanh(h * x + other)], layers.assign(x))
    assert compare(total, *[{"x": randn(5), "same": np.array([same])} for same in (True, False, True)]) == [0]


def test_a_weight_that_is_set_between_runs_is_seen():
    w = parameter("w", randn(70, 70) / 8)
    result = repeat(40, lambda i, h: [layers.tanh(layers.mul(h, w))], layers.assign(fluid.data("x", [3, 70])))
    executor, feed = fluid.Executor(CPU), {"x": randn(3, 70)}
    executor.run(fluid.default_startup_program())
    for _ in range(3):
        fluid.global_scope().find_var("w").get_tensor().set(value := randn(70, 70) / 12, CPU)
        wanted = feed["x"]
        for _ in range(40):
            wanted = np.tanh(wanted @ value)
        np.testing.assert_allclose(executor.run(feed=feed, fetch_list=result)[0], wanted, rtol=1e-2, atol=1e-9)


def test_a_shape_may_change_in_the_middle_of_a_turn(compare):
    x, sizes = fluid.data("x", [None, 4], "float32"), fluid.data("sizes", [None], "int32")
    kept = layers.create_array("float32")

    def turn(i, total):
        scaled = layers.cos(total) * 2
        rows = layers.tanh(layers.slice(x, [0], [0], layers.gather(sizes, i)) * total)
        layers.array_write(rows, i, kept)
        return [layers.sin(scaled + layers.reduce_sum(rows))]

    fetches = [*repeat(layers.size(sizes), turn, number(1, "float32")), layers.tensor_array_to_tensor(kept, 0)[0]]
    counts = [[3] * 30 + [2, 3, 3, 0, 3] + [5] * 90, [1], [4, 5] * 60]
    assert compare(fetches, *[{"x": randn(5, 4), "sizes": np.int32(each)} for each in counts])


@pytest.mark.parametrize("take", ["row", "column", "from the end", "window", "clipped window"])
def test_a_counter_slices_a_tensor(compare, take):
    x = fluid.data("x", [50, 50, 2], "float32")
    part = {
        "row": lambda i: x[i],
        "column": lambda i: x[:, i],
        "from the end": lambda i: x[i - 50],
        "window": lambda i: layers.slice(x, [1], i // number(2), i // number(2) + 3),
        "clipped window": lambda i: layers.slice(x, [0], i, i + 4),
    }[take]
    total = repeat(50, lambda i, h: [layers.sin(h + layers.reduce_sum(layers.cos(part(i))))], number(0, "float32"))
    assert compare(total, {"x": randn(50, 50, 2)}, {"x": randn(50, 50, 2)}) == [0]


def test_sizes_in_tensors_are_assumed_and_checked(compare):
    x, rows = fluid.data("x", [None], "float32"), fluid.data("rows", [1], "int32")

    def turn(i, h):
        return [layers.reshape(layers.softmax(layers.reshape(h + x, [rows, -1])), layers.shape(h))]

    feeds = [{"x": randn(12), "rows": np.int32([count])} for count in (2, 2, 3, 4, 4, 4)]
    assert set(compare(repeat(50, turn, layers.assign(x)), *feeds)) == {0}


@pytest.mark.parametrize("place", [lambda i: i * 1.0, lambda i: i // number(2), lambda i: number(49) - i])
def test_an_array_is_appended_to_or_overwritten(compare, place):
    x, kept = fluid.data("x", [1, 3], "float32"), layers.create_array("float32")

    def turn(i, h):
        layers.array_write(h := layers.sin(h + x), layers.cast(place(i), "int64"), kept)
        return [h * 2]

    fetches = [*repeat(50, turn, layers.assign(x)), layers.tensor_array_to_tensor(kept, 0)[0]]
    assert compare(fetches, {"x": randn(1, 3)}, {"x": randn(1, 3)}) == [0]


def test_loops_side_by_side_are_traced_while_they_share_a_weight(compare):
    x, w = fluid.data("x", [2, 8, 64], "float32"), fluid.data("w", [64, 64], "float32")
    turns = layers.cast(layers.shape(x)[0] * 6, "int64")
    states = [layers.assign(x[side]) for side in range(2)]
    fetches = [repeat(turns, lambda i, h: [layers.tanh(layers.mul(h, w))], state)[0] for state in states]
    with flags(paddle_num_threads=2):
        assert compare(fetches, *[{"x": randn(2, 8, 64), "w": randn(64, 64)} for _ in range(4)]) == [0, 0]


def test_branches_that_select_input_joins(compare):
    x = fluid.data("x", [3], "float32")

    def turn(i, h):
        block = fluid.default_main_program().current_block()
        chosen = block.create_var(dtype="float32", shape=[3])
        inputs = {"X": [layers.sin(h), h + x, x], "Mask": layers.cast(i % number(3), "int32")}
        block.append_op("select_input", inputs, {"Out": chosen})
        return [chosen * h]

    assert compare(repeat(50, turn, layers.assign(x)), {"x": randn(3)}) == [0]


def test_random_ops_draw_as_they_would_step_by_step():
    def draws(**settings):
        with fluid.program_guard(fluid.Program(), fluid.Program()), flags(**settings):
            paddle.seed(3)
            total = repeat(50, lambda i, h: [layers.sin(h) + layers.uniform_random([1], seed=5)], number(0, "float32"))
            return fluid.Executor(CPU).run(fetch_list=total)

    np.testing.assert_equal(draws(), draws(skip_passes="replays"))


@pytest.mark.parametrize("fault", ["index", "division", "shape"])
def test_an_error_keeps_its_message(fault):
    table, turns = fluid.data("table", [None, 2], "float32"), fluid.data("turns", [1], "int64")

    def turn(i, h):
        if fault == "index":
            return [h + layers.gather(table, i)]
        if fault == "division":
            return [h + layers.cast(i // (number(60) - i), "float32")]
        return [layers.cond(i < 60, lambda: h * 0.5, lambda: layers.mul(h, table))]

    result = repeat(turns, turn, layers.fill_constant([1, 2], "float32", 1))
    executor, rows = fluid.Executor(CPU), randn(60, 2)

    def outcomes(**settings):
        with flags(**settings):
            with pytest.raises(fluid.core.EnforceNotMet) as error:
                executor.run(feed={"table": rows, "turns": np.int64([70])}, fetch_list=result)
            return str(error.value), executor.run(feed={"table": rows, "turns": np.int64([60])}, fetch_list=result)

    np.testing.assert_equal(outcomes(), outcomes(skip_passes="replays"))


@pytest.mark.parametrize("inner", [False, True])
def test_a_signal_ends_an_endless_tape(inner):
    def interrupt(*_):
        raise KeyboardInterrupt

    def turn(i, total):
        return repeat(i // number(50) * number(2**60), lambda _, total: [total + 1], total) if inner else [total + 1]

    total = repeat(number(2**60), turn, number(0))
    previous = signal.signal(signal.SIGALRM, interrupt)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        with pytest.raises(KeyboardInterrupt):
            fluid.Executor(CPU).run(fetch_list=total)
    finally:
        signal.signal(signal.SIGALRM, previous)


def test_integers_that_are_half_the_range_apart_differ():
    x = fluid.data("x", [2], "int64")
    same = fluid.Executor(CPU).run(feed={"x": np.int64([-(2**63), 0])}, fetch_list=[x == number(0)])[0]
    assert same.tolist() == [False, True]
