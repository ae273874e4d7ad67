"""`layers.rnn` over a `GRUCell` in both directions, on [10, 100, 768] with 384 hidden units."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np
from harness import (
    OnnxCase,
    Runner,
    Runners,
    Workload,
    inference_runners,
    jax_trainer,
    onnx_model,
    torch_parameters,
    torch_trainer,
    training_runners,
)

DIRECTIONS = ("forward", "backward")
RATE = 10.0

GRAPH = """
cells (float[B, T, D] x) => (float[B, T, H] out) {
    by_time = Transpose <perm = [1, 0, 2]> (x)
    y = GRU <hidden_size = %d, direction = "bidirectional"> (by_time, W, R, Bias)
    by_row = Transpose <perm = [2, 0, 1, 3]> (y)
    out = Reshape(by_row, merged)
}"""


class Cells(Workload):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        batch, steps, self.width, self.hidden = map(self.size, (10, 100, 768, 384))
        self.x = self.normal(batch, steps, self.width)
        shapes: dict[str, tuple[int, ...]] = {}
        for d in DIRECTIONS:
            for part, columns in (("gate", 2 * self.hidden), ("candidate", self.hidden)):
                shapes[f"{d}_w_{part}"] = (self.width + self.hidden, columns)
                shapes[f"{d}_b_{part}"] = (columns,)
        self.w = self.weights(**shapes)
        self.input_flops = 12.0 * batch * steps * self.width * self.hidden
        self.state_flops = 12.0 * batch * steps * self.hidden * self.hidden
        self.flops = self.input_flops + self.state_flops

    def build(self) -> Any:
        from paddle import fluid

        x = fluid.data("x", list(self.x.shape), "float32")
        outputs = []
        for d in DIRECTIONS:
            cell = fluid.layers.GRUCell(self.hidden, fluid.ParamAttr(f"{d}_w"), fluid.ParamAttr(f"{d}_b"))
            outputs.append(fluid.layers.rnn(cell, x, is_reverse=d == "backward")[0])
        return fluid.layers.concat(outputs, -1)

    def forward(self, w: Any, x: Any, xp: Any, sigmoid: Any, scan: Callable[..., Any]) -> Any:
        """For JAX and PyTorch, with the input's products taken out of the loop."""
        n, x, outputs = self.width, x.swapaxes(0, 1), []
        for d in DIRECTIONS:
            gate, candidate = w[f"{d}_w_gate"], w[f"{d}_w_candidate"]

            def step(h: Any, row: Any, gate: Any = gate[n:], candidate: Any = candidate[n:]) -> tuple[Any, Any]:
                gates = sigmoid(row[0] + h @ gate)
                new = xp.tanh(row[1] + (gates[:, : self.hidden] * h) @ candidate)
                h = new + gates[:, self.hidden :] * (h - new)
                return h, h

            rows = (x @ gate[:n] + w[f"{d}_b_gate"], x @ candidate[:n] + w[f"{d}_b_candidate"])
            outputs.append(scan(step, xp.zeros((x.shape[1], self.hidden)), rows, reverse=d == "backward")[1])
        return xp.concatenate(outputs, -1).swapaxes(0, 1)


class Inference(Cells):
    def fluid(self) -> Runners:
        return inference_runners(self, self.build, self.w, [{"x": self.x}])

    def onnx(self) -> OnnxCase:
        def columns(d: str, kind: str) -> np.ndarray:
            reset, update = np.split(self.w[f"{d}_{kind}_gate"], 2, -1)
            return np.concatenate([update, reset, self.w[f"{d}_{kind}_candidate"]], -1)

        matrix = np.stack([columns(d, "w").T for d in DIRECTIONS])
        bias = np.stack([columns(d, "b") for d in DIRECTIONS])
        constants = {
            "W": matrix[..., : self.width],
            "R": matrix[..., self.width :],
            "Bias": np.hstack([bias, 0 * bias]),
        }
        return OnnxCase(
            onnx_model(GRAPH % self.hidden, dict(constants, merged=np.array([0, 0, -1], "int64"))), [{"x": self.x}]
        )

    def jax(self) -> Runners:
        import jax

        forward = jax.jit(lambda x: self.forward(self.w, x, jax.numpy, jax.nn.sigmoid, jax.lax.scan))
        yield "jit", Runner(jax.device_put([self.x]), lambda x: np.asarray(forward(x)))


class Training(Cells):
    """An SGD step on the mean square of the output."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.flops = 2 * self.input_flops + 3 * self.state_flops

    def fluid(self) -> Runners:
        from paddle import fluid

        def build() -> Any:
            loss = fluid.layers.reduce_mean(fluid.layers.square(self.build()))
            fluid.optimizer.SGD(RATE).minimize(loss)
            return loss

        return training_runners(self, build, self.w, [{"x": self.x}])

    def jax(self) -> Runners:
        import jax

        def loss(w: Any, x: Any) -> Any:
            return (self.forward(w, x, jax.numpy, jax.nn.sigmoid, jax.lax.scan) ** 2).mean()

        return jax_trainer(loss, self.w, [(self.x,)], False, RATE)

    def torch(self) -> Runners:
        import torch

        def scan(step: Any, h: Any, rows: Any, reverse: bool) -> tuple[Any, Any]:
            order, outputs = -1 if reverse else 1, []
            for row in list(zip(*(part.unbind() for part in rows)))[::order]:
                h, _ = step(h, row)
                outputs.append(h)
            return h, torch.stack(outputs[::order])

        w = torch_parameters(self.w)

        def loss(x: Any) -> Any:
            return self.forward(w, x, torch, torch.sigmoid, scan).square().mean()

        yield "eager", torch_trainer(loss, w, [(self.x,)], False, RATE)
