"""Strategies and their parts from a YAML file."""

from __future__ import annotations

import inspect
import os
from typing import Any

from .....missing import optional_module
from ....io.variables import PathLike

__all__ = ["ConfigFactory"]

_SECTIONS = ("pruners", "quantizers", "distillers", "controllers", "strategies")


def _classes() -> dict[str, Any]:
    from .. import distillation, nas, prune, quantization, searcher

    found = {name: getattr(home, name) for home in (distillation, nas, prune, searcher) for name in home.__all__}
    return {**found, "QuantizationStrategy": quantization.QuantizationStrategy}


class ConfigFactory:
    """Reads a file. Each entry of a section gives a `class` and its arguments, which may name other entries."""

    def __init__(self, config: PathLike) -> None:
        self.version: Any = None
        self.compressor: dict[str, Any] = {"epoch": 1, "strategies": []}
        self.instances: dict[str, Any] = {}
        self._entries: dict[str, dict[str, Any]] = {}
        self._read(config, set())
        for name in list(self._entries):
            self.instance(name)

    def _read(self, path: PathLike, seen: set[str]) -> None:
        if os.path.realpath(path) in seen:
            return
        seen.add(os.path.realpath(path))
        with open(path, "rb") as file:
            content = optional_module("yaml", "slim").safe_load(file)
        if not isinstance(content, dict):
            raise ValueError(f"{path} must be a mapping, with a section `compressor`")
        for key, value in content.items():
            if key == "version":
                self.version = value
            elif key == "include":
                for other in value:
                    self._read(other, seen)
            elif key == "compressor":
                self.compressor.update(value or {})
            elif key in _SECTIONS:
                self._entries.update(value or {})
            else:
                raise ValueError(f"{path} has a section {key!r}; there are compressor, include, {', '.join(_SECTIONS)}")

    def _resolved(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._resolved(each) for each in value]
        return (isinstance(value, str) and self.instance(value)) or value

    def instance(self, name: str) -> Any:
        """The object of the entry with this name, or None."""
        if name in self._entries:
            arguments, classes = dict(self._entries.pop(name)), _classes()
            kind = arguments.pop("class", None)
            if kind not in classes:
                raise ValueError(f"the class of {name} is {kind}, but Oarlock has only {', '.join(sorted(classes))}")
            if unknown := arguments.keys() - inspect.signature(classes[kind]).parameters.keys():
                raise ValueError(f"{name} sets {', '.join(sorted(unknown))}, which {kind} does not take")
            self.instances[name] = classes[kind](**{key: self._resolved(value) for key, value in arguments.items()})
        return self.instances.get(name)
