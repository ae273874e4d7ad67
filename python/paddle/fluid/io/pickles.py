"""Pickles of arrays and plain containers, read without running anything that they name."""

from __future__ import annotations

import collections
import io
import math
import os
import pickle
import re
import struct
import sys
from collections.abc import Callable
from typing import IO, Any

import numpy as np

_DEEPEST = 100
_MOST_GROWTH = 100  # Times the size of the pickle, which may use one part over and over.
_LFS_POINTER = b"version https://git-lfs"

# A pickle gets these stand-ins, never NumPy's own constructors: those let it forge object pointers.


def _dtype(code: str, align: Any = False, copy: Any = False) -> np.dtype[Any]:
    if not re.fullmatch(r"[biufcSU][1-9]\d{0,5}", code):
        raise ValueError(f"it holds elements of the type {code!r}, which are neither numbers nor text")
    return np.dtype(code, copy=True)


def _raw(data: Any) -> bytes:
    # Python 2 wrote bytes as str.
    return data.encode("latin1") if isinstance(data, str) else b"" + data


def _empty_array(*ignored: Any) -> np.ndarray:
    return np.empty(0, "int8")


def _fill(array: np.ndarray, shape: Any, kind: np.dtype[Any], fortran: Any, data: Any) -> np.ndarray:
    data = _raw(data)
    if not all(type(size) is int for size in shape) or math.prod(shape[:65]) * kind.itemsize != len(data):
        raise ValueError(f"an array of {kind} has {len(data)} bytes, which do not fit its shape")
    state: Any = 1, tuple(shape), kind, bool(fortran), data
    array.__setstate__(state)
    return array


def _from_buffer(data: Any, kind: np.dtype[Any], shape: Any, order: str, axes: Any = None) -> np.ndarray:
    array = _fill(_empty_array(), shape, kind, order == "F", data)
    return array if axes is None else array.transpose(axes).copy()


def _scalar(kind: np.dtype[Any], data: Any) -> Any:
    return _from_buffer(data, kind, (), "C")[()]


def _encode(text: str, encoding: str) -> bytes:
    if encoding not in ("latin1", "latin-1"):
        raise ValueError(f"it names the codec {encoding!r}")
    return text.encode("latin1")


def _container(kind: type) -> Callable[..., Any]:
    def make(items: Any = (), encoding: str | None = None) -> Any:
        if encoding is not None:
            items = _encode(items, encoding)
        # Not a number: bytes(n) would allocate n bytes.
        if type(items) not in (list, tuple, bytes):
            raise ValueError(f"it makes a {kind.__name__} from a {type(items).__name__}")
        return kind(items)

    return make


_CONTAINERS = {kind.__name__: _container(kind) for kind in (list, dict, set, frozenset, tuple, bytes, bytearray)}
_STAND_INS: dict[str, dict[str, Any]] = {
    "builtins": {**_CONTAINERS, "complex": complex},
    "collections": {"OrderedDict": _container(collections.OrderedDict)},
    "_codecs": {"encode": _encode},
    "numpy": {"ndarray": "ndarray", "dtype": _dtype},
    "numpy.core.multiarray": {"_reconstruct": _empty_array, "scalar": _scalar},
    "numpy.core.numeric": {"_frombuffer": _from_buffer},
}


def _portable(module: str) -> str:
    return "builtins" if module == "__builtin__" else module.replace("numpy._core", "numpy.core")


_NESTING = (list, tuple, dict, set, frozenset)
_Measures = dict[int, tuple[Any, int, int]]  # By a container's id: itself, its depth, and its size with all repeats.


def _measure(value: Any, known: _Measures, kinds: tuple[type, ...] = _NESTING, above: int = 0) -> tuple[Any, int, int]:
    if not isinstance(value, kinds):
        return value, 0, value.nbytes + 1 if isinstance(value, np.ndarray) else 1
    if id(value) not in known and above < _DEEPEST:
        items: Any = value.values() if isinstance(value, dict) else value
        parts = [_measure(part, known, kinds, above + 1) for part in items]
        known[id(value)] = value, 1 + max((part[1] for part in parts), default=0), 1 + sum(part[2] for part in parts)
    if id(value) not in known or known[id(value)][1] > _DEEPEST:
        raise ValueError(f"its containers are nested too deeply: the limit is {_DEEPEST}")
    return known[id(value)]


# The classes written in Python, since only they let single opcodes be replaced.
_BaseUnpickler: Any = pickle._Unpickler
_BasePickler: Any = pickle._Pickler


class _Unpickler(_BaseUnpickler):
    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file, encoding="latin1")
        self._position = file.tell
        self._tuples: _Measures = {}
        self._made = 0

    def load(self) -> Any:
        value = super().load()
        self._check_size(_measure(value, {})[2])
        return value

    def _check_size(self, size: int) -> None:
        if size > _MOST_GROWTH * self._position() + (1 << 20):
            raise ValueError(f"it would grow to over {_MOST_GROWTH} times its size")

    def _count(self, made: Any) -> None:
        self._made += made.nbytes if isinstance(made, np.ndarray) else sys.getsizeof(made)
        self._check_size(self._made)

    def find_class(self, module: str, name: str) -> Any:
        if name not in _STAND_INS.get(_portable(module), ()):
            raise ValueError(f"it names {module}.{name}, and only arrays and plain containers are loaded")
        return _STAND_INS[_portable(module)][name]

    def _build(self) -> None:
        state = self.stack.pop()
        target = self.stack[-1]
        if isinstance(target, np.dtype):
            # Only the byte order is the pickle's to choose.
            reduced: Any = target.newbyteorder(state[1]).__reduce__()
            target.__setstate__(reduced[2])  # type: ignore[attr-defined]
        elif type(target) is np.ndarray and target.size == 0:
            self._count(_fill(target, *state[-4:]))
        else:
            raise ValueError(f"it sets attributes of a {type(target).__name__}")

    def _call(self) -> None:
        if type(self.stack[-1]) is not tuple:
            raise ValueError("it is damaged: the arguments of a call are no tuple")
        self.load_reduce()
        self._count(self.stack[-1])
        self._measure_tuple()

    def _bytearray(self) -> None:
        (size,) = struct.unpack("<Q", self.read(8))
        self.append(bytearray(self.read(size)))

    def _refuse_object(self) -> None:
        raise ValueError("it makes an object of a class, and only arrays and plain containers are loaded")

    def _measure_tuple(self) -> None:
        # Hashing a tuple recurses without a limit, and visits a shared part each time that it occurs.
        if type(self.stack[-1]) is tuple:
            self._check_size(_measure(self.stack[-1], self._tuples, (tuple,))[2])


def _measuring(load: Callable[[_Unpickler], None]) -> Callable[[_Unpickler], None]:
    def load_and_measure(unpickler: _Unpickler) -> None:
        load(unpickler)
        unpickler._measure_tuple()

    return load_and_measure


_MAKE_TUPLES = pickle.TUPLE + pickle.TUPLE1 + pickle.TUPLE2 + pickle.TUPLE3
_MAKE_OBJECTS = pickle.NEWOBJ + pickle.NEWOBJ_EX + pickle.INST + pickle.OBJ + pickle.EXT1 + pickle.EXT2 + pickle.EXT4
_Unpickler.dispatch = {
    **_BaseUnpickler.dispatch,
    **{code: _measuring(_BaseUnpickler.dispatch[code]) for code in _MAKE_TUPLES},
    **dict.fromkeys(_MAKE_OBJECTS, _Unpickler._refuse_object),
    pickle.REDUCE[0]: _Unpickler._call,
    pickle.BUILD[0]: _Unpickler._build,
    pickle.BYTEARRAY8[0]: _Unpickler._bytearray,
}


def safe_loads(data: bytes | IO[bytes], source: str | os.PathLike[str]) -> Any:
    """The value of a pickle. Raises a ValueError that names `source` unless it is all arrays and plain containers.

    Python 2's byte strings become `str`, decoded as Latin-1.
    """
    if isinstance(data, bytes) and data.startswith(_LFS_POINTER):
        raise ValueError(f"cannot load {source}: it is a Git LFS pointer; fetch the file with `git lfs pull`")
    try:
        return _Unpickler(io.BytesIO(data) if isinstance(data, bytes) else data).load()
    except ValueError as error:
        raise ValueError(f"cannot load {source}: {error}") from None
    except MemoryError:
        raise
    except Exception as error:  # Damage shows as almost any exception.
        cause = "it is cut short" if isinstance(error, (EOFError, struct.error)) else "it is damaged, or is no pickle"
        raise ValueError(f"cannot load {source}: {cause}") from error


class _Pickler(_BasePickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, np.dtype) and value.kind not in "biufcSU":
            raise TypeError(f"cannot save elements of the type {value}, which are neither numbers nor text")
        return NotImplemented

    def save_global(self, value: Any, name: str | None = None) -> None:
        module, name = _portable(value.__module__), name or value.__qualname__
        if name not in _STAND_INS.get(module, ()):
            raise TypeError(f"cannot save a {module}.{name}: only arrays and plain containers can be loaded again")
        # NumPy 1 has no `numpy._core`, and Python 2 no `builtins`.
        self.write(pickle.GLOBAL + f"{module.replace('builtins', '__builtin__')}\n{name}\n".encode())
        self.memoize(value)

    dispatch = {**_BasePickler.dispatch, type(_raw): save_global}


def dumps(obj: Any, protocol: int = 2) -> bytes:
    """Arrays and plain containers, as `safe_loads` and any Python and NumPy read them."""
    file = io.BytesIO()
    _Pickler(file, protocol).dump(obj)
    return file.getvalue()
