import collections
import os
import pickle
import pickletools
import random

import numpy as np
import pytest

from paddle.fluid.executor import OneElementArray
from paddle.fluid.io.pickles import dumps, safe_loads

CUBE = np.arange(24, dtype="float32").reshape(2, 3, 4)
ARRAYS = [CUBE, CUBE.T, CUBE.transpose(1, 0, 2), CUBE[:, ::2], CUBE.astype(">i8"), CUBE > 3, np.zeros((0, 3))]
ARRAYS += [np.array(2.5), np.array(["a", "权重"]), np.ones(5000, "float16")]
PLAIN = collections.OrderedDict(
    a=[1, 2.5, None, True, 1j], b=("权重", b"\xff", b""), c={1, 2}, d={(1, 2): bytearray(b"x")}
)
WRITERS = [dumps] + [lambda value, protocol=protocol: pickle.dumps(value, protocol) for protocol in range(6)]


@pytest.mark.parametrize("write", WRITERS)
def test_arrays_scalars_and_containers_come_back(write):
    arrays, scalars, plain = safe_loads(write([ARRAYS, [np.float32(1.5), np.bool_(True)], PLAIN]), "file")
    for got, want in zip(arrays, ARRAYS):
        assert type(got) is np.ndarray and got.flags.writeable and got.dtype.name == want.dtype.name
        assert got.shape == want.shape and (got == want).all()
    assert [type(each) for each in scalars] == [np.float32, np.bool_] and scalars == [1.5, True]
    assert type(plain) is collections.OrderedDict and plain == PLAIN


@pytest.mark.parametrize("write", WRITERS)
def test_dtypes_come_back(write):
    shared = np.dtype("float32")
    got = safe_loads(write({"type": shared, "array": CUBE, "others": (np.dtype(">i2"), shared)}), "file")
    assert got["type"] == shared and got["others"] == (np.dtype(">i2"), shared)
    assert (got["array"] == CUBE).all()


def test_a_python_2_pickle_loads():
    data = (
        b"\x80\x02}U\x01wcnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\x00\x85U\x01b\x87R(K\x01K\x02\x85"
        b"cnumpy\ndtype\nU\x02u1K\x00K\x01\x87R(K\x03U\x01|NNNJ\xff\xff\xff\xffJ\xff\xff\xff\xffK\x00tb\x89U\x02\xff\x01tbs."
    )
    assert safe_loads(data, "file")["w"].tolist() == [255, 1]


def test_a_bytearray_of_python_3_7_loads():
    assert safe_loads(pickle.dumps(Calls(bytearray, ("\xff", "latin-1")), 2), "file") == b"\xff"


def test_dumps_names_only_what_numpy_1_has():
    data = dumps({"w": CUBE, "step": np.int64(3), "loss": np.ones(1).view(OneElementArray)})
    names = {argument for opcode, argument, _ in pickletools.genops(data) if opcode.name == "GLOBAL"}
    assert data.startswith(b"\x80\x02") and "numpy.core.multiarray _reconstruct" in names
    assert not any("_core" in name or "paddle" in name for name in names)
    assert (pickle.loads(data)["w"] == CUBE).all()


@pytest.mark.parametrize("value", [np.array([None]), random.Random(0), os.getcwd, dumps])
def test_dumps_refuses_what_could_not_be_loaded(value):
    with pytest.raises(TypeError, match="cannot save"):
        dumps({"w": value})


class Calls:
    def __init__(self, *reduced):
        self.reduced = reduced

    def __reduce__(self):
        return self.reduced


def test_nothing_runs(tmp_path):
    with pytest.raises(ValueError, match=r"model\.pdparams: it names \w+\.mkdir"):
        safe_loads(pickle.dumps({"w": Calls(os.mkdir, (str(tmp_path / "made"),))}), "model.pdparams")
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (pickle.dumps(np.array([None])), "neither numbers nor text"),
        (pickle.dumps(Calls(np.ndarray, ((1,), "O", b"12345678"))), "damaged"),
        (pickle.dumps(Calls(bytes, (1 << 40,))), "bytes from a int"),
        (pickle.dumps(Calls(*CUBE.__reduce__()[:2], (1, (1 << 40,), CUBE.dtype, False, b""))), "do not fit"),
        (b"\x80\x02})" + b"\x85" * 500000 + b"Ns.", "nested too deeply"),
        (b"\x80\x02})" + b"2\x86" * 80 + b"Ns.", "100 times its size"),
        (b"\x80\x05\x96" + (1 << 40).to_bytes(8, "little"), "cut short"),
        (dumps(CUBE)[:-20], ""),
        (b"", "cut short"),
        (b"<html>", "no pickle"),
        (b"version https://git-lfs.github.com/spec/v1\n", "LFS"),
    ],
    ids=range(11),
)
def test_bad_files_are_named(data, cause):
    with pytest.raises(ValueError, match=f"cannot load weights: .*{cause}"):
        safe_loads(data, "weights")


@pytest.mark.filterwarnings("ignore")
def test_damage_gives_a_value_or_an_error():
    whole, generator, refused = dumps({"w": CUBE[0], "step": np.int64(3)}), random.Random(0), 0
    for _ in range(2000):
        data = bytearray(whole)
        data[generator.randrange(len(data))] = generator.randrange(256)
        try:
            safe_loads(bytes(data), "weights")
        except ValueError as error:
            refused += "weights" in str(error)
    assert refused > 1000
