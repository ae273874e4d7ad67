"""The manual's examples run, its links lead somewhere, and its generated page is current."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    """A block that starts with its imports is whole. The others are fragments."""
    blocks = re.findall(r"^```python\n((?:import|from) .*?)^```", page.read_text(), re.S | re.M)
    return [pytest.param(code, id=f"{page.name}-{number}") for number, code in enumerate(blocks)]


@pytest.mark.parametrize("code", [each for page in PAGES for each in examples(page)])
def test_an_example_runs(code, tmp_path):
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True, timeout=120)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.S)
    targets = re.findall(r"\]\((?!https:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_op_that_the_manual_adds_is_the_one_that_ci_compiles():
    (code,) = re.findall(r"^```cpp\n(.*?)^```", (ROOT / "docs/adding_an_op.md").read_text(), re.S | re.M)
    assert code in (ROOT / "examples/custom_op/hypotenuse.cc").read_text()


def test_the_op_reference_is_current():
    tool = runpy.run_path(str(ROOT / "tools/describe_ops.py"))
    # Compilers differ in the order of attributes that one expression declares.
    made, stored = (
        [sorted(line.replace(",", "").split()) for line in page.splitlines()]
        for page in (tool["page"](), tool["PAGE"].read_text())
    )
    assert made == stored, "run tools/describe_ops.py"
