"""The `oarlock` command."""

import json
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from paddle import command, fluid
from paddle.fluid import layers
from support import close, flags, randn, start


@pytest.fixture
def oarlock(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(*arguments, fails=None):
        with flags(paddle_num_threads=0):
            status = command.main([*map(str, arguments), "--json"])
        out, err = capsys.readouterr()
        assert status == (fails is not None), err
        if fails is None:
            return json.loads(out)
        assert fails in err

    return call


@pytest.fixture
def tagger(tmp_path):
    """Saves a model with a LoD and a loop, and an input for it. Returns the right result."""
    words = fluid.data("words", [None, 1], "int64", 1)
    embedded = layers.embedding(words, [9, 4])
    rnn = layers.DynamicRNN()
    with rnn.block():
        word, state = rnn.step_input(embedded), rnn.memory(shape=[3])
        new = layers.fc([word, state], 3, act="tanh")
        rnn.update_memory(state, new)
        rnn.output(new)
    result, executor = rnn(), start()
    fluid.io.save_inference_model(tmp_path / "tagger", ["words"], [result], executor)
    ids = np.int64([[1], [5], [2], [8], [0]])
    np.savez(tmp_path / "words.npz", **{"words": ids, "words.lod0": [0, 2, 5]})
    return executor.run(feed={"words": fluid.create_lod_tensor(ids, [[2, 3]], fluid.CPUPlace())}, fetch_list=[result])[
        0
    ]


@pytest.fixture
def images(tmp_path):
    x = fluid.data("x", [None, 3, None, None])
    pooled = layers.pool2d(layers.conv2d(x, 8, 3, padding=1), global_pooling=True)
    y, executor = layers.fc(pooled, 5), start()
    fluid.io.save_inference_model(tmp_path / "images", ["x"], [y], executor, None, "m.pdmodel", "m.pdiparams")
    return lambda value: executor.run(feed={"x": value}, fetch_list=[y])[0]


def test_inspect(oarlock, images):
    facts = oarlock("inspect", "images", "--shape", "2x3x10x10")
    assert facts["inputs"] == [{"name": "x", "dtype": "float32", "shape": [-1, 3, -1, -1], "lod_level": 0}]
    assert facts["ops"]["conv2d"] == 1 and facts["parameter_elements"] == 8 * 27 + 8 + 45
    assert (facts["multiply_adds"], facts["ops_of_unknown_size"]) == (2 * (100 * 8 * 27 + 40), 0)
    assert oarlock("inspect", "images/m")["ops_of_unknown_size"] == 1
    oarlock("inspect", "images", "--shape", "1,4,8,8", fails="conv2d")


def test_inspect_names_what_is_unsupported(oarlock, images, tmp_path):
    oarlock("convert", "images", "m.pbtxt", "--to", "text")
    (tmp_path / "m.pbtxt").write_text((tmp_path / "m.pbtxt").read_text().replace('"pool2d"', '"swim"'))
    facts = oarlock("inspect", "m.pbtxt")
    assert facts["unsupported"] == ["swim"] and "swim" in facts["problem"]


def test_run_with_lod_through_every_layout(oarlock, tagger):
    source = "tagger"
    for layout in ("combined", "pdmodel", "separate"):
        oarlock("convert", source, source := layout, "--to", layout)
        name, offsets = oarlock("run", source, "words.npz", "-o", f"{layout}.npz")
        with np.load(f"{layout}.npz") as saved:
            close(saved[name], tagger)
            assert saved[offsets].tolist() == [0, 2, 5]
    oarlock("run", source, "words.npz", "-o", "one.npy", fails="use .npz")


@pytest.mark.parametrize("mark, newline", [("", "\n"), ("\ufeff", "\r\n"), ("\n", "\n\n")])
def test_a_text_program_as_editors_save_it(oarlock, tagger, tmp_path, mark, newline):
    oarlock("convert", "tagger", "p.pbtxt", "--to", "text")
    (tmp_path / "p.pbtxt").write_bytes((mark + (tmp_path / "p.pbtxt").read_text().replace("\n", newline)).encode())
    oarlock("convert", "p.pbtxt", "again", "--to", "binary")
    assert (tmp_path / "again").read_bytes() == (tmp_path / "tagger/__model__").read_bytes()


def test_run_on_npy(oarlock, images):
    np.save("x.npy", x := randn(2, 3, 6, 5))
    (result,) = oarlock("run", "images", "x=x.npy", "--threads", 1).values()
    close(np.array(result["values"]), images(x))
    oarlock("run", "images", "x.npy", "-o", "y.npy")
    close(np.load("y.npy"), images(x))
    oarlock("run", "images", "x.npy", "-o", "y.npy", fails="y.npy exists")
    oarlock("run", "images", "x.npy", "-o", "y.npy", "--force")


def test_bad_arguments(oarlock, images, tmp_path):
    np.save("x.npy", randn(2, 3, 6, 5))
    np.save("objects.npy", np.array([{}]))
    (tmp_path / "empty").mkdir()
    oarlock("run", "images", fails="x has no value")
    oarlock("run", "images", "z=x.npy", fails="the model has x")
    oarlock("run", "images", "x.npy", "x.npy", fails="one more")
    oarlock("run", "images", "objects.npy", fails="objects.npy is not")
    oarlock("run", "empty", fails="has no __model__")
    oarlock("run", "x.npy", fails="not a program")
    oarlock("bench", "images", fails="--shape x=")
    oarlock("convert", "images", "images", "--to", "pdmodel")
    oarlock("inspect", "images", fails="inference.pdmodel and m.pdmodel")


def test_bench_and_profile(oarlock, tagger, tmp_path):
    times = oarlock("bench", "tagger", "--runs", 7)
    assert times["runs"] == 7 and times["fastest_ms"] <= times["median_ms"] <= times["p95_ms"]
    facts = oarlock("profile", "tagger", "words.npz", "--runs", 2, "-o", "trace.json")
    assert {row["name"]: row["calls"] for row in facts["op"]}["tanh"] == 2 * 3
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert len(events) == sum(row["calls"] for row in facts["line"])


def texts(svg):
    return [each.text for each in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")]


def test_draw_frames_a_loop(oarlock, tagger, tmp_path):
    oarlock("draw", "tagger", "-o", "tagger.svg")
    svg = (tmp_path / "tagger.svg").read_text()
    assert svg.count('class="cluster"') == 1 and {"words", "while", "tanh"} <= set(texts(svg))


def test_a_program_draws_itself_and_names_stay_text():
    name = '"]; <script>&amp;\\N 中文'
    layers.relu(fluid.data(name, [None, 2]))
    svg = fluid.default_main_program()._repr_svg_()
    assert name in texts(svg) and "<script>" not in svg


STORED = Path(__file__).parents[1] / "stored/0.1.0/traced"


def test_inputs_may_follow_options(oarlock):
    np.save("x.npy", randn(5, 2))
    assert oarlock("run", STORED, "--threads", 1, "x.npy") == oarlock("run", STORED, "x.npy")
    with pytest.raises(SystemExit):
        oarlock("inspect", STORED, "x.npy")


def test_a_closed_pipe_is_no_error():
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing) as pipe:
        arguments = [sys.executable, "-m", "paddle.command", "inspect", STORED]
        done = subprocess.run(arguments, stdout=pipe, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (0, b"")
