import numpy as np

from . import Row, Seq, normal


def ragged(*row_shape):
    return Seq(normal(6, *row_shape), [2, 0, 4])


def nested(*row_shape):
    return Seq(normal(6, *row_shape), [2, 0, 1], [2, 0, 4])


def join(like, parts):
    """The parts as the innermost sequences of `like`."""
    return Seq(np.concatenate([like[:0], *parts]), *like.lengths[:-1], [len(part) for part in parts])


def pool(kind, function, make=ragged):
    def expect(x):
        rows = np.reshape([function(each) if len(each) else np.full(3, 9.0) for each in x.split()], (-1, 3))
        return Seq(rows, *x.lengths[:-1])

    bad = [({"X": normal(6, 3)}, "no LoD")]
    return Row("sequence_pool", {"X": make(3)}, expect, {"pooltype": kind, "pad_value": 9}, bad=bad)


def softmax(x):
    return join(x, [np.exp(each) / np.exp(each).sum() for each in x.split()])


def expand(level):
    return lambda x, y: join(x, [part for part, count in zip(x.split(), y.lengths[level]) for _ in range(count)])


def repeat(x, y):
    return np.repeat(x, np.int64(y.lengths[-1]), 0)


def pad(steps):
    def expect(x, value):
        lengths = np.int64(x.lengths[-1])
        out = np.zeros((len(lengths), steps or lengths.max(initial=0), *x.shape[1:])) + value
        for place, rows in zip(out, x.split()):
            place[: len(rows)] = rows
        return {"Out": Seq(out, *x.lengths[:-1]), "Length": lengths}

    return expect


def unpad(x, lengths):
    rows = x[np.arange(x.shape[1]) < lengths[:, None]]
    return Seq(rows[:, None] if x.ndim == 2 else rows, lengths)


def scatter(x, ids, updates):
    out = x.copy()
    np.add.at(out, (np.repeat(np.arange(len(x)), np.int64(ids.lengths[0])), ids[:, 0]), updates[:, 0])
    return out


def convolve(start, size):
    def expect(x, weight, padding=None):
        padding = np.zeros((size + abs(start), x.shape[1])) if padding is None else padding
        before = max(0, -start)
        windows = []
        for rows in x.split():
            padded = np.concatenate([padding[:before], rows, padding[before:]])
            windows += [padded[before + start + step :][:size].ravel() for step in range(len(rows))]
        return Seq(np.reshape(windows, (-1, len(weight))) @ weight, *x.lengths)

    return expect


def look_ahead(rows, weight):
    padded = np.concatenate([rows, 0 * weight])
    return sum(padded[k : k + len(rows)] * weight[k] for k in range(len(weight)))


def patches(images, sizes=None):
    """Windows of 2 by 3, 1 and 2 apart, with a margin of 1 above and 2 to the right."""
    padded = np.pad(images, [(0, 0), (0, 0), (1, 0), (0, 2)])
    own = [images.shape[2:]] * len(images) if sizes is None else -(-sizes // 2)
    parts = [
        [image[:, y : y + 2, x : x + 3].ravel() for y in range(height) for x in range(0, width, 2)]
        for image, (height, width) in zip(padded, own)
    ]
    return Seq(np.reshape([row for part in parts for row in part], (-1, 12)), map(len, parts))


def top_means(x, rows, columns):
    means = [
        [np.sort(channel)[::-1][:k].sum() / k for channel in row for k in (1, 3)]
        for each, height, width in zip(x.split(), rows.lengths[0], columns.lengths[0])
        for row in each.reshape(2, height, width).swapaxes(0, 1)
    ]
    return Seq(np.reshape(means, (-1, 4)), *rows.lengths)


WINDOWS = {"kernels": [2, 3], "strides": [1, 2], "paddings": [1, 0, 0, 2], "out_stride": [2, 2]}

ROWS = [
    pool("SUM", lambda x: x.sum(0)),
    pool("AVERAGE", lambda x: x.mean(0), nested),
    pool("SQRT", lambda x: x.sum(0) / np.sqrt(len(x))),
    pool("MAX", lambda x: x.max(0), nested),
    pool("FIRST", lambda x: x[0]),
    pool("LAST", lambda x: x[-1]),
    Row("sequence_softmax", {"X": nested(1)}, softmax),
    Row("sequence_expand", {"X": normal(3, 2), "Y": ragged(1)}, repeat, no_gradient=("Y",), batch=("X", "Y")),
    *(
        Row(
            "sequence_expand",
            {"X": Seq(normal(4, 2), [1, 1, 2]), "Y": nested(1)},
            expand(level),
            {"ref_level": level},
            no_gradient=("Y",),
            batch=("X", "Y"),
            bad=[({"ref_level": 2}, "2 LoD levels")],
        )
        for level in (-1, 0)
    ),
    Row(
        "sequence_expand_as",
        {"X": normal(3, 2), "Y": nested(1)},
        lambda x, y: Seq(repeat(x, y), *y.lengths),
        no_gradient=("Y",),
        batch=("X", "Y"),
        bad=[({"X": normal(2, 2)}, "2 rows but Y has 3 sequences")],
    ),
    Row(
        "sequence_concat",
        {"X": [nested(2), Seq(normal(4, 2), [2, 0, 1], [0, 3, 1])]},
        lambda x: join(x[0], [np.concatenate(parts) for parts in zip(*(each.split() for each in x))]),
        bad=[({"X": [ragged(2), Seq(normal(4, 2), [4])]}, "3 and 1 sequences")],
    ),
    Row("sequence_pad", {"X": nested(2, 3), "PadValue": normal(1)}, pad(None)),
    Row(
        "sequence_pad",
        {"X": ragged(2, 3), "PadValue": normal(2, 3)},
        pad(5),
        {"padded_length": 5},
        bad=[({"padded_length": 3}, "4 rows cannot be padded to 3"), ({"PadValue": normal(3)}, "one element")],
    ),
    *(
        Row(
            "sequence_unpad",
            {"X": x, "Length": np.int64([2, 0, 4])},
            unpad,
            bad=[({"Length": np.int64([2, 0, 5])}, r"5 is outside \[0, 4\]")],
        )
        for x in (normal(3, 4), normal(3, 4, 2, 3))
    ),
    Row(
        "sequence_slice",
        {"X": nested(2), "Offset": np.int64([[1], [0], [1]]), "Length": np.int64([[1], [0], [2]])},
        lambda x, offset, length: join(x, [each[a:][:n] for each, (a,), (n,) in zip(x.split(), offset, length)]),
        batch=("X", "Offset", "Length"),
        bad=[({"Length": np.int64([[2], [0], [2]])}, "sequence 0 has 2 rows")],
    ),
    Row("sequence_reverse", {"X": nested(2)}, lambda x: {"Y": join(x, [each[::-1] for each in x.split()])}),
    Row(
        "sequence_reshape",
        {"X": nested(3)},
        lambda x: Seq(x.reshape(-1, 2), *x.lengths[:-1], [length * 3 // 2 for length in x.lengths[-1]]),
        {"new_dim": 2},
        bad=[({"new_dim": 4}, "6 elements makes no whole rows of 4")],
    ),
    Row(
        "sequence_scatter",
        {"X": normal(3, 4), "Ids": Seq(np.int64([[1], [1], [0], [3], [2], [0]]), [2, 0, 4]), "Updates": ragged(1)},
        scatter,
        batch=("X", "Ids", "Updates"),
        bad=[({"X": normal(3, 3)}, r"id 3 is outside the range \[0, 3\)")],
    ),
    Row(
        "sequence_mask",
        {"X": np.int64([[2, 0], [3, 1]])},
        lambda x: {"Y": np.arange(x.max(initial=0)) < x[..., None]},
        {"out_dtype": 0},
    ),
    Row(
        "sequence_mask",
        {"X": np.int32([2, 0, 7]), "MaxLenTensor": np.int32([4])},
        lambda x, steps: {"Y": np.float32(np.arange(steps[0]) < x[:, None])},
        {"out_dtype": 5},
    ),
    Row(
        "sequence_conv",
        {"X": nested(2), "Filter": normal(8, 5)},
        convolve(-2, 4),
        {"contextLength": 4, "contextStart": -2},
        bad=[({"contextStride": 2}, "can only be 1"), ({"paddingTrainable": True}, "needs PaddingData")],
    ),
    *(
        Row(
            "sequence_conv",
            {"X": ragged(2), "Filter": normal(2 * size, 5), "PaddingData": normal(padding, 2)},
            convolve(start, size),
            {"contextLength": size, "contextStart": start, "paddingTrainable": True},
        )
        for start, size, padding in [(-2, 5, 4), (1, 2, 2), (-3, 2, 3)]
    ),
    Row(
        "row_conv",
        {"X": nested(5), "Filter": normal(3, 5)},
        lambda x, weight: join(x, [look_ahead(each, weight) for each in x.split()]),
    ),
    Row(
        "row_conv",
        {"X": normal(2, 4, 5), "Filter": normal(3, 5)},
        lambda x, weight: np.reshape([look_ahead(each, weight) for each in x], x.shape),
    ),
    Row(
        "sequence_topk_avg_pooling",
        {"X": Seq(normal(36), [20, 0, 16]), "ROW": ragged(1), "COLUMN": Seq(normal(8, 1), [5, 1, 2])},
        top_means,
        {"topks": [1, 3], "channel_num": 2},
        no_gradient=("ROW", "COLUMN"),
        batch=("X", "ROW", "COLUMN"),
        bad=[({"channel_num": 3}, "20 elements")],
    ),
    Row("im2sequence", {"X": normal(2, 2, 3, 4)}, patches, WINDOWS, bad=[({"kernels": [5, 1]}, "does not fit")]),
    Row("im2sequence", {"X": normal(2, 2, 3, 4), "Y": np.int64([[6, 8], [3, 4]])}, patches, WINDOWS),
    Row(
        "lod_reset",
        {"X": ragged(2)},
        lambda x: Seq(x, [1, 5]),
        {"target_lod": [0, 1, 6]},
        batch=(),
        bad=[({"target_lod": [0, 7]}, "6 rows")],
    ),
    Row("lod_reset", {"X": normal(6, 2), "Y": ragged(1)}, lambda x, y: Seq(x, *y.lengths), no_gradient=("Y",)),
]
