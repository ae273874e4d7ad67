"""What a type checker sees of an installed package."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
STUBS = ROOT / "python/stubs"

# Each line, and a pattern of what mypy says about it.
LINES = {
    "reveal_type(paddle.nn.Linear(2, 3))": r'"paddle.nn.layer.common.Linear"',
    "reveal_type(paddle.nn.Conv2D)": r"in_channels: (builtins.)?int.* -> paddle.nn.Conv2D",
    "reveal_type(paddle.nn.LeakyReLU)": r"negative_slope: (builtins.)?float.* -> paddle.nn.LeakyReLU",
    "reveal_type(paddle.nn.functional.conv2d)": r"stride: .*data_format",
    "reveal_type(paddle.add)": r"\(x: .*, y: .*, name: ",
    "reveal_type(paddle.CPUPlace())": r"CPUPlace",
    "reveal_type(paddle.static.nn.fc)": r"weight_attr: .*activation: ",
    "reveal_type(paddle.dataset.mnist.train)": r'"def \(\)',
    "reveal_type(fluid.layers.relu(fluid.data('x', [1])))": r"variable.Variable",
    "reveal_type(fluid.Executor().run)": r"fetch_list: ",
    "reveal_type(fluid.optimizer.Adam(0.1))": r"AdamOptimizer",
    "paddle.nn.Dropout(rate=0.5)": r'Unexpected keyword argument "rate"',
    "paddle.nn.Lineal": r'no attribute "Lineal"',
}


def files_in(folder):
    return {path.relative_to(folder): path.read_text() for path in folder.rglob("*.*") if not path.is_symlink()}


def test_the_stubs_match_the_packages(tmp_path):
    subprocess.run([sys.executable, ROOT / "tools/describe_packages.py", tmp_path], check=True)
    assert files_in(tmp_path) == files_in(STUBS / "paddle-stubs"), "run tools/describe_packages.py"


def test_mypy_sees_classes_and_signatures(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "use.py").write_text("\n".join(["import paddle; from paddle import fluid", *LINES]))
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join([str(STUBS), str(ROOT / "python")])}
    command = [sys.executable, "-m", "mypy", "--strict", "--cache-dir", ROOT / ".mypy_cache/installed", "use.py"]
    output = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True).stdout
    said = dict(reversed(re.findall(r"^use.py:(\d+): (.*)", output, re.M)))
    assert len(said) == len(LINES), output
    for number, (line, pattern) in enumerate(LINES.items(), 2):
        assert re.search(pattern, said[str(number)]) and ("error" in said[str(number)]) != ("reveal" in line), line
