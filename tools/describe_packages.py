"""Writes the type stubs of the modules that gather Paddle's names. Run it with `tools/run python`.

Many of those names are loaded lazily or made from tables, which a type checker cannot follow. The stubs are a partial
package of their own (PEP 561), so that all other modules keep their annotations, and mypy still checks the sources.
It also has a link to the compiled module's stubs, which pyright no longer finds by themselves.
"""

from __future__ import annotations

import ast
import builtins
import collections
import functools
import importlib
import inspect
import pkgutil
import re
import sys
import textwrap
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType
from typing import Any

from paddle.fluid import _core

STUBS = Path(__file__).parents[1] / "python/stubs/paddle-stubs"
MODULES = """paddle paddle.dataset paddle.distributed paddle.nn paddle.nn.functional paddle.static paddle.static.nn
    paddle.fluid paddle.fluid.contrib paddle.fluid.dygraph paddle.fluid.io paddle.fluid.layers paddle.fluid.optimizer"""
HEADER = """# tools/describe_packages.py writes this file.
import builtins
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from paddle.fluid.framework.variable import Variable
"""
KNOWN_TYPES = {"Any", "Callable", "Iterable", "Mapping", "None", "Sequence", "Variable"}


def is_legible(node: ast.stmt) -> bool:
    """Whether a type checker gets the true signature from this definition."""
    if isinstance(node, ast.FunctionDef):
        return all("contextmanager" in ast.unparse(each) for each in node.decorator_list)
    if not isinstance(node, ast.ClassDef) or any(isinstance(base, ast.Call) for base in node.bases):
        return False
    return not any(isinstance(each, ast.Assign) and ast.unparse(each.targets[0]) == "__init__" for each in node.body)


@functools.cache
def legible_names(module: str) -> set[str]:
    tree = ast.parse(inspect.getsource(sys.modules[module]))
    return {getattr(node, "name", "") for node in tree.body if is_legible(node)}


def home_of(value: Any) -> str | None:
    """The module to import it from, if that has it under its own name and no stub."""
    module, name = getattr(value, "__module__", None) or "", getattr(value, "__name__", "")
    if getattr(_core, name, None) is value:
        return _core.__name__
    if not module.startswith("paddle.") or module in (*MODULES.split(), _core.__name__):
        return None
    return module if getattr(sys.modules.get(module), name, None) is value and name in legible_names(module) else None


class Source(str):
    """Text that a signature shows as it is."""

    __repr__ = str.__str__


class Stub:
    """The text for one module."""

    def __init__(self, module: ModuleType) -> None:
        self.imports: dict[str, set[str]] = collections.defaultdict(set)
        self.definitions: list[str] = []
        folders = getattr(module, "__path__", [])
        submodules = {each.name for each in pkgutil.iter_modules(folders) if not each.name.startswith(("_", "lib"))}
        values = {name: getattr(module, name) for name in getattr(module, "__all__", ())} | vars(module)
        values = {name: value for name, value in values.items() if self.is_public(name, value)}
        if module.__name__ == "paddle":
            values["DataParallel"] = module.DataParallel
        self.names = submodules | values.keys()
        self.imports["."] = submodules - {name for name, value in values.items() if not inspect.ismodule(value)}
        for name in sorted(values.keys() - self.imports["."]):
            self.declare(name, values[name])

    @staticmethod
    def is_public(name: str, value: Any) -> bool:
        owner = value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", None) or "paddle"
        is_plumbing = name in ("TYPE_CHECKING", "explain_missing", "missing_name")
        is_ours = owner.startswith("paddle") or isinstance(value, functools.partial)
        return is_ours and not is_plumbing and (not name.startswith("_") or name == "__version__")

    def annotation(self, text: Any) -> Source:
        def word(match: re.Match[str]) -> str:
            if match[0] in KNOWN_TYPES or not hasattr(builtins, match[0]):
                return match[0] if match[0] in KNOWN_TYPES else "Any"
            return f"builtins.{match[0]}" if match[0] in self.names else match[0]

        written = re.sub(r"[A-Za-z_][\w.]*", word, text) if isinstance(text, str) else "Any"
        return Source("Any" if "Any[" in written else written)

    def function(self, name: str, function: Any, indent: str = "") -> str:
        signature = inspect.signature(function)
        parameters = []
        for each in signature.parameters.values():
            default = each.default
            if default is not each.empty and not re.fullmatch(r"None|True|False|'.*'|-?\d[\d.e+-]*", repr(default)):
                default = Source("...")
            annotation = each.empty if each.name == "self" else self.annotation(each.annotation)
            parameters.append(each.replace(annotation=annotation, default=default))
        result = self.annotation("None" if name == "__init__" else signature.return_annotation)
        head = f"{indent}def {name}{signature.replace(parameters=parameters, return_annotation=result)}:"
        return head + (self.summary(function, indent) or " ...")

    @staticmethod
    def summary(value: Any, indent: str) -> str:
        text = (value.__doc__ or "").partition("\n")[0].replace("\\", "\\\\").replace('"', '\\"')
        return text and f'\n{indent}    """{text}"""'

    def hidden(self, kind: type) -> str:
        """Imports a class under a name that is not exported."""
        if kind.__module__ == "builtins":
            return f"builtins.{kind.__name__}"
        self.imports[home_of(kind) or ""].add(f"{kind.__name__} as _{kind.__name__}")
        return f"_{kind.__name__}"

    def subclass(self, name: str, kind: type) -> str:
        base = next(each for each in kind.__mro__ if home_of(each) or each is object)
        methods = [
            self.function(member, method, "    ")
            for member, method in inspect.getmembers(kind, inspect.isfunction)
            if method is not getattr(base, member, None) and (member == "__init__" or not member.startswith("_"))
        ]
        return "\n".join([f"class {name}({self.hidden(base)}):" + (self.summary(kind, "") or "\n    ..."), *methods])

    def declare(self, name: str, value: Any) -> None:
        home, _, own = value.__name__.rpartition(".") if inspect.ismodule(value) else (home_of(value), "", "")
        if home:
            own = own or value.__name__
            self.imports[home].add(own if own == name else f"{own} as {name}")
        elif inspect.isclass(value):
            self.definitions.append(self.subclass(name, value))
        elif callable(value):
            self.definitions.append(self.function(name, value))
        else:
            is_known = home_of(type(value)) or type(value) in (str, int, float)
            self.definitions.append(f"{name}: {self.hidden(type(value)) if is_known else 'Any'}")

    def __str__(self) -> str:
        def wrapped(head: str, items: Iterable[str], tail: str) -> str:
            return textwrap.fill(
                ", ".join(sorted(items)) + tail,
                120,
                initial_indent=head,
                subsequent_indent="    ",
                break_long_words=False,
            )

        lines = sorted(wrapped(f"from {home} import (", names, ")") for home, names in self.imports.items() if names)
        exported = wrapped("__all__ = [", map(repr, self.names), "]")
        return "\n".join([HEADER, *lines, "", exported, "", *self.definitions]).rstrip() + "\n"


def stubs() -> dict[Path, str]:
    """The text of each file."""
    files = {Path("py.typed"): "partial\n"}
    for module in list(map(importlib.import_module, MODULES.split())):
        path = Path(*module.__name__.split(".")[1:])
        files[path / "__init__.pyi" if hasattr(module, "__path__") else path.with_suffix(".pyi")] = str(Stub(module))
    return files


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else STUBS
    for file, content in stubs().items():
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        (folder / file).write_text(content)
