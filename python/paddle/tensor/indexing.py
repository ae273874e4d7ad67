"""Subscripts. They read and write as NumPy's do, except that numbers apply before tensors of positions."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..fluid import _core
from ..fluid.framework import Variable, VarType, mode
from ..fluid.framework.slicing import subscript
from ..fluid.layers.utils import flatten
from ..framework import dtypes
from .creation import clone, to_tensor
from .dispatch import Value, adopt, call, eagerly, is_eager
from .gathering import from_front, gather, gather_nd, index_put, masked_fill, nonzero
from .manipulation import broadcast_tensors, moveaxis, reshape, slice_op, stack, unbind, unsqueeze
from .operands import converted, from_array, like, size_arguments, size_of
from .overwriting import overwrite, refreshed
from .parts import link, whole_and_key

_END = 2**31 - 1
_PLAIN_BOUNDS = {int, type(None)}


def _item(item: Any, eager: bool) -> Any:
    """One subscript as None, an ellipsis, a slice, a number or a tensor."""
    if item is None or item is Ellipsis or type(item) is int or isinstance(item, slice):
        return item
    if not isinstance(item, Variable):
        if isinstance(item, np.integer):
            return int(item)
        if any(isinstance(each, Variable) for each in flatten(item)):
            item = to_tensor(item)
        else:
            array = np.asarray(item)
            if array.size > 0 and array.dtype.kind not in "biu":
                raise IndexError(f"a subscript takes integers or bools, not {item!r}")
            return from_array(array, "bool" if array.dtype == bool else "int64", eager)
    if item.dtype in dtypes.FLOATS:
        raise IndexError(f"a subscript takes integers or bools, not {dtypes.dtype_name(item.dtype)}")
    return item if item.dtype == dtypes.bool else converted(item, "int64")


def _is_mask(item: Any) -> bool:
    return isinstance(item, Variable) and item.dtype == dtypes.bool


def _bound(value: Any, default: int) -> Any:
    if value is None:
        return default
    return (
        value if isinstance(value, Variable) and not is_eager(value) else max(-_END, min(operator.index(value), _END))
    )


class _Subscript:
    """A key as ranges, which apply first, and tensors of positions on the axes that those leave."""

    def __init__(self, shape: Sequence[int], key: Any, eager: bool = True) -> None:
        items = [_item(item, eager) for item in (key if isinstance(key, tuple) else (key,))]
        self._shape = shape
        self.ranges: dict[int, tuple[Any, Any, Any]] = {}
        self.dropped: list[int] = []  # Axes of x.
        self.added: list[int] = []  # These and the following are axes of what the ranges give.
        self.positions: dict[int, Value] = {}

        widths = [0 if item is None or item is Ellipsis else len(item.shape) if _is_mask(item) else 1 for item in items]
        spare = len(self._shape) - sum(widths)
        if spare < 0:
            raise IndexError(f"there are {sum(widths)} subscripts for {len(self._shape)} axes")
        if sum(item is Ellipsis for item in items) > 1:
            raise IndexError("a subscript can have only one ellipsis")
        axis = 0
        for item, width in zip(items, widths):
            self._add(item, axis, axis - len(self.dropped) + len(self.added))
            axis += spare if item is Ellipsis else width
        # The positions' axes stay in their place if no other axis comes between them.
        first, last = min(self.positions, default=0), max(self.positions, default=0)
        self.place = first if last - first < len(self.positions) else 0

    def _add(self, item: Any, axis: int, new_axis: int) -> None:
        if item is None:
            self.added.append(new_axis)
        elif isinstance(item, slice):
            self._add_range(item, axis)
        elif _is_mask(item):
            self._add_mask(item, axis, new_axis)
        elif isinstance(item, Variable) and item.shape:
            self.positions[new_axis] = item
        elif item is not Ellipsis:
            index, size = _bound(item, 0), self._shape[axis]
            if isinstance(index, int) and size >= 0 and not -size <= index < size:
                raise IndexError(f"index {index} is outside axis {axis}, whose size is {size}")
            self.ranges[axis] = index, _END if isinstance(index, int) and index == -1 else index + 1, 1
            self.dropped.append(axis)

    def _add_range(self, item: slice, axis: int) -> None:
        if item.start is None and item.stop is None and item.step is None:
            return
        step = _bound(item.step, 1)
        if isinstance(step, Variable):
            if item.start is None or item.stop is None:
                raise ValueError("a slice whose step is a variable needs both its bounds")
        elif step == 0:
            raise ValueError("a slice's step cannot be 0")
        elif step < 0:
            # To the op, a backward range that ends at -1 runs to the first element.
            end = _bound(item.stop, -1)
            nothing = item.stop is not None and isinstance(end, int) and end == -1
            self.ranges[axis] = (0, 0, 1) if nothing else (_bound(item.start, -1), end, step)
            return
        self.ranges[axis] = _bound(item.start, 0), _bound(item.stop, _END), step

    def _add_mask(self, mask: Value, axis: int, new_axis: int) -> None:
        sizes = self._shape[axis : axis + len(mask.shape)]
        if any(own != size and min(own, size) >= 0 for own, size in zip(mask.shape, sizes)):
            raise IndexError(f"a mask of the shape {list(mask.shape)} does not fit the sizes {list(sizes)}")
        if not mask.shape:
            self.added.append(new_axis)
            mask = reshape(mask, [1])
        self.positions.update(enumerate(unbind(nonzero(mask), 1), new_axis))

    def read_ranges(self, x: Value) -> Value:
        if self.ranges:
            starts, ends, steps = zip(*self.ranges.values())
            strides = {"strides": steps} if any(isinstance(step, Variable) or step != 1 for step in steps) else {}
            x = slice_op(x, list(self.ranges), self.dropped, starts=starts, ends=ends, **strides)
        return unsqueeze(x, self.added) if self.added else x

    def arguments(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """The inputs and attributes that tell the ranges to get_value and set_value."""
        inputs: dict[str, Any] = {}
        attrs = {"axes": list(self.ranges), "decrease_axes": self.dropped}
        for i, name in enumerate(("starts", "ends", "steps")):
            slots, attrs[name] = size_arguments(
                [each[i] for each in self.ranges.values()], None, f"{name.title()}TensorList"
            )
            inputs.update(slots)
        # Each new axis comes before one of x's own.
        kept = [axis for axis in range(len(self._shape) + 1) if axis not in self.dropped]
        return inputs, {**attrs, "none_axes": [kept[new_axis - i] for i, new_axis in enumerate(self.added)]}

    def write_ranges(self, x: Value, value: Value) -> Value:
        inputs, attrs = self.arguments()
        return call("set_value", {"Input": x, "ValueTensor": value, **inputs}, {**attrs, "dtype": x.dtype})

    def read_positions(self, x: Value) -> Value:
        axes, positions = list(self.positions), list(self.positions.values())
        if len(axes) == 1 and len(positions[0].shape) == 1 and self.place == axes[0]:
            return gather(x, from_front(positions[0], size_of(x, axes[0])), axes[0])
        coordinates = stack(broadcast_tensors(positions), -1)
        found = gather_nd(moveaxis(x, axes, range(len(axes))), coordinates)
        rank = len(coordinates.shape) - 1
        return moveaxis(found, range(rank), range(self.place, self.place + rank)) if self.place else found

    def write_positions(self, x: Value, value: Value) -> Value:
        axes, positions = list(self.positions), list(self.positions.values())
        if self.place and value.shape:
            rank = max(len(each.shape) for each in positions)
            value = unsqueeze(value, [0] * (len(x.shape) - len(axes) + rank - len(value.shape)))
            value = moveaxis(value, range(self.place, self.place + rank), range(rank))
        front = range(len(axes))
        return moveaxis(index_put(moveaxis(x, axes, front), positions, value), front, axes)


def _plain(key: Any) -> Any:
    """A key of Python's numbers and slices in a form that can be hashed; None for any other."""
    items = []
    for item in key if type(key) is tuple else (key,):
        if type(item) is slice:
            item = item.start, item.stop, item.step
            if not _PLAIN_BOUNDS.issuperset(map(type, item)):
                return None
        elif type(item) is not int and item is not None and item is not Ellipsis:
            return None
        items.append(item)
    return tuple(items)


@functools.lru_cache(maxsize=1024)
def _reader(plain: Any, rank: int) -> Callable[[Value], Value]:
    """Reads that key from eager tensors of that rank."""
    key = tuple(slice(*item) if type(item) is tuple else item for item in plain)
    return eagerly("get_value", "Input", attrs=_Subscript([-1] * rank, key).arguments()[1])


def getitem(x: Value, key: Any) -> Value:
    """x[key]. Writes to the result of ranges alone reach x too."""
    if is_eager(x) and (plain := _plain(key)) is not None:
        result = _reader(plain, x.ndim)(x)
        result._part_of = link(x, key)
        return result
    if x.type == VarType.LOD_TENSOR_ARRAY:
        with mode.switched(False):
            return adopt(subscript(x, key))
    parts = _Subscript(x.shape, key, is_eager(x))
    result = parts.read_ranges(x)
    if parts.positions:
        return parts.read_positions(result)
    result = clone(x) if result is x else result
    if is_eager(result):
        result._part_of = link(x, key)
    return result


def assigned(x: Value, key: Any, value: Any) -> Value:
    """A copy of x with `value` at x[key]."""
    value = like(value, x)
    if _is_mask(key) and not value.shape and list(key.shape) == list(x.shape):
        return masked_fill(x, key, value)
    parts = _Subscript(x.shape, key, is_eager(x))
    if parts.positions:
        value = parts.write_positions(parts.read_ranges(x), value)
        if not parts.ranges and not parts.added:
            return value
    return parts.write_ranges(x, value)


def setitem(x: Value, key: Any, value: Any) -> None:
    """x[key] = value."""
    on_host = is_eager(x) and x._place().is_cpu_place()  # NumPy sees only a copy of a GPU's tensor.
    if on_host and _plain(key) is not None and whole_and_key(x) is None and x._owns_elements():
        value = like(value, x)
        if is_eager(value) and not (_core.gradients_enabled() and not (x.stop_gradient and value.stop_gradient)):
            # Nothing else can see the elements, so a loop of assignments need not copy them each time.
            x._view_as_numpy()[key] = value._copy_to_numpy()
            return
    overwrite(x, assigned(refreshed(x), key, value))
