import numpy as np

from . import Row, Seq, integers, normal

# In test_shape_layers.py.
TESTED_IN_PROGRAMS = ["tensor_array_to_tensor", "cut_into_array", "slice_array_grad", "strided_slice_array_grad"]
TESTED_IN_PROGRAMS += [
    "sampling_id",
    "shuffle_batch",
    "tdm_sampler",
    "random_crop",
    "randint",
    "randperm",
    "cvm_grad",
    "filter_by_instag_grad",
]


def i32(*values):
    return np.int32(values)


def each(*values):
    return [i32(value) for value in values]


def same_sequences(change):
    return lambda x, *rest: Seq(change(np.asarray(x)), *x.lengths)


def versions(op, *arguments, **options):
    return [Row(op + suffix, *arguments, **options) for suffix in ("", "2")]


VIEWS = [
    *versions(
        "reshape",
        {"X": Seq(normal(3, 4, 2), [1, 2])},
        same_sequences(lambda x: x.reshape(len(x), 4, 1, 2)),
        {"shape": [0, 0, 1, -1]},
        bad=[
            ({"shape": [5, -1]}, r"\[3, 4, 2\] cannot take the shape \[5, -1\]"),
            ({"shape": [25]}, "cannot take"),
            ({"shape": [0, 0, 0, 0]}, "cannot take"),
            ({"shape": [2**30] * 4}, "cannot take"),
            ({"shape": [-1, -1]}, "more than one -1"),
            ({"shape": [-2, 12]}, "below -1"),
        ],
    ),
    Row("reshape2", {"X": normal(3, 4), "Shape": i32(-1, 2)}, lambda x, _: x.reshape(-1, 2)),
    Row("reshape2", {"X": normal(3, 4), "ShapeTensor": each(2, -1, 2)}, lambda x, _: x.reshape(2, -1, 2)),
    *versions(
        "squeeze",
        {"X": normal(3, 1, 2, 1)},
        lambda x: x[..., 0],
        {"axes": [-1]},
        bad=[({"axes": [2]}, "size 2, not 1"), ({"axes": [4]}, "axis 4")],
    ),
    Row("squeeze2", {"X": normal(3, 1, 2, 1)}, lambda x: x[:, 0, :, 0]),
    *versions(
        "unsqueeze",
        {"X": normal(3, 2)},
        lambda x: x[None, :, None, :, None],
        {"axes": [1, 0, -1]},
        bad=[({"axes": [3]}, "axis 3"), ({"axes": [0] * 8}, "at most 9")],
    ),
    Row("unsqueeze2", {"X": normal(3, 2), "AxesTensor": i32(1)}, lambda x, _: x[:, None]),
    *versions(
        "flatten", {"X": normal(3, 2, 4)}, lambda x: x.reshape(-1, 4), {"axis": 2}, bad=[({"axis": 4}, "0 to 3")]
    ),
]

ORDERS = [
    *versions(
        "transpose",
        {"X": normal(3, 5, 4)},
        lambda x: x.transpose(2, 0, 1),
        {"axis": [2, 0, 1]},
        bad=[({"axis": [0, 0, 1]}, "twice"), ({"axis": [1, 0]}, "2 axes"), ({"axis": [0, 1, 3]}, "axis 3")],
    ),
    Row(
        "reverse",
        {"X": normal(3, 2, 4)},
        lambda x: x[::-1, :, ::-1],
        {"axis": [0, -1]},
        bad=[({"axis": [3]}, "axis 3")],
    ),
]

SLICES = [
    Row(
        "slice",
        {"Input": Seq(normal(3, 4, 5), [1, 2])},
        same_sequences(lambda x: x[:, -1, 1:]),
        {"axes": [1, 2], "starts": [-1, 1], "ends": [99, 99], "decrease_axis": [1]},
        bad=[
            ({"starts": [4, 0]}, "index 4 is outside axis 1"),
            ({"starts": [0, 0]}, "has the size 4"),
            ({"ends": [1]}, "2 axes but 1 ends"),
            ({"axes": [1, 1]}, "twice"),
        ],
    ),
    Row("slice", {"Input": normal(4, 2)}, lambda x: x[1:-1], {"axes": [0], "starts": [1], "ends": [-1]}),
    Row("slice", {"Input": normal(4, 2)}, lambda x: x[3:1], {"axes": [0], "starts": [3], "ends": [1]}),
    Row(
        "slice",
        {"Input": normal(4, 5), "StartsTensor": i32(1, -3), "EndsTensorList": each(3, -1)},
        lambda x, *_: x[1:3, -3:-1],
        {"axes": [0, 1]},
    ),
    Row(
        "strided_slice",
        {"Input": normal(5, 6, 4)},
        lambda x: x[::2, 4::-3, -1:0:-1],
        {"axes": [0, 1, 2], "starts": [0, 4, -1], "ends": [9, -1, 0], "strides": [2, -3, -1]},
        bad=[({"strides": [1, 0, 1]}, "cannot be 0")],
    ),
    Row(
        "strided_slice",
        {"Input": normal(5, 6), "StridesTensor": i32(2)},
        lambda x, _: x[:, 1::2],
        {"axes": [1], "starts": [1], "ends": [6]},
    ),
]

PARTS = [
    Row(
        "split",
        {"X": Seq(normal(3, 6), [1, 2])},
        lambda x: [Seq(part, *x.lengths) for part in np.split(x, 3, 1)],
        {"num": 3, "axis": 1},
        bad=[({"X": normal(3, 7)}, "7 does not divide into 3"), ({"num": 2}, "3 parts")],
    ),
    Row(
        "split",
        {"X": normal(6, 2)},
        lambda x: np.split(x, [1, 4]),
        {"sections": [1, -1, 2]},
        refuses_empty="more than the size 0",
        bad=[({"sections": [1, 1, 1]}, "add up to 3"), ({"sections": [-1, -1, 1]}, "only one")],
    ),
    Row(
        "split",
        {"X": normal(3, 5), "AxisTensor": i32(-1), "SectionsTensorList": each(2, 0, -1)},
        lambda x, *_: np.split(x, [2, 2], 1),
    ),
    Row(
        "stack",
        {"X": [normal(3, 2) for _ in range(4)]},
        lambda parts: {"Y": np.stack(parts, -1)},
        {"axis": -1},
        bad=[({"X": [normal(3, 2), normal(2, 3)]}, "shapes"), ({"axis": 3}, "axis 3")],
    ),
    Row("stack", {"X": [normal(3, 2)]}, lambda parts: {"Y": np.stack(parts)}),
    Row(
        "unstack",
        {"X": normal(3, 2, 4)},
        lambda x: {"Y": [x[:, 0], x[:, 1]]},
        {"axis": 1, "num": 2},
        bad=[({"axis": 2}, "2 outputs")],
    ),
    Row("unbind", {"X": normal(3, 2)}, list, batch=()),
]

TILES = [
    Row(
        "expand",
        {"X": normal(3, 1, 2, 1)},
        lambda x: np.tile(x, (2, 3, 1, 4)),
        {"expand_times": [2, 3, 1, 4]},
        bad=[({"expand_times": [2]}, "4 axes"), ({"expand_times": [1, -1, 1, 1]}, "negative")],
    ),
    Row("expand", {"X": normal(3, 2), "ExpandTimes": i32(0, 2)}, np.tile),
    Row(
        "expand_as",
        {"X": normal(3, 2), "target_tensor": integers(0, 9, 3, 6)},
        lambda x, _: np.tile(x, 3),
        bad=[({"X": normal(3, 4)}, "not a multiple")],
    ),
]

MEASURES = [
    Row("shape", {"Input": normal(3, 2)}, lambda x: i32(*x.shape), no_gradient=True),
    Row("size", {"Input": normal(3, 2)}, lambda x: np.int64([x.size]), no_gradient=True),
    Row("is_empty", {"X": normal(3, 2)}, lambda x: np.array([x.size == 0]), no_gradient=True),
]


def arange(dtype, start, end, step, **options):
    inputs = {slot: np.array([value], dtype) for slot, value in {"Start": start, "End": end, "Step": step}.items()}
    return Row("range", inputs, lambda *_: np.arange(start, end, step, dtype), no_gradient=True, batch=(), **options)


SERIES = [
    arange("float64", 1, 3, 0.25, bad=[({"Step": np.zeros(1)}, "cannot be 0"), ({"End": np.full(1, np.nan)}, "nan")]),
    arange("int32", 7, -3, -3),
    arange("int64", 2**60, 2**60 + 1200, 2),
    arange("int64", 3, 1, 1),
    Row(
        "linspace",
        {"Start": np.float64([1]), "Stop": np.float64([-2]), "Num": i32(5)},
        lambda start, stop, num: np.linspace(start[0], stop[0], num[0]),
        no_gradient=True,
        batch=(),
        bad=[({"Num": i32(-1)}, "cannot be -1")],
    ),
]


def regrouped(parts, order, shape):
    return lambda x: x.reshape(len(x), *parts).transpose(0, *order).reshape(len(x), *shape)


def shifted_in_time(x):
    clips = np.pad(x.reshape(-1, 3, 5, 2, 1), [(0, 0), (1, 1), (0, 0), (0, 0), (0, 0)])
    return np.concatenate([clips[:, :-2, :1], clips[:, 2:, 1:2], clips[:, 1:-1, 2:]], 2).reshape(x.shape)


def patches(x):
    padded = np.pad(x, [(0, 0), (0, 0), (1, 0), (2, 1)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (2, 3), (2, 3))[:, :, ::2, :, :, ::2]
    return {"Y": windows.transpose(0, 1, 4, 5, 2, 3).reshape(len(x), 8, 8)}


MOVES = [
    Row("flip", {"X": normal(3, 2)}, lambda x: x[:, ::-1], {"dims": [1]}),
    Row("roll", {"X": normal(3, 4)}, lambda x: np.roll(x, -5), {"shifts": [-5]}, bad=[({"dims": [0, 1]}, "one shift")]),
    Row("roll", {"X": normal(3, 4)}, lambda x: np.roll(x, (1, 7), (0, 1)), {"shifts": [1, 7], "dims": [0, -1]}),
    Row(
        "pixel_shuffle",
        {"X": normal(2, 8, 3, 2)},
        regrouped((2, 2, 2, 3, 2), (1, 4, 2, 5, 3), (2, 6, 4)),
        {"upscale_factor": 2},
        bad=[({"upscale_factor": 3}, "8 does not divide by 9"), ({"upscale_factor": 0}, "cannot be 0")],
    ),
    Row("shuffle_channel", {"X": normal(2, 6, 1, 2)}, lambda x: x[:, [0, 3, 1, 4, 2, 5]], {"group": 2}),
    Row(
        "space_to_depth",
        {"X": normal(2, 8, 2, 4)},
        regrouped((2, 2, 2, 2, 4), (3, 4, 1, 5, 2), (32, 1, 2)),
        bad=[({"X": normal(2, 8, 3, 4)}, "height of 3")],
    ),
    Row("temporal_shift", {"X": normal(6, 5, 2, 1)}, shifted_in_time, {"seg_num": 3}, bad=[({"seg_num": 4}, "by 4")]),
    Row(
        "unfold",
        {"X": normal(2, 2, 4, 3)},
        patches,
        {"kernel_sizes": [2, 2], "strides": [2, 1], "paddings": [1, 2, 0, 1], "dilations": [1, 2]},
        bad=[({"kernel_sizes": [6, 1]}, "does not fit"), ({"strides": [0, 1]}, "positive")],
    ),
]

BOXES = [
    Row(
        "crop",
        {"X": normal(3, 5)},
        lambda x: x[:, 1:3],
        {"shape": [-1, 2], "offsets": [0, 1]},
        bad=[({"offsets": [0, 4]}, "does not fit"), ({"offsets": [0, -1]}, "cannot have"), ({"shape": [1]}, "1 sizes")],
    ),
    Row("crop", {"X": normal(3, 5), "Y": integers(0, 2, 3, 2), "Offsets": i32(0, 3)}, lambda x, *_: x[:, 3:]),
    Row("crop_tensor", {"X": normal(3, 5), "Shape": i32(-1, 2), "OffsetsTensor": each(0, 2)}, lambda x, *_: x[:, 2:4]),
    Row(
        "pad",
        {"X": normal(3, 4)},
        lambda x: np.pad(x[:, 1:], [(1, 2), (0, 3)], constant_values=0.1),
        {"paddings": [1, 2, -1, 3], "pad_value": 0.1},
        bad=[({"paddings": [1, 2]}, "two for each"), ({"paddings": [0, 0, -3, -3]}, "leave nothing")],
    ),
    *(
        Row(
            "pad2d",
            {"X": normal(2, 4, 4, 3), "Paddings": i32(1, 0, 2, 2)},
            lambda x, _, mode=mode, at=at: np.pad(x, [(0, 0)] * at + [(1, 0), (2, 2)] + [(0, 0)] * (2 - at), mode),
            {"mode": mode, "data_format": layout},
            bad=[({"Paddings": i32(4, 0, 0, 0)}, "reflected by 4")] if mode == "reflect" else [],
        )
        for mode in ("constant", "reflect", "edge")
        for at, layout in ((1, "NHWC"), (2, "NCHW"))
    ),
    Row(
        "pad_constant_like",
        {"X": integers(0, 2, 3, 5), "Y": normal(3, 2)},
        lambda x, y: np.pad(y, [(0, 0), (0, 3)], constant_values=2),
        {"pad_value": 2},
        bad=[({"Y": normal(3, 6)}, "does not fit")],
    ),
    Row(
        "meshgrid",
        {"X": [normal(3), normal(2), normal(4)]},
        lambda vectors: list(np.meshgrid(*vectors, indexing="ij")),
    ),
]

ROWS = MOVES + BOXES + VIEWS + ORDERS + SLICES + PARTS + TILES + MEASURES + SERIES
