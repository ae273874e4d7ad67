"""The C++ core, under the names that Paddle's users know."""

from __future__ import annotations

import enum
import importlib
from typing import Any

from ..missing import missing_name, needs_baidu
from ._core import (
    AnalysisConfig,
    AnalysisPredictor,
    AttrType,
    BlockDesc,
    CPUPlace,
    CUDAPlace,
    EnforceNotMet,
    FileSystemError,
    InvalidArgumentError,
    LoDTensor,
    LoDTensorArray,
    MissingFileError,
    NativeConfig,
    OpDesc,
    OutOfMemoryError,
    OutOfRangeError,
    PaddleBuf,
    PaddleDType,
    PaddleTensor,
    Place,
    ProgramDesc,
    Scope,
    SelectedRows,
    UnimplementedError,
    VarDesc,
    Variable,
    ZeroCopyTensor,
    create_paddle_predictor,
    paddle_dtype_size,
)
from ._core import gpu_count as get_cuda_device_count

Tensor = LoDTensor
_Scope = Scope
PaddlePredictor = NativePaddlePredictor = AnalysisPredictor


class EOFException(Exception):
    """A reader that feeds a program has no more batches."""


class op_proto_and_checker_maker:
    """The attributes that say what part an op plays."""

    class OpRole(enum.IntEnum):
        """The parts of a training step."""

        Forward = 0
        Backward = 1
        Optimize = 2
        RPC = 4
        Dist = 8
        LRSched = 16
        Loss = 256

    @staticmethod
    def kOpRoleAttrName() -> str:
        """The attribute that holds an op's role."""
        return "op_role"

    @staticmethod
    def kOpRoleVarAttrName() -> str:
        """The attribute that names an op's parameter and gradient."""
        return "op_role_var"

    @staticmethod
    def kOpNameScopeAttrName() -> str:
        """The attribute that holds an op's name scope."""
        return "op_namescope"


class CUDAPinnedPlace(CPUPlace):
    """The host's memory. Feeds pass through pinned memory wherever they start."""


def is_compiled_with_cuda() -> bool:
    """Whether a CUDAPlace can be used here, since that is what scripts ask it for."""
    return get_cuda_device_count() > 0


def grad_var_suffix() -> str:
    """What a gradient's name adds to its variable's."""
    return "@GRAD"


def is_compiled_with_xpu() -> bool:
    """False: Oarlock does not support Kunlun's XPU."""
    return False


def is_compiled_with_mkldnn() -> bool:
    """False: Oarlock has its own CPU kernels."""
    return False


XPUPlace = needs_baidu("XPUPlace", "Baidu's Kunlun XPU")
BoxPS = needs_baidu("BoxPS", "Baidu's BoxPS servers")


def __getattr__(name: str) -> Any:
    """What is built on top of this module."""
    if name == "ops":
        return importlib.import_module(".core_ops", __package__)
    if name == "Graph":
        return importlib.import_module(".framework.ir_graph", __package__).Graph
    if name in ("VarBase", "BackwardStrategy"):
        return getattr(importlib.import_module(".dygraph.base", __package__), name)
    raise missing_name(__name__, name)
