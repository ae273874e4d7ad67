"""Layers that only hold other layers or parameters."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Iterator
from typing import Any

from .layers import Layer

__all__ = ["LayerList", "ParameterList", "Sequential"]


def _key_at(members: dict[str, Any], index: Any) -> str:
    if not -len(members) <= operator.index(index) < len(members):
        raise IndexError(f"there is no entry {index} among {len(members)}")
    return list(members)[index]


def _checked(layer: Any) -> Any:
    if layer is not None and not isinstance(layer, Layer):
        raise TypeError(f"a container holds layers, not a {type(layer).__name__}")
    return layer


class Sequential(Layer):
    """Calls its layers in turn, each on the last one's result. They may be given as (name, layer) pairs."""

    def __init__(self, *layers: Any) -> None:
        super().__init__()
        named = layers and isinstance(layers[0], (list, tuple))
        for name, layer in layers if named else enumerate(layers):
            self.add_sublayer(str(name), _checked(layer))

    def _key(self, name: Any) -> str:
        return name if isinstance(name, str) else _key_at(self._sub_layers, name)

    def __getitem__(self, name: Any) -> Any:
        if isinstance(name, slice):
            return self.__class__(*list(self)[name])
        return self._sub_layers[self._key(name)]

    def __setitem__(self, name: Any, layer: Layer) -> None:
        self.add_sublayer(str(name) if name == len(self) else self._key(name), _checked(layer))

    def __delitem__(self, name: Any) -> None:
        delattr(self, self._key(name))

    def __len__(self) -> int:
        return len(self._sub_layers)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._sub_layers.values())

    def forward(self, input: Any) -> Any:
        for layer in self._sub_layers.values():
            input = layer(input)
        return input


class ParameterList(Layer):
    """A list whose parameters belong to the layer that holds it."""

    def __init__(self, parameters: Iterable[Any] | None = None) -> None:
        super().__init__()
        for parameter in () if parameters is None else parameters:
            self.append(parameter)

    def __getitem__(self, idx: int) -> Any:
        return self._parameters[_key_at(self._parameters, idx)]

    def __setitem__(self, idx: int, param: Any) -> None:
        self.add_parameter(_key_at(self._parameters, idx), param)

    def __len__(self) -> int:
        return len(self._parameters)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._parameters.values())

    def append(self, parameter: Any) -> Any:
        """Adds a parameter at the end, and returns the list."""
        self.add_parameter(str(len(self)), parameter)
        return self


class LayerList(Layer):
    """A list whose layers belong to the layer that holds it."""

    def __init__(self, sublayers: Iterable[Any] | None = None) -> None:
        super().__init__()
        self.extend(() if sublayers is None else sublayers)

    def _renumber(self, layers: list[Any]) -> None:
        for name in list(self._sub_layers):
            delattr(self, name)
        self.extend(layers)

    def __getitem__(self, idx: Any) -> Any:
        if isinstance(idx, slice):
            return self.__class__(list(self)[idx])
        return self._sub_layers[idx if isinstance(idx, str) else _key_at(self._sub_layers, idx)]

    def __setitem__(self, idx: int, sublayer: Layer) -> None:
        self.add_sublayer(_key_at(self._sub_layers, idx), _checked(sublayer))

    def __delitem__(self, idx: Any) -> None:
        layers = list(self)
        del layers[idx]
        self._renumber(layers)

    def __len__(self) -> int:
        return len(self._sub_layers)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._sub_layers.values())

    def append(self, sublayer: Layer) -> Any:
        """Adds a layer at the end, and returns the list."""
        self.add_sublayer(str(len(self)), _checked(sublayer))
        return self

    def insert(self, index: int, sublayer: Layer) -> None:
        """Adds a layer before the one at `index`."""
        layers = list(self)
        layers.insert(index, _checked(sublayer))
        self._renumber(layers)

    def extend(self, sublayers: Iterable[Any]) -> Any:
        """Adds layers at the end, and returns the list."""
        for layer in list(sublayers):
            self.append(layer)
        return self
