import json

import pytest

from paddle import fluid
from paddle.fluid import layers, profiler
from support import close, randn, start


def calls(table):
    return [(row.split()[0], int(row.split()[1])) for row in table.split("\n\n")[1].splitlines()[1:]]


@pytest.fixture
def step():
    y = layers.scale(layers.scale(layers.fc(fluid.data("x", [None, 100]), 7), 2.0), 3.0)
    executor, feed = start(), {"x": randn(4, 100)}
    return lambda: executor.run(feed=feed, fetch_list=[y])[0]


def test_each_op_is_counted_and_results_stay(step, tmp_path, capsys):
    plain = step()
    with profiler.profiler("CPU", "calls", tmp_path / "profile"):
        step()
        profiler.reset_profiler()
        for _ in range(3):
            close(step(), plain)
    table = capsys.readouterr().out
    assert calls(table) == [("scale", 6), ("mul", 3), ("elementwise_add", 3)]
    events = json.loads((tmp_path / "profile").read_text())["traceEvents"]
    assert [event["name"] for event in events] == ["mul", "elementwise_add", "scale", "scale"] * 3
    assert all(first["ts"] + first["dur"] <= second["ts"] + 1e-3 for first, second in zip(events, events[1:]))
    (line,) = table.split("\n\n")[2].splitlines()[1:]
    assert "100.0%" in line and "test_profiler.py:" in line and "y = layers.scale(" in line
    total, shortest, longest, mean = map(float, table.splitlines()[4].split()[2:6])
    assert shortest <= mean <= longest <= total


def test_nothing_is_kept_between_profiles(step, capsys):
    for _ in range(2):
        step()
        profiler.start_profiler("All")
        step()
        profiler.stop_profiler(profile_path=None)
        assert calls(capsys.readouterr().out) == [("mul", 1), ("elementwise_add", 1), ("scale", 2)]
    profiler.stop_profiler()
    assert capsys.readouterr().out == ""


def test_bad_arguments(tmp_path):
    with pytest.raises(ValueError, match="state"):
        profiler.start_profiler("cpu")
    with pytest.raises(ValueError, match="sorted_key"), profiler.profiler("CPU", "name"):
        pass
    with pytest.warns(UserWarning, match="not saved"), profiler.profiler("CPU", profile_path=tmp_path):
        pass


def test_memory_usage():
    layers.fc(fluid.data("x", [None, 100]), 7)
    for batch_size, size, unit in ((10, 560, "B"), (1024, 56, "KB"), (2**30, 56 * 1024, "MB")):
        assert fluid.contrib.memory_usage(fluid.default_main_program(), batch_size) == (size * 1.05, size * 1.1, unit)
    with pytest.raises(ValueError, match="positive"):
        fluid.contrib.memory_usage(fluid.default_main_program(), 0)
