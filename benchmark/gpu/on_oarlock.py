"""The models' layers, as a Fluid program."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np
from workloads.programs import cases as c

from paddle import fluid
from paddle.fluid import layers


class Layers:
    relu, tanh, sigmoid, softmax, matmul, reshape, transpose = (
        staticmethod(getattr(layers, name))
        for name in ["relu", "tanh", "sigmoid", "softmax", "matmul", "reshape", "transpose"]
    )

    def __init__(self) -> None:
        self.feed: dict[str, Any] = {}

    def fed(self, name: str, value: np.ndarray) -> Any:
        self.feed[name] = value
        return fluid.data(name, value.shape, value.dtype.name)

    def sequences(self, name: str, limit: int, lengths: list[int]) -> Any:
        self.feed[name] = fluid.create_lod_tensor(c.integers(name, limit, sum(lengths), 1), [lengths], fluid.CPUPlace())
        return fluid.data(name, [None, 1], "int64", 1)

    def rows(self, x: Any, lengths: list[int]) -> Any:
        return x

    def embed(self, ids: Any, words: int, width: int) -> Any:
        return layers.embedding(ids, [words, width], param_attr="table")

    def dense(self, x: Any, name: str, size: int) -> Any:
        return layers.fc(x, size, 1, f"{name}_w", f"{name}_b")

    def concat(self, parts: list[Any]) -> Any:
        return layers.concat(parts, 1)

    def bidirectional_lstm(self, x: Any, name: str, size: int, lengths: list[int]) -> Any:
        def direction(name: str, reverse: bool) -> Any:
            gates = layers.fc(x, 4 * size, 1, f"{name}_x", False)
            named: dict[str, Any] = {"param_attr": f"{name}_h", "bias_attr": f"{name}_b"}
            return layers.dynamic_lstm(gates, 4 * size, use_peepholes=False, is_reverse=reverse, **named)[0]

        return self.concat([direction(f"{name}f", False), direction(f"{name}r", True)])

    def scan(self, step: Callable[[Any, Any], Any], inputs: Any, first: Any) -> Any:
        loop = layers.StaticRNN()
        with loop.step():
            x, state = loop.step_input(inputs), loop.memory(first)
            following = step(x, state)
            loop.update_memory(state, following)
            loop.step_output(following)
        return loop()

    def conv(self, x: Any, name: str, filters: int, size: int, stride: int) -> Any:
        return layers.conv2d(x, filters, size, stride, size // 2, param_attr=f"{name}_w", bias_attr=False)

    def batch_norm(self, x: Any, name: str) -> Any:
        return layers.batch_norm(x, param_attr=f"{name}_scale", bias_attr=f"{name}_shift")

    def layer_norm(self, x: Any, name: str) -> Any:
        return layers.layer_norm(x, param_attr=f"{name}_scale", bias_attr=f"{name}_shift")

    def max_pool(self, x: Any) -> Any:
        return layers.pool2d(x, 3, "max", 2, 1)

    def mean_pool(self, x: Any) -> Any:
        return layers.pool2d(x, pool_type="avg", global_pooling=True)

    def attention(self, *parts: Any) -> Any:
        q, k, v = (layers.transpose(each, [0, 2, 1, 3]) for each in parts)
        weights = layers.softmax(layers.matmul(q, k, transpose_y=True, alpha=q.shape[-1] ** -0.5))
        return layers.transpose(layers.matmul(weights, v), [0, 2, 1, 3])

    def cross_entropy(self, scores: Any, labels: Any) -> Any:
        return layers.mean(layers.softmax_with_cross_entropy(scores, labels))


def prepare(model: Callable[[Any], Any], trains: bool, on_gpu: bool) -> c.Step:
    made, place = Layers(), fluid.CUDAPlace(0) if on_gpu else fluid.CPUPlace()
    result = model(made)
    if trains:
        fluid.optimizer.SGD(c.RATE).minimize(result)
    executor, main = fluid.Executor(place), fluid.default_main_program()
    executor.run(fluid.default_startup_program())
    for weight in main.all_parameters():
        if weight.trainable:
            fluid.global_scope().var(weight.name).get_tensor().set(c.weight(weight.name, *weight.shape), place)
    return lambda: executor.run(main, made.feed, [result])[0]
