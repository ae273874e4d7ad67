import numpy as np
import pytest

from paddle import fluid
from paddle.fluid import layers
from paddle.fluid.contrib.layers import basic_gru, basic_lstm
from paddle.fluid.layers.rnn import GRUCell, LSTMCell
from paddle.fluid.layers.utils import flatten
from support import check_gradients, close, randn, run, sequences, stored

RANDOM = fluid.initializer.Normal(0, 0.5)
LENGTHS = np.int64([4, 0, 2])


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def gru(w, b):
    def step(x, h):
        reset, update = np.split(sigmoid(np.hstack([x, h]) @ stored(f"{w}_gate") + stored(f"{b}_gate")), 2, 1)
        new = np.tanh(np.hstack([x, reset * h]) @ stored(f"{w}_candidate") + stored(f"{b}_candidate"))
        return [update * h + (1 - update) * new]

    return step


def lstm(w, b):
    def step(x, h, c):
        i, j, f, o = np.split(np.hstack([x, h]) @ stored(w) + stored(b), 4, 1)
        c = c * sigmoid(f + 1) + sigmoid(i) * np.tanh(j)
        return [np.tanh(c) * sigmoid(o), c]

    return step


def unroll(step, x, states, is_reverse, hold_outputs=False):
    outputs = [None] * x.shape[1]
    for t in range(x.shape[1])[:: -1 if is_reverse else 1]:
        following = step(x[:, t], *states)
        states = [np.where((t < LENGTHS)[:, None], new, old) for new, old in zip(following, states)]
        outputs[t] = (states if hold_outputs else following)[0]
    return np.stack(outputs, 1), states


def named():
    return {"param_attr": fluid.ParamAttr("w", RANDOM), "bias_attr": fluid.ParamAttr("b", RANDOM)}


def lengths():
    return fluid.data("lengths", [-1], "int64")


@pytest.mark.parametrize("is_reverse", [False, True])
@pytest.mark.parametrize("time_major", [False, True])
@pytest.mark.parametrize(("cell", "step", "count"), [(GRUCell, gru, 1), (LSTMCell, lstm, 2)])
def test_rnn_equals_numpy(cell, step, count, time_major, is_reverse):
    x = randn(3, 4, 5)
    results = layers.rnn(cell(6, **named()), fluid.data("x", [-1, -1, 5]), None, lengths(), time_major, is_reverse)
    outputs, *states = run(*flatten(results), x=x.swapaxes(0, 1) if time_major else x, lengths=LENGTHS)
    want, want_states = unroll(step("w", "b"), x, [np.zeros((3, 6))] * count, is_reverse)
    close(outputs.swapaxes(0, 1) if time_major else outputs, want)
    close(states, want_states)


@pytest.mark.parametrize("cell", [GRUCell, LSTMCell])
def test_gradients_reach_inputs_and_initial_states(cell):
    x, h = fluid.data("x", [-1, 4, 2], "float64"), fluid.data("h", [-1, 3], "float64")
    x.stop_gradient = h.stop_gradient = False
    first = layers.rnn(cell(3, dtype="float64"), x)[0]
    results = layers.rnn(cell(3, dtype="float64"), first, h if cell is GRUCell else [h, h], lengths(), is_reverse=True)
    loss = layers.sums([layers.reduce_sum(layers.sin(each)) for each in flatten(results)])
    check_gradients(loss, [x, h], {"x": np.random.randn(3, 4, 2), "h": np.random.randn(3, 3), "lengths": LENGTHS})


def test_an_empty_batch():
    outputs, state = run(*layers.rnn(GRUCell(6), fluid.data("x", [-1, 4, 5])), x=randn(0, 4, 5))
    assert (outputs.shape, state.shape) == ((0, 4, 6), (0, 6))


def test_a_cell_of_nests_with_extra_arguments():
    class Swapper(layers.RNNCell):
        state_shape = {"a": [2], "b": ([2],)}  # noqa: RUF012

        def call(self, inputs, states, scale):
            return [states["a"], inputs[1]], {"a": states["b"][0] + inputs[0] * scale, "b": (states["a"],)}

    x = fluid.data("x", [-1, 3, 2])
    (seen, copied), states = layers.rnn(Swapper(), (x, -x), scale=10)
    got = run(seen, copied, states["a"], states["b"][0], x=np.float32([[[1, 1], [2, 2], [3, 3]]]))
    assert [each[0, ..., 0].tolist() for each in got] == [[0, 10, 20], [-1, -2, -3], 40, 20]


def test_parameters_have_paddles_names():
    x, attr = fluid.data("x", [3, 4, 5]), fluid.ParamAttr("w")
    layers.rnn(GRUCell(2, attr, "b"), x)
    layers.rnn(GRUCell(2, bias_attr=False), x)
    layers.rnn(LSTMCell(2, name="own"), x)
    basic_lstm(x, None, None, 2, bidirectional=True, bias_attr=False)
    assert attr.name == "w"
    assert {each.name: each.shape for each in fluid.default_main_program().all_parameters()} == {
        "w_gate": (7, 4),
        "w_candidate": (7, 2),
        "b_gate": (4,),
        "b_candidate": (2,),
        "GRUCell/BasicGRUUnit_1.w_0": (7, 4),
        "GRUCell/BasicGRUUnit_1.w_1": (7, 2),
        "own/BasicLSTMUnit_0.w_0": (7, 8),
        "own/BasicLSTMUnit_0.b_0": (8,),
        "basic_lstm_layers_0/BasicLSTMUnit_0.w_0": (7, 8),
        "basic_lstm_reverse_layers_0/BasicLSTMUnit_0.w_0": (7, 8),
    }


@pytest.mark.parametrize(("layer", "step", "count", "kept"), [(basic_gru, gru, 1, 0.75), (basic_lstm, lstm, 2, 1)])
def test_stacks_in_both_directions(layer, step, count, kept):
    x, h = randn(3, 4, 5), randn(4, 3, 6)
    initial = [fluid.data("h", [4, -1, 6]), None][:count]
    results = layer(fluid.data("x", [-1, 4, 5]), *initial, 6, 2, lengths(), 0.25, bidirectional=True, **named())
    with fluid.program_guard(fluid.default_main_program().clone(for_test=True)):
        outputs, *finals = run(*(each.name for each in results), x=x, h=h, lengths=LENGTHS)
    for direction, side in enumerate(["fw", "bw"]):
        rows = x
        for depth in range(2):
            place = 2 * depth + direction
            cell = step(f"w_{side}_w_{depth}", f"b_{side}_b_{depth}")
            rows, states = unroll(cell, rows, [h[place], 0 * h[place]][:count], direction == 1, hold_outputs=True)
            rows = rows * kept
            close([each[place] for each in finals], states)
        close(np.split(outputs, 2, 2)[direction], rows)


def test_states_of_the_wrong_structure_are_refused():
    with pytest.raises(TypeError, match=r"\[hidden, cell\]"):
        layers.rnn(LSTMCell(2), fluid.data("x", [3, 4, 5]), fluid.data("h", [3, 2]))


def test_a_unit_gives_plain_rows_for_beam_search_to_pick_from():
    x, state = fluid.data("x", [None, 6], lod_level=2), fluid.data("state", [None, 2])
    states = [layers.gru_unit(x, state, 6)[0], *layers.lstm_unit(x, state, state)]
    chosen = fluid.data("chosen", [None, 1], "int64", lod_level=2)
    feed = {"x": sequences(randn(2, 6), [2], [1, 1]), "chosen": sequences([[7], [8]], [2], [0, 2])}
    results = run(*states, *(layers.sequence_expand(each, chosen) for each in states), state=randn(2, 2), **feed)
    close(results[3:], [each[[1, 1]] for each in results[:3]])
