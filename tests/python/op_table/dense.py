import numpy as np

from . import Row, Seq, integers, normal


def softmax(x, axis=-1):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


def matmul(x_shape, y_shape, function=np.matmul, batch=(), **attrs):
    return Row("matmul", {"X": normal(*x_shape), "Y": normal(*y_shape)}, function, attrs, batch=batch)


def transposed(x):
    return np.swapaxes(x, -1, -2)


def reductions(op, function, make=normal):
    return [
        Row(op, {"X": make(4, 3, 5)}, lambda x: function(x, 1), {"dim": [1]}, bad=[({"dim": [3]}, "axis 3")]),
        Row(
            op,
            {"X": make(4, 3, 5)},
            lambda x: function(x, (0, 2), keepdims=True),
            {"dim": [0, -1], "keep_dim": True},
            batch=(),
        ),
        Row(op, {"X": make(3, 2)}, lambda x: function(x).reshape(1), {"reduce_all": True}, batch=()),
    ]


TABLE = normal(6, 3)
OUT_OF_RANGE = [({"Ids": np.full((4, 1), 6)}, r"id 6 .* \[0, 6\)"), ({"Ids": np.full((4, 1), -2)}, "id -2")]

ROWS = [
    Row(
        "mul",
        {"X": normal(7, 19), "Y": normal(19, 70)},
        np.matmul,
        bad=[({"Y": normal(2, 3)}, "19 columns but Y has 2")],
    ),
    Row(
        "mul",
        {"X": Seq(normal(5, 2, 3), [2, 3]), "Y": normal(6, 1)},
        lambda x, y: Seq(x.reshape(-1, 6) @ y, *x.lengths),
    ),
    Row("mul", {"X": normal(4, 2, 3), "Y": normal(3, 2, 5)}, lambda x, y: np.tensordot(x, y, 1), {"x_num_col_dims": 2}),
    matmul((2, 3, 4), (2, 4, 5), batch=("X", "Y")),
    matmul((2, 3, 4), (4, 5), batch=("X",)),
    matmul((3, 4), (2, 4, 5), batch=("Y",)),
    matmul((2, 4, 3), (5, 4), lambda x, y: 0.5 * transposed(x) @ y.T, transpose_X=True, transpose_Y=True, alpha=0.5),
    matmul((2, 2, 3, 4), (2, 2, 5, 4), lambda x, y: x @ transposed(y), transpose_Y=True),
    matmul((4,), (2, 4, 5)),
    matmul((2, 3, 4), (4,)),
    matmul((4,), (4,), lambda x, y: (x @ y).reshape(1)),
    Row("softmax", {"X": normal(4, 37)}, softmax),
    Row("softmax", {"X": normal(2, 3, 5)}, lambda x: softmax(x, 1), {"axis": 1}),
    Row("log_softmax", {"X": normal(4, 37)}, lambda x: np.log(softmax(x))),
    Row("log_softmax", {"X": normal(2, 3, 5)}, lambda x: np.log(softmax(x, 1)), {"axis": 1}),
    Row("lookup_table", {"Ids": integers(0, 6, 4, 1), "W": TABLE}, lambda ids, w: w[ids[:, 0]], bad=OUT_OF_RANGE),
    Row(
        "lookup_table",
        {"Ids": Seq([[1], [2], [1]], [1, 2]), "W": TABLE},
        lambda ids, w: Seq(w[ids[:, 0]] * (ids != 2), *ids.lengths),
        {"padding_idx": 2, "is_sparse": True},
    ),
    Row("lookup_table_v2", {"Ids": integers(0, 6, 4, 2), "W": TABLE}, lambda ids, w: w[ids], bad=OUT_OF_RANGE),
    Row(
        "concat",
        {"X": [normal(2, 3, 2), normal(2, 1, 2)]},
        lambda x: np.concatenate(x, 1),
        {"axis": -2},
        bad=[({"axis": 0}, "differ on axis 1")],
    ),
    Row(
        "concat",
        {"X": [Seq(normal(3, 2), [1, 2]), Seq(normal(1, 2), [1])]},
        lambda x: Seq(np.concatenate(x), x[0].lengths[0] + x[1].lengths[0]),
    ),
    Row(
        "concat", {"X": [normal(2, 3), normal(2, 1)], "AxisTensor": np.array([1])}, lambda x, axis: np.concatenate(x, 1)
    ),
    *reductions("reduce_sum", np.sum),
    *reductions("reduce_mean", np.mean),
    *reductions("reduce_max", np.max),
    *reductions("reduce_min", np.min),
    *reductions("reduce_prod", np.prod),
    *reductions("reduce_all", np.all, lambda *shape: normal(*shape) > -1),
    *reductions("reduce_any", np.any, lambda *shape: normal(*shape) > 1),
    Row("reduce_prod", {"X": np.array([[2, 0, 3.0], [0, 0, 1]])}, lambda x: x.prod(1), {"dim": [1]}, no_gradient=True),
    Row("mean", {"X": normal(40, 30)}, lambda x: x.mean().reshape(1)),
    Row("arg_max", {"X": normal(4, 50, 3)}, lambda x: x.argmax(1), {"axis": 1}, no_gradient=True),
    Row(
        "arg_min",
        {"X": normal(4, 50)},
        lambda x: x.argmin(1)[:, None],
        {"axis": -1, "keepdims": True},
        no_gradient=True,
    ),
]
