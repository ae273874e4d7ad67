"""The models' layers in JAX, compiled whole."""

from __future__ import annotations

from typing import Any, Callable

import jax
import jax.numpy as jnp
import numpy as np
from workloads.programs import cases as c
from workloads.programs.jax_ports import Weights

from .padding import live_places, padded_ids


class Layers:
    relu, tanh, sigmoid, softmax = (
        staticmethod(getattr(jax.nn, name)) for name in ["relu", "tanh", "sigmoid", "softmax"]
    )
    matmul, reshape, transpose = (staticmethod(getattr(jnp, name)) for name in ["matmul", "reshape", "transpose"])

    def __init__(self, weights: Weights, feed: dict[str, Any]) -> None:
        self.weight, self.dense, self.feed = weights, weights.dense, feed

    def fed(self, name: str, value: np.ndarray) -> Any:
        return jnp.asarray(self.feed.setdefault(name, value))

    def sequences(self, name: str, limit: int, lengths: list[int]) -> Any:
        return self.fed(name, padded_ids(name, limit, lengths))

    def rows(self, x: Any, lengths: list[int]) -> Any:
        return x[live_places(lengths).nonzero()]

    def embed(self, ids: Any, words: int, width: int) -> Any:
        return jnp.asarray(self.weight("table", words, width))[ids[..., 0]]

    def concat(self, parts: list[Any]) -> Any:
        return jnp.concatenate(parts, -1)

    def bidirectional_lstm(self, x: Any, name: str, size: int, lengths: list[int]) -> Any:
        def direction(name: str, reverse: bool) -> Any:
            gates = x @ self.weight(f"{name}_x", x.shape[-1], 4 * size) + self.weight(f"{name}_b", 1, 4 * size)
            recurrent = self.weight(f"{name}_h", size, 4 * size)

            def step(state: Any, row: Any) -> Any:
                fresh, enter, keep, leave = jnp.split(row[0] + state[0] @ recurrent, 4, -1)
                cell = (jax.nn.sigmoid(keep) * state[1] + jax.nn.sigmoid(enter) * jnp.tanh(fresh)) * row[1]
                hidden = jax.nn.sigmoid(leave) * jnp.tanh(cell)
                return (hidden, cell), hidden

            zeros, rows = jnp.zeros((len(lengths), size)), (gates.swapaxes(0, 1), live_places(lengths).T[..., None])
            return jax.lax.scan(step, (zeros, zeros), rows, reverse=reverse)[1].swapaxes(0, 1)

        return self.concat([direction(f"{name}f", False), direction(f"{name}r", True)])

    def scan(self, step: Callable[[Any, Any], Any], inputs: Any, first: Any) -> Any:
        return jax.lax.scan(lambda state, x: (step(x, state),) * 2, first, inputs)[1]

    def conv(self, x: Any, name: str, filters: int, size: int, stride: int) -> Any:
        weight = self.weight(f"{name}_w", filters, x.shape[1], size, size)
        return jax.lax.conv(x, weight, (stride, stride), [(size // 2, size // 2)] * 2)

    def batch_norm(self, x: Any, name: str) -> Any:
        scale, shift = (self.weight(f"{name}_{part}", x.shape[1])[:, None, None] for part in ("scale", "shift"))
        return jax.nn.standardize(x, (0, 2, 3)) * scale + shift

    def layer_norm(self, x: Any, name: str) -> Any:
        return jax.nn.standardize(x) * self.weight(f"{name}_scale", x.shape[1]) + self.weight(
            f"{name}_shift", x.shape[1]
        )

    def max_pool(self, x: Any) -> Any:
        return jax.lax.reduce_window(x, -jnp.inf, jax.lax.max, (1, 1, 3, 3), (1, 1, 2, 2), [(0, 0)] * 2 + [(1, 1)] * 2)

    def mean_pool(self, x: Any) -> Any:
        return x.mean((2, 3))

    def attention(self, *parts: Any) -> Any:
        return jax.nn.dot_product_attention(*parts)

    def cross_entropy(self, scores: Any, labels: Any) -> Any:
        return -jnp.take_along_axis(jax.nn.log_softmax(scores), labels, -1).mean()


def prepare(model: Callable[[Any], Any], trains: bool, on_gpu: bool) -> c.Step:
    jax.config.update("jax_platforms", "cuda" if on_gpu else "cpu")
    jax.config.update("jax_default_matmul_precision", "float32")
    first, feed = Weights(), dict[str, Any]()
    jax.eval_shape(lambda: model(Layers(first, feed)))
    weights = jax.device_put(dict(first))

    def forward(weights: Any, feed: Any) -> Any:
        return model(Layers(Weights(weights), feed))

    def update(weights: Any, feed: Any) -> Any:
        loss, slopes = jax.value_and_grad(forward)(weights, feed)
        return loss, {name: weights[name] - c.RATE * slopes[name] for name in weights}

    compiled = jax.jit(update, donate_argnums=0) if trains else jax.jit(forward)

    def step() -> Any:
        nonlocal weights
        result, weights = compiled(weights, feed) if trains else (compiled(weights, feed), weights)
        return np.asarray(result)

    return step
