"""Paddle 2's tensor functions against NumPy: eagerly, in a graph with an unknown batch, and their gradients."""

import inspect
import itertools
import math

import numpy as np
import pytest

import paddle
from paddle import linalg, static
from support import close

_random = np.random.RandomState(0)
_root = _random.randn(3, 3)
INPUTS = {
    "x": _random.randn(3, 4),
    "y": _random.randn(3, 4),
    "z": _random.randn(2, 3, 4),
    "v": _random.randn(4),
    "s": np.array(0.7),
    "square": _root + 3 * np.eye(3),
    "i": np.array([2, 0]),
    "k": _random.randint(-9, 9, (3, 4)),
    "mask": _random.rand(3, 4) > 0.5,
}
BATCHED = ("x", "y", "z")


def written(x, key, value):
    x = x.copy() if isinstance(x, np.ndarray) else x.clone()
    x[key] = value
    return x


def gram(a):
    return a @ a.T


# Each means the same to NumPy.
ALIKE = [
    lambda x, y, v: (x + y) * v - 1 / (2 + abs(x)) ** 3 + 2**-x,
    lambda x, k: x // 0.7 + x % 0.7 + k // 4 + k % -4,
    lambda x, y, mask: ((x > y) & ~mask) | (x <= 0) ^ mask,
    lambda k: (k & 6) | (~k ^ 1),
    lambda x, z, v: (z @ x.T, v @ x.T, v @ v),
    lambda k: (k @ k.T, k.clip(-1, 3)),
    lambda z: (z.sum(), z.sum(-1), z.mean((0, 2)), z.max(1), z.min(), z.prod(0), z.argmax(), z.argmin(1)),
    lambda z: (z.cumsum(1), z.cumprod(2), z.clip(-0.5, 0.5), z.diagonal(1, 1, 2), z.reshape([-1, 6]), z.flatten()),
    lambda z: (z[1], z[-1, 2, 0], z[..., ::-2], z[None, :, None, 1:], z[:, 2:-1:-1], z[...], z[:, 5:]),
    lambda z, i: (z[:, i], z[:, i, i], z[i - 1, :, i], z[[1, -2]], z[:, i[0]], z[:, i[1] :], z[..., i[:, None]]),
    lambda x, z, mask: (x[mask], z[:, mask], x[mask[:, 0], 1:]),
    lambda x, v, s: (written(x, 1, v), written(x, np.s_[::-1, None, 1::2], s), written(x, (-1, 0), 5)),
    lambda x, y, i: (written(x, np.s_[:, i], y[:, :2]), written(x, np.s_[1:, i], 0), written(x, (i, i), y[0, :2])),
    lambda x, y, mask: (written(x, mask, 1), written(x, mask, y[mask])),
    lambda s: (s + 1, s.sum(), s.reshape([1, 1]), s[None], s.argmax()),
]

# Ours, then NumPy's.
PAIRS = [
    (lambda z: z.var(1), lambda z: z.var(1, ddof=1)),
    (lambda z: z.std([0, 2], False, True), lambda z: z.std((0, 2), keepdims=True)),
    (lambda z: (z.median(2), z.median()), lambda z: (np.median(z, 2), np.median(z))),
    (lambda z: z.quantile([0.2, 0.9], [0, 1], True), lambda z: np.quantile(z, [0.2, 0.9], (0, 1), keepdims=True)),
    (lambda x, mask: x.masked_fill(mask, np.nan).nanmean(1), lambda x, mask: np.nanmean(np.where(mask, np.nan, x), 1)),
    (
        lambda k: (k.abs().flatten().bincount(), k.count_nonzero(0)),
        lambda k: (np.bincount(abs(k).ravel()), (k != 0).sum(0)),
    ),
    (lambda x: x.histogram(5, -1, 1), lambda x: np.histogram(x, 5, (-1, 1))[0]),
    (
        lambda x, v: (x.logaddexp(v), x.hypot(v), x.atan2(v)),
        lambda x, v: (np.logaddexp(x, v), np.hypot(x, v), np.arctan2(x, v)),
    ),
    (lambda x: x.frexp()[0], lambda x: np.frexp(x)[0]),
    (lambda v: v.combinations(3), lambda v: np.array(list(itertools.combinations(v, 3)))),
    (lambda s: s.multigammaln(2), lambda s: math.lgamma(s) + math.lgamma(s - 0.5) + math.log(math.pi) / 2),
    (lambda k: (k.gcd(6), k.lcm(6)), lambda k: (np.gcd(k, 6), np.lcm(k, 6))),
    (lambda x, y: x.diff(2, 0, y), lambda x, y: np.diff(x, 2, 0, y)),
    (lambda x, v: x.trapezoid(v), lambda x, v: (x[:, 1:] + x[:, :-1]) @ np.diff(v) / 2),
    (lambda v: v.vander(3), lambda v: np.vander(v, 3)),
    (lambda x, v, mask: paddle.where(mask, x, v), lambda x, v, mask: np.where(mask, x, v)),
    (
        lambda x: (x.sort(0), x.argsort(), x.topk(2)[0], x.kthvalue(2)[0]),
        lambda x: (np.sort(x, 0), x.argsort(), np.sort(x)[:, :1:-1], np.sort(x)[:, 1]),
    ),
    (lambda k: k.abs().mode()[0], lambda k: np.array([np.bincount(row).argmax() for row in abs(k)])),
    (lambda k: k.unique(return_counts=True), lambda k: np.unique(k, return_counts=True)),
    (lambda x, v: x.bucketize(v.sort()), lambda x, v: np.searchsorted(np.sort(v), x)),
    (
        lambda z: (z.moveaxis(0, 2), z.rot90(3, [1, 2]), z.flip(0), z.roll(-1, 2)),
        lambda z: (np.moveaxis(z, 0, 2), np.rot90(z, 3, [1, 2]), z[::-1], np.roll(z, -1, 2)),
    ),
    (
        lambda x, y: (paddle.concat([x, y], 1), paddle.stack([x, y], -1), *x.split([1, -1], 1)),
        lambda x, y: (np.hstack([x, y]), np.dstack([x, y]), *np.split(x, [1], 1)),
    ),
    (
        lambda x, v: (v.expand_as(x), x.tile([2, 1, 2]), v.expand([paddle.shape(x)[0], -1])),
        lambda x, v: (v + 0 * x, np.tile(x, [2, 1, 2]), v + 0 * x),
    ),
    (
        lambda x, i: (x.repeat_interleave(2, 0), x[:2].repeat_interleave(i, 0)),
        lambda x, i: (x.repeat(2, 0), x[:2].repeat(i, 0)),
    ),
    (lambda x: x.unfold(1, 2, 1), lambda x: np.lib.stride_tricks.sliding_window_view(x, 2, 1)),
    (lambda x, i, k: (x.gather(i, 1), x.take(k * 3, "wrap")), lambda x, i, k: (x[:, i], x.take(k * 3, mode="wrap"))),
    (lambda x, y, i: x.index_add(i, 1, y[:, :2]), lambda x, y, i: written(x, np.s_[:, i], x[:, i] + y[:, :2])),
    (lambda x, v: x.diagonal_scatter(v[:3], 1), lambda x, v: written(x, ([0, 1, 2], [1, 2, 3]), v[:3])),
    (
        lambda x, v: (v.diag(1), x.diag(), x.tril(1), x.trace()),
        lambda x, v: (np.diag(v, 1), np.diag(x), np.tril(x, 1), x.trace()),
    ),
    (
        lambda x, z, v: (z.tensordot(x), x.inner(z), v.outer(x)),
        lambda x, z, v: (np.tensordot(z, x), np.inner(x, z), np.outer(v, x)),
    ),
    *[
        (lambda x, z, e=e: paddle.einsum(e, z, x, x), lambda x, z, e=e: np.einsum(e, z, x, x))
        for e in ("bij,ij,kj->bk", "...j,aj,bj", "bij,kl,ml->jmb", "bij,ij,ij->")
    ],
    (lambda square: paddle.einsum("ii->i", square), lambda square: np.diag(square)),
    (
        lambda z: (z.norm(), z.norm(1, 1), z.norm("fro", [0, 2])),
        lambda z: (np.linalg.norm(z), abs(z).sum(1), np.linalg.norm(z, axis=(0, 2))),
    ),
    (lambda x, y: x.cdist(y, 2, "use_mm_for_euclid_dist"), lambda x, y: np.linalg.norm(x[:, None] - y, axis=2)),
    (
        lambda square: (square.matrix_power(-3), square.cond(1), square.cond()),
        lambda square: (np.linalg.matrix_power(square, -3), np.linalg.cond(square, 1), np.linalg.cond(square)),
    ),
    (
        lambda square: (gram(square).cholesky(), gram(square).cholesky(True).T),
        lambda square: [np.linalg.cholesky(gram(square))] * 2,
    ),
    (lambda square: tuple(map(abs, gram(square).eigh())), lambda square: tuple(map(abs, np.linalg.eigh(gram(square))))),
    (lambda z: tuple(map(abs, z.svd())), lambda z: tuple(map(abs, np.linalg.svd(z, False)))),
    (lambda x: tuple(map(abs, x.T.svd())), lambda x: tuple(map(abs, np.linalg.svd(x.T, False)))),
    (
        lambda x, y: (x.pinv(), x.T.lstsq(y.T)[0]),
        lambda x, y: (np.linalg.pinv(x), np.linalg.lstsq(x.T, y.T, rcond=None)[0]),
    ),
    (
        lambda square, x: square.triangular_solve(x, False, True),
        lambda square, x: np.linalg.solve(np.tril(square).T, x),
    ),
    (lambda square, x: x.cholesky_solve(gram(square).cholesky()), lambda square, x: np.linalg.solve(gram(square), x)),
    (lambda square, x, v: linalg.multi_dot([square, x, v]), lambda square, x, v: square @ x @ v),
    (lambda x: (x.cov(), x.corrcoef(False)), lambda x: (np.cov(x), np.corrcoef(x.T))),
]

CASES = [(function, function) for function in ALIKE] + PAIRS
cases = pytest.mark.parametrize("ours, numpys", CASES, ids=[f"line{ours.__code__.co_firstlineno}" for ours, _ in CASES])


def inputs_of(function):
    return {name: INPUTS[name] for name in inspect.signature(function).parameters if name in INPUTS}


def results_of(function, inputs):
    results = function(**inputs)
    return list(results) if isinstance(results, (list, tuple)) else [results]


def compare(found, expected):
    assert len(found) == len(expected)
    for got, want in zip(found, map(np.asarray, expected)):
        assert got.dtype == want.dtype
        close(got, want, 1e-9)


@cases
def test_eager_values_and_gradients(ours, numpys):
    inputs = inputs_of(ours)
    tensors = {name: paddle.to_tensor(value, stop_gradient=value.dtype != float) for name, value in inputs.items()}
    results = results_of(ours, tensors)
    compare([result.numpy() for result in results], results_of(numpys, inputs))

    paddle.add_n([(result.astype("float64") + 1).sin().sum() for result in results]).backward()
    for name in (name for name, value in inputs.items() if value.dtype == float):
        step = np.random.uniform(-1e-6, 1e-6, inputs[name].shape)
        moved = [results_of(numpys, {**inputs, name: np.array(inputs[name] + sign * step)}) for sign in (1, -1)]
        above, below = (sum(np.sin(np.float64(result) + 1).sum() for result in each) for each in moved)
        slope = 0 if tensors[name].grad is None else (tensors[name].grad.numpy() * step).sum()
        assert abs(2 * slope - (above - below)) < 1e-10, name


@cases
def test_graphs_with_an_unknown_batch(ours, numpys):
    inputs = inputs_of(ours)
    with static.program_guard(static.Program()):
        variables = {
            name: static.data(name, [None, *value.shape[1:]] if name in BATCHED else value.shape, value.dtype)
            for name, value in inputs.items()
        }
        results = results_of(ours, variables)
        found = static.Executor().run(feed=inputs, fetch_list=results)
    compare(found, results_of(numpys, inputs))
    for declared, got in zip(results, found):
        assert len(declared.shape) == got.ndim
        assert all(known in (-1, size) for known, size in zip(declared.shape, got.shape))


@pytest.mark.parametrize("largest", [True, False])
@pytest.mark.parametrize("length, k", [(64, 1), (70, 32), (333, 5), (2000, 4), (2000, 33)])
def test_topk_of_long_rows_keeps_ties_in_order_and_nan_greatest(length, k, largest):
    random = np.random.RandomState(length)
    rows = random.randn(7, length).astype("float32")
    rows[1], rows[2], rows[3] = np.round(rows[1]), 0, np.arange(length)
    rows[4, random.randint(0, length, 3)] = [np.nan, np.inf, -np.inf]
    rows[5, 2:], rows[6, :-2] = np.nan, -np.inf
    ranks = np.where(np.isnan(rows), 2e300, np.clip(rows.astype("float64"), -1e300, 1e300))
    wanted = np.argsort(-ranks if largest else ranks, 1, kind="stable")[:, :k]
    values, positions = paddle.topk(paddle.to_tensor(rows), k, largest=largest)
    np.testing.assert_equal([values.numpy(), positions.numpy()], [np.take_along_axis(rows, wanted, 1), wanted])
