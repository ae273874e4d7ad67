"""Seeded inputs that lie in the scope, so that no feed is timed."""

from __future__ import annotations

from typing import Any

import numpy as np

from paddle import fluid


class Inputs:
    """`n` is 1 for a small case and 32 for a large one."""

    def __init__(self, n: int) -> None:
        self.n = n
        self.random = np.random.RandomState(0)
        self.differentiable: list[Any] = []

    def given(self, values: Any, *lengths: Any) -> Any:
        values = np.asarray(values, "float32" if np.asarray(values).dtype.kind == "f" else None)
        variable = (
            fluid.default_main_program()
            .global_block()
            .create_var(
                name=fluid.unique_name.generate("input"),
                shape=values.shape,
                dtype=values.dtype.name,
                lod_level=len(lengths),
                persistable=True,
                stop_gradient=True,
            )
        )
        tensor = fluid.global_scope().var(variable.name).get_tensor()
        tensor.set(values, fluid.CPUPlace())
        tensor.set_recursive_sequence_lengths([[int(each) for each in level] for level in lengths])
        return variable

    def trained(self, values: Any, *lengths: Any) -> Any:
        variable = self.given(values, *lengths)
        variable.stop_gradient = False
        self.differentiable.append(variable)
        return variable

    def reals(self, *shape: int) -> Any:
        return self.trained(self.random.randn(*shape))

    def fractions(self, *shape: int) -> Any:
        return self.trained(self.random.uniform(0.05, 0.95, shape))

    def integers(self, limit: int, *shape: int) -> Any:
        return self.given(self.random.randint(limit, size=shape))

    @property
    def rows(self) -> int:
        return 16 * self.n

    @property
    def width(self) -> int:
        return 24 * self.n

    def matrix(self) -> Any:
        return self.reals(self.rows, self.width)

    def positive(self) -> Any:
        return self.fractions(self.rows, self.width)

    def truths(self) -> Any:
        return self.given(self.random.rand(self.rows, self.width) < 0.5)

    def labels(self) -> Any:
        return self.integers(self.width, self.rows, 1)

    def images(self, channels: int = 0) -> Any:
        return self.reals(1 + self.n // 10, channels or 8 + 7 * (self.n // 4), 8 + self.n, 8 + self.n)

    @property
    def lengths(self) -> Any:
        return np.random.RandomState(1).randint(3, 8 + 2 * self.n, 2 * self.n)

    def sequences(self, width: int = 0) -> Any:
        return self.trained(self.random.randn(sum(self.lengths), width or 8 + 4 * self.n), self.lengths)

    def words(self, limit: int) -> Any:
        return self.given(self.random.randint(limit, size=(sum(self.lengths), 1)), self.lengths)

    def boxes(self, *shape: int, side: float = 1) -> Any:
        corners = self.random.uniform(0, 0.7, (*shape, 2))
        return side * np.concatenate([corners, corners + self.random.uniform(0.05, 0.3, corners.shape)], -1)
