"""paddle.nn.functional and the layers that wrap it, against NumPy, eagerly and in a graph."""

import numpy as np
import pytest

import paddle
from op_table.elementwise import sigmoid
from paddle import fluid, nn
from paddle.fluid.layers.utils import flatten
from paddle.nn import functional as F
from support import close, run

RANDOM = np.random.RandomState(0)
X, Y, Z = RANDOM.randn(3, 4, 3)
P = RANDOM.uniform(0.1, 0.9, (4, 3))
SOFT = P / P.sum(1, keepdims=True)
IDS, WEIGHTS, SIGNS = np.int64([2, 0, 1, 2]), np.float64([1, 2, 3]), np.float64([1, -1, -1, 1])
IMAGES, FILTERS = RANDOM.randn(2, 4, 4, 6), RANDOM.randn(3, 4, 2, 2)
SIGNALS = IMAGES[:, :, 0]
LOGS = X - np.log(np.exp(X).sum(1, keepdims=True))
PICKED = LOGS[range(4), IDS]
LOGISTIC = -P * np.log(sigmoid(X)) - (1 - P) * np.log(sigmoid(-X))
COSINES = (X * Y).sum(1) / np.linalg.norm(X, axis=1) / np.linalg.norm(Y, axis=1)
WINDOWS = IMAGES.reshape(2, 4, 2, 2, 3, 2)
PATCHES = np.lib.stride_tricks.sliding_window_view(IMAGES, (2, 2), (2, 3))


def standardized(x, axes):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 1e-5)


def spread(x, taps):
    """A transposed convolution along signals, with a stride of 2 and one more place at the end."""
    out = np.zeros((len(x), taps.shape[1], 2 * x.shape[2] + 1))
    for tap in range(2):
        out[:, :, tap : tap - 2 : 2] += np.einsum("ncl,cf->nfl", x, taps[:, :, tap])
    return out


def attention(q, k, v):
    scores = np.exp(np.einsum("bqhd,bkhd->bhqk", q, k) / np.sqrt(q.shape[3])) * np.tri(q.shape[1])
    return np.einsum("bhqk,bkhd->bqhd", scores / scores.sum(3, keepdims=True), v)


def transduced(logs):
    """The two ways to emit the label 1 in two steps."""
    early, late = logs[0, 0, 1] + logs[0, 1, 0], logs[0, 0, 0] + logs[1, 0, 1]
    return -(np.logaddexp(early, late) + logs[1, 1, 0])


def relu(x):
    return np.maximum(x, 0)


def distance(x, y):
    return np.linalg.norm(x - y + 1e-6, axis=1)


# The function or a maker of the layer, its inputs, and the result.
CASES = {
    "relu6": (F.relu6, [X * 9], np.clip(X * 9, 0, 6)),
    "hardswish": (nn.Hardswish(), [X * 3], X * 3 * np.clip(X * 3 + 3, 0, 6) / 6),
    "hardtanh": (nn.Hardtanh(max=0.5), [X], np.clip(X, -1, 0.5)),
    "leaky_relu": (nn.LeakyReLU(), [X], np.maximum(X, X / 100)),
    "softplus": (nn.Softplus(2), [X], np.logaddexp(0, 2 * X) / 2),
    "prelu": (F.prelu, [X, WEIGHTS], np.where(X > 0, X, X * WEIGHTS)),
    "glu": (nn.GLU(0), [X], X[:2] * sigmoid(X[2:])),
    "log_softmax": (nn.LogSoftmax(), [X], LOGS),
    "softmax of a number": (F.softmax, [X[0, 0]], 1),
    "linear": (F.linear, [X, Y.T, SIGNS], X @ Y.T + SIGNS),
    "linear with a row as bias": (F.linear, [X, Y.T, SIGNS[None]], X @ Y.T + SIGNS),
    "embedding": (lambda ids, table: F.embedding(ids, table, -2), [IDS, X], X[IDS] * (IDS != 2)[:, None]),
    "one_hot": (lambda ids: F.one_hot(ids, 3), [IDS], np.eye(3)[IDS]),
    "constant pad": (lambda x: F.pad(x, [1, 0, 0, 2]), [X], np.pad(X, [(1, 0), (0, 2)])),
    "circular pad": (nn.Pad1D([1, 2], "circular"), [SIGNALS], np.pad(SIGNALS, [(0, 0), (0, 0), (1, 2)], "wrap")),
    "pad by a tensor": (
        lambda x, sides: F.pad(x, sides, "reflect", data_format="NHWC"),
        [IMAGES, np.int32([1, 0, 0, 2])],
        np.pad(IMAGES, [(0, 0), (0, 2), (1, 0), (0, 0)], "reflect"),
    ),
    "conv2d": (
        F.conv2d,
        [IMAGES, FILTERS, WEIGHTS],
        np.einsum("nchwij,fcij->nfhw", PATCHES, FILTERS) + WEIGHTS[:, None, None],
    ),
    "conv1d, channels last": (
        lambda x, w: F.conv1d(x, w, stride=2, data_format="NLC"),
        [SIGNALS.transpose(0, 2, 1), FILTERS[:, :, 0]],
        np.einsum("ncli,fci->nlf", SIGNALS.reshape(2, 4, 3, 2), FILTERS[:, :, 0]),
    ),
    "conv1d_transpose": (
        lambda x, w: F.conv1d_transpose(x, w, stride=2, output_padding=1),
        [SIGNALS[:, :3], FILTERS[:, :, 0]],
        spread(SIGNALS[:, :3], FILTERS[:, :, 0]),
    ),
    "avg_pool2d": (nn.AvgPool2D(2, divisor_override=1), [IMAGES], WINDOWS.sum((3, 5))),
    "max_pool1d with ceil_mode and places": (
        nn.MaxPool1D(4, return_mask=True, ceil_mode=True),
        [np.arange(6.0).reshape(1, 1, 6)],
        ([[[3, 5]]], [[[3, 5]]]),
    ),
    "adaptive_max_pool2d": (nn.AdaptiveMaxPool2D([None, 1]), [IMAGES], IMAGES.max(3, keepdims=True)),
    "area": (nn.Upsample(scale_factor=0.5, mode="area"), [IMAGES], WINDOWS.mean((3, 5))),
    "nearest": (nn.UpsamplingNearest2D([8, 6]), [IMAGES], IMAGES.repeat(2, 2)),
    "unfold": (nn.Unfold(2), [IMAGES], PATCHES.transpose(0, 1, 4, 5, 2, 3).reshape(2, 16, 15)),
    "layer_norm": (lambda x: F.layer_norm(x, [4, 6]), [IMAGES], standardized(IMAGES, (2, 3))),
    "instance_norm, channels last": (
        lambda x: F.instance_norm(x, data_format="NHWC"),
        [IMAGES],
        standardized(IMAGES, (1, 2)),
    ),
    "batch_norm without a scale": (F.batch_norm, [X, Y[0], WEIGHTS], (X - Y[0]) / np.sqrt(WEIGHTS + 1e-5)),
    "local_response_norm": (
        nn.LocalResponseNorm(2, 2.0, 1.0),
        [SIGNALS],
        SIGNALS / (1 + SIGNALS**2 + np.pad(SIGNALS**2, [(0, 0), (1, 0), (0, 0)])[:, :-1]),
    ),
    "normalize": (F.normalize, [X], X / np.linalg.norm(X, axis=1, keepdims=True)),
    "cosine_similarity": (nn.CosineSimilarity(), [X, Y], COSINES),
    "causal attention": (
        lambda q, k, v: F.scaled_dot_product_attention(q, k, v, is_causal=True),
        [IMAGES, IMAGES[::-1], -IMAGES],
        attention(IMAGES, IMAGES[::-1], -IMAGES),
    ),
    "cross_entropy": (nn.CrossEntropyLoss(), [X, IDS], -PICKED.mean()),
    "cross_entropy, ignoring": (nn.CrossEntropyLoss(ignore_index=2), [X, IDS[:, None]], -PICKED[1:3].mean()),
    "cross_entropy, ignoring all": (nn.CrossEntropyLoss(ignore_index=2), [X[:1], IDS[:1]], 0),
    "cross_entropy, weighted": (F.cross_entropy, [X, IDS, WEIGHTS], -np.average(PICKED, weights=WEIGHTS[IDS])),
    "cross_entropy of each": (nn.CrossEntropyLoss(reduction="none", axis=0), [X.T, IDS], -PICKED),
    "cross_entropy, soft": (nn.CrossEntropyLoss(soft_label=True), [X, SOFT], -(LOGS * SOFT).sum() / 4),
    "cross_entropy, smoothed and ignoring": (
        nn.CrossEntropyLoss(ignore_index=2, label_smoothing=0.25),
        [X, IDS],
        -(0.75 * PICKED + 0.25 * LOGS.mean(1))[1:3].mean(),
    ),
    "nll_loss": (nn.NLLLoss(reduction="sum"), [LOGS, IDS], -PICKED.sum()),
    "nll_loss of signals": (nn.NLLLoss(reduction="none"), [LOGS.T[None], IDS[None]], -PICKED[None]),
    "dice": (F.dice_loss, [P, IDS[:, None]], (1 - 2 * P[range(4), IDS] / (P.sum(1) + 1 + 1e-5)).mean()),
    "viterbi": (
        lambda ids, moves, lengths: paddle.text.viterbi_decode(F.one_hot(ids, 3), moves, lengths, False),
        [IDS[None], np.zeros((3, 3), "float32"), np.int64([3])],
        ([3], IDS[None, :3]),
    ),
    "bce": (nn.BCELoss(), [sigmoid(X), P], LOGISTIC.mean()),
    "bce_with_logits": (
        lambda x, label, weight: F.binary_cross_entropy_with_logits(x, label, pos_weight=weight),
        [X, P, WEIGHTS],
        (LOGISTIC * (1 + (WEIGHTS - 1) * P)).mean(),
    ),
    "focal": (
        F.sigmoid_focal_loss,
        [X, P],
        (LOGISTIC * (0.75 - P / 2) * (P * sigmoid(-X) + (1 - P) * sigmoid(X)) ** 2).sum(),
    ),
    "multi_label": (nn.MultiLabelSoftMarginLoss(), [X, P], LOGISTIC.mean()),
    "multi_margin": (nn.MultiMarginLoss(), [X, IDS], (relu(X - X[range(4), IDS, None] + 1).sum(1) - 1).mean() / 3),
    "margin_cross_entropy": (
        lambda x, ids: F.margin_cross_entropy(x, ids, 1, 0, 0.5, 1),
        [X + np.eye(3)[IDS] / 2, IDS],
        -PICKED.mean(),
    ),
    "mse": (nn.MSELoss(), [X, Y], ((X - Y) ** 2).mean()),
    "smooth_l1": (nn.SmoothL1Loss(), [X, Y], np.where(abs(X - Y) < 1, (X - Y) ** 2 / 2, abs(X - Y) - 0.5).mean()),
    "kl_div": (nn.KLDivLoss("batchmean"), [X, P], (P * (np.log(P) - X)).sum() / 4),
    "poisson": (nn.PoissonNLLLoss(), [X, P], (np.exp(X) - P * X).mean()),
    "gaussian": (nn.GaussianNLLLoss(), [X, Y, P], (np.log(P) + (X - Y) ** 2 / P).mean() / 2),
    "ranking": (nn.MarginRankingLoss(0.5), [X.T, Y.T, SIGNS], relu(0.5 - SIGNS * (X - Y).T).mean()),
    "cosine_embedding": (
        nn.CosineEmbeddingLoss(),
        [X, Y, SIGNS],
        np.where(SIGNS > 0, 1 - COSINES, relu(COSINES)).mean(),
    ),
    "triplet": (nn.TripletMarginLoss(), [X, Y, Z], relu(distance(X, Y) - distance(X, Z) + 1).mean()),
    "ctc": (
        nn.CTCLoss(),
        [X[:2, None], np.int32([[1, 2]]), np.int64([2]), np.int64([2])],
        -(LOGS[0, 1] + LOGS[1, 2]) / 2,
    ),
    "rnnt": (
        nn.RNNTLoss(),
        [LOGS.reshape(1, 2, 2, 3), np.int32([[1]]), np.int32([2]), np.int32([1])],
        transduced(LOGS.reshape(2, 2, 3)),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_values_and_gradients_in_both_modes(name):
    function, arrays, want = CASES[name]
    arrays = [np.array(each) for each in arrays]
    trained = arrays[0].dtype == "float64"
    tensors = [paddle.to_tensor(each, stop_gradient=i > 0 or not trained) for i, each in enumerate(arrays)]
    results = flatten(function(*tensors))

    data = [paddle.static.data(f"x{i}", each.shape, each.dtype) for i, each in enumerate(arrays)]
    data[0].stop_gradient = False
    variables = flatten(function(*data))
    slopes = fluid.gradients(variables[0].sin(), data[0]) if trained else []
    fetched = run(*variables, *slopes, **{variable.name: each for variable, each in zip(data, arrays)})
    for result, in_graph, each in zip(results, fetched, want if isinstance(want, tuple) else [want]):
        assert isinstance(result, paddle.Tensor)
        close(result.numpy(), each)
        close(in_graph, each)
    if trained:
        results[0].sin().sum().backward()
        close(tensors[0].grad.numpy(), fetched[-1])


def test_dropout_along_an_axis_drops_whole_channels():
    paddle.seed(1)
    kept = nn.Dropout2D(0.25)(paddle.ones([20, 20, 2, 3])).numpy().reshape(400, 6)
    assert (kept == kept[:, :1]).all() and set(kept.flat) == {0, np.float32(4 / 3)}
    assert abs(kept.mean() - 1) < 0.1


def test_random_activations_have_their_distributions():
    paddle.seed(1)
    dropped = F.alpha_dropout(paddle.randn([20000]), 0.3).numpy()
    assert abs(dropped.mean()) < 0.03 and abs(dropped.std() - 1) < 0.03
    slopes = -F.rrelu(-paddle.ones([2000]), 0.2, 0.4).numpy()
    assert 0.2 <= slopes.min() < 0.21 and 0.39 < slopes.max() <= 0.4
    samples = F.gumbel_softmax(paddle.to_tensor([[0.2, 0.8]] * 4000).log(), hard=True).numpy()
    assert set(samples.flat) == {0, 1} and abs(samples[:, 1].mean() - 0.8) < 0.03


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda x: F.conv1d(x, x), "must have 3 axes"),
        (lambda x: F.conv2d(x, x, data_format="NCL"), "data_format must be"),
        (lambda x: F.pad(x, [1, 1], "reflect"), "two sizes for each spatial axis"),
        (lambda x: F.dropout(x, 1.5), "p must be from 0 to 1"),
        (lambda x: F.layer_norm(x, [5]), "must end with normalized_shape"),
        (lambda x: F.interpolate(x, [2, 2], mode="linear"), "mode must be one of"),
        (lambda x: F.cross_entropy(x, paddle.full([2, 4, 4], 6, "int64")), "6"),
        (lambda x: nn.L1Loss("average"), "reduction must be"),
        (lambda x: nn.BatchNorm3D(4)(x), "must have 5 axes"),
        (lambda x: F.sparse_attention, "does not have"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(Exception, match=message):
        call(paddle.to_tensor(IMAGES))
