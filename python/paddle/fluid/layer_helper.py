"""What every layer does: name its variables, create its parameters and append its ops."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from . import unique_name
from .framework import (
    Block,
    DTypeLike,
    Operator,
    ParamBase,
    Parameter,
    Program,
    VarBase,
    Variable,
    VarType,
    as_list,
    convert_dtype,
    default_main_program,
    default_startup_program,
    dtype_is_floating,
    mode,
)
from .framework.dispatch import fill_if_eager, run_if_eager
from .initializer import Constant, Initializer, Xavier, global_initializers
from .param_attr import ParamAttr, WeightNormParamAttr

Slots = Mapping[str, Any]  # Of a slot's name to a variable, a list of them, or None.
Attrs = Mapping[str, Any]  # An attribute that is None keeps its default.


def _declared(block: Block, type: Any = VarType.LOD_TENSOR, **options: Any) -> Variable:
    """A variable of the block; or in eager mode a tensor, which is zeros if its shape is known."""
    if not mode.now.eager or type != VarType.LOD_TENSOR:
        return block.create_var(type, **options)
    shape, dtype = options.get("shape"), convert_dtype("float32" if options.get("dtype") is None else options["dtype"])
    known = shape is not None and all(size is not None and size >= 0 for size in shape)
    tensor = VarBase(np.zeros(shape, dtype) if known else None, name=options.get("name"))
    tensor.persistable, tensor.stop_gradient = bool(options.get("persistable")), options.get("stop_gradient", False)
    return tensor


class LayerHelper:
    """One use of a layer. Its variables are named `<name>.w_0`, `<name>.b_0`, `<name>.tmp_0` and so on."""

    def __init__(self, layer_type: str, **kwargs: Any) -> None:
        self.layer_type = layer_type
        self.kwargs = kwargs
        self.name: str = kwargs.get("name") or unique_name.generate(layer_type)

    @property
    def main_program(self) -> Program:
        return default_main_program()

    @property
    def startup_program(self) -> Program:
        return default_startup_program()

    @property
    def param_attr(self) -> Any:
        return ParamAttr._to_attr(self.kwargs.get("param_attr"))

    @property
    def bias_attr(self) -> Any:
        return ParamAttr._to_attr(self.kwargs.get("bias_attr"))

    def append_op(self, *args: Any, **kwargs: Any) -> Operator:
        return self.main_program.current_block().append_op(*args, **kwargs)

    def call_many(self, op_type: str, inputs: Slots, attrs: Attrs | None, outputs: Sequence[str] | Slots) -> list[Any]:
        """Appends an op and returns what is in each output slot.

        A slot gets a new variable, unless it maps to a variable, or to the length of a list of new ones.
        """
        given = outputs if isinstance(outputs, Mapping) else dict.fromkeys(outputs)
        results = fill_if_eager(op_type, inputs, attrs, given)
        if results is not NotImplemented:
            return results
        new = self._new_variable
        made = {
            slot: new("float32")
            if var is None
            else [new("float32") for _ in range(var)]
            if isinstance(var, int)
            else var
            for slot, var in given.items()
        }
        self.append_op(op_type, {slot: var for slot, var in inputs.items() if var is not None}, made, attrs)
        return list(made.values())

    def call(
        self, op_type: str, inputs: Slots, attrs: Attrs | None = None, *, out: Variable | None = None, slot: str = "Out"
    ) -> Variable:
        """Appends an op of one output, and returns that."""
        return self.call_many(op_type, inputs, attrs, {slot: out})[0]

    def multiple_input(self, input_param_name: str = "input") -> list[Variable]:
        return as_list(self.kwargs.get(input_param_name))

    def input(self, input_param_name: str = "input") -> Variable:
        inputs = self.multiple_input(input_param_name)
        if len(inputs) != 1:
            raise ValueError(f"{self.layer_type} takes one variable as {input_param_name}, not {len(inputs)}")
        return inputs[0]

    def input_dtype(self, input_param_name: str = "input") -> Any:
        dtypes = {var.dtype for var in self.multiple_input(input_param_name)}
        if len(dtypes) != 1:
            raise ValueError(f"the inputs of {self.layer_type} must have one type, not {dtypes}")
        return dtypes.pop()

    def is_instance(self, param_name: str, cls: type) -> None:
        """Refuses an argument that is not of that class."""
        if not isinstance(value := self.kwargs.get(param_name), cls):
            raise TypeError(f"{self.layer_type} takes a {cls.__name__} here, not a {type(value).__name__}")

    def to_variable(self, value: Any, name: str | None = None) -> Any:
        from .dygraph.base import to_variable

        return to_variable(value, name)

    def multiple_param_attr(self, length: int) -> list[Any]:
        attrs = as_list(self.param_attr)
        if len(attrs) not in (1, length):
            raise ValueError(f"{self.layer_type} has {length} inputs but {len(attrs)} param_attr")
        return attrs if len(attrs) == length else [copy.copy(attrs[0]) for _ in range(length)]

    def iter_inputs_and_params(self, input_param_name: str = "input") -> Iterator[tuple[Variable, Any]]:
        inputs = self.multiple_input(input_param_name)
        return zip(inputs, self.multiple_param_attr(len(inputs)))

    def create_parameter(
        self,
        attr: Any,
        shape: Sequence[int],
        dtype: DTypeLike,
        is_bias: bool = False,
        default_initializer: Initializer | None = None,
        stop_gradient: bool = False,
        type: Any = VarType.LOD_TENSOR,
    ) -> Any:
        """The parameter, declared in both programs; None if `attr` is False."""
        attr = ParamAttr._to_attr(attr)
        if attr is False:
            return None
        name = attr.name or unique_name.generate(f"{self.name}.{'b' if is_bias else 'w'}")
        initializer = attr.initializer or global_initializers[bool(is_bias)] or default_initializer
        if initializer is None:
            initializer = Xavier() if dtype_is_floating(dtype) and not is_bias else Constant(0)
        if isinstance(attr, WeightNormParamAttr):
            from .weight_norm import create_normalized_weight

            return create_normalized_weight(self, attr, name, shape, dtype, initializer)
        options = {
            "name": name,
            "optimize_attr": {"learning_rate": attr.learning_rate},
            "regularizer": attr.regularizer,
            "trainable": attr.trainable,
            "do_model_average": attr.do_model_average,
            "gradient_clip_attr": attr.gradient_clip,
            "need_clip": attr.need_clip,
        }
        parameter_class = self.kwargs.get("parameter_class", ParamBase if mode.now.eager else None)
        if parameter_class is not None and (mode.now.eager is not False or mode.is_tracing()):
            parameter = parameter_class(np.zeros(shape, convert_dtype(dtype)), **options)
            parameter.stop_gradient |= stop_gradient
            with mode.switched(True):
                initializer(parameter, parameter.block)
            return parameter
        self.startup_program.global_block().create_parameter(shape, dtype, type, initializer=initializer, **options)
        return self.main_program.global_block().create_parameter(
            shape, dtype, type, stop_gradient=stop_gradient, **options
        )

    def get_parameter(self, name: str) -> Parameter:
        parameter = self.main_program.global_block().var(name)
        if not isinstance(parameter, Parameter):
            raise ValueError(f"{name} is not a parameter")
        return parameter

    def create_variable_for_type_inference(self, dtype: DTypeLike, stop_gradient: bool = False) -> Variable:
        return VarBase() if mode.now.eager else self._new_variable(dtype, stop_gradient)

    def _new_variable(self, dtype: DTypeLike, stop_gradient: bool = False) -> Variable:
        block = self.main_program.current_block()
        name = unique_name.generate(f"{self.name}.tmp")
        # A loaded program has names that this process did not generate.
        while block.desc.has_var_recursive(name):
            name = unique_name.generate(f"{self.name}.tmp")
        return block.create_var(name=name, dtype=dtype, persistable=False, stop_gradient=stop_gradient)

    def create_variable(self, *args: Any, **kwargs: Any) -> Variable:
        return _declared(self.main_program.current_block(), *args, **kwargs)

    def create_global_variable(self, persistable: bool = False, *args: Any, **kwargs: Any) -> Variable:
        return _declared(self.main_program.global_block(), *args, persistable=persistable, **kwargs)

    def create_or_get_global_variable(self, name: str, *args: Any, **kwargs: Any) -> tuple[Variable, bool]:
        """The variable, and whether it is new."""
        block = self.main_program.global_block()
        if block.has_var(name):
            return block.var(name), False
        return self.create_global_variable(*args, name=name, **kwargs), True

    def set_variable_initializer(self, var: Variable, initializer: Initializer) -> None:
        if isinstance(var, VarBase):
            initializer(var, var.block)
            return
        self.startup_program.global_block().create_var(
            name=var.name, type=var.type, dtype=var.dtype, shape=var.shape, persistable=True, initializer=initializer
        )

    def append_bias_op(self, input_var: Variable, dim_start: int = 1, dim_end: int | None = None) -> Variable:
        """Adds a bias that has the shape of those axes, unless `bias_attr` is False."""
        bias = self.create_parameter(self.bias_attr, input_var.shape[dim_start:dim_end], input_var.dtype, is_bias=True)
        return (
            input_var
            if bias is None
            else self.call("elementwise_add", {"X": input_var, "Y": bias}, {"axis": dim_start})
        )

    def append_activation(self, input_var: Variable) -> Variable:
        """Applies `act`: the name of an op, or a dict of its `type` and attributes."""
        act = self.kwargs.get("act")
        return input_var if act is None else self._activate(input_var, act)

    def _activate(self, input_var: Variable, act: Any) -> Variable:
        attrs = {"type": act} if isinstance(act, str) else dict(act)
        return self.call(attrs.pop("type"), {"X": input_var}, attrs)


def call(
    op_type: str,
    inputs: Slots,
    attrs: Attrs | None = None,
    *,
    name: str | None = None,
    layer: str | None = None,
    act: str | None = None,
    out: Variable | None = None,
    slot: str = "Out",
) -> Variable:
    """A whole layer of one op and one output, named after `layer` or else the op."""
    if (
        out is None
        and act is None
        and (results := run_if_eager(op_type, inputs, attrs, {slot: None})) is not NotImplemented
    ):
        return results[0]
    helper = LayerHelper(layer or op_type, name=name, act=act)
    return helper.append_activation(helper.call(op_type, inputs, attrs, out=out, slot=slot))


def constant(variable: Variable) -> Variable:
    """Marks a layer's result as one that has no gradient."""
    variable.stop_gradient = True
    return variable
