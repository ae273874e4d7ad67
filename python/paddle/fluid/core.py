"""The C++ core, under the names that Paddle's users know."""

from __future__ import annotations

import enum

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
        Forward = 0
        Backward = 1
        Optimize = 2
        RPC = 4
        Dist = 8
        LRSched = 16
        Loss = 256

    @staticmethod
    def kOpRoleAttrName() -> str:
        return "op_role"

    @staticmethod
    def kOpRoleVarAttrName() -> str:
        return "op_role_var"

    @staticmethod
    def kOpNameScopeAttrName() -> str:
        return "op_namescope"


class CUDAPinnedPlace(CPUPlace):
    """The host's memory. Feeds pass through pinned memory wherever they start."""


def is_compiled_with_cuda() -> bool:
    """Whether a CUDAPlace can be used here, since that is what scripts ask it for."""
    return get_cuda_device_count() > 0


def grad_var_suffix() -> str:
    return "@GRAD"
