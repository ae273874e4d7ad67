"""Paddle 2's description of a parameter."""

from __future__ import annotations

from typing import Any

from ..fluid import param_attr


class ParamAttr(param_attr.ParamAttr):
    """How a layer's parameter is named, initialised and trained. Without `need_clip` its gradient is not clipped."""

    def __init__(
        self,
        name: str | None = None,
        initializer: Any = None,
        learning_rate: float = 1.0,
        regularizer: Any = None,
        trainable: bool = True,
        do_model_average: bool = True,
        need_clip: bool = True,
    ) -> None:
        super().__init__(name, initializer, learning_rate, regularizer, trainable, do_model_average)
        self.need_clip = need_clip
