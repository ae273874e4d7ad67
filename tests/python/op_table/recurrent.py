import numpy as np

from . import Row, Seq, normal
from .elementwise import sigmoid

SIZE = 19
LENGTHS = [3, 0, 5, 1]
ACTIVATIONS = {"identity": lambda x: x, "sigmoid": sigmoid, "tanh": np.tanh, "relu": lambda x: np.maximum(x, 0)}


def scan(x, step, initial, reverse):
    """Each state at every step of every sequence."""
    states = [np.zeros((len(x), each.shape[1])) for each in initial]
    ends = np.cumsum(x.lengths[-1], dtype="int64")
    for sequence, (end, length) in enumerate(zip(ends, x.lengths[-1])):
        state = [each[sequence] for each in initial]
        for row in range(end - length, end)[:: -1 if reverse else 1]:
            state = step(np.asarray(x[row]), *state)
            for history, value in zip(states, state):
                history[row] = value
    return [Seq(history, *x.lengths) for history in states]


def gru_step(given, hidden, weight, original, activation=np.tanh):
    gates, candidate = np.split(weight.ravel(), [2 * SIZE * SIZE])
    update, reset = np.split(sigmoid(given[..., : 2 * SIZE] + hidden @ gates.reshape(SIZE, -1)), 2, -1)
    fresh = activation(given[..., 2 * SIZE :] + (reset * hidden) @ candidate.reshape(SIZE, -1))
    return {
        "Hidden": fresh + update * (hidden - fresh) if original else hidden + update * (fresh - hidden),
        "ResetHiddenPrev": reset * hidden,
        "Gate": np.concatenate([update, reset, fresh], -1),
    }


def gru(reverse, original, activation="tanh", lengths=(LENGTHS,), bare=False):
    """A bare one has no bias and no initial state."""

    def expect(x, weight, initial=None, bias=((0,),)):
        def step(given, hidden):
            return [gru_step(given + bias[0], hidden, weight, original, ACTIVATIONS[activation])["Hidden"]]

        return {"Hidden": scan(x, step, [np.zeros((len(x.lengths[-1]), SIZE)) if bare else initial], reverse)[0]}

    inputs = {"Input": Seq(normal(sum(lengths[-1]), 3 * SIZE), *lengths), "Weight": normal(SIZE, 3 * SIZE) / 4}
    if not bare:
        inputs.update(H0=normal(len(lengths[-1]), SIZE), Bias=normal(1, 3 * SIZE))
    attrs = {"is_reverse": reverse, "origin_mode": original, "activation": activation}
    return Row("gru", inputs, expect, attrs, batch=("Input", "H0"), bad=[({"Weight": normal(SIZE, SIZE)}, "shape")])


def gru_unit(original):
    inputs = {
        "Input": normal(3, 3 * SIZE),
        "HiddenPrev": normal(3, SIZE),
        "Weight": normal(SIZE, 3 * SIZE) / 4,
        "Bias": normal(1, 3 * SIZE),
    }
    return Row(
        "gru_unit",
        inputs,
        lambda x, hidden, weight, bias: gru_step(x + bias, hidden, weight, original),
        {"origin_mode": original},
        bad=[({"activation": 4}, "0 to 3")],
    )


def lstm(reverse, peepholes, lengths=LENGTHS, width=None, **attrs):
    """With `width`, the hidden state is projected."""
    squash, propose, project = (
        ACTIVATIONS[attrs.get(f"{n}_activation", "tanh")] for n in ("cell", "candidate", "proj")
    )
    cell_clip, proj_clip = (attrs.get(f"{name}_clip", np.inf) for name in ("cell", "proj"))

    def expect(x, hidden, cell, weight, bias, projection=None):
        peeps = np.split(bias[0, 4 * SIZE :] if peepholes else np.zeros(3 * SIZE), 3)

        def step(given, hidden, cell):
            fresh, enter, forget, leave = np.split(given + bias[0, : 4 * SIZE] + hidden @ weight, 4)
            cell = sigmoid(enter + peeps[0] * cell) * propose(fresh) + sigmoid(forget + peeps[1] * cell) * cell
            cell = cell.clip(-cell_clip, cell_clip)
            hidden = sigmoid(leave + peeps[2] * cell) * squash(cell)
            return project(hidden @ projection).clip(-proj_clip, proj_clip) if width else hidden, cell

        return dict(zip(["Projection" if width else "Hidden", "Cell"], scan(x, step, [hidden, cell], reverse)))

    inputs = {
        "Input": Seq(normal(sum(lengths), 4 * SIZE), lengths),
        "H0": normal(len(lengths), width or SIZE),
        "C0": normal(len(lengths), SIZE),
        "Weight": normal(width or SIZE, 4 * SIZE) / 4,
        "Bias": normal(1, (7 if peepholes else 4) * SIZE),
    }
    if width:
        inputs["ProjWeight"] = normal(SIZE, width) / 4
    attrs.update(is_reverse=reverse, use_peepholes=peepholes)
    return Row("lstmp" if width else "lstm", inputs, expect, attrs, batch=("Input", "H0", "C0"))


def lstm_unit(x, old):
    enter, forget, leave, fresh = np.split(x, 4, 1)
    cell = sigmoid(forget + 0.5) * old + sigmoid(enter) * np.tanh(fresh)
    return {"C": cell, "H": sigmoid(leave) * np.tanh(cell)}


def cudnn_lstm(layers, directions, steps):
    size, count = 5, layers * directions
    widths = [3] * directions + [directions * size] * (count - directions)
    ends = np.cumsum([4 * size * columns for width in widths for columns in (width, size)])

    def expect(x, hidden, cell, weights):
        *matrices, biases = np.split(weights, ends)
        hidden, cell, biases = hidden.copy(), cell.copy(), biases.reshape(count, 2, -1).sum(1)
        for layer in range(layers):
            out = np.zeros((*x.shape[:2], directions, size))
            for direction, index in enumerate(range(layer * directions, (layer + 1) * directions)):
                own, recurrent = (each.reshape(4 * size, -1).T for each in matrices[2 * index : 2 * index + 2])
                for step in range(len(x))[:: -1 if direction else 1]:
                    sums = x[step] @ own + hidden[index] @ recurrent + biases[index]
                    enter, forget, fresh, leave = np.split(sums, 4, 1)
                    cell[index] = sigmoid(forget) * cell[index] + sigmoid(enter) * np.tanh(fresh)
                    out[step, :, direction] = hidden[index] = sigmoid(leave) * np.tanh(cell[index])
            x = out.reshape(*x.shape[:2], directions * size)
        return {"Out": x, "last_h": hidden, "last_c": cell}

    inputs = {
        "Input": normal(steps, 2, 3),
        "InitH": normal(count, 2, size),
        "InitC": normal(count, 2, size),
        "W": normal(ends[-1] + count * 8 * size) / 2,
    }
    attrs = {"hidden_size": size, "num_layers": layers, "is_bidirec": directions == 2}
    return Row("cudnn_lstm", inputs, expect, attrs, batch=("Input",), bad=[({"W": normal(9)}, "W must have")])


# More sequences than a thread has slots.
MANY = [length * 7 % 6 for length in range(40)]

ROWS = [
    gru(reverse=False, original=False),
    gru(reverse=True, original=True, activation="relu", lengths=([1, 3], LENGTHS)),
    gru(reverse=False, original=False, lengths=(MANY,), bare=True),
    gru_unit(original=False),
    gru_unit(original=True),
    lstm(reverse=False, peepholes=True),
    lstm(reverse=True, peepholes=False, cell_activation="sigmoid", candidate_activation="identity"),
    lstm(reverse=True, peepholes=True, lengths=MANY),
    lstm(reverse=False, peepholes=True, width=7, cell_clip=0.75, proj_clip=0.25),
    lstm(reverse=True, peepholes=False, width=37, proj_activation="identity"),
    Row("lstm_unit", {"X": normal(3, 4 * SIZE), "C_prev": normal(3, SIZE)}, lstm_unit, {"forget_bias": 0.5}),
    cudnn_lstm(layers=1, directions=1, steps=3),
    cudnn_lstm(layers=3, directions=2, steps=4),
]
