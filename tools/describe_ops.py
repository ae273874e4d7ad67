"""Writes docs/ops.md from the op registry:  tools/run python tools/describe_ops.py"""

from pathlib import Path
from typing import Any

from paddle.fluid import _core

PAGE = Path(__file__).resolve().parent.parent / "docs" / "ops.md"
HEADER = """# Ops

`tools/describe_ops.py` writes this page from the op registry. `?` marks a slot that may be empty, and `*` one that
takes a list. The ops that only gradients use, `<type>_grad`, are left out.

| op | what it gives | inputs | outputs | attributes and defaults |
|---|---|---|---|---|
"""


def slots(described: list[dict[str, Any]]) -> str:
    return ", ".join(slot["name"] + "\\*" * slot["many"] + "?" * slot["optional"] for slot in described)


def attribute(name: str, default: Any) -> str:
    return name if default is None else f"{name}={default:g}" if isinstance(default, float) else f"{name}={default!r}"


def page() -> str:
    rows = []
    for name, op in _core.describe_ops().items():
        attrs = ", ".join(f"`{attribute(*each)}`" for each in op["attrs"].items())
        cells = [f"`{name}`", op["summary"].replace("|", "\\|"), slots(op["inputs"]), slots(op["outputs"]), attrs]
        rows += [] if name.endswith("_grad") else [f"| {' | '.join(cells)} |\n"]
    return HEADER + "".join(rows)


if __name__ == "__main__":
    PAGE.write_text(page())
