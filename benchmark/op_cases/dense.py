"""Ops on matrices and images, and the optimisers."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np

from paddle import fluid
from paddle.fluid import layers as L

from .inputs import Inputs

Case = Callable[[Inputs], Any]


def on(name: str, *kinds: str) -> Case:
    return lambda i: getattr(L, name)(*(getattr(i, kind)() for kind in kinds))


def update(optimizer: Callable[[], Any]) -> Case:
    def case(i: Inputs) -> Any:
        weight = L.create_parameter([i.rows, i.width], "float32")
        optimizer().apply_gradients([(weight, i.given(i.random.randn(*weight.shape)))])
        return []

    return case


def deformable(i: Inputs, modulated: bool) -> Any:
    mask = i.images(9) if modulated else None
    return L.deformable_conv(i.images(), i.images(18), mask, 16, 3, padding=1, im2col_step=1, modulated=modulated)


def array_round_trip(i: Inputs) -> Any:
    array = L.create_array("float32")
    for index in range(4):
        L.array_write(i.matrix(), L.fill_constant([1], "int64", index), array)
    return L.tensor_array_to_tensor(array, 0)[0]


UNARY = "abs ceil cos exp floor hard_sigmoid hard_swish leaky_relu relu relu6 sigmoid sign softsign square swish tanh"
WHOLE = "assign mean reduce_sum softmax zeros_like ones_like isfinite shape is_empty layer_norm"
BINARY = "elementwise_add elementwise_sub elementwise_mul elementwise_max elementwise_min cos_sim smooth_l1"
COMPARISONS = "equal not_equal less_than less_equal greater_than greater_equal"

CASES: dict[str, Case] = {
    **{name: on(name, "matrix") for name in f"{UNARY} {WHOLE}".split()},
    **{name: on(name, "matrix", "matrix") for name in f"{BINARY} {COMPARISONS}".split()},
    **{name: on(name, "positive") for name in ("log", "sqrt")},
    **{name: on(name, "positive", "positive") for name in ("elementwise_div", "elementwise_pow", "elementwise_mod")},
    **{name: on(name, "truths", "truths") for name in ("logical_and", "logical_or")},
    **{name: on(name, "truths") for name in ("logical_not", "reduce_all", "where")},
    **{name: on(name, "positive", "labels") for name in ("cross_entropy", "softmax_with_cross_entropy", "accuracy")},
    "bias": lambda i: L.elementwise_add(i.matrix(), i.reals(i.width)),
    "channel_product": lambda i: L.elementwise_mul(i.images(24), i.reals(24), axis=1),
    "floordiv": lambda i: L.elementwise_floordiv(i.integers(999, i.rows, i.width), i.given(np.full(i.width, 7))),
    "pow": lambda i: L.pow(i.positive(), 1.7),
    "scale": lambda i: L.scale(i.matrix(), 2.0, 1.0),
    "increment": lambda i: L.increment(i.given([1.0]), in_place=False),
    "clip": lambda i: L.clip(i.matrix(), -1.0, 1.0),
    "clip_by_norm": lambda i: L.clip_by_norm(i.given(i.random.randn(i.rows, 8)), 1.0),  # Quadratic in Paddle.
    "cast": lambda i: L.cast(i.integers(9, i.rows, i.width), "float32"),
    "sums": lambda i: L.sums([i.matrix() for _ in range(4)]),
    "dropout": lambda i: L.dropout(i.matrix(), 0.3),
    "label_smooth": on("label_smooth", "positive"),
    "log_loss": lambda i: L.log_loss(i.fractions(64 * i.rows, 1), i.given(np.ones((64 * i.rows, 1)))),
    "soft_cross_entropy": lambda i: L.cross_entropy(i.positive(), i.given(i.random.rand(i.rows, i.width)), True),
    "sigmoid_cross_entropy": lambda i: L.sigmoid_cross_entropy_with_logits(
        i.matrix(), i.given(i.random.rand(i.rows, i.width))
    ),
    "auc": lambda i: L.auc(i.given(i.random.rand(i.rows, 2)), i.integers(2, i.rows, 1))[0],
    "sliding_auc": lambda i: L.auc(i.given(i.random.rand(i.rows, 2)), i.integers(2, i.rows, 1), slide_steps=20)[1],
    "l2_normalize": lambda i: L.l2_normalize(i.matrix(), 1),
    "row_max": lambda i: L.reduce_max(i.matrix(), 1),
    "column_mean": lambda i: L.reduce_mean(i.matrix(), 0),
    "argmax": lambda i: L.argmax(i.matrix(), 1),
    "argsort": lambda i: L.argsort(i.matrix())[0],
    "topk": lambda i: L.topk(i.matrix(), 5)[0],
    "cumsum": lambda i: L.cumsum(i.matrix(), 1),
    "fill_constant": lambda i: L.fill_constant([i.rows, i.width], "float32", 2),
    "fill_like_batch": lambda i: L.fill_constant_batch_size_like(i.labels(), [-1, i.width], "float32", 2),
    "assign_value": lambda i: L.assign(np.ones((i.rows, 8), "float32")),
    "range": lambda i: L.range(0, i.rows * i.width, 1, "int64"),
    "one_hot": lambda i: L.one_hot(i.labels(), i.width),
    "embedding": lambda i: fluid.embedding(i.integers(5000, i.rows, 8), [5000, 8 + 4 * i.n]),
    "gather": lambda i: L.gather(i.matrix(), i.integers(i.rows, i.rows)),
    "gather_nd": lambda i: L.gather_nd(i.matrix(), i.integers(i.rows, 16 * i.rows, 2)),
    "concat": lambda i: L.concat([i.matrix(), i.matrix()], 1),
    "split": lambda i: L.split(i.matrix(), 3, 1),
    "stack": lambda i: L.stack([i.matrix(), i.matrix()], 1),
    "unstack": lambda i: L.unstack(i.reals(i.rows, 4, i.width), 1),
    "slice": lambda i: L.slice(i.matrix(), [1], [3], [-5]),
    "expand": lambda i: L.expand(i.reals(i.rows, 1, i.width), [1, 4, 1]),
    "reverse": lambda i: L.reverse(i.matrix(), 1),
    "pad": lambda i: L.pad(i.matrix(), [1, 2, 3, 4]),
    "reshape": lambda i: L.reshape(i.matrix(), [-1, 8]),
    "flatten": on("flatten", "images"),
    "squeeze": lambda i: L.squeeze(L.unsqueeze(i.matrix(), [1]), [1]),
    "transpose": lambda i: L.transpose(i.matrix(), [1, 0]),
    "transpose_heads": lambda i: L.transpose(i.reals(i.n, 32, 8, 16 + i.n), [0, 2, 1, 3]),
    "tensor_array_to_tensor": array_round_trip,
    "mul": lambda i: L.mul(i.matrix(), i.reals(i.width, i.width)),
    "matmul": lambda i: L.matmul(i.reals(i.n, 8, 16 + i.n, 64), i.reals(i.n, 8, 16 + i.n, 64), transpose_y=True),
    "conv2d": lambda i: L.conv2d(i.images(), 8 + i.n, 3, padding=1),
    "conv2d_pointwise": lambda i: L.conv2d(i.images(), 8 + 4 * i.n, 1),
    "conv2d_strided": lambda i: L.conv2d(i.images(3), 8 + i.n, 7, 2, 3),
    "depthwise_conv2d": lambda i: L.conv2d(i.images(32), 32, 3, padding=1, groups=32, use_cudnn=False),
    "conv2d_transpose": lambda i: L.conv2d_transpose(i.images(), 16, filter_size=4, stride=2, padding=1),
    "depthwise_conv2d_transpose": lambda i: L.conv2d_transpose(
        i.images(16), 16, filter_size=4, stride=2, groups=16, use_cudnn=False
    ),
    "conv3d": lambda i: L.conv3d(i.reals(1, 8, 6, 6 + i.n, 6 + i.n), 16, 3),
    "deformable_conv": lambda i: deformable(i, True),
    "deformable_conv_v1": lambda i: deformable(i, False),
    "max_pool": lambda i: L.pool2d(i.images(), 3, "max", 2, 1),
    "average_pool": lambda i: L.pool2d(i.images(), 2, "avg", 2),
    "global_pool": lambda i: L.pool2d(i.images(), pool_type="avg", global_pooling=True),
    "batch_norm": on("batch_norm", "images"),
    "frozen_batch_norm": lambda i: L.batch_norm(i.images(), use_global_stats=True),
    "group_norm": lambda i: L.group_norm(i.images(), 4),
    "affine_channel": lambda i: L.affine_channel(i.images(24), i.reals(24), i.reals(24)),
    "prelu": lambda i: L.prelu(i.images(), "channel"),
    "pad2d": lambda i: L.pad2d(i.images(), [1, 1, 2, 2], "reflect"),
    "resize_bilinear": lambda i: L.resize_bilinear(i.images(), scale=2.0),
    "resize_nearest": lambda i: L.resize_nearest(i.images(), scale=2.0),
    "sgd": update(lambda: fluid.optimizer.SGD(1e-3)),
    "momentum": update(lambda: fluid.optimizer.Momentum(1e-3, 0.9)),
    "adagrad": update(lambda: fluid.optimizer.Adagrad(1e-3)),
    "rmsprop": update(lambda: fluid.optimizer.RMSProp(1e-3)),
    "adam": update(lambda: fluid.optimizer.Adam(1e-3)),
}
