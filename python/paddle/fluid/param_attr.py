from __future__ import annotations

from typing import Any

from .initializer import Initializer


class ParamAttr:
    """How a layer's parameter is named, initialised and trained."""

    def __init__(
        self,
        name: str | None = None,
        initializer: Initializer | None = None,
        learning_rate: float = 1.0,
        regularizer: Any = None,
        trainable: bool = True,
        do_model_average: bool = True,
        *,
        gradient_clip: Any = None,
        need_clip: bool = True,
    ) -> None:
        if name == "":
            raise ValueError("a parameter's name cannot be empty")
        self.name = name
        self.initializer = initializer
        self.learning_rate = learning_rate
        self.regularizer = regularizer
        self.trainable = trainable
        self.do_model_average = do_model_average
        self.gradient_clip = gradient_clip
        self.need_clip = need_clip

    @staticmethod
    def _to_attr(arg: Any) -> Any:
        """A ParamAttr from any of its short forms, a list from a list, and False from False."""
        from .regularizer import WeightDecayRegularizer

        if arg is None or arg is True:
            return ParamAttr()
        if arg is False or isinstance(arg, ParamAttr):
            return arg
        if isinstance(arg, (list, tuple)):
            return [ParamAttr._to_attr(each) for each in arg]
        if isinstance(arg, str):
            return ParamAttr(name=arg)
        if isinstance(arg, Initializer):
            return ParamAttr(initializer=arg)
        if isinstance(arg, WeightDecayRegularizer):
            return ParamAttr(regularizer=arg)
        raise TypeError(f"a parameter is described by a ParamAttr, a name or an initializer, not {type(arg).__name__}")


class WeightNormParamAttr(ParamAttr):
    """A weight g v / |v| of two parameters. The norm is over every axis but `dim`."""

    params_with_weight_norm: list[Any] = []  # Every such weight so far.

    def __init__(
        self,
        dim: int | None = None,
        name: str | None = None,
        initializer: Initializer | None = None,
        learning_rate: float = 1.0,
        regularizer: Any = None,
        trainable: bool = True,
        do_model_average: bool = False,
    ) -> None:
        super().__init__(name, initializer, learning_rate, regularizer, trainable, do_model_average)
        self.dim = dim
