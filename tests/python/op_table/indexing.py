import numpy as np

from . import Row, Seq, integers, normal


def sorted_along(x, axis, descending=False, count=None):
    order = np.argsort(-x if descending else x, axis, kind="stable")[..., :count]
    return {"Out": np.take_along_axis(x, order, axis), "Indices": order}


SORTS = [
    Row(
        "top_k",
        {"X": normal(3, 2, 7)},
        lambda x: sorted_along(x, -1, True, 3),
        {"k": 3},
        bad=[({"k": 8}, "k is 8"), ({"k": -1}, "cannot be -1")],
    ),
    Row("top_k", {"X": integers(0, 9, 3, 200), "K": np.int32([5])}, lambda x, k: sorted_along(x, -1, True, k[0])),
    Row("argsort", {"X": normal(3, 5, 2)}, lambda x: sorted_along(x, 1), {"axis": 1}, bad=[({"axis": 3}, "axis 3")]),
    Row("argsort", {"X": np.int32(integers(-4, 4, 3, 50))}, lambda x: sorted_along(x, 1, True), {"descending": True}),
    Row("cumsum", {"X": normal(3, 4)}, lambda x: x.cumsum(1), bad=[({"axis": 2}, "axis 2")]),
    Row("cumsum", {"X": normal(3, 4)}, lambda x: x.cumsum(), {"flatten": True}),
    Row("cumsum", {"X": normal(9, 3)}, lambda x: x.sum(1)[:, None] - x.cumsum(1), {"exclusive": True, "reverse": True}),
    Row("cumsum", {"X": integers(-9, 9, 3, 4)}, lambda x: x.cumsum(1) - x, {"exclusive": True}),
    Row(
        "cumsum",
        {"X": normal(3, 4)},
        lambda x: x[::-1].cumsum(0)[::-1] - x,
        {"axis": 0, "exclusive": True, "reverse": True},
    ),
]

GATHERS = [
    Row(
        "gather",
        {"Index": np.int32([[2], [0], [2]]), "X": normal(4, 2, 3)},
        lambda index, x: x[index[:, 0]],
        bad=[
            ({"Index": np.int64([4])}, r"4 at position 0 is outside the range \[0, 4\)"),
            ({"Index": integers(0, 1, 2, 2)}, r"\[n, 1\]"),
        ],
    ),
    Row(
        "index_select",
        {"X": normal(3, 4, 2), "Index": np.int64([3, 3, 0, 1, 3])},
        lambda x, index: x[:, index],
        {"dim": 1},
        bad=[({"Index": np.int64([-1])}, "outside")],
    ),
    Row(
        "index_sample",
        {"X": normal(3, 4), "Index": integers(0, 4, 3, 6)},
        lambda x, index: np.take_along_axis(x, index, 1),
        bad=[({"Index": integers(0, 4, 2, 6)}, "shape")],
    ),
    Row(
        "one_hot",
        {"X": Seq(integers(0, 4, 3, 1), [1, 2])},
        lambda x: Seq(np.eye(4, dtype="float32")[x[:, 0]], *x.lengths),
        {"depth": 4},
        bad=[
            ({"X": np.int64([[4]])}, r"index 4 .* \[0, 4\)"),
            ({"depth": 0}, "positive"),
            ({"X": np.int64([1])}, "last"),
        ],
    ),
    Row(
        "one_hot_v2",
        {"X": np.int32([1, -1, 3]), "depth_tensor": np.int32([3])},
        lambda x, depth: np.int64(x[:, None] == np.arange(depth[0])),
        {"allow_out_of_range": True, "dtype": 3},
    ),
]


def added(index, updates, x):
    out = x.copy()
    np.add.at(out, tuple(np.moveaxis(index, -1, 0)), updates)
    return out


def scattered(overwrite):
    def expect(ids, updates, x):
        out = x.copy()
        for row in ids:
            out[row] = updates[ids == row][-1] if overwrite else updates[ids == row].sum(0)
        return out

    inputs = {"Ids": np.int64([1, 3, 1]), "Updates": normal(3, 2), "X": normal(5, 2)}
    return Row("scatter", inputs, expect, {"overwrite": overwrite}, bad=[({"Ids": np.int64([1, 5, 1])}, "index 5")])


SCATTERS = [
    Row(
        "gather_nd",
        {"Index": integers(0, 3, 5, 2, 2), "X": normal(3, 4, 2)},
        lambda index, x: x[index[..., 0], index[..., 1]],
        bad=[({"Index": np.int64([[0, 4]])}, r"index 4 .* \[0, 4\)"), ({"Index": integers(0, 1, 2, 4)}, "0 to 3")],
    ),
    Row(
        "scatter_nd_add",
        {"Index": integers(0, 2, 7, 2), "Updates": normal(7, 2), "X": normal(3, 4, 2)},
        added,
        bad=[({"Updates": normal(7, 3)}, "shape")],
    ),
    scattered(True),
    scattered(False),
    Row(
        "multiplex",
        {"Ids": np.int32([[1], [0], [1]]), "X": [normal(3, 2, 2), normal(3, 2, 2)]},
        lambda ids, x: np.where(ids[..., None], x[1], x[0]),
        bad=[({"Ids": np.int32([[1], [2], [1]])}, "index 2")],
    ),
    Row(
        "shard_index",
        {"X": np.int64([[0], [6], [7], [13], [14], [19]])},
        lambda x: np.where(x // 7 == 1, x - 7, -1),
        {"index_num": 20, "nshards": 3, "shard_id": 1},
        bad=[({"index_num": 19}, "index 19"), ({"shard_id": 3}, "no shard 3")],
    ),
]


def distinct(x):
    values = list(dict.fromkeys(x))
    places = np.int32([values.index(each) for each in x])
    return {"Out": np.array(values, x.dtype), "Index": places, "Count": np.int32(np.bincount(places))}


def whole(op, test, *special):
    return Row(op, {"X": np.append(normal(40), special)}, lambda x: np.array([test(x)]), no_gradient=True)


SEARCHES = [
    Row("where_index", {"Condition": normal(3, 2, 4) > 0}, np.argwhere),
    Row("where_index", {"Condition": np.float64([0, 0.5, -256])}, np.argwhere, no_gradient=True),
    Row("unique_with_counts", {"X": integers(-3, 3, 20)}, distinct, {"dtype": 2}, bad=[({"dtype": 5}, "int32 or")]),
    Row(
        "unique",
        {"X": np.float64([0.5, 0, -0.0, 2, 0.5])},
        lambda x: {slot: value for slot, value in distinct(x).items() if slot != "Count"},
        no_gradient=True,
    ),
    *(
        row
        for special in (0, np.nan, -np.inf)
        for row in (
            whole("isfinite", lambda x: np.isfinite(x).all(), special),
            whole("isinf", lambda x: np.isinf(x).any(), special),
            whole("isnan", lambda x: np.isnan(x).any(), special),
        )
    ),
    *(
        Row(
            "allclose",
            {"Input": np.float64([1, np.inf, a]), "Other": np.float64([1.05, np.inf, b])},
            lambda x, y: np.array([np.allclose(x, y, 0.1, equal_nan=True)]),
            {"rtol": 0.1, "equal_nan": True},
            no_gradient=True,
        )
        for a, b in ((np.nan, np.nan), (1, np.inf), (1, 2), (np.nan, 1))
    ),
    Row(
        "similarity_focus",
        {"X": np.float64([[[[9, 8, 1], [7, 2, 3]], [[0, 0, 0], [0, 0, 0]]]])},
        lambda x: np.broadcast_to([[1.0, 0, 0], [0, 0, 1]], x.shape),
        {"axis": 1, "indexes": [0]},
        no_gradient=True,
        bad=[({"indexes": [2]}, "index 2")],
    ),
]

ROWS = SORTS + GATHERS + SCATTERS + SEARCHES
