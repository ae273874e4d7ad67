"""Pruning a model's parameters by given ratios, and what that would save."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..core import Context
from ..graph.shapes import flops
from .channels import Channels, Cuts

Ratios = Mapping[str, float]  # The share of each parameter's channels to remove.


class Cutter:
    """The model as it is now. Channels are chosen from its present weights, so the order of the ratios does not matter,
    except that of parameters whose channels are tied, the first decides."""

    def __init__(self, context: Context, pruner: Any, pattern: str) -> None:
        self._context, self._pruner, self._channels = context, pruner, Channels(context._graphs())
        self.names = [each.name() for each in context.train_graph.all_parameters() if re.match(pattern, each.name())]
        if not self.names:
            raise ValueError(f"no parameter's name matches pruned_params, which is {pattern!r}")
        self.weights = context._read(self.names)
        self._state = context._state()
        graph = context.eval_graph if context.eval_graph.ops() else context.train_graph
        self._block = graph.program.global_block()

    def size(self, name: str) -> int:
        """The number of channels that the parameter has."""
        return self.weights[name].shape[self._pruner._axis(name)]

    def _cuts(self, ratios: Ratios) -> Cuts:
        """Those of the weights and states. Each parameter keeps a channel."""
        cuts: Cuts = {}
        for name, ratio in ratios.items():
            axis = self._pruner._axis(name) % self.weights[name].ndim
            if (name, axis) not in cuts:
                indices = self._pruner.cal_pruned_idx(name, self.weights[name], ratio, axis)
                self._channels.spread((name, axis), map(int, indices[: self.size(name) - 1]), cuts)
        return {axis: indices for axis, indices in cuts.items() if axis[0] in self._state}

    def saving(self, ratios: Ratios) -> float:
        """The share of the arithmetic that the smaller weights would spare."""
        shapes = dict(self._channels.shapes)
        for (name, axis), indices in self._cuts(ratios).items():
            shapes[name] = (*shapes[name][:axis], shapes[name][axis] - len(indices), *shapes[name][axis + 1 :])
        return 1 - flops(self._block, shapes) / flops(self._block, self._channels.shapes)

    def search(self, ratios_at: Callable[[float], Ratios], target: float) -> Ratios:
        """Bisects 0 to 1 for ratios that spare the target to within 0.01, or else the nearest that there are."""
        low, high, tried = 0.0, 1.0, {}
        for _ in range(30):
            middle = (low + high) / 2
            excess = self.saving(ratios_at(middle)) - target
            tried[middle] = abs(excess)
            if abs(excess) < 0.01:
                break
            low, high = (low, middle) if excess > 0 else (middle, high)
        return ratios_at(min(tried, key=tried.__getitem__))

    def uniform(self, target: float) -> Ratios:
        """One ratio for all parameters, which spares that share of the arithmetic."""
        return self.search(lambda ratio: dict.fromkeys(self.names, ratio), target)

    def cut(self, ratios: Ratios, lazy: bool = False) -> dict[str, np.ndarray]:
        """Removes the channels from the scope and the graphs, or if `lazy` zeroes them. Returns the former values."""
        cuts = self._cuts(ratios)
        before = self._context._read({name for name, _ in cuts})
        arrays = dict(before)
        for (name, axis), indices in cuts.items():
            arrays[name] = self._pruner.prune_tensor(arrays[name], sorted(indices), axis, lazy)
            if arrays[name].size == 0:
                raise ValueError(f"the ratios {dict(ratios)} leave {name} no channel")
        self._context._write(arrays)
        return before
