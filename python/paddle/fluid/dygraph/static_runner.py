"""An inference model as a layer."""

from __future__ import annotations

from typing import Any

from ...jit import load
from ..io.variables import PathLike
from .base import to_variable
from .layers import Layer

__all__ = ["StaticModelRunner"]


class StaticModelRunner(Layer):
    """Runs, and can train, the model that `save_inference_model` wrote. Its state is keyed by the saved names."""

    def __init__(
        self, model_dir: PathLike, model_filename: str | None = None, params_filename: str | None = None
    ) -> None:
        super().__init__()
        model = load(model_dir, model_filename=model_filename, params_filename=params_filename)
        vars(self)["_model"] = model  # Not a sublayer, which would list the weights again under other keys.
        for name, member in model._members.items():
            register = self.add_parameter if member in model._parameters else self.register_buffer
            register(name, getattr(model, member))

    def forward(self, *args: Any) -> Any:
        (self._model.train if self.training else self._model.eval)()
        return self._model(*map(to_variable, args))
