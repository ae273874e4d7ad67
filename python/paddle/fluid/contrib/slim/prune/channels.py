"""Which slices of which variables are one channel, so that they must be removed together."""

from __future__ import annotations

import collections
import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ....framework import Operator
from ..graph import GraphWrapper, OpWrapper
from ..graph.shapes import CONVOLUTIONS, attr_or, channel_axis, declared_shapes

Axis = tuple[str, int]  # A variable's name, and one of its axes.
Cuts = dict[Axis, set[int]]

_POINTWISE = """abs assign brelu cast clip dropout elu exp gelu hard_shrink hard_sigmoid hard_swish leaky_relu log
    logsigmoid mish pow prelu relu relu6 scale selu sigmoid silu soft_relu softplus softshrink softsign sqrt square
    stanh sum swish tanh tanh_shrink thresholded_relu""".split()  # noqa: SIM905
_NORMS = ("affine_channel", "batch_norm", "inplace_abn", "instance_norm", "sync_batch_norm")
_ON_PLANES = ("pad2d", "pad3d", "pool2d", "pool3d")
_RESHAPES = ("flatten", "reshape", "squeeze", "unsqueeze")


class _Link(NamedTuple):
    """Index i of `part` is the `repeat` indices of `whole` from `offset + i * repeat` on."""

    part: Axis
    whole: Axis
    repeat: int = 1
    offset: int = 0


def _links(op: Operator, shapes: dict[str, tuple[int, ...]]) -> Iterator[_Link]:
    kind = op.type
    slots = {slot: op.input(slot) for slot in op.input_names} | {slot: op.output(slot) for slot in op.output_names}
    first = {slot: names[0] for slot, names in slots.items() if names and names[0] in shapes}
    x, out = first.get("Input", first.get("X", "")), first.get("Output", first.get("Out", first.get("Y", "")))
    if not x or not out:
        return
    rank, out_rank = len(shapes[x]), len(shapes[out])
    channel = channel_axis(op, rank)

    def aligned(name: str, start: int = 0) -> Iterator[_Link]:
        sizes = zip(shapes[name], shapes[out][start:])
        return (_Link((name, i), (out, start + i)) for i, (own, full) in enumerate(sizes) if own == full)

    if kind in CONVOLUTIONS or kind == "conv2d_transpose":
        filters, groups, is_transposed = first["Filter"], op.attr("groups"), kind == "conv2d_transpose"
        if groups == 1:
            yield _Link((x, channel), (filters, 0 if is_transposed else 1))
            yield _Link((filters, 1 if is_transposed else 0), (out, channel))
        elif shapes[filters][1] == 1 and not is_transposed:
            yield _Link((x, channel), (filters, 0), shapes[filters][0] // groups)
            yield _Link((filters, 0), (out, channel))
    elif kind == "mul" and len(shapes[first["Y"]]) == 2:
        depth = op.attr("x_num_col_dims")
        yield _Link((x, depth), (first["Y"], 0), math.prod(shapes[x][depth + 1 :]))
        yield _Link((first["Y"], 1), (out, out_rank - 1))
    elif kind in ("matmul", "matmul_v2") and len(shapes[first["Y"]]) == 2:
        flips = [attr_or(op, f"transpose_{side}", attr_or(op, f"trans_{side.lower()}", False)) for side in "XY"]
        yield _Link((x, rank - 1 - flips[0]), (first["Y"], int(flips[1])))
        yield _Link((first["Y"], 1 - flips[1]), (out, out_rank - 1))
    elif kind in _NORMS or kind in _ON_PLANES or "_interp" in kind:
        yield _Link((x, channel), (out, channel))
        vectors = [first[slot] for slot in ("Scale", "Bias", "Mean", "Variance") if slot in first and kind in _NORMS]
        yield from (_Link((name, 0), (x, channel)) for name in vectors)
    elif kind in _POINTWISE or kind.startswith(("elementwise_", "fake_")):
        for name in slots["X"] + slots.get("Y", []):
            axis, missing = attr_or(op, "axis", -1), out_rank - len(shapes[name])
            yield from aligned(name, axis if missing and axis >= 0 else missing)
        if "Alpha" in first:
            yield from aligned(first["Alpha"], channel if len(shapes[first["Alpha"]]) == 1 else 0)
    elif kind == "concat":
        axis, offset = op.attr("axis") % rank, 0
        for name in slots["X"]:
            yield from (_Link((name, i), (out, i), 1, offset if i == axis else 0) for i in range(rank))
            offset += shapes[name][axis]
    elif kind in ("transpose", "transpose2"):
        yield from (_Link((x, source), (out, i)) for i, source in enumerate(op.attr("axis")))
    elif kind.startswith("reduce_") and not op.attr("reduce_all") and min(each % rank for each in op.attr("dim")) > 1:
        yield _Link((x, 1), (out, 1))
    elif kind.startswith(_RESHAPES) and min(rank, out_rank) > 1:
        own, new = shapes[x][1:], shapes[out][1:]
        if min(own + new) > 0 and math.prod(own) == math.prod(new) and new[0] % own[0] == 0:
            yield _Link((x, 1), (out, 1), new[0] // own[0])


class Channels:
    """The ties between the axes of the graphs' variables. A variable is known by its name in all of them."""

    def __init__(self, graphs: Iterable[GraphWrapper]) -> None:
        self.shapes: dict[str, tuple[int, ...]] = {}
        self._links: dict[Axis, set[_Link]] = collections.defaultdict(set)
        self._obstacles: dict[Axis, str] = {}
        for graph in graphs:
            block = graph.program.global_block()
            self.shapes.update(declared_shapes(block))
            for name in [name for name, var in block.vars.items() if var.is_data]:
                self._bar([name], set(), f"the feed {name}")
            for op in block.ops:
                wrapped = OpWrapper(op, graph)
                if wrapped.is_opt_op():
                    self._add_states(op)
                elif not wrapped.is_bwd_op() and op.type not in ("shape", "moving_average_abs_max_scale"):
                    links = list(_links(op, self.shapes))
                    self._add(links)
                    tied = {axis for link in links for axis in link[:2]}
                    self._bar(op.input_arg_names + op.output_arg_names, tied, f"the op {op.type}")

    def _add(self, links: Iterable[_Link]) -> None:
        for link in links:
            self._links[link.part].add(link)
            self._links[link.whole].add(link)

    def _bar(self, names: Iterable[str], but: set[Axis], what: str) -> None:
        axes = {(name, axis) for name in names for axis in range(len(self.shapes.get(name, ())))}
        self._obstacles.update(dict.fromkeys(axes - but, what))

    def _add_states(self, op: Operator) -> None:
        """An optimiser's state that has the shape of its parameter keeps it."""
        for parameter in op.input("Param") if "Param" in op.input_names else ():
            shape = self.shapes[parameter]
            states = [name for name in op.input_arg_names if name != parameter and self.shapes.get(name) == shape]
            self._add(_Link((parameter, axis), (name, axis)) for name in states for axis in range(len(shape)))

    def spread(self, start: Axis, indices: Iterable[int], cuts: Cuts) -> None:
        """Adds those indices to `cuts`, and all that are tied to them."""
        pending = [(start, set(indices))]
        while pending:
            axis, reached = pending.pop()
            if not (new := reached - cuts.get(axis, set())):
                continue
            if axis in self._obstacles:
                reason = f"its channels reach {self._obstacles[axis]}, which needs all of them"
                raise ValueError(f"{start[0]} cannot be pruned: {reason}; leave it out of pruned_params")
            cuts.setdefault(axis, set()).update(new)
            for part, whole, repeat, offset in self._links[axis]:
                if axis == part:
                    pending.append((whole, {offset + i * repeat + step for i in new for step in range(repeat)}))
                if axis == whole:
                    own = range(self.shapes[part[0]][part[1]])
                    pending.append((part, {at for i in new if (at := (i - offset) // repeat) in own}))
