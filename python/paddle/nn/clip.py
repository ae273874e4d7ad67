"""Limits on gradients, for an optimiser's `grad_clip`. They skip a parameter whose `need_clip` is false."""

from __future__ import annotations

from typing import Any

from ..fluid import clip


def _needs_clip(parameter: Any) -> bool:
    return getattr(parameter, "need_clip", True)


ClipGradBase = clip.GradientClipBase


class ClipGradByValue(clip.GradientClipByValue):
    """Limits each element to [min, max], where `min` is -max by default."""

    def __init__(self, max: float, min: float | None = None) -> None:
        super().__init__(max, min, _needs_clip)


class ClipGradByNorm(clip.GradientClipByNorm):
    """Scales down each gradient whose norm exceeds `clip_norm`."""

    def __init__(self, clip_norm: float) -> None:
        super().__init__(clip_norm, _needs_clip)


class ClipGradByGlobalNorm(clip.GradientClipByGlobalNorm):
    """Scales down all gradients alike if their joint norm exceeds `clip_norm`."""

    def __init__(self, clip_norm: float, group_name: str = "default_group", auto_skip_clip: bool = False) -> None:
        super().__init__(clip_norm, group_name, _needs_clip)
