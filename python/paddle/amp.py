"""Mixed precision in eager mode. Tensors stay float32, and a GPU rounds the factors of products and convolutions."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np

from .fluid import _core, core
from .fluid.contrib.mixed_precision import AutoMixedPrecisionLists, all_finite, factor_type
from .fluid.framework import VarType, mode
from .fluid.framework.dispatch import no_recording
from .missing import explain_missing

__all__ = ["GradScaler", "auto_cast", "decorate", "is_bfloat16_supported", "is_float16_supported"]


def _check_level(level: str) -> None:
    if level.upper() not in ("O0", "OD", "O1", "O2"):
        raise ValueError(f"the level must be 'O0', 'OD', 'O1' or 'O2', not {level!r}")


@contextlib.contextmanager
def auto_cast(
    enable: bool = True,
    custom_white_list: Collection[str] | None = None,
    custom_black_list: Collection[str] | None = None,
    level: str = "O1",
    dtype: str = "float16",
    use_promote: bool = True,
) -> Iterator[None]:
    """Rounds the factors of the calls inside, and of their gradients. All levels but "O0" are alike."""
    _check_level(level)
    rounded = factor_type(dtype) if enable and level.upper() != "O0" else VarType.FP32
    if rounded != VarType.FP32:
        AutoMixedPrecisionLists(custom_white_list, custom_black_list)
    outside = _core.set_factor_type(rounded)
    try:
        yield
    finally:
        _core.set_factor_type(outside)


def decorate(
    models: Any,
    optimizers: Any = None,
    level: str = "O1",
    dtype: str = "float16",
    master_weight: bool | None = None,
    save_dtype: str | None = None,
    master_grad: bool = False,
    excluded_layers: Any = None,
) -> Any:
    """Returns the models and optimisers as they are: their weights stay float32, and so are their own master copies."""
    _check_level(level)
    factor_type(dtype)
    if save_dtype not in (None, "float32"):
        raise NotImplementedError(f"weights are saved as float32, not as {save_dtype}")
    return models if optimizers is None else (models, optimizers)


def is_float16_supported(device: Any = None) -> bool:
    """Whether there is a GPU."""
    return core.is_compiled_with_cuda()


def is_bfloat16_supported(device: Any = None) -> bool:
    """Whether there is a GPU, and the current one has compute capability 8.0 or later."""
    current = _core.eager_place().gpu_device_id()
    return core.is_compiled_with_cuda() and _core.gpu_statistics(current)["capability"] >= 80


class GradScaler:
    """Scales the loss so that small gradients survive float16, and skips the steps in which any overflows."""

    _SETTINGS = ("incr_ratio", "decr_ratio", "incr_every_n_steps", "decr_every_n_nan_or_inf")
    _STATE = (*_SETTINGS, "incr_count", "decr_count", "use_dynamic_loss_scaling")

    def __init__(
        self,
        enable: bool = True,
        init_loss_scaling: float = 2.0**16,
        incr_ratio: float = 2.0,
        decr_ratio: float = 0.5,
        incr_every_n_steps: int = 2000,
        decr_every_n_nan_or_inf: int = 1,
        use_dynamic_loss_scaling: bool = True,
    ) -> None:
        if enable and not incr_ratio > 1 > decr_ratio > 0:
            raise ValueError(f"incr_ratio must be above 1 and decr_ratio below, not {incr_ratio} and {decr_ratio}")
        self._enable, self._use_dynamic_loss_scaling = enable, use_dynamic_loss_scaling
        self._init_loss_scaling = self._scale = float(init_loss_scaling)
        self._incr_ratio, self._decr_ratio = incr_ratio, decr_ratio
        self._incr_every_n_steps, self._decr_every_n_nan_or_inf = incr_every_n_steps, decr_every_n_nan_or_inf
        self._incr_count = self._decr_count = 0
        # By the optimisers' ids, since the last update.
        self._finite: dict[int, bool] = {}
        self._stepped: set[int] = set()

    def scale(self, var: Any) -> Any:
        """The loss times the scale."""
        return var * self._scale if self._enable else var

    def unscale_(self, optimizer: Any) -> None:
        """Divides the optimiser's gradients by the scale, for code that reads them before the step."""
        if not self._enable:
            return
        if id(optimizer) in self._finite:
            raise RuntimeError("this optimizer's gradients have been unscaled since the last update()")
        with no_recording(), mode.switched(True):
            pairs = [(parameter, parameter._grad_ivar() / self._scale) for parameter, _ in optimizer._eager_pairs()]
            for parameter, gradient in pairs:
                parameter._set_gradient(gradient)
            self._finite[id(optimizer)] = not pairs or bool(all_finite([gradient for _, gradient in pairs]).item())

    def _may_step(self, optimizer: Any) -> bool:
        if not self._enable:
            return True
        if id(optimizer) in self._stepped:
            raise RuntimeError("this optimizer has stepped since the last update()")
        if id(optimizer) not in self._finite:
            self.unscale_(optimizer)
        self._stepped.add(id(optimizer))
        return self._finite[id(optimizer)]

    def step(self, optimizer: Any) -> None:
        """Takes the optimiser's step, unless a gradient has overflowed."""
        if self._may_step(optimizer):
            optimizer.step()
        if not self._use_dynamic_loss_scaling:
            self._finite.pop(id(optimizer), None)
            self._stepped.discard(id(optimizer))

    def minimize(self, optimizer: Any, *args: Any, **kwargs: Any) -> Any:
        """The same through the optimiser's `minimize`, and then `update`."""
        result = optimizer.minimize(*args, **kwargs) if self._may_step(optimizer) else (None, None)
        self.update()
        return result

    def update(self) -> None:
        """Raises the scale after enough good steps in a row, and lowers it after enough overflows."""
        finite = all(self._finite.values())
        self._finite, self._stepped = {}, set()
        if not (self._enable and self._use_dynamic_loss_scaling):
            return
        self._incr_count, self._decr_count = (self._incr_count + 1, 0) if finite else (0, self._decr_count + 1)
        if self._incr_count >= self._incr_every_n_steps or self._decr_count >= self._decr_every_n_nan_or_inf:
            changed = self._scale * (self._incr_ratio if finite else self._decr_ratio)
            self._scale = changed if math.log2(changed) < 127 else self._scale
            self._incr_count = self._decr_count = 0

    def is_enable(self) -> bool:
        """Whether it scales at all."""
        return self._enable

    def is_use_dynamic_loss_scaling(self) -> bool:
        """Whether `update` changes the scale."""
        return self._use_dynamic_loss_scaling

    def set_init_loss_scaling(self, new_init_loss_scaling: float) -> None:
        """Starts again from that scale."""
        self._init_loss_scaling = self._scale = float(new_init_loss_scaling)

    def state_dict(self) -> dict[str, Any]:
        """The scale, the settings and the counts of steps."""
        state = {name: getattr(self, f"_{name}") for name in self._STATE}
        return {"scale": np.array([self._scale], "float32"), **state} if self._enable else {}

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Restores `state_dict`."""
        if self._enable:
            state = {f"_{name}": state_dict[name] for name in self._STATE}
            vars(self).update(state, _scale=float(np.array(state_dict["scale"]).item()))


def _add_accessors(name: str) -> None:
    def read(self: GradScaler) -> Any:
        return getattr(self, f"_{name}")

    def write(self: GradScaler, value: Any) -> None:
        setattr(self, f"_{name}", value)

    read.__doc__, write.__doc__ = f"The setting `{name}`.", f"Changes the setting `{name}`."
    setattr(GradScaler, f"get_{name}", read)
    if not hasattr(GradScaler, f"set_{name}"):
        setattr(GradScaler, f"set_{name}", write)


for _name in (*GradScaler._SETTINGS, "init_loss_scaling"):
    _add_accessors(_name)

__getattr__ = explain_missing(__name__)
