"""Seeded random programs with nested loops and branches, overwritten variables, arrays and ragged sequences.

Set OARLOCK_RANDOM_PROGRAMS for a longer run.
"""

import os
import random
import re

import numpy as np
import pytest

from paddle import fluid
from paddle.fluid import layers
from support import check_gradients, close, flags, parameter, sequences, start

SEEDS = range(int(os.environ.get("OARLOCK_RANDOM_PROGRAMS", 150)))
WIDE = 192  # Some passes leave smaller products alone.
PASSES = [
    "copies",
    "constants",
    "shared_work",
    "counts",
    "invariants",
    "row_gradients",
    "image_networks",
    "attention",
    "label_slopes",
    "deferred_products",
    "partial_products",
    "product_sums",
    "assembled_products",
    "products_ahead",
    "elementwise_chains",
    "weighted_sums",
    "folding",
    "independent_work",
    "independent_loops",
    "epilogues",
    "replays",
]


class Generator:
    """Every value in a pool has one row for each sequence of the batch, and stays within about [-2, 2]."""

    def __init__(self, seed, dtype="float64", width=3):
        self.random = random.Random(seed)
        numbers = np.random.RandomState(seed)
        lengths = [self.random.randrange(4) for _ in range(self.random.randint(1, 3))]
        self.feed = {
            "x": numbers.uniform(-1, 1, (len(lengths), width)).astype(dtype),
            "w": numbers.uniform(-1, 1, (width, width)).astype(dtype) * (3 / width) ** 0.5,
            "b": numbers.uniform(-1, 1, width).astype(dtype),
            "words": sequences(numbers.uniform(-1, 1, (sum(lengths), width)).astype(dtype), lengths),
        }
        shapes = {"x": [None, width], "w": [width, width], "b": [width], "words": [None, width]}
        self.inputs = {name: fluid.data(name, shape, dtype, int(name == "words")) for name, shape in shapes.items()}
        for variable in self.inputs.values():
            variable.stop_gradient = False
        self.tall = layers.concat([self.inputs["w"], self.inputs["w"] * 0.5])
        self.fixed = parameter("fixed", self.feed["w"].T)
        self.labels = layers.fill_constant_batch_size_like(self.inputs["x"], [-1, 1], "int64", seed % width)
        pool = [self.inputs["x"], layers.cos(self.inputs["x"])]
        self.array = layers.array_write(pool[1], self.number(0))
        self.statements(pool, depth=0, count=6)
        self.results = [*pool[-3:], pool[1], self.read_array()]
        self.loss = layers.sums([layers.reduce_sum(layers.sin(each + n)) for n, each in enumerate(self.results)])

    def number(self, value):
        return layers.fill_constant([1], "int64", value)

    def read_array(self):
        return layers.array_read(self.array, self.number(self.random.randrange(9)) % layers.array_length(self.array))

    def value(self, pool):
        a, b = self.random.choice(pool), self.random.choice(pool)
        return self.random.choice(
            [
                lambda: layers.tanh(layers.mul(a, self.inputs["w"]) + self.inputs["b"]),
                lambda: layers.sin(layers.matmul(a, self.inputs["w"], transpose_y=True) + b),
                lambda: layers.tanh(layers.sums([layers.mul(each, self.inputs["w"]) for each in (a, b)])),
                lambda: layers.tanh(layers.mul(layers.concat([a, layers.ones_like(b)], 1), self.tall)),
                lambda: layers.sigmoid(a * b - layers.reduce_mean(a)),
                lambda: layers.softmax(a) * b,
                lambda: layers.sin(b * layers.cross_entropy(layers.softmax(a), self.labels)),
                lambda: layers.tanh(layers.mul(a, layers.sin(self.fixed))),
                lambda: layers.tanh(layers.mul(a, layers.sin(layers.matmul(a, b, True) * self.inputs["w"]))),
                lambda: (a + b) * 0.5,
                lambda: layers.assign(a),
                self.read_array,
            ]
        )()

    def statements(self, pool, depth, count):
        simple = [self.compute, self.compute, self.overwrite, self.write_array]
        nested = [self.loop, self.branch, self.switch, self.recurrence]
        for _ in range(count):
            self.random.choice(simple + nested if depth < 3 else simple)(pool, depth + 1)

    def body(self, pool, depth):
        inner = list(pool)
        self.statements(inner, depth, self.random.randint(1, 3))
        return inner

    def compute(self, pool, depth):
        pool.append(self.value(pool))

    def overwrite(self, pool, depth):
        layers.assign(self.value(pool), self.random.choice(pool[1:]))

    def write_array(self, pool, depth):
        index = self.number(self.random.randrange(9)) % (layers.array_length(self.array) + 1)
        layers.array_write(self.random.choice(pool), index, self.array)

    def condition(self, pool):
        return layers.reduce_mean(self.random.choice(pool)) > self.random.uniform(-0.3, 0.6)

    def loop(self, pool, depth):
        turns = self.random.choice([0, 1, 2, 3, 5] if depth == 1 else [0, 1, 2, 4])

        def turn(i, *state):
            inner = self.body([*pool, *state], depth)
            return i + 1, inner[-1], self.random.choice(inner)

        state = [layers.assign(self.random.choice(pool)) for _ in range(2)]
        pool += layers.while_loop(lambda i, *state: i < turns, turn, [self.number(0), *state])[1:]

    def branch(self, pool, depth):
        pool.append(layers.cond(self.condition(pool), *[lambda: self.body(pool, depth)[-1]] * 2))

    def switch(self, pool, depth):
        with layers.Switch() as switch, switch.case(self.condition(pool)):
            self.overwrite(self.body(pool, depth), depth)

    def recurrence(self, pool, depth):
        rnn = layers.DynamicRNN()
        with rnn.block():
            word = rnn.step_input(self.inputs["words"])
            state, static = rnn.memory(init=self.random.choice(pool)), rnn.static_input(self.random.choice(pool))
            sums = self.random.choice(
                [
                    lambda: layers.mul(state, self.inputs["w"]) + word * static,
                    lambda: layers.mul(layers.concat([word, state], 1), self.tall) + self.inputs["b"],
                    lambda: layers.mul(word, self.inputs["w"]) * static + state,
                ]
            )()
            rnn.update_memory(state, new := layers.tanh(sums))
            rnn.output(new)
        pool.append(layers.sequence_pool(rnn(), self.random.choice(["average", "last"])))


@pytest.mark.parametrize("seed", SEEDS)
def test_gradients_equal_finite_differences(seed):
    program = Generator(seed)
    check_gradients(program.loss, list(program.inputs.values()), program.feed)


def results_and_gradients(program):
    gradients = fluid.gradients(program.loss, list(program.inputs.values()))
    return program.results + [each for each in gradients if each is not None]


@pytest.mark.parametrize("seed, width", [(seed, 3) for seed in SEEDS] + [(seed, WIDE) for seed in SEEDS[::6]])
def test_all_passes_each_alone_and_all_but_each_equal_the_plain_plan(seed, width):
    program = Generator(seed, width=width)
    # Some values can be spared only if no gradient needs them.
    fetches = results_and_gradients(program) if seed % 12 else program.results
    executor = start()

    def run(times, **settings):
        with flags(**settings):
            return [executor.run(feed=program.feed, fetch_list=fetches) for _ in range(times)][-1]

    plain = run(1, optimize_plans=False)
    one = PASSES[seed % len(PASSES)]
    for skipped in ([], [one], [other for other in PASSES if other != one]):
        # The third run is the first to use what others have kept.
        for got, want in zip(run(3, skip_passes=",".join(skipped)), plain):
            close(got, want, 1e-10 if width == 3 else 1e-7)


def test_the_passes_change_these_programs(capfd):
    idle = set(PASSES)
    for seed in range(0, 72, 6):
        with fluid.program_guard(fluid.Program(), fluid.Program()):
            program = Generator(seed, width=WIDE)
            fetches = results_and_gradients(program) if seed % 12 else program.results
            executor = start()
            with flags(print_plans=True):
                executor.run(feed=program.feed, fetch_list=fetches)
        plans = [each.partition(":") for each in capfd.readouterr().err.split("plan after ")[1:]]
        idle -= {name for (_, _, before), (name, _, after) in zip(plans, plans[1:]) if before != after}
    # Each of these has tests of its own.
    assert idle <= {"counts", "row_gradients", "image_networks", "attention", "weighted_sums", "independent_loops"}


class Stepper(Generator):
    """Its statements lie in one long loop, and also count, rank and look up."""

    def statements(self, pool, depth, count):
        if depth > 0:
            for _ in range(count):
                kinds = [self.compute] * 4 + [self.overwrite] * 2 + [self.write_array]
                nested = [self.loop, self.branch, self.branch, self.switch]
                self.random.choice(kinds + nested if depth < 3 else kinds)(pool, depth + 1)
            return

        def turn(i, *state):
            self.turn, inner = i, [*pool, *state]
            self.statements(inner, 1, count)
            return i + 1, inner[-1], self.random.choice(inner)

        state = [layers.assign(each) for each in pool]
        pool += layers.while_loop(lambda i, *state: i < 24, turn, [self.number(0), *state])[1:]

    def condition(self, pool):
        on_count = self.turn % self.number(self.random.randint(2, 4)) == self.number(1)
        on_state = super().condition(pool)
        return self.random.choice([on_count, on_state, layers.logical_or(on_count, on_state)])

    def value(self, pool):
        a, b, w = self.random.choice(pool), self.random.choice(pool), self.inputs["w"]
        options = [
            lambda: layers.gather(w, layers.argmax(a, 1)),
            lambda: layers.reshape(a, layers.shape(b)) * 0.5 + w[self.turn % self.number(3)],
            lambda: layers.cos(a * layers.cast(self.turn, a.dtype)),
            lambda: layers.argsort(a)[0] - layers.reduce_max(b, 1, keep_dim=True) * 0.25,
            lambda: layers.cast(a > b, a.dtype) * layers.exp(layers.reduce_min(a) - 2),
            lambda: layers.reshape(layers.transpose(layers.tanh(a), [1, 0]), [-1, a.shape[1]]),
            lambda: layers.concat(layers.split(a, [1, a.shape[1] - 1], 1)[::-1], 1),
        ]
        return self.random.choice(options)() if self.random.random() < 0.4 else super().value(pool)


@pytest.mark.parametrize("first", SEEDS[::10])
def test_traced_loops_give_the_same_bits(first, capfd):
    for seed in range(first, first + 10):
        with fluid.program_guard(fluid.Program(), fluid.Program()):
            program = Stepper(seed, ["float32", "float32", "float64"][seed % 3], [3, 16, 19, 40][seed % 4])
            fetches = program.results
            if seed % 5 == 0:
                fetches += [each for each in fluid.gradients(program.loss, [program.inputs["w"]]) if each is not None]
            x = program.feed["x"]
            feeds = [{**program.feed, "x": each} for each in (x, -x, x * 0.5, np.vstack([x, x]), x + 0.25)]
            executor = fluid.Executor(fluid.CPUPlace())
            executor.run(fluid.default_startup_program())
            with flags(skip_passes="replays"):
                plain = [executor.run(feed=feed, fetch_list=fetches) for feed in feeds]
            with flags(print_plans=True):
                for feed, wanted in zip(feeds, plain):
                    np.testing.assert_equal(executor.run(feed=feed, fetch_list=fetches), wanted, f"seed {seed}")
    traces = re.findall(r"trace of \w+: \d+ instructions, (\d+) branches", capfd.readouterr().err)
    assert len(traces) >= 5 and sum(map(int, traces)) > 0


def test_every_pass_is_compared(capfd):
    with flags(print_plans=True):
        start()
    assert re.findall(r"plan after (\w+)", capfd.readouterr().err) == ["dead_code", *PASSES]
