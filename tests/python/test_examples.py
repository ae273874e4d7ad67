"""Runs each example briefly, as a user would."""

import gzip
import re
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
PREDICT = ROOT / "build/examples/cpp/predict"


def example(name, *arguments):
    command = [sys.executable, "-W", "error", ROOT / "examples" / name, *map(str, arguments)]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def last_percentage(printed):
    return float(re.findall(r"([\d.]+)%", printed)[-1])


def write_idx(path, array):
    header = struct.pack(f">{1 + array.ndim}I", 0x800 + array.ndim, *array.shape)
    path.write_bytes(gzip.compress(header + array.astype("uint8").tobytes(), 1))


def test_lenet_learns_noisy_patterns(tmp_path):
    patterns = np.random.randint(2, size=(10, 7, 7)).repeat(4, 1).repeat(4, 2) * 150
    for part, count in (("train", 1000), ("t10k", 100)):
        labels = np.random.randint(10, size=count)
        images = patterns[labels] + np.random.randint(100, size=(count, 28, 28))
        write_idx(tmp_path / f"{part}-labels-idx1-ubyte.gz", labels)
        write_idx(tmp_path / f"{part}-images-idx3-ubyte.gz", images)
    assert last_percentage(example("lenet.py", "--data", tmp_path, "--epochs", 2)) > 90


def test_the_tagger_tells_a_person_from_a_place():
    printed = example("tagger.py", "--steps", 40)
    assert last_percentage(printed) > 95
    assert "ash/B-person lee/I-person left/O ash/B-place lee/I-place" in printed


def test_the_translator_learns_numbers():
    printed = example("translator.py", "--steps", 100)
    assert last_percentage(printed) > 50 and re.search(r"-> \d+\n", printed)


@pytest.mark.skipif(not PREDICT.exists(), reason="the C++ example is not built")
def test_the_demo_agrees_with_its_cpp_program():
    printed = example("demo.py", PREDICT)
    assert last_percentage(printed) > 90 and "the same 1000 predictions" in printed


def test_a_custom_op_builds_loads_and_trains():
    assert "the side is 4.000" in example("custom_op/train.py")
