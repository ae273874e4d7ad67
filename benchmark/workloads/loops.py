"""Loops whose bodies the user wrote, which no built-in recurrent kernel covers."""

from __future__ import annotations

from typing import Any

import numpy as np
from harness import (
    OnnxCase,
    Runner,
    Runners,
    Workload,
    inference_runners,
    jax_cross_entropy,
    jax_trainer,
    lod_tensor,
    mask,
    onnx_model,
    pad,
    torch_parameters,
    torch_trainer,
    training_runners,
)

DECODER = """
decode (float[1, H] start) => (int64[T, 1] tokens) {
    last_h, last_token, tokens = Loop(steps, always, start, first) <
        body = turn (int64 i, bool go, float[1, H] h, int64[1] token)
            => (bool again, float[1, H] new_h, int64[1] next, int64[1] emitted) {
            again = Identity(go)
            x = Gather(table, token)
            joined = Concat <axis = 1> (x, h)
            raw_gate = Gemm(joined, gate_w, gate_b)
            gate = Sigmoid(raw_gate)
            raw_new = Gemm(joined, new_w, new_b)
            new = Tanh(raw_new)
            change = Sub(new, h)
            taken = Mul(gate, change)
            new_h = Add(h, taken)
            logits = Gemm(new_h, out_w, out_b)
            next = ArgMax <axis = 1, keepdims = 0> (logits)
            emitted = Identity(next)
        }>
}"""


def dense(x: Any, name: str, size: int, act: str | None = None) -> Any:
    from paddle import fluid

    return fluid.layers.fc(x, size, param_attr=f"{name}_w", bias_attr=f"{name}_b", act=act)


class GreedyDecode(Workload):
    """A `While` that feeds each chosen token back in: 100 turns of a 64-unit cell over 128 tokens."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.steps, self.hidden, self.vocabulary = _, h, v = [self.size(n) for n in (100, 64, 128)]
        self.w = self.weights(gate_w=(2 * h, h), gate_b=(h,), new_w=(2 * h, h), new_b=(h,), out_w=(h, v), out_b=(v,))
        self.w["table"] = self.normal(v, h)
        self.starts = [self.normal(1, h) for _ in range(4)]
        self.flops = 2.0 * self.steps * (4 * h * h + h * v)

    def fluid(self) -> Runners:
        from paddle import fluid
        from paddle.fluid import layers

        def build() -> Any:
            h = layers.assign(fluid.data("start", [1, self.hidden], "float32"))
            token = layers.fill_constant([1], "int64", 0)
            turn, steps = layers.fill_constant([1], "int64", 0), layers.fill_constant([1], "int64", self.steps)
            tokens = layers.create_array("int64")
            go = layers.less_than(turn, steps)
            with layers.While(go, is_test=True).block():
                x = fluid.embedding(token, [self.vocabulary, self.hidden], param_attr="table")
                joined = layers.concat([x, h], 1)
                gate, new = dense(joined, "gate", self.hidden, "sigmoid"), dense(joined, "new", self.hidden, "tanh")
                layers.assign(h + gate * (new - h), h)
                layers.assign(layers.argmax(dense(h, "out", self.vocabulary), 1), token)
                layers.array_write(token, turn, tokens)
                layers.less_than(layers.increment(turn), steps, cond=go)
            return layers.tensor_array_to_tensor(tokens, 0)[0]

        return inference_runners(self, build, self.w, [{"start": start} for start in self.starts])

    def onnx(self) -> OnnxCase:
        constants = dict(
            self.w, steps=np.array(self.steps, "int64"), always=np.array(True), first=np.array([0], "int64")
        )
        return OnnxCase(onnx_model(DECODER, constants), [{"start": start} for start in self.starts])

    def jax(self) -> Runners:
        import jax
        import jax.numpy as jnp

        w = jax.device_put(self.w)

        def step(state: Any, _: None) -> tuple[Any, Any]:
            h, token = state
            joined = jnp.hstack([w["table"][token], h])
            gate = jax.nn.sigmoid(joined @ w["gate_w"] + w["gate_b"])
            h = h + gate * (jnp.tanh(joined @ w["new_w"] + w["new_b"]) - h)
            token = (h @ w["out_w"] + w["out_b"]).argmax(1)
            return (h, token), token

        decode = jax.jit(lambda start: jax.lax.scan(step, (start, jnp.zeros(1, "int32")), length=self.steps)[1])
        yield "jit", Runner(jax.device_put(self.starts), lambda start: np.asarray(decode(start)))


class CustomCellTraining(Workload):
    """A `DynamicRNN` with a minimal gated unit of 64, classifying ragged batches of 32, trained with Adam."""

    rate, classes = 0.01, 10

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        batch, median, h = self.size(32), self.size(20), self.size(64)
        self.hidden, c = h, self.classes
        self.w = self.weights(gate_w=(2 * h, h), gate_b=(h,), new_w=(2 * h, h), new_b=(h,), out_w=(h, c), out_b=(c,))
        self.lens = [self.lengths(batch, median) for _ in range(3)]
        self.x = [self.normal(sum(lens), h) for lens in self.lens]
        self.labels = [self.rng.randint(0, c, batch).astype("int64") for _ in self.lens]
        self.flops = 20.0 * h * h * np.mean([sum(lens) for lens in self.lens])

    def fluid(self) -> Runners:
        from paddle import fluid
        from paddle.fluid import layers

        def build() -> Any:
            sequences = fluid.data("x", [None, self.hidden], "float32", lod_level=1)
            rnn = layers.DynamicRNN()
            with rnn.block():
                x, h = rnn.step_input(sequences), rnn.memory(shape=[self.hidden])
                gate = dense(layers.concat([x, h], 1), "gate", self.hidden, "sigmoid")
                new = dense(layers.concat([x, gate * h], 1), "new", self.hidden, "tanh")
                updated = h + gate * (new - h)
                rnn.update_memory(h, updated)
                rnn.output(updated)
            logits = dense(layers.sequence_last_step(rnn()), "out", self.classes)
            loss = layers.mean(layers.softmax_with_cross_entropy(logits, fluid.data("label", [None, 1], "int64")))
            fluid.optimizer.Adam(self.rate).minimize(loss)
            return loss

        feeds = [{"x": lod_tensor(x, lens), "label": y[:, None]} for x, lens, y in zip(self.x, self.lens, self.labels)]
        return training_runners(self, build, self.w, feeds)

    def padded(self) -> list[tuple[np.ndarray, ...]]:
        return [(pad(x, lens), mask(lens), y) for x, lens, y in zip(self.x, self.lens, self.labels)]

    def logits(self, w: Any, x: Any, live: Any, xp: Any, sigmoid: Any, fold: Any) -> Any:
        """For JAX and PyTorch, with the input's products taken out of the loop."""
        n = self.hidden
        gate_w, new_w = w["gate_w"][n:], w["new_w"][n:]

        def step(h: Any, row: Any) -> Any:
            gate = sigmoid(row[0] + h @ gate_w)
            return xp.where(row[2], h + gate * (xp.tanh(row[1] + (gate * h) @ new_w) - h), h)

        rows = (x @ w["gate_w"][:n] + w["gate_b"], x @ w["new_w"][:n] + w["new_b"], live)
        return fold(step, xp.zeros((x.shape[1], n)), rows) @ w["out_w"] + w["out_b"]

    def jax(self) -> Runners:
        import jax

        def fold(step: Any, h: Any, rows: Any) -> Any:
            return jax.lax.scan(lambda h, row: (step(h, row), None), h, rows)[0]

        def loss(w: Any, x: Any, live: Any, labels: Any) -> Any:
            return jax_cross_entropy(self.logits(w, x, live, jax.numpy, jax.nn.sigmoid, fold), labels)

        return jax_trainer(loss, self.w, self.padded(), True, self.rate)

    def torch(self) -> Runners:
        import torch

        def fold(step: Any, h: Any, rows: Any) -> Any:
            for row in zip(*(part.unbind() for part in rows)):
                h = step(h, row)
            return h

        w = torch_parameters(self.w)

        def loss(x: Any, live: Any, labels: Any) -> Any:
            return torch.nn.functional.cross_entropy(self.logits(w, x, live, torch, torch.sigmoid, fold), labels)

        yield "eager", torch_trainer(loss, w, self.padded(), True, self.rate)
