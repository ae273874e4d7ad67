import numpy as np

from . import Row, Seq, normal, uniform

TESTED_IN_PROGRAMS = ["print", "assert", "py_func"]  # In test_host_layers.py.

RATE = np.array([0.1])
norm = np.linalg.norm


def rule(op, states, function, rate=True, **attrs):
    """`states` names each state's output; `function` takes the parameter, gradient, states and rate."""
    inputs = {"Param": normal(5, 7), "Grad": normal(5, 7)}
    inputs.update({slot: uniform(0.5, 0.9, *([1] if slot.endswith("Pow") else [5, 7])) for slot in states})
    inputs.update({"LearningRate": RATE} if rate else {})
    outputs = ["ParamOut", *filter(None, states.values())]
    bad = [({"Grad": normal(7, 5)}, "Grad has the shape")]
    return Row(op, inputs, lambda *values: dict(zip(outputs, function(*values))), attrs, no_gradient=True, bad=bad)


def momentum(p, g, v, rate):
    v = 0.8 * v + g
    return p - rate * (g + 0.8 * v), v


def lars(p, g, v, rate):
    v = 0.8 * v + rate * 0.3 * norm(p) / (norm(g) + 0.2 * norm(p) + 1e-30) * (g + 0.2 * p)
    return p - v, v


def adagrad(p, g, m, rate, decay=None):
    m = m + g * g if decay is None else decay * m + (1 - decay) * g * g
    return p - rate * g / (np.sqrt(m) + 1e-6), m


def adam(p, g, m, v, power1, power2, rate):
    m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g
    return p - rate * np.sqrt(1 - power2) / (1 - power1) * m / (np.sqrt(v) + 1e-8), m, v, power1 * 0.9, power2 * 0.999


def adamw(p, g, m, v, power1, power2, rate, decay=0.3):
    m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g
    direction = m / (1 - power1) / (np.sqrt(v / (1 - power2)) + 0.1)
    return p - rate * (direction + decay * p), m, v, power1 * 0.9, power2 * 0.999


def lamb(p, g, m, v, power1, power2, rate):
    m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g
    direction = m / (np.sqrt(v) + 1e-6) + 0.01 * p
    return p - rate * norm(p) / norm(direction) * direction, m, v


def adamax(p, g, m, n, power, rate):
    m, n = 0.9 * m + 0.1 * g, np.maximum(abs(g), 0.999 * n + 1e-8)
    return p - rate / (1 - power) * m / n, m, n


def adadelta(p, g, slopes, steps):
    slopes = 0.95 * slopes + 0.05 * g * g
    step = np.sqrt((steps + 1e-6) / (slopes + 1e-6)) * g
    steps = 0.95 * steps + 0.05 * step * step
    return p - np.sqrt((steps + 1e-6) / (slopes + 1e-6)) * g, slopes, steps


def rmsprop(p, g, m, square, rate):
    square = 0.9 * square + 0.1 * g * g
    m = 0.5 * m + rate * g / np.sqrt(square + 1e-10)
    return p - m, m, square


def ftrl(p, g, n, z, rate):
    grown = n + g * g
    z = z + g - (np.sqrt(grown) - np.sqrt(n)) / rate * p
    return np.where(abs(z) > 0.3, (0.3 * np.sign(z) - z) / (np.sqrt(grown) / rate + 0.4), 0), grown, z


def proximal(x, rate):
    return np.sign(x) * np.maximum(abs(x) - rate * 2, 0) / (1 + rate * 3)


def accumulates(count, expect):
    sums = {f"in_sum_{n}": normal(3, 2) for n in (1, 2, 3)}
    counts = {
        f"in_{name}": np.array([n])
        for name, n in [("num_accumulates", count), ("old_num_accumulates", 7), ("num_updates", 20)]
    }
    inputs = {"param": normal(3, 2), **sums, **counts}
    slots = [slot.replace("in_", "out_") for slot in [*sums, *counts]]
    attrs = {"average_window": 0.25, "min_average_window": 2}
    return Row("average_accumulates", inputs, lambda *x: dict(zip(slots, expect(*x))), attrs, no_gradient=True)


MASK = np.array([[True], [False], [True]])
MOMENTS = {"Moment1": "Moment1Out", "Moment2": "Moment2Out"}
POWERS = {"Beta1Pow": "Beta1PowOut", "Beta2Pow": "Beta2PowOut"}


def split_sequences(x, mask):
    sides = {
        side: [each for each, chosen in zip(x.split(), mask) if chosen == (side == "OutTrue")]
        for side in ("OutTrue", "OutFalse")
    }
    return {side: Seq(np.concatenate([x[:0], *parts]), [len(part) for part in parts]) for side, parts in sides.items()}


ROWS = [
    rule("sgd", {}, lambda p, g, rate: [p - rate * g]),
    rule("momentum", {"Velocity": "VelocityOut"}, momentum, mu=0.8, use_nesterov=True),
    rule("lars_momentum", {"Velocity": "VelocityOut"}, lars, mu=0.8, lars_coeff=0.3, lars_weight_decay=0.2),
    rule("adagrad", {"Moment": "MomentOut"}, adagrad),
    rule("decayed_adagrad", {"Moment": "MomentOut"}, lambda *values: adagrad(*values, decay=0.95)),
    rule("adam", {**MOMENTS, **POWERS}, adam),
    rule("adam", {**MOMENTS, **POWERS}, lambda *values: adamw(*values, decay=0), epsilon=0.1, paddle_version=2006002),
    rule("adamw", {**MOMENTS, **POWERS}, adamw, epsilon=0.1, coeff=0.3),
    rule("lamb", {**MOMENTS, "Beta1Pow": None, "Beta2Pow": None}, lamb),
    rule("adamax", {"Moment": "MomentOut", "InfNorm": "InfNormOut", "Beta1Pow": None}, adamax),
    rule("adadelta", {slot: slot + "Out" for slot in ("AvgSquaredGrad", "AvgSquaredUpdate")}, adadelta, rate=False),
    rule("rmsprop", {"Moment": "MomentOut", "MeanSquare": "MeanSquareOut"}, rmsprop, momentum=0.5),
    rule(
        "ftrl", {"SquaredAccumulator": "SquaredAccumOut", "LinearAccumulator": "LinearAccumOut"}, ftrl, l1=0.3, l2=0.2
    ),
    rule("dpsgd", {}, lambda p, g, rate: [p - rate * g / max(1, norm(g) / 2)], clip=2, sigma=0),
    rule("proximal_gd", {}, lambda p, g, rate: [proximal(p - rate * g, rate)], l1=2, l2=3),
    rule(
        "proximal_adagrad",
        {"Moment": "MomentOut"},
        lambda p, g, m, rate: [proximal(p - rate * g / np.sqrt(m + g * g), rate), m + g * g],
        l1=2,
        l2=3,
    ),
    accumulates(3, lambda p, a, b, c, count, old, updates: (a + p, b, c, count + 1, old, updates + 1)),
    accumulates(
        4, lambda p, a, b, c, count, old, updates: (0 * a, 0 * b, a + b + p, 0 * count, count + 1, updates + 1)
    ),
    Row("squared_l2_norm", {"X": normal(9, 5)}, lambda x: np.array([(x * x).sum()])),
    Row("clip_by_norm", {"X": normal(9, 5)}, lambda x: x * 2 / norm(x), {"max_norm": 2}),
    Row("clip_by_norm", {"X": normal(9, 5)}, lambda x: x, {"max_norm": 99}),
    Row(
        "split_lod_tensor",
        {"X": normal(3, 2), "Mask": MASK},
        lambda x, m: {"OutTrue": x[m[:, 0]], "OutFalse": x[~m[:, 0]]},
    ),
    Row("split_lod_tensor", {"X": Seq(normal(6, 2), [1, 2, 3]), "Mask": MASK}, split_sequences, batch=("X", "Mask")),
    Row("select_input", {"X": [normal(2), normal(2)], "Mask": np.int32([1])}, lambda x, mask: x[1], no_gradient=True),
]
