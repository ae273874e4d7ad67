import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import paddle
from paddle import fluid


def test_the_check_trains(capsys):
    fluid.install_check.run_check()
    assert "works on CPUPlace" in capsys.readouterr().out


def test_paddlepaddle_in_the_same_folder_is_explained(tmp_path):
    (tmp_path / "paddle").mkdir()
    for name in ("__init__.py", "conflict.py"):
        shutil.copy(Path(paddle.__file__).with_name(name), tmp_path / "paddle")
    (tmp_path / "paddlepaddle_gpu-2.6.2.dist-info").mkdir()
    done = subprocess.run([sys.executable, "-c", "import paddle"], cwd=tmp_path, capture_output=True, text=True)
    assert "ImportError" in done.stderr and "pip uninstall paddlepaddle_gpu oarlock" in done.stderr


def test_paddlepaddle_installed_later_is_explained(tmp_path):
    shutil.copytree(Path(paddle.__file__).parent, tmp_path / "paddle", copy_function=os.symlink)
    (tmp_path / "paddle/__init__.py").unlink()
    (tmp_path / "paddle/__init__.py").touch()
    (tmp_path / "paddlepaddle-2.6.2.dist-info").mkdir()
    done = subprocess.run([sys.executable, "-Bm", "paddle.command"], cwd=tmp_path, capture_output=True, text=True)
    assert "pip uninstall paddlepaddle oarlock" in done.stderr


def test_the_stubs_match_the_compiled_module():
    pytest.importorskip("pybind11_stubgen")
    tool = runpy.run_path(str(Path(__file__).parents[2] / "tools/describe_core.py"))
    assert tool["stubs"]() == tool["STUBS"].read_text(), "run tools/describe_core.py"


def test_the_oldest_python_can_parse_the_sources(tmp_path):
    # It finds syntax that ruff and ast's feature_version let through.
    environment = {**os.environ, "PYENV_VERSION": "3.9", "PYTHONPYCACHEPREFIX": str(tmp_path)}
    if subprocess.run("python3.9 --version", shell=True, env=environment, capture_output=True).returncode != 0:
        pytest.skip("there is no python3.9")
    subprocess.run(["python3.9", "-m", "compileall", "-q", Path(paddle.__file__).parent], env=environment, check=True)
