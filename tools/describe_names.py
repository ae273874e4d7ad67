"""Writes docs/names.md: which of Paddle's public names Oarlock has. Run it with `tools/run python`."""

from __future__ import annotations

import importlib
import re
import textwrap
from pathlib import Path

TOOLS = Path(__file__).parent
INTRODUCTION = """# Names

`tools/describe_names.py` writes this page. It checks each name that a module of Paddle 2.6.2 lists in `__all__`, or for
`paddle.fluid`, of 1.8.5. Using a missing name is an `AttributeError` or an `ImportError`.
[compatibility.md](compatibility.md) lists where the names that exist behave differently.

| module | Paddle's names | Oarlock has |
|---|---|---|"""


def present(module_name: str, names: list[str]) -> list[str]:
    try:
        module = importlib.import_module(module_name)
    except ModuleNotFoundError:
        return []
    return [name for name in names if hasattr(module, name)]


def paragraph(label: str, names: list[str]) -> list[str]:
    return [textwrap.fill(f"**{label}:** " + ", ".join(f"`{name}`" for name in names), 120)] if names else []


def main() -> None:
    rows, sections = [INTRODUCTION], []
    for module, listed in re.findall(r"^\[(.+)\]\n([^[]*)", (TOOLS / "paddle_names.txt").read_text(), re.MULTILINE):
        names = listed.split()
        found = present(module, names)
        rows.append(f"| `{module}` | {len(names)} | {len(found)} |")
        missing = [name for name in names if name not in found]
        sections += [f"## {module}", *paragraph("Missing", missing), *paragraph("Present", found)]
    (TOOLS.parent / "docs" / "names.md").write_text("\n\n".join(["\n".join(rows), *sections]) + "\n")


if __name__ == "__main__":
    main()
