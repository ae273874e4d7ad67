"""The passes' own cases, each against the plain plan, and the flags that show and skip them."""

import re
import signal

import numpy as np
import pytest

from paddle import fluid
from paddle.fluid import layers
from plan_support import check_against_plain, final_plan, number
from support import close, flags, start, stored, weight

RANDOM = np.random.RandomState(0)


def both_directions():
    x = fluid.data("x", [None, None, 24], "float64")
    outputs = [layers.rnn(layers.GRUCell(40, dtype="float64"), x, is_reverse=back)[0] for back in (False, True)]
    loss = layers.reduce_mean(layers.square(layers.concat(outputs, -1)))
    return [*outputs, *(gradient for _, gradient in fluid.backward.append_backward(loss))]


def test_loops_side_by_side_and_partial_products(capfd):
    fetches = both_directions()
    feeds = [{"x": RANDOM.randn(*shape, 24)} for shape in [(8, 12), (8, 12), (1, 5), (30, 3)]]
    plan = final_plan(capfd, fetches, feeds[0])
    assert len(re.findall(r"side by side:\n +(while|repeat)", plan)) == 2
    assert plan.count("partial product") == 4
    check_against_plain(fetches, *feeds)


@pytest.mark.parametrize("joined", ["xr", "rx", "xrx", "xx", "r", "rr"])
@pytest.mark.parametrize("size, bias", [(1, None), (9, False), (70, None)])
def test_a_product_of_joined_and_repeated_parts(capfd, joined, size, bias):
    x = fluid.data("x", [None, 2, 30], "float64", 1)
    state = fluid.data("state", [None, 2, 7], "float64")
    repeat = layers.sequence_expand if bias is None else layers.sequence_expand_as
    fetches = []
    for axis, rows_end in [(2, 2), (2, 1)]:
        parts = [x if kind == "x" else repeat(state, x) for kind in joined]
        fetches.append(layers.fc(layers.concat(parts, axis) if joined != "r" else parts[0], size, rows_end, None, bias))
    feeds = [
        {
            "x": fluid.create_lod_tensor(RANDOM.randn(sum(lengths), 2, 30), [lengths], fluid.CPUPlace()),
            "state": RANDOM.randn(len(lengths), 2, 7),
        }
        for lengths in [[20, 0, 13], [1, 1], [40], [0]]
    ]
    with flags(skip_passes="shared_work"):
        assert final_plan(capfd, fetches, feeds[0]).count("product of parts") == 2
        check_against_plain(fetches, *feeds)


@pytest.mark.parametrize("weights", [(3, 5, 1), (3, 5), (3, 1, 1), (1, 5, 1), (5, 1), (15,), (3, 5, 15), (1,)])
def test_a_weighted_sum_along_each_axis(capfd, weights):
    x, w = fluid.data("x", [3, 5, 15], "float64"), fluid.data("w", weights, "float64")
    axis = 0 if weights == (3, 5) else -1
    pairs = [(x, w), (w, x)]
    sums = [layers.reduce_sum(layers.elementwise_mul(*pair, axis), dim) for pair in pairs for dim in (0, 1, 2, [0, 1])]
    feed = {"x": RANDOM.randn(3, 5, 15), "w": RANDOM.randn(*weights)}
    with flags(skip_passes="shared_work"):
        assert final_plan(capfd, sums, feed).count("weighted sum") == 8
        check_against_plain(sums, feed)


def test_a_weighted_sum_of_each_sequence(capfd):
    x, w = fluid.data("x", [None, 20], "float64", 1), fluid.data("w", [None, 1], "float64")
    sums = [layers.sequence_pool(layers.elementwise_mul(x, w, 0), "sum", pad_value=pad) for pad in (0.0, 2.0)]
    feeds = [
        {
            "x": fluid.create_lod_tensor(RANDOM.randn(sum(lengths), 20), [lengths], fluid.CPUPlace()),
            "w": RANDOM.randn(sum(lengths), 1),
        }
        for lengths in [[4, 0, 13], [1], [0, 0], [9000, 20000]]
    ]
    with flags(skip_passes="shared_work"):
        assert final_plan(capfd, sums, feeds[0]).count("weighted sum") == 1
        check_against_plain(sums, *feeds)


def two_counted_loops():
    """Each looks up a row in every turn, and so fails if it goes on for more than `rows` turns."""
    x = fluid.data("x", [8, 64], "float64")
    table = layers.create_parameter([50, 64], "float64")
    rows = fluid.data("rows", [1], "int64")
    results = []
    for name in "ab":
        turns = fluid.data(name, [1], "int64")

        def turn(i, h):
            return i + 1, layers.fc(h * layers.gather(table, i % rows), 64, act="tanh")

        results.append(layers.while_loop(lambda i, h, turns=turns: i < turns, turn, [number(0), x])[1])

    def feed(a, b, rows):
        return {"x": np.ones((8, 64)), "a": np.int64([a]), "b": np.int64([b]), "rows": np.int64([rows])}

    return results, feed


@pytest.mark.parametrize("turns", [(60, 20), (20, 60)])
def test_an_error_in_either_of_two_loops_is_reported_and_leaves_the_plan_usable(turns):
    fetches, feed = two_counted_loops()
    executor = start()
    with flags(paddle_num_threads=2):
        expected = executor.run(feed=feed(20, 20, 50), fetch_list=fetches)
        with pytest.raises(Exception, match="gather"):
            executor.run(feed=feed(*turns, 100), fetch_list=fetches)
        for got, want in zip(executor.run(feed=feed(20, 20, 50), fetch_list=fetches), expected):
            close(got, want, 1e-12)


@pytest.mark.parametrize("turns", [(2**60, 20), (20, 2**60), (2**60, 2**60)])
def test_a_signal_ends_loops_that_run_side_by_side(turns):
    def interrupt(*_):
        raise KeyboardInterrupt

    fetches, feed = two_counted_loops()
    executor = start()
    previous = signal.signal(signal.SIGALRM, interrupt)
    try:
        with flags(paddle_num_threads=2):
            executor.run(feed=feed(20, 20, 50), fetch_list=fetches)
            signal.setitimer(signal.ITIMER_REAL, 0.05)
            with pytest.raises(KeyboardInterrupt):
                executor.run(feed=feed(*turns, 50), fetch_list=fetches)
    finally:
        signal.signal(signal.SIGALRM, previous)


def test_a_replayed_loop_sees_shapes_that_depend_on_elements():
    x = fluid.data("x", [None, 4], "float64")
    sizes = fluid.data("sizes", [None], "int32")
    kept = layers.create_array("float64")

    def turn(i, total):
        rows = layers.tanh(layers.slice(x, [0], [0], layers.gather(sizes, i)) * total)
        large = layers.where(rows > 0.2)
        layers.array_write(rows, i, kept)
        return i + 1, layers.sin(total + layers.reduce_sum(rows) + layers.reduce_sum(large.astype("float64")))

    start_value = layers.fill_constant([1], "float64", 1)
    total = layers.while_loop(lambda i, _: i < layers.size(sizes), turn, [number(0), start_value])[1]
    counts = [[3] * 6 + [2] * 5 + [5, 1, 4] + [2] * 9, [1], [4] * 8]
    feeds = [{"x": RANDOM.randn(5, 4), "sizes": np.int32(each)} for each in counts]
    check_against_plain([total, layers.tensor_array_to_tensor(kept, 0)[0]], *feeds)


def test_a_replayed_branch_sees_shapes_that_the_loop_around_it_changes():
    x = fluid.data("x", [None, 4], "float64")
    sizes = fluid.data("sizes", [None], "int32")

    def turn(i, total):
        rows = layers.slice(x, [0], [0], layers.gather(sizes, i))
        branches = [
            lambda act=act: act(layers.reduce_sum(layers.softmax(rows) * rows) + total)
            for act in (layers.sin, layers.cos)
        ]
        return i + 1, layers.cond(i % number(3) == number(0), *branches)

    start_value = layers.fill_constant([1], "float64", 1)
    total = layers.while_loop(lambda i, _: i < layers.size(sizes), turn, [number(0), start_value])[1]
    counts = [[3] * 12 + [5] * 12 + [2, 1, 4] + [2] * 9, [1], [4] * 8]
    check_against_plain([total], *[{"x": RANDOM.randn(5, 4), "sizes": np.int32(each)} for each in counts])


@pytest.mark.parametrize("rows, depth", [(1, 1), (1, 3), (1, 40), (7, 1), (7, 45), (16, 700)])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_thin_and_deep_products_equal_numpy(rows, depth, dtype):
    x, w, b = (fluid.data(name, shape, dtype) for name, shape in zip("xwb", [[rows, depth], [depth, -1], [-1]]))
    y = layers.elementwise_add(layers.matmul(x, w, alpha=0.5), b)
    executor = start()
    for columns in [1, 2, 7, 15, 16, 17, 33, 50, 64, 113, 128, 250]:
        shapes = {"x": (rows, depth), "w": (depth, columns), "b": (columns,)}
        feed = {name: RANDOM.uniform(-1, 1, shape).astype(dtype) for name, shape in shapes.items()}
        with flags(paddle_num_threads=2):
            close(executor.run(feed=feed, fetch_list=[y])[0], 0.5 * feed["x"] @ feed["w"] + feed["b"], 1e-4)


def test_a_skipped_pass_is_not_run(capfd):
    y = layers.tanh(layers.relu(fluid.data("x", [2], "float32")))
    feed = {"x": np.ones(2, "float32")}
    assert "one pass" in final_plan(capfd, [y], feed)
    with flags(skip_passes="copies, elementwise_chains"):
        plan = final_plan(capfd, [y], feed)
    assert "relu" in plan and "one pass" not in plan


def test_an_unknown_pass_is_refused():
    with flags(skip_passes="fusion"), pytest.raises(Exception, match="'fusion', which is not one of copies, "):
        start()


@pytest.mark.parametrize("readers", ["one", "several", "tied", "clipped"])
@pytest.mark.parametrize(
    "rule",
    [
        lambda **more: fluid.optimizer.SGD(0.1, **more),
        lambda **more: fluid.optimizer.Adagrad(0.1, **more),
        lambda **more: fluid.optimizer.Adam(0.1, **more),
        lambda **more: fluid.optimizer.Adam(0.1, lazy_mode=True, **more),
        lambda **more: fluid.optimizer.RMSProp(0.1, momentum=0.5, **more),
        lambda **more: fluid.optimizer.Ftrl(0.1, l1=0.01, **more),
        lambda **more: fluid.optimizer.Lamb(0.1, **more),
    ],
)
def test_a_large_tables_gradient_as_rows_trains_alike(rule, readers):
    ids, first = fluid.data("ids", [None], "int64"), RANDOM.randn(8192, 8)
    rows = [
        fluid.embedding(ids + shift, first.shape, padding_idx=3, param_attr=weight(first, "table"), dtype="float64")
        for shift in range(1 if readers == "one" else 3)
    ]
    loss = layers.reduce_sum(layers.sin(layers.concat(rows)))
    if readers == "tied":
        loss += layers.reduce_mean(layers.square(fluid.default_main_program().global_block().var("table")))
    rule(grad_clip=fluid.clip.GradientClipByGlobalNorm(1.0) if readers == "clipped" else None).minimize(loss)

    def trained():
        executor = start()
        for batch in ([1, 3, 1, 8189], [], [5, 1], range(2000)):
            executor.run(feed={"ids": np.array(batch, "int64")})
        return stored("table")

    with flags(optimize_plans=False):
        expected = trained()
    close(trained(), expected, 1e-9)


def test_summed_gradients_of_a_large_table_become_rows(capfd):
    ids = fluid.data("ids", [None], "int64")
    loss = layers.reduce_sum(layers.concat([fluid.embedding(ids, [8192, 8], param_attr="table") for _ in range(2)]))
    fluid.optimizer.SGD(0.1).minimize(loss)
    feed = {"ids": np.array([4])}
    assert "accumulate" in final_plan(capfd, [], feed)
    (gradient,) = start().run(feed=feed, fetch_list=["table@GRAD"])
    assert gradient.shape == (8192, 8) and gradient[4].sum() == gradient.sum() == 16


@pytest.mark.parametrize(("rows", "turns"), [(96, 3), (200, 2), (128, 5), (300, 2), (16, 40)])
def test_deferred_products_survive_a_flush_in_mid_loop(rows, turns):
    x, rnn = fluid.data("x", [turns, rows, 16], "float64"), layers.StaticRNN()
    with rnn.step():
        rnn.output(layers.fc(rnn.step_input(x), 8, act="tanh"))
    gradients = [gradient for _, gradient in fluid.backward.append_backward(layers.reduce_sum(rnn()))]
    check_against_plain(gradients, {"x": RANDOM.randn(turns, rows, 16)})
