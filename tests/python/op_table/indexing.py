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
        bad=[({"X": np.int64([[4]])}, r"id 4 .* \[0, 4\)"), ({"depth": 0}, "positive"), ({"X": np.int64([1])}, "last")],
    ),
    Row(
        "one_hot_v2",
        {"X": np.int32([1, -1, 3]), "depth_tensor": np.int32([3])},
        lambda x, depth: np.int64(x[:, None] == np.arange(depth[0])),
        {"allow_out_of_range": True, "dtype": 3},
    ),
]

ROWS = SORTS + GATHERS
