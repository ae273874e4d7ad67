"""Choosing a weight's least useful channels."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

__all__ = ["Pruner", "StructurePruner"]


def _setting(settings: Mapping[str, Any], name: str) -> Any:
    if name not in settings and "*" not in settings:
        raise ValueError(f"the pruner has no setting for {name}, and none for '*'")
    return settings.get(name, settings.get("*"))


class Pruner:
    """The base of pruners."""

    def prune(self, param: Any) -> None:
        """A hook for subclasses, which no strategy calls."""


class StructurePruner(Pruner):
    """Each argument maps a parameter's name, or `*` for the rest, to its setting. The only criterion is `l1_norm`."""

    def __init__(self, pruning_axis: Mapping[str, int], criterions: Mapping[str, str]) -> None:
        if unknown := set(criterions.values()) - {"l1_norm"}:
            raise ValueError(f"the only criterion is l1_norm, not {', '.join(unknown)}")
        self.pruning_axis, self.criterions = pruning_axis, criterions

    def _axis(self, name: str) -> int:
        return _setting(self.pruning_axis, name)

    def cal_pruned_idx(self, name: str, param: np.ndarray, ratio: float, axis: int | None = None) -> np.ndarray:
        """That share of the indices on the axis: those whose slices have the least sums of magnitudes."""
        slices = np.moveaxis(param, self._axis(name) if axis is None else axis, 0)
        return np.abs(slices).reshape(len(slices), -1).sum(1).argsort(kind="stable")[: round(len(slices) * ratio)]

    def prune_tensor(
        self, tensor: np.ndarray, pruned_idx: Sequence[int], pruned_axis: int, lazy: bool = False
    ) -> np.ndarray:
        """A copy without those slices, or if `lazy`, with zeros in them."""
        if not lazy:
            return np.delete(tensor, np.asarray(pruned_idx, int), pruned_axis)
        result = np.array(tensor)
        np.moveaxis(result, pruned_axis, 0)[np.asarray(pruned_idx, int)] = 0
        return result
