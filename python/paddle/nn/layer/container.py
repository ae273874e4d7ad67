"""Layers that only hold other layers or parameters."""

from __future__ import annotations

from collections.abc import ItemsView, Iterator, KeysView, Mapping, ValuesView
from typing import Any

from ...fluid.dygraph import container
from .layers import Layer

__all__ = ["LayerDict", "LayerList", "ParameterList", "Sequential"]


class Sequential(container.Sequential, Layer):
    """Calls its layers in turn, each on the last one's result. They may be given as (name, layer) pairs."""


class LayerList(container.LayerList, Layer):
    """A list whose layers belong to the layer that holds it."""


class ParameterList(container.ParameterList, Layer):
    """A list whose parameters belong to the layer that holds it."""


class LayerDict(Layer):
    """A dict whose layers belong to the layer that holds it."""

    def __init__(self, sublayers: Any = None) -> None:
        super().__init__()
        self.update(() if sublayers is None else sublayers)

    def __getitem__(self, key: str) -> Any:
        return self._sub_layers[key]

    def __setitem__(self, key: str, sublayer: Layer) -> None:
        self.add_sublayer(key, sublayer)

    def __delitem__(self, key: str) -> None:
        self.pop(key)

    def __len__(self) -> int:
        return len(self._sub_layers)

    def __iter__(self) -> Iterator[str]:
        return iter(self._sub_layers)

    def __contains__(self, key: str) -> bool:
        return key in self._sub_layers

    def clear(self) -> None:
        """Removes every layer."""
        for key in list(self):
            self.pop(key)

    def pop(self, key: str) -> Any:
        """Removes the layer of this name, and returns it."""
        layer = self[key]
        delattr(self, key)
        return layer

    def keys(self) -> KeysView[str]:
        """The names."""
        return self._sub_layers.keys()

    def items(self) -> ItemsView[str, Any]:
        """The pairs of a name and its layer."""
        return self._sub_layers.items()

    def values(self) -> ValuesView[Any]:
        """The layers."""
        return self._sub_layers.values()

    def update(self, sublayers: Any) -> None:
        """Adds the layers of a mapping, or of (key, layer) pairs."""
        for key, layer in sublayers.items() if isinstance(sublayers, (Mapping, LayerDict)) else sublayers:
            self[key] = layer
