"""Six programs of other kinds, at fixed sizes. Each is a function of that name in fluid_programs and in jax_ports.

Those that give a loss are timed with and without their training step.
"""

from __future__ import annotations

from typing import Any

from harness import Runner, Runners, Workload

from .cases import MULTIPLY_ADDS


class Program(Workload):
    name: str
    trains: bool

    def fluid(self) -> Runners:
        from . import fluid_programs

        return fluid_programs.runners(self, self.name, self.trains)

    def jax(self) -> Runners:
        from . import jax_ports

        step = getattr(jax_ports, self.name)(self.trains)
        yield "jit", Runner([None], lambda _: step(), parameters=dict if self.trains else None)


PROGRAMS: dict[str, Any] = {
    name + "_train" * trains: type(
        name, (Program,), {"name": name, "trains": trains, "flops": count * (2.0 + 4 * trains)}
    )
    for name, count in MULTIPLY_ADDS.items()
    for trains in ([False] if name in ("beam_search", "branching_loop") else [False, True])
}
