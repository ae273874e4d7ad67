"""Six programs of other kinds, at fixed sizes. Each is a function of that name in fluid_programs and in jax_ports."""

from __future__ import annotations

from typing import Any

from harness import Runner, Runners, Workload

NAMES = ["transformer_train", "beam_search", "text_cnn_train", "wide_deep_train", "crf_train", "branching_loop"]


class Program(Workload):
    name: str

    def fluid(self) -> Runners:
        from . import fluid_programs

        return fluid_programs.runners(self, self.name)

    def jax(self) -> Runners:
        from . import jax_ports

        step = getattr(jax_ports, self.name)()
        yield "jit", Runner([None], lambda _: step(), parameters=dict if self.name.endswith("_train") else None)


PROGRAMS: dict[str, Any] = {name: type(name, (Program,), {"name": name}) for name in NAMES}
