import math

import numpy as np

from . import Row, Seq, integers, normal, uniform


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


erf = np.vectorize(math.erf, otypes=["float64"])


def unary(op, function, low=-3, high=3, **attrs):
    return Row(op, {"X": uniform(low, high, 5, 7)}, function, attrs)


def binary(op, function, make=normal):
    mismatch = [({"Y": make(3, 2)}, "do not broadcast")]
    return [
        Row(op, {"X": make(4, 3), "Y": make(4, 3)}, function, bad=mismatch),
        Row(op, {"X": make(2, 3, 4), "Y": make(3, 1)}, lambda x, y: function(x, y), {"axis": 1}),
        Row(op, {"X": make(3, 1), "Y": make(2, 1, 5)}, function, batch=("Y",)),
    ]


def positive(*shape):
    return uniform(0.5, 3, *shape)


def small(*shape):
    return integers(1, 4, *shape)


def truths(*shape):
    return normal(*shape) > 0


ROWS = [
    unary("abs", np.abs),
    unary("acos", np.arccos, -0.9, 0.9),
    unary("asin", np.arcsin, -0.9, 0.9),
    unary("atan", np.arctan),
    unary("brelu", lambda x: np.clip(x, -1, 2), t_min=-1, t_max=2),
    unary("ceil", np.ceil),
    unary("clip", lambda x: np.clip(x, -1, 0.5), min=-1, max=0.5),
    unary("cos", np.cos),
    unary("elu", lambda x: np.where(x > 0, x, 0.3 * np.expm1(x)), alpha=0.3),
    unary("erf", erf),
    unary("exp", np.exp),
    unary("floor", np.floor),
    unary("gelu", lambda x: x / 2 * (1 + erf(x / math.sqrt(2)))),
    unary("gelu", lambda x: x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))), approximate=True),
    unary("hard_shrink", lambda x: x * (abs(x) > 0.5)),
    unary("hard_sigmoid", lambda x: np.clip(0.2 * x + 0.5, 0, 1)),
    unary("hard_swish", lambda x: x * np.clip(x + 1, 0, 3) / 5, threshold=3, scale=5, offset=1),
    unary("increment", lambda x: x + 2, step=2),
    unary("leaky_relu", lambda x: np.where(x > 0, x, 0.02 * x)),
    unary("log", np.log, 0.1),
    unary("log1p", np.log1p, -0.5),
    unary("logsigmoid", lambda x: -np.logaddexp(0, -x), -100, 100),
    unary("pow", lambda x: x**1.7, 0.1, factor=1.7),
    unary("pow", lambda x: x**3, factor=3),
    unary("reciprocal", lambda x: 1 / x, 0.5),
    unary("relu", lambda x: np.maximum(x, 0)),
    unary("relu6", lambda x: np.clip(x, 0, 6), high=9),
    unary("round", np.round),
    unary("rsqrt", lambda x: x**-0.5, 0.5),
    unary("scale", lambda x: 0.1 * x + 2, scale=0.1, bias=2),
    unary("scale", lambda x: 3 * (x + 2), scale=3, bias=2, bias_after_scale=False),
    unary("scale", lambda x: x),
    unary("selu", lambda x: 2 * np.where(x > 0, x, 3 * np.expm1(x)), scale=2, alpha=3),
    unary("sigmoid", sigmoid),
    unary("sign", np.sign),
    unary("sin", np.sin),
    unary("soft_relu", lambda x: np.logaddexp(0, np.clip(x, -2, 2)), threshold=2),
    unary("softplus", lambda x: np.logaddexp(0, x), -100, 100),
    unary("softshrink", lambda x: np.sign(x) * np.maximum(abs(x) - 0.5, 0)),
    unary("softsign", lambda x: x / (1 + abs(x))),
    unary("sqrt", np.sqrt, 0.1),
    unary("square", np.square),
    unary("stanh", lambda x: 1.7159 * np.tanh(0.67 * x)),
    unary("swish", lambda x: x * sigmoid(2 * x), beta=2),
    unary("tanh", np.tanh),
    unary("tanh_shrink", lambda x: x - np.tanh(x)),
    unary("thresholded_relu", lambda x: x * (x > 1)),
    Row("relu", {"X": Seq(normal(5, 2), [2, 3])}, lambda x: Seq(np.maximum(x, 0), *x.lengths)),
    Row("scale", {"X": normal(3, 2), "ScaleTensor": normal(1)}, np.multiply, bad=[({"ScaleTensor": normal(2)}, "one")]),
    Row("clip", {"X": normal(9), "Min": np.array([-0.5]), "Max": np.array([0.5])}, np.clip),
    Row("cast", {"X": 9 * normal(4, 3)}, lambda x: x.astype("int32"), {"out_dtype": 2}, no_gradient=True),
    Row("cast", {"X": normal(4, 3)}, lambda x: x, {"out_dtype": 6}),
    Row("logical_not", {"X": truths(4, 3)}, np.logical_not),
    Row("sum", {"X": [normal(4, 3) for _ in range(21)]}, sum, bad=[({"X": [normal(2), normal(3)]}, "shapes")]),
    *binary("elementwise_add", np.add),
    *binary("elementwise_sub", np.subtract),
    *binary("elementwise_mul", np.multiply),
    *binary("elementwise_div", np.divide, positive),
    *binary("elementwise_max", np.maximum),
    *binary("elementwise_min", np.minimum),
    *binary("elementwise_pow", np.power, positive),
    *binary("elementwise_mod", np.mod, positive),
    *binary("elementwise_floordiv", np.floor_divide, small),
    Row("elementwise_div", {"X": small(3), "Y": small(3)}, np.floor_divide, bad=[({"Y": 0 * small(3)}, "by zero")]),
    Row("elementwise_mod", {"X": np.array([-7, 7]), "Y": np.array([3, -3])}, np.fmod),
    *binary("equal", np.equal, small),
    *binary("not_equal", np.not_equal, small),
    *binary("less_than", np.less, small),
    *binary("less_equal", np.less_equal, small),
    *binary("greater_than", np.greater, small),
    *binary("greater_equal", np.greater_equal, small),
    *binary("logical_and", np.logical_and, truths),
    *binary("logical_or", np.logical_or, truths),
    *binary("logical_xor", np.logical_xor, truths),
]
