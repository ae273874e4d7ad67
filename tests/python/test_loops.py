import numpy as np
import pytest

from paddle import fluid
from paddle.fluid import layers
from support import check_gradients, close, randn, run, sequences, start


def variable(name, shape, lod_level=0):
    x = fluid.data(name, shape, "float64", lod_level)
    x.stop_gradient = False
    return x


def number(value, dtype="int64"):
    return layers.fill_constant([1], dtype, value)


def test_loop_variables_change_together():
    _, a, b = layers.while_loop(
        lambda i, a, b: i < 10, lambda i, a, b: (i + 1, b, a + b), [number(0), number(0), number(1)]
    )
    close(run(a, b), [[55], [89]])


def test_a_loop_variable_may_grow():
    start_value = variable("x", [1, 2])
    _, grown = layers.while_loop(
        lambda i, _: i < 3, lambda i, x: (i + 1, layers.concat([x, layers.sin(x)])), [number(0), start_value]
    )
    assert grown.shape == (-1, 2)
    assert run(grown, x=[[1, 2]])[0].shape == (8, 2)
    check_gradients(layers.reduce_sum(grown * grown), [start_value], {"x": np.random.randn(1, 2)})


def test_a_variable_of_the_body_cannot_be_used_outside():
    more = number(0) > 1
    with layers.While(more).block():
        inner = number(1)
    with pytest.raises(ValueError, match=f"{inner.name} is local"):
        run(inner)
    with pytest.raises(ValueError, match=f"{inner.name} is local"):
        inner + 1


def test_python_cannot_branch_on_a_value_but_can_test_for_none():
    x = fluid.data("x", [None, 3])
    assert x and x != None  # noqa: E711
    with pytest.raises(TypeError, match="layers.cond"):
        bool(layers.mean(x) > 0)


@pytest.mark.parametrize(("index", "want"), [(0, [10, 1]), (2, [12, 2]), (5, [15, 3]), (9, [15, 3])])
def test_branches(index, want):
    i = fluid.data("i", [1], "int64")
    chosen = layers.switch_case(i, {n: lambda n=n: {"value": number(10 + n)} for n in (0, 2, 5)})
    first = layers.case([(i < 1, lambda: number(1)), (i < 3, lambda: number(2))], lambda: number(3))
    close(np.ravel(run(chosen["value"], first, i=[index])), want)


def test_branches_must_return_alike():
    with pytest.raises(ValueError, match="int64 where another returns float32"):
        layers.cond(number(0) < 1, lambda: number(1), lambda: number(1, "float32"))
    with pytest.raises(ValueError, match="structures differ"):
        layers.cond(number(0) < 1, lambda: number(1), lambda: [number(1), number(2)])


@pytest.mark.parametrize("rows", [[1, -2, 3], [1, 2], []])
def test_if_else_routes_rows(rows):
    x = variable("x", [None, 1])
    branches = layers.IfElse(x > 0)
    with branches.true_block():
        branches.output(branches.input(x) * 10)
    with branches.false_block():
        branches.output(layers.square(branches.input(x)))
    (y,), feed = branches(), np.float64(rows).reshape(-1, 1)
    close(run(y, x=feed)[0], np.where(feed > 0, feed * 10, feed**2))
    check_gradients(layers.reduce_sum(y), [x], {"x": feed})


@pytest.mark.parametrize("lengths", [[2, 0, 3, 1], [0, 0], []])
def test_dynamic_rnn(lengths):
    x, initial, bias = variable("x", [None, 2], 1), variable("initial", [None, 2]), variable("bias", [None, 2])
    rnn = layers.DynamicRNN()
    with rnn.block():
        step, state = rnn.step_input(x), rnn.memory(init=initial)
        count = rnn.memory(shape=[1], value=1, dtype="float64")
        new = layers.tanh(state * count + step + rnn.static_input(bias))
        rnn.update_memory(state, new)
        rnn.update_memory(count, count + 1)
        rnn.output(new)
    y, rows = rnn(), np.random.randn(sum(lengths), 2)
    feed = {"x": sequences(rows, lengths), **{name: np.random.randn(len(lengths), 2) for name in ("initial", "bias")}}

    want = []
    for h, b, sequence in zip(feed["initial"], feed["bias"], np.split(rows, np.cumsum(lengths, dtype=int))):
        for t, row in enumerate(sequence):
            want.append(h := np.tanh(h * (t + 1) + row + b))
    (got,) = start().run(feed=feed, fetch_list=[y], return_numpy=False)
    assert (y.lod_level, got.recursive_sequence_lengths()) == (1, [lengths])
    close(np.array(got), np.reshape(want, (-1, 2)))
    check_gradients(layers.reduce_sum(layers.sin(y)), [x, initial, bias], feed)


def test_nested_dynamic_rnns():
    x = variable("x", [None, 2], 2)
    outer = layers.DynamicRNN()
    with outer.block():
        sentence = outer.step_input(x)
        context = outer.memory(shape=[2], dtype="float64")
        inner = layers.DynamicRNN()
        with inner.block():
            word, state = inner.step_input(sentence), inner.memory(init=context)
            inner.update_memory(state, total := state + word)
            inner.output(total)
        outer.update_memory(context, last := layers.sequence_last_step(inner()))
        outer.output(last)
    rows = np.random.randn(8, 2)
    feed = {"x": sequences(rows, [1, 3], [2, 1, 3, 2])}
    close(run(outer(), **feed)[0], [rows[:2].sum(0), rows[2], rows[2:6].sum(0), rows[2:].sum(0)])
    check_gradients(layers.reduce_sum(layers.sin(outer())), [x], feed)


def test_static_rnn():
    x, rows = variable("x", [4, None, 2]), np.random.randn(4, 3, 2)
    rnn = layers.StaticRNN()
    with rnn.step():
        step = rnn.step_input(x)
        total = rnn.memory(shape=[-1, 2], batch_ref=step, init_value=1)
        rnn.update_memory(total, total * step)
        rnn.step_output(total * step)
    assert rnn().shape == (4, -1, 2)
    close(run(rnn(), x=rows)[0], rows.cumprod(0))
    check_gradients(layers.reduce_sum(layers.sin(rnn())), [x], {"x": rows})


def test_static_rnn_over_no_steps():
    x = variable("x", [None, 3, 2])
    rnn = layers.StaticRNN()
    with rnn.step():
        rnn.step_output(rnn.step_input(x) * 2)
    results = run(rnn(), *fluid.gradients(rnn(), x), x=np.zeros((0, 3, 2)))
    assert [each.shape for each in results] == [(0, 3, 2)] * 2


def test_paddles_recurrent_op_becomes_a_loop():
    program = fluid.default_main_program()
    outer, rows = program.global_block(), randn(4, 3)
    fluid.data("x", [None, 3]), layers.assign(layers.ones([3], "float32"), outer.create_var(name="initial"))
    outer.create_var(name="sums")
    body = program._create_block()
    step, before, after = (body.create_var(name=name, shape=[3]) for name in ("x", "before", "sums"))
    layers.assign(step + before, after).op.desc.set_type("rnn_memory_helper")
    op = outer.desc.append_op()
    op.set_type("recurrent")
    op.set_input("inputs", ["x"])
    op.set_input("initial_states", ["initial"])
    op.set_output("outputs", ["sums"])
    for name, value in {"ex_states": ["before"], "states": ["sums"], "sub_block": body.desc}.items():
        op._set_attr(name, value)
    parsed = fluid.Program.parse_from_string(program.desc.serialize_to_string())
    close(start().run(parsed, {"x": rows}, ["sums"])[0], 1 + rows.cumsum(0))


def test_arrays():
    array = layers.create_array("float32")
    empty = layers.array_length(array)
    layers.array_write(fluid.data("x", [2]), number(2), array)
    read = layers.array_read(array, fluid.data("i", [1], "int64"))
    x = randn(2)
    before, after, value = run(empty, layers.array_length(array), read, x=x, i=[2])
    assert (int(before), int(after), value.tolist()) == (0, 3, x.tolist())
    with pytest.raises(ValueError, match="entry 1 of the array has not been written"):
        run(read, x=x, i=[1])
    with pytest.raises(IndexError, match="index 3"):
        run(read, x=x, i=[3])


def test_a_trained_loop_exports_without_its_backward_pass(tmp_path):
    x, rows = fluid.data("x", [None, 2]), randn(3, 2)
    _, y = layers.while_loop(lambda i, _: i < 3, lambda i, h: (i + 1, layers.fc(h, 2, act="tanh")), [number(0), x])
    fluid.optimizer.SGD(0.0).minimize(layers.mean(y))
    executor = start()
    (want,) = executor.run(feed={"x": rows}, fetch_list=[y])
    fluid.io.save_inference_model(tmp_path, ["x"], [y], executor)
    program, _, targets = fluid.io.load_inference_model(tmp_path, executor)
    assert program.num_blocks == 2
    assert not any(op.attr("op_role") & fluid.framework.OpRole.Backward for block in program.blocks for op in block.ops)
    close(executor.run(program, {"x": rows}, targets)[0], want)


def test_a_body_may_give_a_fed_loop_variable_its_first_value_from_outside():
    x, cache = fluid.data("x", [2]), fluid.data("cache", [2])
    program = fluid.default_main_program()

    def body(i, kept):
        with program.global_block().as_current():
            layers.assign(x * 10, cache)
        return i + 1, kept + 1

    _, out = layers.while_loop(lambda i, kept: i < 3, body, [number(0), cache])
    close(run(out, x=np.array([1, 2], "float32"))[0], [13, 23])
    assert fluid.io.inference_model.exported_program(program, ["x"], [out])[0].desc.get_feed_target_names() == ["x"]
