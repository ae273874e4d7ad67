"""Mixed precision for graphs, under Paddle 2's names."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from ..fluid.contrib import mixed_precision
from ..missing import explain_missing


class AutoMixedPrecisionLists(mixed_precision.AutoMixedPrecisionLists):
    """The same as Fluid's. The type is that which `decorate` is given."""

    def __init__(
        self,
        custom_white_list: Collection[str] | None = None,
        custom_black_list: Collection[str] | None = None,
        custom_black_varnames: Collection[str] | None = None,
        dtype: str = "float16",
    ) -> None:
        super().__init__(custom_white_list, custom_black_list, custom_black_varnames)


CustomOpLists = AutoMixedPrecisionLists


def decorate(
    optimizer: Any,
    amp_lists: Any = None,
    *args: Any,
    level: str | None = None,
    dtype: str = "float16",
    use_bf16: bool = False,
    **settings: Any,
) -> Any:
    """Fluid's `decorate`, in both of Paddle 2's forms. That with a `level` has the defaults of `GradScaler`."""
    if args and isinstance(args[0], str):
        if len(args) > 2:
            raise TypeError("give the arguments after level and dtype by name")
        level, dtype, args = args[0], args[1] if len(args) > 1 else dtype, ()
    if settings.pop("use_fp16_guard", False) or settings.pop("use_amp_guard", False):
        raise NotImplementedError("mixed precision applies to the whole program, not to a guard's part of it")
    # Weights and gradients always stay float32.
    for name in ("use_pure_fp16", "use_promote", "master_weight", "master_grad", "use_amp_guard"):
        settings.pop(name, None)
    dtype = "bfloat16" if use_bf16 else dtype
    if level is not None:
        newer = {
            "init_loss_scaling": 2**16,
            "incr_every_n_steps": 2000,
            "decr_every_n_nan_or_inf": 1,
            "decr_ratio": 0.5,
        }
        settings = {**newer, **settings}
        if settings.get("use_dynamic_loss_scaling") is None:
            settings["use_dynamic_loss_scaling"] = dtype == "float16"
    rounded = None if level is not None and level.upper() == "O0" else dtype
    return mixed_precision.decorate(optimizer, amp_lists, *args, dtype=rounded, **settings)


__getattr__ = explain_missing(__name__)
