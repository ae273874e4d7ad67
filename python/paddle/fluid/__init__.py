"""Static graphs: layers build a Program, and an Executor runs it."""

from ..missing import explain_missing
from . import (
    average,
    backward,
    clip,
    compiler,
    core,
    core_avx,
    data_feeder,
    dataset,
    dygraph,
    dygraph_utils,
    evaluator,
    executor,
    framework,
    incubate,
    initializer,
    io,
    layer_helper,
    layers,
    metrics,
    nets,
    optimizer,
    param_attr,
    proto,
    reader,
    regularizer,
    transpiler,
    unique_name,
    wrapped_decorator,
)
from .backward import gradients
from .compiler import BuildStrategy, CompiledProgram, ExecutionStrategy, ParallelExecutor
from .core import (
    CPUPlace,
    CUDAPinnedPlace,
    CUDAPlace,
    LoDTensor,
    LoDTensorArray,
    Scope,
    Tensor,
    XPUPlace,
    is_compiled_with_xpu,
)
from .data import data
from .data_feed_desc import DataFeedDesc
from .data_feeder import DataFeeder
from .dataset import DatasetFactory, InMemoryDataset, QueueDataset
from .dygraph import (
    Layer,
    disable_dygraph,
    disable_imperative,
    enable_dygraph,
    enable_imperative,
    load_dygraph,
    save_dygraph,
)
from .dygraph.nn import *
from .executor import Executor, global_scope, scope_guard
from .framework import (
    ComplexVariable,
    Program,
    Variable,
    cpu_places,
    cuda_pinned_places,
    cuda_places,
    default_main_program,
    default_startup_program,
    device_guard,
    get_flags,
    in_dygraph_mode,
    is_compiled_with_cuda,
    load_op_library,
    name_scope,
    program_guard,
    require_version,
    set_flags,
)
from .input import embedding, one_hot
from .io import load, load_program_state, save, set_program_state
from .lod_tensor import create_lod_tensor, create_random_int_lodtensor
from .param_attr import ParamAttr, WeightNormParamAttr
from .transpiler import DistributeTranspiler, DistributeTranspilerConfig, memory_optimize, release_memory

__getattr__ = explain_missing(__name__)
