"""Tensors whose operators and methods are Paddle 2's. methods.py gives them most of those."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from ..fluid import core
from ..fluid.framework import Parameter, Variable
from ..fluid.framework.eager import ParamBase, VarBase, run_backward
from ..framework import dtypes
from .parts import Link, link
from .printing import tensor_to_string


class TensorMethods:
    """What eager tensors and variables share in Paddle 2."""

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def dim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    ndimension = dim

    def element_size(self) -> int:
        """The bytes that one element takes."""
        return 2 if self.dtype == dtypes.bfloat16 else np.dtype(dtypes.dtype_name(self.dtype)).itemsize

    def cpu(self) -> Any:
        """The tensor on the CPU. A variable will be wherever its program runs."""
        return self._at(core.CPUPlace())

    def _at(self, place: Any) -> Any:
        """Itself if it is there, or a copy through which gradients pass."""
        if not isinstance(self, VarBase) or self._place() == place:
            return self
        moved = self.clone()
        moved._move_to(place)
        return moved

    def contiguous(self) -> Any:
        """Itself: every tensor is dense and row-major."""
        return self

    def is_contiguous(self) -> bool:
        """True: every tensor is dense and row-major."""
        return True


class _Place(core.CPUPlace):
    def __repr__(self) -> str:
        return "Place(cpu)"

    __str__ = __repr__

    def is_cpu_place(self) -> bool:
        return True

    def is_gpu_place(self) -> bool:
        return False


class _GpuPlace(core.CUDAPlace):
    def __repr__(self) -> str:
        return f"Place(gpu:{self.get_device_id()})"

    __str__ = __repr__
    gpu_device_id = core.CUDAPlace.get_device_id

    def is_cpu_place(self) -> bool:
        return False

    def is_gpu_place(self) -> bool:
        return True


class Tensor(TensorMethods, VarBase):
    """An eager tensor."""

    _is_fluid = False
    _name_stem = "generated_tensor"
    _part_of: Link | None = None

    @property
    def place(self) -> Any:
        place = self._place()
        return _GpuPlace(place.gpu_device_id()) if place.is_gpu_place() else _Place()

    @property
    def grad(self) -> Any:
        return self._gradient(Tensor)

    @grad.setter
    def grad(self, gradient: Any) -> None:
        self._set_gradient(gradient)

    @property
    def data(self) -> Tensor:
        return self

    @data.setter
    def data(self, other: Tensor) -> None:
        self._become(other, False)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def detach(self) -> Any:
        """The same elements, without a gradient. Writes to those of a leaf reach the leaf."""
        detached = super().detach()
        if self.is_leaf:
            detached._part_of = link(self, Ellipsis)
        return detached

    def detach_(self) -> Tensor:
        """Cuts it off from the tape."""
        self.stop_gradient = True
        return self

    def backward(self, grad_tensor: Any = None, retain_graph: bool = False) -> None:
        """Adds to the gradient of each leaf that it depends on. `grad_tensor` is its own gradient, or else ones."""
        run_backward([self], [grad_tensor], retain_graph)

    def retain_grads(self) -> None:
        """Keeps its gradient although it is no leaf."""
        self._keep_gradient()

    def clear_grad(self) -> None:
        """Makes the gradient zeros, if there is one."""
        self.clear_gradient()

    @property
    def strides(self) -> list[int]:
        return [math.prod(self.shape[axis + 1 :]) for axis in range(self.ndim)]

    def is_same_shape(self, other: Tensor) -> bool:
        """Whether the shapes are equal."""
        return self.shape == other.shape

    def get_tensor(self) -> Any:
        """The LoDTensor that holds the elements."""
        return self._variable().get_tensor()

    def _is_initialized(self) -> bool:
        return self.get_tensor()._is_initialized()

    def _as_numbers(self) -> np.ndarray:
        """The elements in a type that NumPy can compute with."""
        array = self._copy_to_numpy()
        return (array.astype(np.uint32) << 16).view(np.float32) if array.dtype == np.uint16 else array

    def item(self, *index: int) -> Any:
        """One element as a Python number."""
        return self._as_numbers().item(*index)

    def __bool__(self) -> bool:
        if self.size != 1:
            raise ValueError(f"only a tensor of one element is true or false, not one of the shape {self.shape}")
        return bool(self.item())

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if self.ndim == 0 or (spec and self.size == 1) else format(str(self), spec)

    def __dlpack__(self, **options: Any) -> Any:
        return self._view_as_numpy().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return 1, 0  # The CPU.

    def __reduce__(self) -> Any:
        made, arguments, state = super().__reduce__()
        state.pop("_part_of", None)
        return made, arguments, state

    def to_string(self, throw_on_error: bool = False, with_details: bool = False) -> str:
        return tensor_to_string(self)


Tensor._result_class = Tensor


class EagerParamBase(Tensor, ParamBase):
    """An eager tensor that an optimiser trains."""

    _name_stem = "param"
    need_clip = True

    def to_string(self, throw_on_error: bool = False, with_details: bool = False) -> str:
        return f"Parameter containing:\n{tensor_to_string(self)}"


class StaticTensor(TensorMethods, Variable):
    """A variable of a graph."""

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def detach(self) -> Any:
        """The same value, without a gradient."""
        detached = super().detach()
        detached.__class__ = StaticTensor
        return detached

    def __bool__(self) -> bool:
        # As in Fluid, `if bias:` may stand for `if bias is not None:`.
        if self.dtype != dtypes.bool and max(self.shape, default=1) > 1:
            return True
        self._refuse_value()


Tensor._graph_class = StaticTensor


class StaticParameter(StaticTensor, Parameter):
    """A parameter of a graph."""
