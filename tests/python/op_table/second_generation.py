"""The tensor ops that Paddle 2 added or changed."""

import math

import numpy as np

from . import Row, integers, normal, uniform

V2 = {"paddle_version": 2006002}
MASK = np.array([[True, False, True], [False, False, True]])
SIGNED = np.array([[-7, 7, -6], [7, -7, 0]])
DIVISORS = np.array([2, -2, 3])


def unary(op, function, low=-2, high=2, **settings):
    return Row(op, {"X": uniform(low, high, 3, 4)}, function, **settings)


def binary(op, function, **settings):
    return Row(op, {"X": normal(3, 4), "Y": normal(4)}, function, **settings)


def derivative(function):
    return lambda x: (8 * (function(x + 1e-3) - function(x - 1e-3)) - function(x + 2e-3) + function(x - 2e-3)) / 12e-3


lgamma = np.vectorize(math.lgamma, otypes="d")


def erfinv(y):
    low, high = np.full_like(y, -6), np.full_like(y, 6)
    for _ in range(60):
        middle = (low + high) / 2
        below = np.vectorize(math.erf, otypes="d")(middle) < y
        low, high = np.where(below, middle, low), np.where(below, high, middle)
    return low


def put(x, key, value, combine=None):
    x = x.copy()
    x.__setitem__(key, value) if combine is None else combine.at(x, key, value)
    return x


def put_along(rule, include_self, combine):
    def expect(x, index, value):
        result = x.copy()
        for (row, column), own in np.ndenumerate(x):
            if given := list(value[row][index[row] % x.shape[1] == column]):
                result[row, column] = combine([own] * include_self + given)
        return {"Result": result}

    inputs = {"Input": normal(2, 4), "Index": np.array([[0, -1, 0], [2, 1, 1]]), "Value": normal(2, 3)}
    return Row("put_along_axis", inputs, expect, {"Axis": 1, "Reduce": rule, "Include_self": include_self})


def product(x, y, **attrs):
    def expect(a, b):
        return (a.swapaxes(-1, -2) if attrs.get("trans_x") else a) @ (b.swapaxes(-1, -2) if attrs.get("trans_y") else b)

    batch = ("X",) if len(x) > max(len(y), 2) else ()
    return Row("matmul_v2", {"X": normal(*x), "Y": normal(*y)}, expect, {**attrs, **V2}, batch=batch)


def running_extreme(op, function):
    def expect(x):
        values = function.accumulate(x, 1)
        return {"out": values, "indices": np.maximum.accumulate(np.where(x == values, np.arange(x.shape[1]), 0), 1)}

    return Row(op, {"x": normal(3, 5)}, expect, {"axis": 1})


def sorted_unique(x, axis=None):
    out, firsts, groups, counts = np.unique(x, True, True, True, axis)
    return {"Out": out, "Indices": firsts, "Index": groups.ravel(), "Counts": counts}


RANGES = {"axes": [1, 2], "starts": [-1, 3], "ends": [0, -1], "steps": [1, -2], "decrease_axes": [1]}

ROWS = [
    unary("tan", np.tan, -1, 1),
    unary("sinh", np.sinh),
    unary("cosh", np.cosh),
    unary("asinh", np.arcsinh),
    unary("acosh", np.arccosh, 1.5, 4),
    unary("atanh", np.arctanh, -0.8, 0.8),
    unary("expm1", np.expm1),
    unary("log2", np.log2, 0.5, 4),
    unary("log10", np.log10, 0.5, 4),
    unary("logit", lambda x: np.log(x / (1 - x)), 0.2, 0.8),
    unary("silu", lambda x: x / (1 + np.exp(-x))),
    unary("trunc", np.trunc),
    unary("lgamma", lgamma, 0.5, 20),
    unary("digamma", derivative(lgamma), -0.7, -0.3, tolerance=1e-4),
    unary("erfinv", erfinv, -0.9, 0.9),
    unary("share_data", lambda x: x, no_gradient=True),
    *[
        Row(f"{test.__name__}_v2", {"X": np.array([1, np.inf, -np.inf, np.nan])}, test, no_gradient=True)
        for test in (np.isfinite, np.isinf, np.isnan)
    ],
    Row("atan2", {"X1": normal(5, 4), "X2": normal(5, 4)}, np.arctan2),
    Row("lerp", {"X": normal(3, 4), "Y": normal(4), "Weight": normal(3, 1)}, lambda x, y, w: x + w * (y - x)),
    binary("minus", np.subtract),
    binary("elementwise_fmax", np.fmax),
    binary("elementwise_fmin", np.fmin),
    binary("elementwise_heaviside", np.heaviside),
    binary("elementwise_floordiv", np.floor_divide, attrs=V2),
    *[
        Row(op, {"X": SIGNED, "Y": DIVISORS}, function, V2)
        for op, function in {
            "elementwise_floordiv": np.floor_divide,
            "elementwise_mod": np.mod,
            "bitwise_and": np.bitwise_and,
            "bitwise_or": np.bitwise_or,
            "bitwise_xor": np.bitwise_xor,
            "gcd": np.gcd,
        }.items()
    ],
    Row("bitwise_not", {"X": MASK}, np.invert),
    Row("equal_all", {"X": SIGNED, "Y": SIGNED}, lambda x, y: np.array(True), V2),
    Row("equal_reduce", {"X": np.tile(DIVISORS, (2, 1)), "Y": DIVISORS}, lambda x, y: np.array([True])),
    Row("fill", {}, lambda: np.array([[1], [2]]), {"value": [1.0, 2.0], "shape": [2, 1], "dtype": 3}),
    Row("fill_zeros_like2", {"X": SIGNED}, lambda x: np.zeros(x.shape, "int32"), {"dtype": 2}),
    Row(
        "isclose",
        {"Input": np.array([1.0, 2]), "Other": np.array([1.05, 3])},
        lambda x, y: np.isclose(x, y, 0.1),
        {"rtol": "0.1", **V2},
        no_gradient=True,
    ),
    Row("trace", {"Input": normal(3, 4)}, lambda x: np.trace(x, 1), {"offset": 1, **V2}, batch=()),
    # Reductions
    unary("reduce_sum", np.sum, attrs={"reduce_all": True, **V2}),
    Row("reduce_sum", {"X": MASK}, lambda x: x.sum(1), {"dim": [1], **V2}),
    unary("reduce_amax", lambda x: x.max(1), attrs={"dim": [1]}),
    unary("reduce_amin", lambda x: x.min(1), attrs={"dim": [1]}),
    unary("l1_norm", lambda x: abs(x).sum().reshape(1)),
    unary("frobenius_norm", np.linalg.norm, attrs={"reduce_all": True, **V2}),
    *[
        unary("p_norm", lambda x, p=p: np.linalg.norm(x, p, 1, True), attrs={"porder": p, "axis": 1, "keepdim": True})
        for p in (0.0, 1.0, 2.0, 3.0, np.inf, -np.inf)
    ],
    unary("logsumexp", lambda x: np.log(np.exp(x).sum(1)), attrs={"axis": [1]}),
    Row("cumprod", {"X": normal(3, 4) * [1, 1, 0, 1]}, lambda x: x.cumprod(1), {"dim": 1}),
    unary("logcumsumexp", lambda x: np.logaddexp.accumulate(x, 1), attrs={"axis": 1}),
    running_extreme("cummax", np.maximum),
    running_extreme("cummin", np.minimum),
    # Products
    product((3,), (3,)),
    product((2, 4, 3), (3,)),
    product((3,), (2, 3, 4)),
    product((2, 4, 3), (5, 3), trans_y=True),
    product((2, 3, 3, 2), (3, 3, 4), trans_x=True),
    product((2, 1, 2, 3), (1, 3, 4, 3), trans_y=True),
    *[
        Row(
            "einsum",
            {"Operands": [normal(*shape) for shape in shapes]},
            lambda operands, equation=equation: np.einsum(equation, *operands),
            {"equation": equation},
            no_gradient=True,
            batch=(),
            bad=[({"equation": "i,i->ii"}, "arrow|does not fit")],
        )
        for equation, shapes in {
            "bik,bjk->jbi": [(2, 3, 4), (2, 5, 4)],
            "...ij,...k->k...i": [(2, 1, 3, 4), (5, 2)],
            "iij->j": [(3, 3, 2)],
        }.items()
    ],
    # Shapes
    Row("flatten_contiguous_range", {"X": normal(2, 3, 4)}, lambda x: x.reshape(len(x), 12), {"stop_axis": -1}),
    Row("squeeze2", {"X": normal(2, 1, 3)}, lambda x: x[:, 0], {"axes": [1, 2], **V2}),
    Row("tile", {"X": normal(2, 3)}, lambda x: np.tile(x, (2, 1, 2)), {"repeat_times": [2, 1, 2]}),
    Row(
        "expand_v2",
        {"X": normal(3, 1)},
        lambda x: np.broadcast_to(x, (2, len(x), 4)),
        {"shape": [2, -1, 4]},
        bad=[({"shape": [2, 4]}, "does not repeat")],
    ),
    Row("expand_as_v2", {"X": normal(4), "Y": integers(0, 1, 3, 4)}, lambda x, y: x + y, batch=("Y",)),
    Row("broadcast_tensors", {"X": [normal(3, 1), normal(4)]}, lambda x: list(np.broadcast_arrays(*x)), batch=()),
    Row("roll", {"X": normal(3, 4), "ShiftsTensor": np.array([-5])}, lambda x, n: np.roll(x, n[0], 1), {"axis": [1]}),
    # Positions
    Row(
        "slice",
        {"Input": normal(3)},
        lambda x: x[1],
        {"axes": [0], "starts": [1], "ends": [2], "decrease_axis": [0], **V2},
        batch=(),
    ),
    Row("gather", {"X": normal(2, 4), "Index": np.array(3)}, lambda x, i: x[:, i], {"axis": 1}),
    Row(
        "gather_nd", {"X": normal(3, 4), "Index": np.array([[-1, 1]])}, lambda x, i: x[tuple(i.T)], V2, batch=("Index",)
    ),
    Row(
        "set_value",
        {"Input": normal(2, 3, 4), "ValueTensor": normal(2)},
        lambda x, value: put(x, np.s_[:, -1, 3::-2], value),
        RANGES,
        batch=("Input",),
        bad=[({"ValueTensor": normal(3)}, "does not fit"), ({"starts": [3, 3]}, "outside axis 1")],
    ),
    Row(
        "set_value",
        {"Input": normal(2, 3, 4)},
        lambda x: put(x, np.s_[:, -1, 3::-2], 5),
        {**RANGES, "fp32_values": [5.0], "shape": [1]},
    ),
    Row("masked_select", {"X": normal(2, 3), "Mask": MASK}, lambda x, mask: {"Y": x[mask]}),
    *[
        Row(
            "index_put",
            {"x": normal(3, 4, 2), "indices": [np.array([[0], [-3]]), np.array([1, 3])], "value": normal(2, 1, 2)},
            lambda x, indices, value, add=add: {"out": put(x, tuple(indices), value, np.add if add else None)},
            {"accumulate": add},
            batch=(),
            bad=[({"indices": [np.array([3]), np.array([0])], "value": normal(2)}, "index 3 is outside")],
        )
        for add in (False, True)
    ],
    Row(
        "take_along_axis",
        {"Input": normal(2, 4), "Index": np.array([[0, -1, 0], [2, 1, 1]])},
        lambda x, index: {"Result": np.take_along_axis(x, index, 1)},
        {"Axis": 1},
    ),
    put_along("assign", True, lambda values: values[-1]),
    *[
        put_along(rule, include_self, combine)
        for rule, combine in {"add": np.sum, "mul": np.prod, "mean": np.mean, "amax": np.max}.items()
        for include_self in (True, False)
    ],
    Row(
        "repeat_interleave",
        {"X": normal(2, 3), "RepeatsTensor": np.array([2, 0, 1])},
        lambda x, n: x.repeat(n, 1),
        {"dim": 1},
    ),
    # Order
    Row(
        "top_k_v2",
        {"X": normal(2, 5, 3)},
        lambda x: {"Out": np.sort(x, 1)[:, :2], "Indices": np.argsort(x, 1)[:, :2]},
        {"k": 2, "axis": 1, "largest": False},
    ),
    Row("unique", {"X": integers(0, 4, 3, 4)}, sorted_unique, {"is_sorted": True, "dtype": 3}),
    Row(
        "unique",
        {"X": integers(0, 2, 2, 7)},
        lambda x: sorted_unique(x, 1),
        {"is_sorted": True, "axis": [1], "dtype": 3},
        batch=(),
    ),
    Row(
        "unique_consecutive",
        {"X": np.array([2, 2, 1, 2])},
        lambda x: {"Out": np.array([2, 1, 2]), "Index": np.array([0, 0, 1, 2]), "Counts": np.array([2, 1, 1])},
        batch=(),
    ),
    Row(
        "searchsorted",
        {"SortedSequence": np.array([1, 2, 2, 5]), "Values": integers(0, 7, 3, 4)},
        lambda line, values: np.searchsorted(line, values, "right"),
        {"right": True},
        batch=("Values",),
    ),
    # Draws whose outcome is certain. test_tensors.py checks the distributions.
    Row("bernoulli", {"X": MASK * 1.0}, lambda x: x, no_gradient=True),
    Row("poisson", {"X": np.zeros(3)}, lambda x: x, no_gradient=True, bad=[({"X": -np.ones(3)}, "mean cannot be")]),
    Row(
        "multinomial",
        {"X": np.eye(3)[::-1] * 2},
        lambda x: x.argmax(1)[:, None],
        no_gradient=True,
        bad=[({"num_samples": 2}, "only 1 weights")],
    ),
]

# Its test is in test_static.py.
TESTED_IN_PROGRAMS = ["with_tensor_attributes"]
