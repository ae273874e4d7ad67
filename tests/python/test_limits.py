"""The limits of docs/limits.md: what is at one works, and what is past it is refused with little memory."""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import paddle
from paddle import fluid
from paddle.fluid import core, layers
from paddle.fluid.proto.framework_pb2 import VarType
from support import CPU, SANITIZER, cap_memory, close, run, start


def nested_branches(depth):
    x = fluid.data("x", [1])
    x.stop_gradient = False
    result, guards = layers.assign(x), []
    for _ in range(depth):
        guards.append(layers.control_flow.ConditionalBlock([x > 0], is_scalar_condition=True).block())
        guards[-1].__enter__()
    layers.assign(x * 3, result)
    for guard in reversed(guards):
        guard.__exit__(None, None, None)
    return x, result


def test_blocks_at_the_limit_run_and_have_gradients():
    x, result = nested_branches(100)
    close(run(result, *fluid.gradients(result, x), x=[2]), [[6], [3]])


def test_a_tensor_at_the_limits_of_rank_and_lod_is_computed_saved_and_loaded(tmp_path):
    value = np.arange(2**9, dtype="float32").reshape([2] * 9)
    x = fluid.data("x", value.shape, lod_level=64)
    kept = layers.create_global_var(value.shape, 0, "float32", True, name="kept")
    layers.assign(x + layers.transpose(x, list(range(9))[::-1]), kept)
    start().run(feed={"x": fluid.create_lod_tensor(value, [[1]] * 63 + [[2]], CPU)})
    fluid.io.save_persistables(None, tmp_path)
    loaded = fluid._core.read_tensor(tmp_path, "kept")
    close(np.array(loaded), value + value.T)
    assert len(loaded.lod()) == 64


def tensor_file(dims=(1,), lod=(0,), header_size=None):
    header = VarType.TensorDesc(VarType.FP32, dims).SerializeToString()
    start = bytes(4) + np.uint64(lod).tobytes() + np.uint32([0, header_size or len(header)]).tobytes()
    Path("tensor").write_bytes(start + header + bytes(4))
    return paddle.load("tensor")


def pickled(data):
    Path("state").write_bytes(data if isinstance(data, bytes) else pickle.dumps(data))
    return paddle.load("state")


def repeated(part, levels, times):
    for _ in range(levels):
        part = [part] * times
    return part


def chain_of_blocks(count):
    return "".join(f"blocks {{ idx: {n} parent_idx: {n - 1} }}" for n in range(count))


def declared(field):
    desc = core.ProgramDesc.from_text(
        'blocks { idx: 0 parent_idx: -1 vars { name: "x" type { type: LOD_TENSOR lod_tensor {'
        f" tensor {{ data_type: FP32 {field} }} }} }} }}"
        ' ops { type: "relu" inputs { parameter: "X" arguments: "x" } outputs { parameter: "Out" arguments: "x" } } }'
    )
    fluid.Executor(CPU).run(fluid.Program._construct_from_desc(desc), {"x": [1]}, ["x"])


def feed_description(text):
    Path("feed").write_text(text)
    return fluid.DataFeedDesc("feed")


def far_into_an_array():
    index = layers.fill_constant([1], "int64", 2**40)
    run(layers.array_length(layers.array_write(index, index)))


def a_program_of_three_gigabytes():
    with open("__model__", "wb") as file:
        file.truncate(3 << 30)
    fluid.io.load_inference_model(".", fluid.Executor(CPU))


COPIES_OF_A_MEGABYTE = b"\x80\x03cbuiltins\nbytearray\nq\x00B\x00\x00\x10\x00" + bytes(1 << 20) + b"\x85q\x01"
PAST_THE_LIMITS = [
    (lambda: nested_branches(101), "nest at most 100"),
    (lambda: core.ProgramDesc.from_text(chain_of_blocks(20000)), "nest at most 100"),
    (lambda: core.ProgramDesc.from_text("blocks { vars { type { reader " * 10**5), "not a program"),
    (lambda: core.ProgramDesc(b"\x7b" * 10**6), "not a program"),
    (a_program_of_three_gigabytes, "larger than the 2 GiB"),
    (lambda: fluid.data("x", [1] * 10), "at most 9 axes"),
    (lambda: paddle.to_tensor(np.ones([1] * 10)), "at most 9 axes"),
    (lambda: declared("dims: 1 " * 10**5), "at most 9 axes"),
    (lambda: fluid.data("x", [None], lod_level=65), "0 to 64"),
    (lambda: run(layers.zeros([2**23, 2**23], "float32")), "cannot have the shape"),
    (lambda: run(layers.zeros([2**31 - 1] * 3, "float32")), "cannot have the shape"),
    (lambda: run(layers.zeros([2**20, 2**20], "float32")), "fill_constant: out of memory"),
    (far_into_an_array, "index"),
    (lambda: tensor_file([2**20, 2**20]), "cut short"),
    (lambda: tensor_file([2**40, 2**40]), "cannot have the shape"),
    (lambda: tensor_file([1] * 10), "at most 9 axes"),
    (lambda: tensor_file(lod=[2**40]), "damaged"),
    (lambda: tensor_file(lod=[1, 2**40]), "cut short"),
    (lambda: tensor_file(header_size=2**32 - 1), "cut short"),
    (lambda: pickled(b"\x80\x02" + b"]" * 10**5 + b"a" * (10**5 - 1) + b"."), "nested too deeply"),
    (lambda: pickled(b"\x80\x02]2a."), "nested too deeply"),  # A list that holds itself.
    (lambda: pickled(repeated(0, 40, 2)), "100 times its size"),
    (lambda: pickled(repeated(np.ones(1 << 18), 2, 100)), "100 times its size"),
    (lambda: pickled(COPIES_OF_A_MEGABYTE + b"h\x00h\x01R" * 10**4 + b"."), "100 times its size"),
    (lambda: feed_description("a { " * 10**5), "nested"),
]


def test_past_the_limits_the_refusal_needs_little_memory(tmp_path):
    subprocess.run([sys.executable, __file__], cwd=tmp_path, check=True)


if __name__ == "__main__":
    if not SANITIZER:
        cap_memory(512)
    for attempt, message in PAST_THE_LIMITS:
        with (
            fluid.program_guard(fluid.Program(), fluid.Program()),
            pytest.raises((ValueError, IndexError, MemoryError), match=message),
        ):
            attempt()
