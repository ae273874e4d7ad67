"""Training LSTMs with SGD: the built-in op on ragged text, and a hand-written cell in a `StaticRNN`."""

from __future__ import annotations

from typing import Any

import numpy as np
from harness import (
    Runners,
    Workload,
    jax_cross_entropy,
    jax_trainer,
    lod_tensor,
    mask,
    pad,
    torch_parameters,
    torch_trainer,
    training_runners,
)

from .loops import dense

RATE = 1.0


def jax_lstm(projected: Any, state_w: Any) -> Any:
    """Gates in Paddle's order: cell, input, forget, output."""
    import jax
    import jax.numpy as jnp
    from jax.nn import sigmoid

    def step(state: Any, row: Any) -> tuple[Any, Any]:
        raw, admit, forget, emit = jnp.split(row + state[0] @ state_w, 4, 1)
        c = sigmoid(forget) * state[1] + sigmoid(admit) * jnp.tanh(raw)
        h = sigmoid(emit) * jnp.tanh(c)
        return (h, c), h

    zeros = jnp.zeros((projected.shape[1], len(state_w)))
    return jax.lax.scan(step, (zeros, zeros), projected)[1]


def torch_lstm(input_w: np.ndarray, state_w: np.ndarray, bias: np.ndarray) -> Any:
    """PyTorch's fused layer with these weights; its second bias stays zero."""
    import torch

    layer = torch.nn.LSTM(len(input_w), len(state_w))
    for parameter, value in zip(layer.parameters(), (input_w, state_w, bias.ravel(), 0 * bias.ravel())):
        c, i, f, o = np.split(value.T, 4)
        parameter.data.copy_(torch.tensor(np.concatenate([i, f, c, o])))
    layer.bias_hh_l0.requires_grad_(False)
    return layer


class SentimentTraining(Workload):
    """A sparse embedding of 20,000 words, `dynamic_lstm` of 128 and max pooling, on ragged batches of 32."""

    reference = "torch"  # Paddle 1.8.5's float32 LSTM gradient is wrong at hidden sizes that are multiples of 8

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        batch, median, self.vocabulary, self.hidden = _, _, v, h = [self.size(n) for n in (32, 40, 20000, 128)]
        self.w = self.weights(input_w=(h, 4 * h), state_w=(h, 4 * h), out_w=(h, 2), out_b=(2,))
        self.w.update(table=self.normal(v, h), bias=0.1 * self.normal(1, 4 * h))
        self.lens = [self.lengths(batch, median) for _ in range(3)]
        self.words = [self.rng.randint(0, v, sum(lens)).astype("int64") for lens in self.lens]
        self.labels = [self.rng.randint(0, 2, batch).astype("int64") for _ in self.lens]
        self.flops = 48.0 * h * h * np.mean([sum(lens) for lens in self.lens])

    def fluid(self) -> Runners:
        from paddle import fluid
        from paddle.fluid import layers

        def build() -> Any:
            words = fluid.data("words", [None, 1], "int64", lod_level=1)
            x = layers.embedding(words, [self.vocabulary, self.hidden], is_sparse=True, param_attr="table")
            x = layers.fc(x, 4 * self.hidden, param_attr="input_w", bias_attr=False)
            x, _ = layers.dynamic_lstm(x, 4 * self.hidden, param_attr="state_w", bias_attr="bias", use_peepholes=False)
            logits = dense(layers.sequence_pool(x, "max"), "out", 2)
            loss = layers.mean(layers.softmax_with_cross_entropy(logits, fluid.data("label", [None, 1], "int64")))
            fluid.optimizer.SGD(RATE / 10).minimize(loss)
            return loss

        batches = zip(self.words, self.lens, self.labels)
        feeds = [{"words": lod_tensor(words[:, None], lens), "label": y[:, None]} for words, lens, y in batches]
        return training_runners(self, build, self.w, feeds)

    def padded(self) -> list[tuple[np.ndarray, ...]]:
        return [(pad(words, lens), mask(lens), y) for words, lens, y in zip(self.words, self.lens, self.labels)]

    def jax(self) -> Runners:
        import jax.numpy as jnp

        def loss(w: Any, words: Any, live: Any, labels: Any) -> Any:
            x = jax_lstm(w["table"][words] @ w["input_w"] + w["bias"], w["state_w"])
            return jax_cross_entropy(jnp.where(live, x, -2).max(0) @ w["out_w"] + w["out_b"], labels)

        return jax_trainer(loss, self.w, self.padded(), False, RATE / 10)

    def torch(self) -> Runners:
        import torch
        from torch.nn import functional

        w = torch_parameters({name: self.w[name] for name in ("table", "out_w", "out_b")})
        lstm = torch_lstm(self.w["input_w"], self.w["state_w"], self.w["bias"])

        def loss(words: Any, live: Any, labels: Any) -> Any:
            x, _ = lstm(functional.embedding(words, w["table"], sparse=True))
            return functional.cross_entropy(w["out_b"].addmm(torch.where(live, x, -2).max(0)[0], w["out_w"]), labels)

        w.update(input_w=lstm.weight_ih_l0, state_w=lstm.weight_hh_l0, bias=lstm.bias_ih_l0)
        yield "nn.LSTM", torch_trainer(loss, w, self.padded(), False, RATE / 10)


class LanguageModelTraining(Workload):
    """The small Penn Treebank model: two layers of 200, 20 steps, batches of 20, a softmax over 10,000."""

    layers = ("first", "second")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        steps, batch, self.vocabulary, self.hidden = _, _, v, h = [self.size(n) for n in (20, 20, 10000, 200)]
        self.w = self.weights(out_w=(h, v), out_b=(v,))
        for name in self.layers:
            self.w.update(self.weights(**{f"{name}_w": (2 * h, 4 * h), f"{name}_b": (4 * h,)}))
        self.w["table"] = self.normal(v, h)
        words = self.rng.randint(0, v, (steps + 1, batch)).astype("int64")
        self.words, self.labels = words[:-1], words[1:].ravel()
        self.flops = 6.0 * steps * batch * (16 * h * h + h * v)

    def fluid(self) -> Runners:
        from paddle import fluid
        from paddle.fluid import layers

        def build() -> Any:
            words = fluid.data("words", list(self.words.shape), "int64")
            embedded = fluid.embedding(words, [self.vocabulary, self.hidden], is_sparse=True, param_attr="table")
            zeros = [layers.zeros([self.words.shape[1], self.hidden], "float32") for _ in range(4)]
            rnn = layers.StaticRNN()
            with rnn.step():
                x = rnn.step_input(embedded)
                for name in self.layers:
                    h, c = rnn.memory(zeros.pop()), rnn.memory(zeros.pop())
                    gates = dense(layers.concat([x, h], 1), name, 4 * self.hidden)
                    raw, admit, forget, emit = layers.split(gates, 4, 1)
                    new_c = layers.sigmoid(forget) * c + layers.sigmoid(admit) * layers.tanh(raw)
                    x = layers.sigmoid(emit) * layers.tanh(new_c)
                    rnn.update_memory(h, x)
                    rnn.update_memory(c, new_c)
                rnn.step_output(x)
            logits = dense(layers.reshape(rnn(), [-1, self.hidden]), "out", self.vocabulary)
            loss = layers.mean(layers.softmax_with_cross_entropy(logits, fluid.data("label", [None, 1], "int64")))
            fluid.optimizer.SGD(RATE).minimize(loss)
            return loss

        return training_runners(self, build, self.w, [{"words": self.words, "label": self.labels[:, None]}])

    def jax(self) -> Runners:
        n = self.hidden

        def loss(w: Any, words: Any, labels: Any) -> Any:
            x = w["table"][words]
            for name in self.layers:
                x = jax_lstm(x @ w[f"{name}_w"][:n] + w[f"{name}_b"], w[f"{name}_w"][n:])
            return jax_cross_entropy(x.reshape(-1, n) @ w["out_w"] + w["out_b"], labels)

        return jax_trainer(loss, self.w, [(self.words, self.labels)], False, RATE)

    def torch(self) -> Runners:
        from torch.nn import functional

        w = torch_parameters({name: self.w[name] for name in ("table", "out_w", "out_b")})
        halves = [np.split(self.w[f"{name}_w"], 2) for name in self.layers]
        lstms = [torch_lstm(top, bottom, self.w[f"{name}_b"]) for name, (top, bottom) in zip(self.layers, halves)]

        def loss(words: Any, labels: Any) -> Any:
            x = functional.embedding(words, w["table"], sparse=True)
            for lstm in lstms:
                x, _ = lstm(x)
            return functional.cross_entropy(w["out_b"].addmm(x.flatten(0, 1), w["out_w"]), labels)

        for name, lstm in zip(self.layers, lstms):
            w.update({f"{name}_w": [lstm.weight_ih_l0, lstm.weight_hh_l0], f"{name}_b": lstm.bias_ih_l0})
        yield "nn.LSTM", torch_trainer(loss, w, [(self.words, self.labels)], False, RATE)
