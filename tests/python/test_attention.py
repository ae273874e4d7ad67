"""Two products and the softmax between them as one step, against the plain plan."""

import numpy as np
import pytest

import paddle
from paddle import fluid
from paddle.fluid import layers
from support import close, flags, start


def attention(random, dtype):
    """One of the ways in which models write it. Returns the result, the weights, and a maker of feeds."""

    def pick(*choices):
        return choices[random.randint(len(choices))]

    heads, depth, width = pick(1, 3), pick(1, 8, 33), pick(1, 16, 70)
    shared = pick(heads, heads, 1)
    second = pick(True, False)
    shapes = {"q": (heads, depth), "k": (shared if second else heads, depth), "v": (heads, width)}
    q, k, v = (fluid.data(name, [None, None, *shape], dtype) for name, shape in shapes.items())
    q, v = layers.transpose(q, [0, 2, 1, 3]), layers.transpose(v, [0, 2, 1, 3])
    flipped = pick(True, False)
    k = layers.transpose(k, [0, 2, 1, 3] if flipped else [0, 2, 3, 1])
    q = pick(q, layers.scale(q, 0.4))
    scores = paddle.matmul(q, k, False, flipped) if second else layers.matmul(q, k, False, flipped, pick(1.0, 0.3))
    scores = pick(scores, layers.scale(scores, 0.7))
    mask_form = pick(None, "bhqk", "b11k", "qk", "b1q1")
    if mask_form:
        mask = fluid.data("mask", [{"1": 1, "h": heads}.get(axis) for axis in mask_form], dtype)
        scores = layers.elementwise_add(scores, mask)
    weights = layers.softmax(scores, axis=pick(-1, -1, 3, 2))
    kept = layers.dropout(weights, 0.25, True, dropout_implementation=pick("upscale_in_train", "downgrade_in_infer"))
    out = (paddle.matmul if second else layers.matmul)(pick(weights, kept), v)

    def feed():
        sizes = {"b": pick(1, 2), "h": heads, "q": pick(1, 5, 100), "k": pick(1, 17, 130), "1": 1}
        arrays = {n: random.randn(sizes["b"], sizes["q" if n == "q" else "k"], *shape) for n, shape in shapes.items()}
        if mask_form:
            arrays["mask"] = random.randn(*(sizes[axis] for axis in mask_form))
        return arrays

    return (
        pick(out, *(layers.transpose(out, order) for order in ([0, 2, 1, 3], [2, 0, 1, 3], [0, 3, 1, 2]))),
        weights,
        feed,
    )


@pytest.mark.parametrize("seed", range(40))
def test_random_forms(seed, capfd):
    dtype, tolerance = ("float32", 1e-4) if seed % 2 else ("float64", 1e-11)
    out, weights, feed = attention(np.random.RandomState(seed), dtype)
    executor = start()
    with flags(print_plans=True):
        executor.run(feed=feed(), fetch_list=[out])
    assert "attention:" in capfd.readouterr().err.split("plan after")[-1]
    for fetches in ([out], [out], [out], [out, weights]):
        arrays = feed()
        with flags(optimize_plans=False):
            expected = executor.run(feed=arrays, fetch_list=fetches)
        with flags(paddle_num_threads=2):
            for got, want in zip(executor.run(feed=arrays, fetch_list=fetches), expected):
                close(got, want, tolerance)
