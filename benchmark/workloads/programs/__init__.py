"""Six programs of other kinds, at fixed sizes. Each is a function of that name in fluid_programs and in jax_ports."""

from __future__ import annotations

from typing import Any

from harness import Runner, Runners, Workload

from .cases import MULTIPLY_ADDS


class Program(Workload):
    name: str

    def fluid(self) -> Runners:
        from . import fluid_programs

        return fluid_programs.runners(self, self.name)

    def jax(self) -> Runners:
        from . import jax_ports

        step = getattr(jax_ports, self.name)()
        yield "jit", Runner([None], lambda _: step(), parameters=dict if self.name.endswith("_train") else None)


PROGRAMS: dict[str, Any] = {
    name: type(name, (Program,), {"name": name, "flops": count * (6.0 if name.endswith("_train") else 2.0)})
    for name, count in MULTIPLY_ADDS.items()
}
