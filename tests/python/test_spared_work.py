"""The passes that do work once: for equal ops, for all turns of a loop, and for all runs."""

import threading

import numpy as np
import pytest

import paddle
from paddle import fluid
from paddle.fluid import layers
from plan_support import check_against_plain, final_plan, number
from support import CPU, close, parameter, sequences, start, stored

RANDOM = np.random.RandomState(0)


def test_equal_ops_are_shared_and_no_others(capfd):
    x = fluid.data("x", [None, 4], "float64")
    equal = [layers.softmax(layers.scale(x, 2.0)) for _ in range(3)]
    others = [layers.softmax(layers.scale(x, 2.0), axis=0), layers.softmax(layers.scale(x, 3.0))]
    inverses = [1 / layers.fill_constant([1], "float64", zero) for zero in (0.0, -0.0)]
    feed = {"x": RANDOM.randn(3, 4)}
    assert final_plan(capfd, equal + others, feed).count("= softmax(") == 3
    check_against_plain(equal + others + inverses, feed)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int32", "float32"])
def test_a_count_makes_no_wider_copy(capfd, dtype):
    x, feed = fluid.data("x", [None, 3, 50], dtype), {"x": RANDOM.uniform(0, 200, (4, 3, 50)).astype(dtype)}
    counts = [paddle.sum(x, [0, 2], "int64")]
    assert "= cast(" not in final_plan(capfd, counts, feed)
    close(start().run(feed=feed, fetch_list=counts)[0], feed["x"].astype("int64").sum((0, 2)), 0)
    wide = [layers.cast(x[:n], "int64") for n in (1, 2)]
    check_against_plain([paddle.sum(wide[0]), wide[0], paddle.prod(wide[1][:, :, :2]), paddle.max(wide[1])], feed)


def test_shared_results_are_separate_arrays_and_variables():
    x = fluid.data("x", [4], "float64")
    kept = [layers.create_global_var([4], 0, "float64", True, name=name) for name in "ab"]
    for each in kept:
        layers.assign(layers.exp(x), each)
    first, second = start().run(feed={"x": np.zeros(4)}, fetch_list=[layers.exp(x), layers.exp(x)])
    first += 1
    for each in (second, stored("a"), stored("b")):
        close(each, np.ones(4))


def test_random_ops_are_neither_shared_hoisted_nor_kept():
    def noise():
        return layers.uniform_random([64]) * layers.ones([64], "float32")

    def turn(i, last, _):
        return i + 1, noise(), last

    zeros = [layers.zeros([64], "float32") for _ in range(2)]
    fetches = [noise(), noise(), *layers.while_loop(lambda i, *_: i < 2, turn, [number(0), *zeros])[1:]]
    executor = start()
    assert len({each.tobytes() for _ in range(4) for each in executor.run(fetch_list=fetches)}) == 16


def test_what_one_branch_works_out_is_not_shared_with_the_other():
    x, choice = fluid.data("x", [4], "float64"), fluid.data("choice", [1], "bool")
    y = layers.cond(choice, lambda: layers.exp(x) + 1, lambda: layers.exp(x) - 1) * layers.exp(x)
    check_against_plain([y], *[{"x": RANDOM.randn(4), "choice": np.array([each])} for each in (True, False)])


def looked_up_in_loops(depth):
    table, row = fluid.data("table", [5, 3], "float64"), fluid.data("row", [1], "int64")
    turns = fluid.data("turns", [1], "int64")

    def loop(total, level):
        def turn(i, total):
            inner = loop(total, level + 1) if level < depth else total + layers.exp(layers.gather(table, row))
            return i + 1, layers.sin(inner)

        return layers.while_loop(lambda i, _: i < turns, turn, [number(0), layers.assign(total)])[1]

    def feed(turns, row):
        return {"table": RANDOM.randn(5, 3), "row": np.int64([row]), "turns": np.int64([turns])}

    return loop(layers.zeros([1, 3], "float64"), 1), feed


@pytest.mark.parametrize("depth", [1, 2])
def test_invariant_work_leaves_a_loop_and_fails_only_if_the_loop_has_a_turn(capfd, depth):
    total, feed = looked_up_in_loops(depth)
    plan = final_plan(capfd, [total], feed(1, 0))
    assert "gather" in plan.partition("once, if while")[2].partition("  while(")[0]
    check_against_plain([total], feed(3, 1), feed(0, 99), feed(1, 4), feed(40, 2))
    with pytest.raises(Exception, match="gather"):
        start().run(feed=feed(1, 99), fetch_list=[total])


def test_work_in_a_branch_of_a_loop_stays_there():
    table, row = fluid.data("table", [5, 3], "float64"), fluid.data("row", [1], "int64")

    def turn(i, total):
        return i + 1, layers.cond(row < 5, lambda: total + layers.gather(table, row), lambda: total + 1)

    total = layers.while_loop(lambda i, _: i < 3, turn, [number(0), layers.zeros([1, 3], "float64")])[1]
    check_against_plain([total], *[{"table": RANDOM.randn(5, 3), "row": np.int64([row])} for row in (2, 99)])


class TestFolding:
    @pytest.fixture(autouse=True)
    def network(self):
        self.weight, self.x = RANDOM.randn(6, 4), RANDOM.randn(2, 4)
        self.folded = layers.transpose(layers.tanh(parameter("w", self.weight)), [1, 0])
        self.y = layers.mul(fluid.data("x", [None, 4], "float64"), self.folded)
        self.executor = start()

    def check(self, weight, scope=None):
        for _ in range(4):
            y, folded = self.executor.run(feed={"x": self.x}, fetch_list=[self.y, self.folded], scope=scope)
            close(y, self.x @ np.tanh(weight).T, 1e-12)
            close(folded, np.tanh(weight).T, 1e-12)
            folded[:] = 0

    def test_it_is_kept(self, capfd):
        plan = final_plan(capfd, [self.y], {"x": self.x})
        assert "transpose2" in plan.partition("kept between runs")[2].partition("mul(")[0]

    def test_a_weight_that_is_set_is_seen(self):
        self.check(self.weight)
        for weight in (self.weight * 2, RANDOM.randn(9, 4)):
            fluid.global_scope().find_var("w").get_tensor().set(weight, CPU)
            self.check(weight)

    def test_a_weight_that_another_program_trains_is_seen(self):
        training = fluid.default_main_program().clone()
        with fluid.program_guard(training):
            fluid.optimizer.SGD(0.1).minimize(layers.reduce_sum(training.global_block().var(self.y.name)))
        self.executor.run(fluid.default_startup_program())
        for _ in range(3):
            self.check(stored("w"))
            self.executor.run(training, feed={"x": self.x})
        assert not np.allclose(stored("w"), self.weight)

    def test_each_scope_and_thread_has_its_own_weights(self):
        failures = []

        def work(weight):
            scope = fluid.Scope()
            scope.var("w").get_tensor().set(weight, CPU)
            try:
                for _ in range(10):
                    self.check(weight, scope)
            except AssertionError as error:
                failures.append(error)

        threads = [threading.Thread(target=work, args=[self.weight * n]) for n in range(3)]
        for action in (threading.Thread.start, threading.Thread.join):
            for thread in threads:
                action(thread)
        assert not failures


@pytest.mark.parametrize("reverse", [False, True])
def test_a_cell_multiplies_its_inputs_ahead(capfd, reverse):
    x = fluid.data("x", [None, None, 70], "float64")
    output = layers.rnn(layers.LSTMCell(80, dtype="float64"), x, is_reverse=reverse)[0]
    gradients = [each for _, each in fluid.backward.append_backward(layers.reduce_sum(output))]
    feeds = [{"x": RANDOM.randn(*shape, 70)} for shape in [(1, 90), (2, 31), (1, 1), (3, 20), (1, 2)]]
    feeds.append({"x": RANDOM.randn(2, 70)[RANDOM.randint(0, 2, (1, 30))]})
    assert "product ahead" in final_plan(capfd, [output], feeds[0])
    check_against_plain([output, *gradients], *feeds)


def test_ragged_sequences_are_multiplied_ahead_once_few_are_left(capfd):
    words = fluid.data("words", [None, 200], "float64", 1)
    rnn = layers.DynamicRNN()
    with rnn.block():
        word = rnn.step_input(words)
        state = rnn.memory(shape=[170], dtype="float64")
        rnn.update_memory(state, new := layers.tanh(layers.fc(word, 170) * 0.5 + layers.fc(state, 170)))
        rnn.output(new)
    output = layers.sequence_pool(rnn(), "sum")
    feeds = [{"words": sequences(RANDOM.randn(sum(each), 200), each)} for each in [[3, 40, 9, 25], [17], [2, 2, 2]]]
    assert "product ahead" in final_plan(capfd, [output], feeds[0])
    check_against_plain([output], *feeds)


def test_entries_may_be_read_in_any_order(capfd):
    x, order = fluid.data("x", [30, 200], "float64"), fluid.data("order", [None], "int64")
    array = layers.create_array("float64")
    for i, row in enumerate(layers.split(x, 30, 0)):
        layers.array_write(row, number(i), array)

    def turn(i, total):
        return i + 1, layers.sin(total) * layers.fc(layers.array_read(array, layers.gather(order, i)), 200)

    total = layers.while_loop(lambda i, _: i < layers.size(order), turn, [number(0), layers.ones([1, 200], "float64")])[
        1
    ]
    orders = [range(29, -1, -1), [4, 5, 6, 6, 5, 4, 3, 20, 21, 2, 1, 0, 0], RANDOM.permutation(30)]
    feeds = [{"x": RANDOM.randn(30, 200), "order": np.int64(each)} for each in orders]
    assert "product ahead" in final_plan(capfd, [total], feeds[0])
    check_against_plain([total], *feeds)
    with pytest.raises(Exception, match="outside an array"):
        start().run(feed={**feeds[0], "order": np.int64([28, 29, 30])}, fetch_list=[total])
