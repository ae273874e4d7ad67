"""The helper under the name that some users' layers import."""

from __future__ import annotations

from .layer_helper import LayerHelper


class LayerHelperBase(LayerHelper):
    """A helper whose variables are named after `name`."""

    def __init__(self, name: str, layer_type: str) -> None:
        super().__init__(layer_type, name=name)
