"""The predictor under Paddle 2's names."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from typing import Any

import numpy as np

from .fluid import _core

__all__ = [
    "Config",
    "DataType",
    "PlaceType",
    "PrecisionType",
    "Predictor",
    "PredictorPool",
    "Tensor",
    "create_predictor",
    "get_num_bytes_of_data_type",
    "get_trt_compile_version",
    "get_trt_runtime_version",
    "get_version",
]

Config = _core.AnalysisConfig
DataType = _core.PaddleDType
PrecisionType = Config.Precision
get_num_bytes_of_data_type = _core.paddle_dtype_size
get_version = _core.get_version


class PlaceType(enum.IntEnum):
    """Where a tensor's elements lie."""

    UNK = -1
    CPU = 0
    GPU = 1
    XPU = 2
    CUSTOM = 4


class Tensor:
    """One input or output of a predictor."""

    def __init__(self, port: Any) -> None:
        self._port = port
        self._shared: Any = None

    def reshape(self, shape: Sequence[int]) -> None:
        """Sets an input's shape. `copy_from_cpu` does that too."""
        self._port.reshape(shape)

    def copy_from_cpu(self, data: Any) -> None:
        """Gives an input the array's values, shape and type."""
        self._port.copy_from_cpu(data)
        self._shared = None

    def share_external_data(self, data: Any) -> None:
        """Makes each later run read this input from `data`, a tensor or an array, as it then is."""
        self._port.copy_from_cpu(data)
        if isinstance(data, _core.LoDTensor):
            self.set_lod(data.lod())
        self._shared = data

    def copy_to_cpu(self) -> np.ndarray:
        """A copy of the values."""
        return self._port.copy_to_cpu()

    def set_lod(self, lod: Sequence[Sequence[int]]) -> None:
        """Sets an input's sequences, as offsets."""
        self._port.set_lod(lod)

    def lod(self) -> list[list[int]]:
        """The offsets of its sequences."""
        return self._port.lod()

    def shape(self) -> list[int]:
        """The shape; until it has a value, the one that the model declares."""
        return self._port.shape()

    def type(self) -> Any:
        """The DataType; until it has a value, the one that the model declares."""
        return self._port.type()


class Predictor:
    """A loaded model. Use it from one thread at a time, and clone it for the others."""

    def __init__(self, config: Any) -> None:
        self._attach(_core.create_paddle_predictor(config))

    def _attach(self, engine: Any) -> None:
        self._engine = engine
        self._inputs = {name: Tensor(engine.get_input_tensor(name)) for name in engine.get_input_names()}

    def get_input_names(self) -> list[str]:
        """The inputs' names, in the model's order."""
        return self._engine.get_input_names()

    def get_output_names(self) -> list[str]:
        """The outputs' names, in the model's order."""
        return self._engine.get_output_names()

    def get_input_handle(self, name: str) -> Tensor:
        """The input of that name."""
        return self._inputs.get(name) or Tensor(self._engine.get_input_tensor(name))

    def get_output_handle(self, name: str) -> Tensor:
        """The output of that name, or an intermediate variable, which later runs then keep."""
        return Tensor(self._engine.get_output_tensor(name))

    def run(self, inputs: Sequence[Any] | None = None) -> list[Any] | None:
        """Runs on what the handles hold. Given a tensor for each input, it runs on those and returns the outputs."""
        if inputs is not None:
            return self._run_on(inputs)
        for handle in self._inputs.values():
            if handle._shared is not None:
                handle.share_external_data(handle._shared)
        self._engine.zero_copy_run()
        return None

    def _run_on(self, inputs: Sequence[Any]) -> list[Any]:
        from .tensor import Tensor as EagerTensor

        if len(inputs) != len(self._inputs):
            raise ValueError(f"the model takes the inputs {list(self._inputs)}, but got {len(inputs)}")
        for handle, value in zip(self._inputs.values(), inputs):
            handle.copy_from_cpu(value)
        self._engine.zero_copy_run()
        return [EagerTensor(self.get_output_handle(name).copy_to_cpu()) for name in self.get_output_names()]

    def clone(self) -> Predictor:
        """Another predictor, which shares the weights and the plan."""
        made = Predictor.__new__(Predictor)
        made._attach(self._engine.clone())
        return made

    def clear_intermediate_tensor(self) -> None:
        """Frees the buffers that are kept between runs."""
        self._engine.clear_intermediate_tensor()

    def try_shrink_memory(self) -> int:
        """Hands all memory but the weights, inputs and outputs back to the system. Returns about how many bytes."""
        return self._engine.try_shrink_memory()


class PredictorPool:
    """Clones of one predictor, one for each thread."""

    def __init__(self, config: Any, size: int = 1) -> None:
        if size < 1:
            raise ValueError("a pool needs at least one predictor")
        first = Predictor(config)
        self._predictors = [first, *(first.clone() for _ in range(size - 1))]

    def retrieve(self, index: int) -> Predictor:
        """The predictor at that place."""
        return self._predictors[index]

    retrive = retrieve  # Paddle 2's spelling.


def create_predictor(config: Any) -> Predictor:
    """Loads the model that the config names."""
    return Predictor(config)


def get_trt_compile_version() -> tuple[int, int, int]:
    """Zeros, as from a Paddle that was built without TensorRT."""
    return (0, 0, 0)


get_trt_runtime_version = get_trt_compile_version
