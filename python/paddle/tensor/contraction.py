"""Sums of products in Einstein's notation, as transposes and matrix products."""

from __future__ import annotations

import math
import re
from collections.abc import Hashable, Sequence
from typing import Any

from .dispatch import Value
from .elementwise import multiply
from .manipulation import diagonal, reshape, squeeze, transpose, unsqueeze
from .operands import product_of, sizes_of
from .products import matmul
from .stat import sum

__all__ = ["einsum"]

Labels = list[Any]
Labelled = tuple[Value, Labels]  # A tensor, and a label for each axis.


def _without_repeats(x: Value, labels: Labels) -> Labelled:
    for first, label in enumerate(labels):
        if label in labels[first + 1 :]:
            second = labels.index(label, first + 1)
            if x.shape[first] != x.shape[second] and min(x.shape[first], x.shape[second]) >= 0:
                raise ValueError(f"the axes labelled {label} have the sizes {x.shape[first]} and {x.shape[second]}")
            rest = [each for axis, each in enumerate(labels) if axis not in (first, second)]
            return _without_repeats(diagonal(x, 0, first, second), [*rest, label])
    return x, labels


def _summed(x: Value, labels: Labels, needed: set[Hashable]) -> Labelled:
    axes = [axis for axis, label in enumerate(labels) if label not in needed]
    return sum(x, axes, x.dtype) if axes else x, [label for label in labels if label in needed]


def _arranged(x: Value, labels: Labels, order: Labels) -> Value:
    """With its axes in that order, and one of size 1 for each label that it lacks."""
    axes = [labels.index(label) for label in order if label in labels]
    x = x if axes == sorted(axes) else transpose(x, axes)
    lacking = [axis for axis, label in enumerate(order) if label not in labels]
    return unsqueeze(x, lacking) if lacking else x


def _pair(left: Labelled, right: Labelled, needed: set[Hashable]) -> Labelled:
    (x, own), (y, other) = _summed(*left, needed | {*right[1]}), _summed(*right, needed | {*left[1]})
    batch = [label for label in own if label in other and label in needed]
    inner = [label for label in own if label in other and label not in needed]
    rows, columns = [label for label in own if label not in other], [label for label in other if label not in own]
    result = batch + rows + columns
    if not inner:
        return multiply(_arranged(x, own, result), _arranged(y, other, result)), result
    x, y = _arranged(x, own, batch + rows + inner), _arranged(y, other, batch + inner + columns)
    count, left_sizes, right_sizes = len(batch), sizes_of(x), sizes_of(y)
    row_sizes, column_sizes = left_sizes[count : count + len(rows)], right_sizes[count + len(inner) :]
    x = reshape(x, [*left_sizes[:count], product_of(row_sizes), product_of(left_sizes[count + len(rows) :])])
    y = reshape(
        y, [*right_sizes[:count], product_of(right_sizes[count : count + len(inner)]), product_of(column_sizes)]
    )
    product = matmul(x, y)
    return reshape(product, sizes_of(product, range(count)) + row_sizes + column_sizes), result


def contract(operands: Sequence[Labelled], output: Labels) -> Value:
    """The product of the operands, summed over the labels that `output` lacks."""
    terms = [_without_repeats(*operand) for operand in operands]
    sizes: dict[Hashable, int] = {}
    for x, labels in terms:
        for label, size in zip(labels, x.shape):
            if size != 1 and sizes.setdefault(label, size) != size and min(size, sizes[label]) >= 0:
                raise ValueError(f"the axes labelled {label} have the sizes {sizes[label]} and {size}")
    # An axis that would be repeated can go.
    for i, (x, labels) in enumerate(terms):
        if repeated := [axis for axis, label in enumerate(labels) if x.shape[axis] == 1 and label in sizes]:
            terms[i] = squeeze(x, repeated), [label for axis, label in enumerate(labels) if axis not in repeated]

    def needed_beside(first: int, second: int) -> set[Hashable]:
        return {*output, *(label for i, term in enumerate(terms) if i not in (first, second) for label in term[1])}

    def result_size(pair: tuple[int, int]) -> int:
        kept = needed_beside(*pair) & {*terms[pair[0]][1], *terms[pair[1]][1]}
        return math.prod(abs(sizes.get(label, 1)) for label in kept)

    while len(terms) > 1:
        first, second = min(((i, j) for j in range(len(terms)) for i in range(j)), key=result_size)
        terms[first] = _pair(terms[first], terms[second], needed_beside(first, second))
        del terms[second]
    x, labels = _summed(*terms[0], {*output})
    return transpose(x, [labels.index(label) for label in output])


def _labels(text: str, spread: int) -> Labels:
    """The axes under an ellipsis are labelled with their positions from its end."""
    if not re.fullmatch(r"[a-zA-Z]*(\.\.\.)?[a-zA-Z]*", text):
        raise ValueError(f"{text!r} must be letters and at most one ellipsis")
    before, dots, after = text.partition("...")
    return [*before, *(range(-spread, 0) if dots else ()), *after]


def einsum(equation: str, *operands: Value) -> Value:
    """A sum of products, such as "bij,bjk->bik". Without an arrow, the letters that appear once stay, in order."""
    left, arrow, right = equation.replace(" ", "").partition("->")
    texts = left.split(",")
    if len(texts) != len(operands):
        raise ValueError(f"{equation!r} is for {len(texts)} operands, not {len(operands)}")
    terms = [(x, _labels(text, len(x.shape) - len(text) + 3)) for x, text in zip(operands, texts)]
    for (x, labels), text in zip(terms, texts):
        if len(labels) != len(x.shape):
            raise ValueError(f"{text!r} does not fit the shape {list(x.shape)}")
    used = [label for _, labels in terms for label in labels]
    if not arrow:
        right = "..." + "".join(sorted(label for label in used if isinstance(label, str) and used.count(label) == 1))
    output = _labels(right, len({label for label in used if isinstance(label, int)}))
    if len(set(output)) < len(output) or not set(output) <= set(used):
        raise ValueError(f"each letter of {right!r} must appear once there, and in an operand")
    return contract(terms, output)
