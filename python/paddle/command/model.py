"""Finding and reading a saved model's files."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from .. import fluid
from ..fluid import _core

Report = tuple[Any, str]  # What a command found, for --json and for people.
TEXT_SUFFIXES = (".pbtxt", ".prototxt", ".txt")


def _only(folder: Path, patterns: tuple[str, ...], advice: str) -> Path | None:
    found = sorted({path for pattern in patterns for path in folder.glob(pattern) if path.is_file()})
    if len(found) > 1:
        raise ValueError(f"{folder} has {' and '.join(path.name for path in found)}: {advice}")
    return found[0] if found else None


def _program_file(path: Path) -> Path:
    if not path.is_dir():
        prefixed = path.with_name(f"{path.name}.pdmodel")
        return prefixed if not path.exists() and prefixed.exists() else path
    for patterns in (("__model__", "model", "*.pdmodel"), ("*.pbtxt",), ("*/__model__", "*/*.pdmodel")):
        if found := _only(path, patterns, "name the program's file"):
            return found
    raise FileNotFoundError(f"{path} has no __model__, model, .pdmodel or .pbtxt file")


def _read_program(file: Path) -> Any:
    if file.suffix not in TEXT_SUFFIXES:
        return _core.read_program(file)
    try:
        return _core.ProgramDesc.from_text(file.read_text("utf-8"))
    except ValueError as error:
        raise ValueError(f"cannot read {file}: {error}") from None


class Model:
    """A program, whose weights are read only on request."""

    def __init__(self, path: Path, params: Path | None) -> None:
        self.file, self._params = _program_file(path), params
        self.program = fluid.Program._construct_from_desc(_read_program(self.file))
        block, desc = self.program.global_block(), self.program.desc
        self.inputs = [block.var(name) for name in desc.get_feed_target_names()]
        self.outputs = [block.var(name) for name in desc.get_fetch_target_names()]
        self.weights = list(
            {var.name: var for var in self.program.list_vars() if fluid.io.is_persistable(var)}.values()
        )

    def by_input(self, named: list[tuple[str, Any]]) -> dict[str, Any]:
        """Values without a name go to the inputs in order."""
        names = [var.name for var in self.inputs]
        free = (name for name in names if name not in dict(named))
        values: dict[str, Any] = {}
        for name, value in named:
            name = name or next(free, "one more")
            if name not in names or name in values:
                raise ValueError(
                    f"cannot take {name} as an input: the model has {', '.join(names) or 'none'}, once each"
                )
            values[name] = value
        return values

    def _combined_weights(self) -> Path | None:
        folder, sibling = self.file.parent, self.file.with_suffix(".pdiparams")
        if self._params or sibling.exists():
            return self._params or sibling
        if all((folder / var.name).exists() for var in self.weights):
            return None
        return _only(folder, ("__params__", "params", "param", "*.pdiparams"), "choose one with --params")

    def load_weights(self) -> Any:
        """A new scope with the weights."""
        scope, combined = fluid.Scope(), self._combined_weights()
        _core.load_model_weights(self.program.desc, scope, combined or self.file.parent, combined is not None)
        return scope


def check_absent(force: bool, *paths: Path) -> None:
    for path in paths:
        if path.exists() and not force:
            raise FileExistsError(f"{path} exists; --force replaces it")


def write(path: Path, contents: bytes) -> None:
    """Replaces the file whole or not at all."""
    _core.save_files(path.parent, [], fluid.Scope(), None, {path.name: contents})
