"""Types, places and switches. Each name in `__all__` is also a name of `paddle`."""

from ..device import (
    CPUPlace,
    CUDAPlace,
    get_device,
    is_compiled_with_cinn,
    is_compiled_with_cuda,
    is_compiled_with_custom_device,
    is_compiled_with_rocm,
    is_compiled_with_xpu,
    set_device,
)
from ..fluid import CUDAPinnedPlace, core, get_flags, set_flags
from ..fluid.framework.eager import enable_grad, grad, no_grad
from ..fluid.framework.mode import enable_static, in_dynamic_mode
from ..missing import explain_missing
from .dtypes import (
    bfloat16,
    bool,
    dtype,
    finfo,
    float16,
    float32,
    float64,
    get_default_dtype,
    iinfo,
    int8,
    int16,
    int32,
    int64,
    set_default_dtype,
    uint8,
)
from .modes import disable_signal_handler, disable_static, is_grad_enabled, seed, set_grad_enabled
from .param_attr import ParamAttr
from .serialization import load, save

__all__ = [
    name
    for name, value in list(globals().items())
    if not name.startswith("_") and not isinstance(value, type(core)) and value is not explain_missing
]
__getattr__ = explain_missing(__name__)
