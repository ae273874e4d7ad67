"""The saved two-block program: a bidirectional LSTM, then a `while` whose LSTM cell attends over the sequence.

The peers get the form that a careful port has: gates merged, the encoder's attention share out of the loop.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from harness import (
    EXPORTS,
    MODELS,
    OnnxCase,
    Runner,
    Runners,
    Workload,
    lod_tensor,
    mask,
    onnx_model,
    pad,
    saved_model_runners,
    unpad,
)

FEATURES, HIDDEN = 39, 15

GRAPH = """
attention (float[T, B, 39] data, int32[B] lengths, float[B, 1, T] penalty, float[B, 15] zeros, int64 steps)
    => (float[T, B, 15] out) {
    y = LSTM <hidden_size = 15, direction = "bidirectional"> (data, W, R, Bias, lengths)
    t = Transpose <perm = [2, 0, 1, 3]> (y)
    encoded = Reshape(t, merged)
    share_column = MatMul(encoded, score_encoded)
    share_row = Transpose <perm = [0, 2, 1]> (share_column)
    share = Add(share_row, score_bias)
    last_h, last_c, out = Loop(steps, always, zeros, zeros) <
        body = turn (int64 i, bool go, float[B, 15] h, float[B, 15] c)
            => (bool again, float[B, 15] new_h, float[B, 15] new_c, float[B, 15] emitted) {
            again = Identity(go)
            own = MatMul(c, score_cell)
            own3 = Unsqueeze(own, one)
            s0 = Add(share, own3)
            s1 = Relu(s0)
            s2 = Mul(s1, scale)
            s3 = Add(s2, shift)
            s4 = Relu(s3)
            s5 = Add(s4, penalty)
            weights = Softmax(s5)
            context3 = MatMul(weights, encoded)
            context = Squeeze(context3, one)
            joined = Concat <axis = 1> (h, context)
            gates = Gemm(joined, gate_w, gate_b)
            open, raw = Split <axis = 1> (gates, widths)
            opened = Sigmoid(open)
            forget, input, output = Split <axis = 1> (opened)
            candidate = Tanh(raw)
            kept = Mul(forget, c)
            added = Mul(input, candidate)
            new_c = Add(kept, added)
            squashed = Tanh(new_c)
            new_h = Mul(output, squashed)
            emitted = Identity(new_h)
        }>
}"""


class OneSequence(Workload):
    model = "attention_lstm"
    batch, batches = 1, 24

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        batch, median = 1 if self.batch == 1 else self.size(self.batch), self.size(20)
        self.lens = [self.lengths(batch, median) for _ in range(self.batches)]
        self.data = [self.normal(sum(lens), FEATURES) for lens in self.lens]
        self.w = w = dict(np.load(EXPORTS / "attention_lstm.npz"))
        gates = ["forget", "input", "output", "c"]
        self.head = {
            "score_encoded": w["attention_fc.w_0"][: 2 * HIDDEN],
            "score_cell": w["attention_fc.w_0"][2 * HIDDEN :],
            "score_bias": w["attention_fc.b_0"],
            "scale": w["attention_output.w_0"][0],
            "shift": w["attention_output.b_0"],
            "gate_w": np.hstack([np.vstack([w[f"{g}.w_0"], w[f"{g}.w_1"]]) for g in gates]),
            "gate_b": np.hstack([w[f"{g}.b_0"] for g in gates]),
        }
        a_row = 2 * (FEATURES + HIDDEN) * 4 * HIDDEN + self.head["gate_w"].size
        self.flops = 2.0 * np.mean([sum(n * a_row + n * n * 2 * HIDDEN for n in lens) for lens in self.lens])

    def unpadded(self, out: Any, index: int) -> np.ndarray:
        return unpad(out, self.lens[index])

    def fluid(self) -> Runners:
        def feed(data: np.ndarray, lens: list[int]) -> dict[str, Any]:
            repeated = np.repeat(lens, lens).tolist()
            return {
                "data": lod_tensor(data, lens),
                "data_lod_attention": lod_tensor(np.zeros((sum(repeated), 1), "float32"), lens, repeated),
                "hidden_init": np.zeros((len(lens), HIDDEN), "float32"),
                "cell_init": np.zeros((len(lens), HIDDEN), "float32"),
            }

        return saved_model_runners(self, MODELS / "attention_lstm", "param", list(map(feed, self.data, self.lens)))

    def onnx(self) -> OnnxCase:
        def stacked(name: str) -> np.ndarray:
            """Both directions, from Paddle's gate order (cell, input, forget, output) to ONNX's."""
            parts = [np.split(self.w[name.format(i)], 4, 1) for i in range(2)]
            return np.stack([np.hstack([i, o, f, c]).T for c, i, f, o in parts])

        def feed(data: np.ndarray, lens: list[int]) -> dict[str, np.ndarray]:
            return {
                "data": pad(data, lens),
                "lengths": np.array(lens, "int32"),
                "penalty": np.where(mask(lens), 0, -1e9).astype("float32").transpose(1, 2, 0).copy(),
                "zeros": np.zeros((len(lens), HIDDEN), "float32"),
                "steps": np.array(max(lens), "int64"),
            }

        bias = stacked("blstm_{}.b_0")[:, :, 0]
        constants = dict(self.head, W=stacked("fc_{}.w_0"), R=stacked("blstm_{}.w_0"), Bias=np.hstack([bias, 0 * bias]))
        constants.update(
            merged=np.array([0, 0, 2 * HIDDEN], "int64"), one=np.array([1], "int64"), always=np.array(True)
        )
        constants.update(widths=np.array([3 * HIDDEN, HIDDEN], "int64"))
        return OnnxCase(onnx_model(GRAPH, constants), list(map(feed, self.data, self.lens)), self.unpadded)

    def jax(self) -> Runners:
        import jax
        import jax.numpy as jnp
        from jax.nn import relu, sigmoid

        w, head = self.w, self.head

        def lstm(data: Any, live: Any, i: int) -> Any:
            def step(state: Any, row: Any) -> tuple[Any, Any]:
                projected, alive = row
                raw, admit, forget, emit = jnp.split(projected + state[0] @ w[f"blstm_{i}.w_0"], 4, 1)
                c = alive * (sigmoid(forget) * state[1] + sigmoid(admit) * jnp.tanh(raw))
                h = sigmoid(emit) * jnp.tanh(c)
                return (h, c), h

            zeros = jnp.zeros((data.shape[1], HIDDEN))
            rows = (data @ w[f"fc_{i}.w_0"] + w[f"blstm_{i}.b_0"], live)
            return jax.lax.scan(step, (zeros, zeros), rows, reverse=i == 1)[1]

        @jax.jit
        def attend(data: Any, live: Any) -> Any:
            encoded = jnp.concatenate([lstm(data, live, 0), lstm(data, live, 1)], -1).transpose(1, 0, 2)
            share = (encoded @ head["score_encoded"])[..., 0] + head["score_bias"]
            penalty = jnp.where(live[..., 0].T, 0, -1e9)

            def step(state: Any, _: None) -> tuple[Any, Any]:
                h, c = state
                score = relu(relu(share + c @ head["score_cell"]) * head["scale"] + head["shift"])
                context = jnp.einsum("bt,btd->bd", jax.nn.softmax(score + penalty), encoded)
                forget, admit, emit, raw = jnp.split(jnp.hstack([h, context]) @ head["gate_w"] + head["gate_b"], 4, 1)
                c = sigmoid(forget) * c + sigmoid(admit) * jnp.tanh(raw)
                h = sigmoid(emit) * jnp.tanh(c)
                return (h, c), h

            zeros = jnp.zeros((data.shape[1], HIDDEN))
            return jax.lax.scan(step, (zeros, zeros), length=len(data))[1]

        inputs = jax.device_put([(pad(data, lens, 8), mask(lens, 8)) for data, lens in zip(self.data, self.lens)])
        yield "jit", Runner(inputs, lambda batch: np.asarray(attend(*batch)), self.unpadded)


class Batch(OneSequence):
    batch, batches = 32, 3
