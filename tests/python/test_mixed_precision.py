"""Loss scaling works at any place. Only a GPU rounds."""

import numpy as np
import pytest

import paddle
from paddle import fluid
from paddle.fluid import layers
from paddle.fluid.contrib import mixed_precision
from support import CPU, PLACE, close, randn, start, stored, weight


def rounded(array, dtype="float16"):
    return array if PLACE is CPU else paddle.to_tensor(array).astype(dtype).astype("float32").numpy()


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_auto_cast_rounds_the_factors_of_products_and_of_their_gradients(dtype):
    x, w, bias, upstream = randn(24, 32), randn(32, 40), randn(40), randn(24, 40)
    trained = paddle.to_tensor(w, stop_gradient=False)
    with paddle.amp.auto_cast(dtype=dtype):
        y = paddle.nn.functional.linear(paddle.to_tensor(x), trained, paddle.to_tensor(bias))
        with paddle.amp.auto_cast(False):
            close((paddle.to_tensor(x) @ trained).numpy(), x @ w)
    y.backward(paddle.to_tensor(upstream))
    close(y.numpy(), rounded(x, dtype) @ rounded(w, dtype) + bias)
    close(trained.grad.numpy(), rounded(x, dtype).T @ rounded(upstream, dtype))


def test_auto_cast_rounds_convolutions():
    x, w = randn(2, 8, 5, 5), randn(8, 8, 3, 3)
    want = paddle.nn.functional.conv2d(paddle.to_tensor(rounded(x)), paddle.to_tensor(rounded(w))).numpy()
    with paddle.amp.auto_cast():
        got = paddle.nn.functional.conv2d(paddle.to_tensor(x), paddle.to_tensor(w)).numpy()
    close(got, want, 2e-3)
    np.testing.assert_array_equal(got, rounded(got))


def test_products_cannot_be_spared():
    with pytest.raises(NotImplementedError, match="matmul_v2"), paddle.amp.auto_cast(custom_black_list={"matmul_v2"}):
        pass


def test_the_scaler_skips_overflows_and_adapts():
    w = paddle.create_parameter([2], "float32", default_initializer=paddle.nn.initializer.Constant(0))
    optimizer = paddle.optimizer.SGD(1.0, [w])
    scaler = paddle.amp.GradScaler(init_loss_scaling=8, incr_every_n_steps=2)
    scales = []
    for slope in (1, 3e38, 1, 1):
        scaler.scale((w * slope).sum()).backward()
        scaler.step(optimizer)
        with pytest.raises(RuntimeError, match="has stepped"):
            scaler.step(optimizer)
        scaler.update()
        optimizer.clear_grad()
        scales.append(scaler.state_dict()["scale"].item())
    assert scales == [8, 4, 4, 8] and w.numpy().tolist() == [-3, -3]
    restored = paddle.amp.GradScaler()
    restored.load_state_dict(scaler.state_dict())
    assert restored.get_incr_every_n_steps() == 2 and restored.scale(1) == 8


@pytest.mark.parametrize(
    ("decorate", "after_one_overflow"),
    [
        (lambda inner: mixed_precision.decorate(inner, None, 8, 2, 2, decr_ratio=0.25), 8),
        (lambda inner: paddle.static.amp.decorate(inner, None, "O2", init_loss_scaling=8, incr_every_n_steps=2), 4),
    ],
    ids=["fluid", "static"],
)
def test_a_program_rounds_scales_and_survives_overflows(decorate, after_one_overflow):
    x, w, ids = randn(16, 16), randn(16, 16), np.array([[1], [1]])
    y = layers.fc(fluid.data("x", [None, 16]), 16, param_attr=weight(w, "w"), bias_attr=False)
    rows = layers.embedding(
        fluid.data("ids", [None, 1], "int64"), [3, 1], True, param_attr=weight(np.zeros((3, 1), "f"), "t")
    )
    loss = (layers.reduce_sum(y) + layers.reduce_sum(rows)) * fluid.data("slope", [1])
    optimizer = decorate(fluid.optimizer.SGD(1.0))
    optimizer.minimize(loss)
    executor, found = start(), []
    for slope in (1, 3e38, 3e38, 1, 1):
        found.append(
            executor.run(feed={"x": x, "ids": ids, "slope": [slope]}, fetch_list=[y, optimizer.get_loss_scaling()])
        )
    close(found[0][0], rounded(x) @ rounded(w))
    assert [scale.item() for _, scale in found] == [8, after_one_overflow, 2, 2, 4]
    close(stored("w"), w - 3 * rounded(x).sum(0)[:, None], 1e-4)
    assert stored("t").ravel().tolist() == [0, -6, 0]
    close(paddle.matmul(paddle.to_tensor(x), paddle.to_tensor(w)).numpy(), x @ w)
