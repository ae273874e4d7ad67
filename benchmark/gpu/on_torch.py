"""The models' layers in eager PyTorch, with cuDNN's LSTM, its search for convolutions, and fused attention."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np
import torch
from torch.nn import functional
from torch.nn.utils import rnn
from workloads.programs import cases as c

from .padding import live_places, padded_ids


class Layers:
    relu, tanh, sigmoid, matmul, reshape, transpose = (
        staticmethod(getattr(torch, name)) for name in ["relu", "tanh", "sigmoid", "matmul", "reshape", "permute"]
    )

    def __init__(self, device: str) -> None:
        self.device = device
        self.weights: list[Any] = []
        self.kept: dict[str, Any] = {}

    def once(self, name: str, make: Callable[[], Any]) -> Any:
        if name not in self.kept:
            self.kept[name] = make()
        return self.kept[name]

    def weight(self, name: str, *shape: int) -> Any:
        if name not in self.kept:
            self.kept[name] = torch.tensor(c.weight(name, *shape), device=self.device, requires_grad=True)
            self.weights.append(self.kept[name])
        return self.kept[name]

    def fed(self, name: str, value: np.ndarray) -> Any:
        return torch.from_numpy(value).to(self.device)

    def sequences(self, name: str, limit: int, lengths: list[int]) -> Any:
        return self.fed(name, self.once(name, lambda: padded_ids(name, limit, lengths)))

    def rows(self, x: Any, lengths: list[int]) -> Any:
        return x.flatten(0, 1)[self.once("live", lambda: self.fed("live", np.flatnonzero(live_places(lengths))))]

    def embed(self, ids: Any, words: int, width: int) -> Any:
        return functional.embedding(ids[..., 0], self.weight("table", words, width))

    def dense(self, x: Any, name: str, size: int) -> Any:
        return functional.linear(x, self.weight(f"{name}_w", x.shape[-1], size).T, self.weight(f"{name}_b", size))

    def softmax(self, x: Any) -> Any:
        return x.softmax(-1)

    def concat(self, parts: list[Any]) -> Any:
        return torch.cat(parts, 1)

    def bidirectional_lstm(self, x: Any, name: str, size: int, lengths: list[int]) -> Any:
        def make() -> Any:
            module = torch.nn.LSTM(x.shape[-1], size, bidirectional=True)
            for way, suffix in (("f", "l0"), ("r", "l0_reverse")):
                for own, part, rows in (("weight_ih", "x", x.shape[-1]), ("weight_hh", "h", size), ("bias_ih", "b", 1)):
                    # Fluid's candidate gate comes first, and cuDNN's third.
                    gates = c.weight(f"{name}{way}_{part}", rows, 4 * size).T.reshape(4, size, rows)[[1, 2, 0, 3]]
                    target = getattr(module, f"{own}_{suffix}")
                    target.data.copy_(torch.from_numpy(gates).reshape(target.shape))
                getattr(module, f"bias_hh_{suffix}").requires_grad_(False).zero_()
            self.weights += [each for each in module.to(self.device).parameters() if each.requires_grad]
            return module

        packed = rnn.pack_padded_sequence(x, lengths, batch_first=True, enforce_sorted=False)
        return rnn.pad_packed_sequence(self.once(name, make)(packed)[0], batch_first=True)[0]

    def scan(self, step: Callable[[Any, Any], Any], inputs: Any, first: Any) -> Any:
        states = [first]
        for x in inputs:
            states.append(step(x, states[-1]))
        return torch.stack(states[1:])

    def conv(self, x: Any, name: str, filters: int, size: int, stride: int) -> Any:
        return functional.conv2d(x, self.weight(f"{name}_w", filters, x.shape[1], size, size), None, stride, size // 2)

    def affine(self, x: Any, name: str) -> list[Any]:
        return [self.weight(f"{name}_{part}", x.shape[1]) for part in ("scale", "shift")]

    def batch_norm(self, x: Any, name: str) -> Any:
        moving = self.once(name, lambda: [x.new_zeros(x.shape[1]), x.new_ones(x.shape[1])])
        return functional.batch_norm(x, *moving, *self.affine(x, name), training=True)

    def layer_norm(self, x: Any, name: str) -> Any:
        return functional.layer_norm(x, x.shape[1:], *self.affine(x, name))

    def max_pool(self, x: Any) -> Any:
        return functional.max_pool2d(x, 3, 2, 1)

    def mean_pool(self, x: Any) -> Any:
        return x.mean((2, 3))

    def attention(self, *parts: Any) -> Any:
        return functional.scaled_dot_product_attention(*(each.transpose(1, 2) for each in parts)).transpose(1, 2)

    def cross_entropy(self, scores: Any, labels: Any) -> Any:
        return functional.cross_entropy(scores, labels[:, 0])


def prepare(model: Callable[[Any], Any], trains: bool, on_gpu: bool) -> c.Step:
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    torch.set_grad_enabled(trains)
    made = Layers("cuda" if on_gpu else "cpu")
    model(made)
    optimizer = torch.optim.SGD(made.weights, c.RATE)

    def step() -> Any:
        result = model(made)
        if trains:
            optimizer.zero_grad()
            result.backward()
            optimizer.step()
        return result.detach().cpu().numpy()

    return step
