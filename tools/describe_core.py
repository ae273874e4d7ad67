"""Writes the type stubs of the compiled module, from its signatures. Run it with `tools/run python`."""

from __future__ import annotations

import inspect
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from paddle.fluid import _core

STUBS = Path(__file__).parents[1] / "python/paddle/fluid/_core.pyi"
HEADER = """# tools/describe_core.py writes this file.
# mypy: ignore-errors
"""


def error_classes() -> str:
    """They call `fluid.core` their module, so the generator would import them from there, and that from here."""
    errors = [each for each in vars(_core).values() if isinstance(each, type) and issubclass(each, Exception)]
    return "".join(
        f'class {error.__name__}({", ".join(base.__name__ for base in error.__bases__)}):\n    """{error.__doc__}"""\n'
        for error in errors
    )


def stubs() -> str:
    """The text of the file."""
    with tempfile.TemporaryDirectory() as folder:
        options = ["--exit-code", "--enum-class-locations", f"Precision:{_core.__name__}.AnalysisConfig", "-o", folder]
        subprocess.run([sys.executable, "-m", "pybind11_stubgen", _core.__name__, *options], check=True)
        text = next(Path(folder).rglob("*.pyi")).read_text()
    text = re.sub(r"^(from paddle\.fluid\.core import|__all__).*\n", "", text, flags=re.M)
    # A signature does not show that either place converts to a Place.
    text = re.sub(r": Place\b", ": Place | CPUPlace | CUDAPlace", text)
    # The generator passes over properties that are written with Python's C API.
    fields = [name for name, each in vars(_core.EagerTensor).items() if inspect.isgetsetdescriptor(each)]
    text = re.sub(r"(?<=class EagerTensor:\n)", "".join(f"    {name}: typing.Any\n" for name in fields), text)
    text = re.sub(r":\n +\.\.\.$", ": ...", text, flags=re.M)
    return re.sub(r" +$", "", HEADER + text + error_classes(), flags=re.M)


if __name__ == "__main__":
    STUBS.write_text(stubs())
