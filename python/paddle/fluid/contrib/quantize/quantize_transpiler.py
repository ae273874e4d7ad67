"""Training with quantisation, by editing programs in place."""

from __future__ import annotations

from typing import Any

from ...executor import global_scope
from ...framework import Program, Variable, default_main_program, default_startup_program
from ...initializer import Constant
from ..slim.quantization import freezing, simulation


class QuantizeTranspiler:
    """Rounds the factors of `conv2d`, `depthwise_conv2d` and `mul` while a program trains, and then freezes it."""

    def __init__(
        self,
        weight_bits: int = 8,
        activation_bits: int = 8,
        activation_quantize_type: str = "abs_max",
        weight_quantize_type: str = "abs_max",
        window_size: int = 10000,
        moving_rate: float = 0.9,
    ) -> None:
        kinds = [activation_quantize_type, weight_quantize_type]
        simulation.check_choices("a quantize_type", kinds, simulation.ACTIVATION_KINDS)
        self._weights = simulation.Rounding(weight_quantize_type, weight_bits, window_size, moving_rate)
        self._activations = simulation.Rounding(activation_quantize_type, activation_bits, window_size, moving_rate)

    def training_transpile(self, program: Program | None = None, startup_program: Program | None = None) -> None:
        """Inserts the rounding ops. Call it after `minimize`, and before the startup program runs."""
        startup = (startup_program or default_startup_program()).global_block()

        def initialize(variable: Variable, value: float) -> None:
            if not startup.has_var(variable.name):
                Constant(value)(startup._clone_variable(variable), startup)

        simulator = simulation.Simulator(program or default_main_program(), initialize, is_test=False)
        ops = simulation.forward_ops(simulator.block, ("conv2d", "depthwise_conv2d", "mul"))
        simulation.simulate_products(simulator, ops, self._weights, self._activations)

    def freeze_program(self, program: Program, place: Any, scope: Any = None) -> None:
        """Replaces a test program's weights in the scope by their levels, and makes it compute with those."""
        freezing.freeze(program or default_main_program(), scope or global_scope(), place)

    def convert_to_int8(self, program: Program, place: Any, scope: Any = None) -> None:
        """Gives a frozen program int8 weights, for Paddle Lite. An executor cannot run the result."""
        freezing.store_as_int8(program or default_main_program(), scope or global_scope(), place)
