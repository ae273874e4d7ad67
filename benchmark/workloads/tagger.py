"""LAC's trained word segmenter: an embedding, two bidirectional GRU layers and a CRF, on ragged sentences.

The peers other than Paddle have no CRF op. They stop at its input, and the decoding is not charged to them.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from harness import (
    EXPORTS,
    MODELS,
    Arrays,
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

HIDDEN = 96

GRAPH = """
tagger (int64[T, B] words, int32[B] lengths) => (float[T, B, 4] emission) {
    x0 = Gather(word_emb, words)
    %s
    product = MatMul(x2, out_w)
    emission = Add(product, out_b)
}"""
LAYER = """
    y{0} = GRU <hidden_size = 96, direction = "bidirectional"> (x{0}, W{0}, R{0}, B{0}, lengths)
    t{0} = Transpose <perm = [0, 2, 1, 3]> (y{0})
    x{1} = Reshape(t{0}, merged)
"""


def viterbi(emission: np.ndarray, crf: np.ndarray) -> list[int]:
    score, trail = crf[0] + emission[0], []
    for row in emission[1:]:
        candidates = score[:, None] + crf[2:]
        trail.append(candidates.argmax(0))
        score = candidates.max(0) + row
    path = [int((score + crf[1]).argmax())]
    for best in reversed(trail):
        path.append(int(best[path[-1]]))
    return path[::-1]


class OneSentence(Workload):
    model = "lac_seg"
    batch, batches = 1, 40

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.w = dict(np.load(EXPORTS / "lac_seg.npz"))
        batch, median = 1 if self.batch == 1 else self.size(self.batch), self.size(24)
        self.lens = [self.lengths(batch, median) for _ in range(self.batches)]
        self.words = [self.rng.randint(0, 8000, sum(lens)).astype("int64") for lens in self.lens]
        products = sum(w.size for name, w in self.w.items() if name.endswith("w_0"))
        self.flops = 2.0 * products * np.mean([sum(lens) for lens in self.lens])

    def direction(self, i: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Input weight, state weight and bias of GRU i, with columns for update, reset and candidate."""
        gates, candidate = np.split(self.w[f"gru_{i}.w_0"].ravel(), [2 * HIDDEN * HIDDEN])
        state = np.hstack([gates.reshape(HIDDEN, -1), candidate.reshape(HIDDEN, -1)])
        return self.w[f"fc_{i}.w_0"], state, self.w[f"fc_{i}.b_0"] + self.w[f"gru_{i}.b_0"][0]

    def decode(self, emission: Any, index: int) -> np.ndarray:
        lens = self.lens[index]
        sentences = np.split(unpad(emission, lens), np.cumsum(lens)[:-1])
        return np.concatenate([viterbi(sentence, self.w["crfw"]) for sentence in sentences])

    def fluid(self) -> Runners:
        feeds = [{"words": lod_tensor(words[:, None], lens)} for words, lens in zip(self.words, self.lens)]
        return saved_model_runners(self, MODELS / "lac_seg/model", None, feeds)

    def onnx(self) -> OnnxCase:
        flip = np.repeat(np.array([-1, 1, 1], "float32"), HIDDEN)  # ONNX's update gate is one minus Paddle's
        constants: Arrays = {"word_emb": self.w["word_emb"], "merged": np.array([0, 0, 2 * HIDDEN], "int64")}
        constants.update(out_w=self.w["fc_4.w_0"], out_b=self.w["fc_4.b_0"])
        for layer in range(2):
            inputs, states, biases = zip(self.direction(2 * layer), self.direction(2 * layer + 1))
            constants[f"W{layer}"] = np.stack([(w * flip).T for w in inputs])
            constants[f"R{layer}"] = np.stack([(w * flip).T for w in states])
            constants[f"B{layer}"] = np.stack([np.concatenate([b * flip, 0 * b]) for b in biases])
        feeds = [{"words": pad(w, lens), "lengths": np.array(lens, "int32")} for w, lens in zip(self.words, self.lens)]
        return OnnxCase(onnx_model(GRAPH % (LAYER.format(0, 1) + LAYER.format(1, 2)), constants), feeds, self.decode)

    def jax(self) -> Runners:
        import jax
        import jax.numpy as jnp

        def gru(x: Any, live: Any, i: int) -> Any:
            w_in, w_state, bias = self.direction(i)

            def step(h: Any, row: Any) -> tuple[Any, Any]:
                projected, alive = row
                gates = jax.nn.sigmoid(projected[:, : 2 * HIDDEN] + h @ w_state[:, : 2 * HIDDEN])
                update, reset = jnp.split(gates, 2, 1)
                candidate = jnp.tanh(projected[:, 2 * HIDDEN :] + (reset * h) @ w_state[:, 2 * HIDDEN :])
                h = jnp.where(alive, h + update * (candidate - h), h)
                return h, h

            return jax.lax.scan(step, jnp.zeros((x.shape[1], HIDDEN)), (x @ w_in + bias, live), reverse=i % 2 == 1)[1]

        @jax.jit
        def emission(table: Any, words: Any, live: Any) -> Any:
            x = table[words]
            for i in (0, 2):
                x = jnp.concatenate([gru(x, live, i), gru(x, live, i + 1)], -1)
            return x @ self.w["fc_4.w_0"] + self.w["fc_4.b_0"]

        table = jnp.array(self.w["word_emb"])
        inputs = jax.device_put([(pad(w, lens, 8), mask(lens, 8)) for w, lens in zip(self.words, self.lens)])
        yield "jit", Runner(inputs, lambda batch: np.asarray(emission(table, *batch)), self.decode)


class Batch(OneSentence):
    batch, batches = 64, 3
