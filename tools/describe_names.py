"""Writes docs/names.md: which of Paddle's public names Oarlock has. Run it with `tools/run python`."""

from __future__ import annotations

import importlib
import re
import textwrap
from pathlib import Path

TOOLS = Path(__file__).parent
INTRODUCTION = """# Names

`tools/describe_names.py` writes this page. It checks each name that a module of Paddle 2.6.2 lists in `__all__`, or for
`paddle.fluid`, `paddle.reader` and `paddle.dataset`, of 1.8.5. Using a missing name is an `AttributeError` or an
`ImportError`. A refused one needs Baidu's own services: it can be imported, and calling it is an error that says so.
[compatibility.md](compatibility.md) lists where the names that exist behave differently.

| module | Paddle's names | Oarlock has |
|---|---|---|"""


def present(module_name: str, names: list[str]) -> list[str]:
    try:
        module = importlib.import_module(module_name)
    except ModuleNotFoundError:
        return []
    # paddle.complex is Fluid's module, and not the function that Paddle 2 has under that name.
    return [name for name in names if hasattr(module, name) and (module_name, name) != ("paddle", "complex")]


def is_refused(module_name: str, name: str) -> bool:
    return getattr(getattr(importlib.import_module(module_name), name), "__module__", "") == "paddle.missing"


def paragraph(label: str, names: list[str]) -> list[str]:
    return [textwrap.fill(f"**{label}:** " + ", ".join(f"`{name}`" for name in names), 120)] if names else []


def main() -> None:
    rows, sections = [INTRODUCTION], []
    for module, listed in re.findall(r"^\[(.+)\]\n([^[]*)", (TOOLS / "paddle_names.txt").read_text(), re.MULTILINE):
        names = listed.split()
        found = present(module, names)
        refused = [name for name in found if is_refused(module, name)]
        working = [name for name in found if name not in refused]
        rows.append(f"| `{module}` | {len(names)} | {len(working)} |")
        missing = [name for name in names if name not in found]
        sections += [
            f"## {module}",
            *paragraph("Missing", missing),
            *paragraph("Refused", refused),
            *paragraph("Present", working),
        ]
    (TOOLS.parent / "docs" / "names.md").write_text("\n\n".join(["\n".join(rows), *sections]) + "\n")


if __name__ == "__main__":
    main()
