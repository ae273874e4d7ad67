"""Text that users save or type means the same with CRLF, a byte-order mark or blank lines."""

import io
import sys

import numpy as np
import pytest

from paddle import fluid
from paddle.command.model import Model
from paddle.fluid.incubate import data_generator
from paddle.fluid.incubate.fleet.utils import utils

FORMS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: "\ufeff" + text,
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n \t\n"),
    "no last newline": str.rstrip,
    "all": lambda text: "\ufeff\r\n" + text.replace("\n", "\r\n\r\n"),
}
pytestmark = pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)


def written(path, text):
    path.write_bytes(text.encode())
    return path


def test_a_program(form, tmp_path):
    fluid.layers.fc(fluid.data("x", [None, 2]), 3)
    text = str(fluid.default_main_program())
    path = written(tmp_path / "model.pbtxt", form(text))
    assert str(utils.load_program(path, is_text=True)) == str(Model(path, None).program) == text


def test_a_feed_description(form, tmp_path):
    text = 'name: "MultiSlotDataFeed"\nmulti_slot_desc {\n  slots {\n    name: "x"\n  }\n}\npipe_command: "cat"\n'
    assert fluid.DataFeedDesc(written(tmp_path / "feed", form(text))).desc() == text


def test_data_files_and_their_list(form, tmp_path):
    paths = [written(tmp_path / f"part {n}", form(f"1 {n}\n2 7 8\n")) for n in range(2)]
    dataset = fluid.DatasetFactory().create_dataset()
    dataset.init(use_var=[fluid.data("ids", [None, 1], "int64", lod_level=1)], batch_size=4)
    dataset.set_filelist(form("".join(f"{path}\n" for path in paths)).splitlines(keepends=True))
    assert [np.array(feed["ids"]).ravel().tolist() for feed in dataset._feeds()] == [[0, 7, 8, 1, 7, 8]]


def test_the_lines_of_a_data_generator(form, monkeypatch, capsys):
    class Words(data_generator.MultiSlotStringDataGenerator):
        def generate_sample(self, line):
            return lambda: [[("words", line.rstrip("\n").split(" "))]]

    monkeypatch.setattr(sys, "stdin", io.StringIO(form("1 2\n3\n")))
    Words().run_from_stdin()
    assert capsys.readouterr().out == "2 1 2\n1 3\n"
