from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from .. import core, unique_name
from . import mode
from .arithmetic import Arithmetic, _apply
from .dtypes import DTypeLike, VarType, convert_dtype, convert_np_dtype_to_dtype_

if TYPE_CHECKING:
    from .block import Block
    from .operator import Operator


def grad_var_name(var_name: str) -> str:
    """The name of a variable's gradient."""
    return var_name + core.grad_var_suffix()


def _free_name(block: Block) -> str:
    """The program may have been built under another generator, or loaded."""
    name = unique_name.generate("_generated_var")
    while block.desc.has_var_recursive(name):
        name = unique_name.generate("_generated_var")
    return name


class Variable(Arithmetic):
    """A name in a block, with its declared shape and type. It has no value until a program runs."""

    # What a clone takes over, apart from the description.
    _PYTHON_STATE: tuple[str, ...] = (
        "stop_gradient",
        "_starts_constant",
        "is_data",
        "error_clip",
        "belong_to_optimizer",
    )

    def __init__(
        self,
        block: Block,
        type: Any = VarType.LOD_TENSOR,
        name: str | None = None,
        shape: Sequence[int | None] | None = None,
        dtype: DTypeLike = None,
        lod_level: int | None = None,
        capacity: int | None = None,
        persistable: bool | None = None,
        error_clip: Any = None,
        stop_gradient: bool = False,
        is_data: bool = False,
        need_check_feed: bool = False,
        belong_to_optimizer: bool = False,
        **kwargs: Any,
    ) -> None:
        self.block = block
        self._name = _free_name(block) if name is None else name
        self.op: Operator | None = None
        self.error_clip = error_clip
        self.stop_gradient = stop_gradient
        self._starts_constant = False  # It stopped gradients until a loop or branch wrote it.
        self.is_data = is_data
        self.belong_to_optimizer = belong_to_optimizer

        declared = {
            "type": type,
            "shape": None if shape is None else [-1 if size is None else int(size) for size in shape],
            "dtype": None if dtype is None else convert_np_dtype_to_dtype_(dtype),
            "lod_level": lod_level if type != VarType.SELECTED_ROWS else None,
            "persistable": persistable,
        }
        is_new = not block.desc.has_var(self._name)
        self.desc = block.desc.var(self._name)
        has_elements = type in (VarType.LOD_TENSOR, VarType.LOD_TENSOR_ARRAY, VarType.SELECTED_ROWS)
        for field, value in declared.items():
            if value is None or not (has_elements or field in ("type", "persistable")):
                continue
            if is_new:
                getattr(self.desc, "set_" + field)(value)
            elif (present := getattr(self.desc, field)()) != value:
                raise ValueError(f"the variable {self._name} already exists with the {field} {present}, not {value}")
        if need_check_feed:
            self.desc.set_need_check_feed(True)
        block.vars[self._name] = self

    @property
    def name(self) -> str:
        return self._name

    @name.setter
    def name(self, new_name: str) -> None:
        self.block._rename_var(self._name, new_name)

    @property
    def grad_name(self) -> str:
        return grad_var_name(self._name)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.desc.shape())

    @property
    def dtype(self) -> Any:
        return self.desc.dtype()

    @property
    def lod_level(self) -> int:
        return self.desc.lod_level()

    @property
    def type(self) -> Any:
        return self.desc.type()

    @property
    def persistable(self) -> bool:
        return self.desc.persistable()

    @persistable.setter
    def persistable(self, value: bool) -> None:
        self.desc.set_persistable(value)

    def _captured(self, block: Block) -> Variable:
        """What stands for it in that block's program."""
        return self

    def _set_error_clip(self, error_clip: Any) -> None:
        self.error_clip = error_clip

    def _refuse_value(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError(
            f"{self._name} has no value while the program is being built or traced, so Python cannot read it or branch "
            "on it; use layers.cond or layers.while_loop, or those of static.nn, or write `is not None`"
        )

    def numpy(self) -> Any:
        """Fails: a graph's variable has a value only when a run fetches it."""
        self._refuse_value()

    def item(self, *index: int) -> Any:
        """Fails: a graph's variable has a value only when a run fetches it."""
        self._refuse_value()

    def __float__(self) -> float:
        self._refuse_value()

    def __int__(self) -> int:
        self._refuse_value()

    def detach(self) -> Any:
        """The same value, through which no gradient passes."""
        detached = _apply("assign", {"X": self}, {}, self)
        detached.stop_gradient = True
        return detached

    def __bool__(self) -> bool:
        # Model code writes `if bias:` for `if bias is not None:`. Only a single number could be meant as a condition.
        sizes = set(self.shape) if self.type == VarType.LOD_TENSOR else {0}
        if self.dtype == VarType.BOOL or (sizes <= {1, -1} if mode.is_tracing() else sizes == {1}):
            self._refuse_value()
        return True

    def __getitem__(self, key: Any) -> Variable:
        from .slicing import subscript

        return subscript(self, key)

    def __iter__(self) -> Iterator[Variable]:
        if self.type != VarType.LOD_TENSOR or not self.shape or self.shape[0] < 0:
            raise TypeError(f"Python cannot iterate over {self._name}, whose length is not known until it runs")
        return map(self.__getitem__, range(self.shape[0]))

    def to_string(self, throw_on_error: bool, with_details: bool = False) -> str:
        """The description in protobuf's text format; `with_details` adds what only Python keeps."""
        details = self._PYTHON_STATE if with_details else ()
        return self.desc.to_text() + "".join(f"{field}: {getattr(self, field)}\n" for field in details)

    def __str__(self) -> str:
        return self.to_string(True)

    def __repr__(self) -> str:
        what = f"{convert_dtype(self.dtype)} {list(self.shape)}" if self.type == VarType.LOD_TENSOR else self.type
        return f"<{self.__class__.__name__} {self._name}: {what}>"


class Parameter(Variable):
    """A persistable variable that an optimiser trains."""

    _PYTHON_STATE = (
        *Variable._PYTHON_STATE,
        "trainable",
        "optimize_attr",
        "regularizer",
        "do_model_average",
        "gradient_clip_attr",
        "need_clip",
    )

    def __init__(
        self, block: Block, shape: Sequence[int], dtype: DTypeLike, type: Any = VarType.LOD_TENSOR, **kwargs: Any
    ) -> None:
        if any(size is None or size < 0 for size in shape):
            raise ValueError(f"the parameter {kwargs.get('name')} needs a known shape, not {list(shape)}")
        super().__init__(block, type, shape=shape, dtype=dtype, **{**kwargs, "persistable": True})
        self.trainable = kwargs.get("trainable", True)
        self.optimize_attr = kwargs.get("optimize_attr", {"learning_rate": 1.0})
        self.regularizer = kwargs.get("regularizer")
        self.do_model_average = kwargs.get("do_model_average")
        self.gradient_clip_attr = kwargs.get("gradient_clip_attr")
        self.need_clip = kwargs.get("need_clip", True)
        self.is_distributed = False
