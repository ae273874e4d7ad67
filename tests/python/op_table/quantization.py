import numpy as np

from . import Row, normal, uniform


def levels(x, scale, highest=127):
    exact = np.clip(x, -scale, scale) * highest / np.maximum(scale, 1e-30)
    return np.sign(exact) * np.floor(np.abs(exact) + 0.5)


def largest(x, restored=False, axis=None, highest=127):
    others = tuple(each for each in range(x.ndim) if each != axis)
    scale = np.abs(x).max(others, keepdims=True, initial=0)
    found = levels(x, scale, highest)
    return {"Out": found * scale / highest if restored else found, "OutScale": scale.ravel()}


def averaged(x, total, weight, result):
    total, weight = 0.9 * total + np.abs(x).max(initial=0), 0.9 * weight + 1
    return {"Out": result(x, total / weight), "OutScale": total / weight, "OutAccum": total, "OutState": weight}


def averaging(op, result, scale=True):
    given = {"X": normal(3, 4), "InAccum": uniform(1, 2, 1), "InState": uniform(1, 2, 1)}
    given.update({"InScale": uniform(1, 2, 1)} if scale else {})
    return Row(op, given, lambda x, total, weight, *_: averaged(x, total, weight, result), no_gradient=True)


def row(op, inputs, expect, attrs=None, **more):
    return Row(op, inputs, expect, attrs or {}, no_gradient=True, **more)


TIES = np.array([-9, -2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 9])
LEVELS = np.round(uniform(-127, 127, 2, 3, 4))
LINEAR = {"Scale": np.array([4.0]), "ZeroPoint": np.zeros(1, "int32")}

ROWS = [
    row("fake_quantize_abs_max", {"X": normal(3, 4)}, largest, bad=[({"bit_length": 1}, "2 to 16")]),
    row("fake_quantize_abs_max", {"X": np.zeros((2, 2))}, largest),
    row(
        "fake_quantize_dequantize_abs_max",
        {"X": normal(3, 4)},
        lambda x: largest(x, True, highest=7),
        {"bit_length": 4},
    ),
    row("fake_channel_wise_quantize_abs_max", {"X": normal(3, 2, 4)}, lambda x: largest(x, axis=0)),
    row(
        "fake_channel_wise_quantize_dequantize_abs_max",
        {"X": normal(3, 2, 4)},
        lambda x: largest(x, True, 1),
        {"quant_axis": 1},
        bad=[({"quant_axis": 3}, "axis 3 does not exist")],
    ),
    averaging("fake_quantize_moving_average_abs_max", levels),
    averaging("fake_quantize_dequantize_moving_average_abs_max", lambda x, scale: levels(x, scale) * scale / 127),
    averaging("moving_average_abs_max_scale", lambda x, _: x, scale=False),
    row("moving_average_abs_max_scale", {"X": normal(3, 4)}, lambda x: x, {"is_test": True}),
    row("fake_quantize_range_abs_max", {"X": normal(3, 4), "InScale": uniform(1, 2, 1)}, levels, {"is_test": True}),
    row(
        "quantize_linear",
        {"X": TIES * 4, **LINEAR},
        lambda *_: {"Y": np.array([-2.0, -2, -2, 0, 0, 1, 1, 1])},
        {"quant_axis": -1, "bit_length": 2},
        batch=(),
    ),
    row(
        "quantize_linear",
        {"X": TIES * 4, **LINEAR},
        lambda *_: {"Y": np.sign(TIES)},
        {"quant_axis": -1, "bit_length": 2, "round_type": 1},
        batch=(),
    ),
    row(
        "quantize_linear",
        {"X": normal(3, 4), **LINEAR},
        lambda x, *_: {"Y": x},
        {"quant_axis": -1, "only_observer": True},
    ),
    row(
        "quantize_linear",
        {"X": uniform(-1, 1, 3, 4), "Scale": uniform(1, 2, 4)},
        lambda x, scale: {"Y": levels(x, scale)},
        {"quant_axis": 1},
        bad=[({"Scale": normal(3)}, "each of the 4 channels")],
    ),
    row(
        "dequantize_linear",
        {"X": LEVELS.astype("int8"), "Scale": normal(3)},
        lambda x, scale: {"Y": x * scale[:, None] / 127},
        {"quant_axis": 1},
    ),
    row(
        "dequantize_linear", {"X": LEVELS, **LINEAR}, lambda x, *_: {"Y": x}, {"quant_axis": -1, "only_observer": True}
    ),
    row(
        "fake_dequantize_max_abs",
        {"X": LEVELS, "Scale": normal(1)},
        lambda x, scale: x * scale / 50,
        {"max_range": 50.0},
    ),
    row(
        "dequantize_abs_max",
        {"X": LEVELS.astype("int8"), "Scale": normal(1)},
        lambda x, scale: x * scale / 127,
        {"max_range": 127.0},
    ),
    row(
        "fake_channel_wise_dequantize_max_abs",
        {"X": LEVELS, "Scales": [normal(2)]},
        lambda x, scales: x * scales[0][:, None, None] / 127,
    ),
    row(
        "fake_channel_wise_dequantize_max_abs",
        {"X": LEVELS, "Scales": [normal(3), normal(1)]},
        lambda x, scales: x * scales[0][:, None] * scales[1] / (127 * 7),
        {"quant_bits": [8, 4]},
        bad=[({"quant_bits": [8]}, "each with its quant_bits")],
    ),
]
