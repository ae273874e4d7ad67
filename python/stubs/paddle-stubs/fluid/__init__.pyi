# tools/describe_packages.py writes this file.
import builtins
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from paddle.fluid.framework.variable import Variable

from . import (annotations, average, backward, clip, compiler, contrib, core, core_avx, core_ops, data_feed_desc,
    data_feeder, data_parallel, dataloader, dataset, dataset_runs, debugger, default_scope_funcs, dygraph,
    dygraph_utils, evaluator, executor, framework, incubate, initializer, input, install_check, io, layer_helper,
    layer_helper_base, layers, lod_tensor, log_helper, metrics, nested, nets, optimizer, parallel_executor, param_attr,
    profiler, proto, reader, regularizer, transpiler, unique_name, weight_norm, wrapped_decorator)
from paddle.fluid._core import (CPUPlace, CUDAPlace, LoDTensor, LoDTensor as Tensor, LoDTensorArray, Scope)
from paddle.fluid.backward import (gradients)
from paddle.fluid.compiler import (BuildStrategy, CompiledProgram, ExecutionStrategy, ParallelExecutor)
from paddle.fluid.core import (CUDAPinnedPlace, is_compiled_with_cuda, is_compiled_with_xpu)
from paddle.fluid.data import (data)
from paddle.fluid.data_feed_desc import (DataFeedDesc)
from paddle.fluid.data_feeder import (DataFeeder)
from paddle.fluid.dataset import (DatasetFactory, InMemoryDataset, QueueDataset)
from paddle.fluid.dygraph.base import (disable_dygraph, disable_dygraph as disable_imperative, enable_dygraph,
    enable_dygraph as enable_imperative)
from paddle.fluid.dygraph.checkpoint import (load_dygraph, save_dygraph)
from paddle.fluid.dygraph.convolution import (Conv2D, Conv2DTranspose, Conv3D, Conv3DTranspose, Pool2D)
from paddle.fluid.dygraph.layers import (Layer)
from paddle.fluid.dygraph.loss import (BCELoss, L1Loss, MSELoss, NCE, NLLLoss)
from paddle.fluid.dygraph.nn import (BilinearTensorProduct, Dropout, Embedding, FC, GRUUnit, Linear, PRelu, TreeConv)
from paddle.fluid.dygraph.normalization import (BatchNorm, GroupNorm, InstanceNorm, LayerNorm, SpectralNorm)
from paddle.fluid.executor import (Executor, global_scope, scope_guard)
from paddle.fluid.framework.complex_variable import (ComplexVariable)
from paddle.fluid.framework.defaults import (default_main_program, default_startup_program, program_guard)
from paddle.fluid.framework.environment import (cpu_places, cuda_pinned_places, cuda_places, device_guard, get_flags,
    load_op_library, require_version, set_flags)
from paddle.fluid.framework.mode import (in_dygraph_mode)
from paddle.fluid.framework.operator import (name_scope)
from paddle.fluid.framework.program import (Program)
from paddle.fluid.framework.variable import (Variable)
from paddle.fluid.input import (embedding, one_hot)
from paddle.fluid.io.checkpoint import (load, load_program_state, save, set_program_state)
from paddle.fluid.lod_tensor import (create_lod_tensor, create_random_int_lodtensor)
from paddle.fluid.param_attr import (ParamAttr, WeightNormParamAttr)
from paddle.fluid.transpiler.distribute_transpiler import (DistributeTranspiler, DistributeTranspilerConfig)
from paddle.fluid.transpiler.memory_optimization_transpiler import (memory_optimize, release_memory)

__all__ = ['BCELoss', 'BatchNorm', 'BilinearTensorProduct', 'BuildStrategy', 'CPUPlace', 'CUDAPinnedPlace', 'CUDAPlace',
    'CompiledProgram', 'ComplexVariable', 'Conv2D', 'Conv2DTranspose', 'Conv3D', 'Conv3DTranspose', 'DataFeedDesc',
    'DataFeeder', 'DatasetFactory', 'DistributeTranspiler', 'DistributeTranspilerConfig', 'Dropout', 'Embedding',
    'ExecutionStrategy', 'Executor', 'FC', 'GRUUnit', 'GroupNorm', 'InMemoryDataset', 'InstanceNorm', 'L1Loss', 'Layer',
    'LayerNorm', 'Linear', 'LoDTensor', 'LoDTensorArray', 'MSELoss', 'NCE', 'NLLLoss', 'PRelu', 'ParallelExecutor',
    'ParamAttr', 'Pool2D', 'Program', 'QueueDataset', 'Scope', 'SpectralNorm', 'Tensor', 'TreeConv', 'Variable',
    'WeightNormParamAttr', 'XPUPlace', 'annotations', 'average', 'backward', 'clip', 'compiler', 'contrib', 'core',
    'core_avx', 'core_ops', 'cpu_places', 'create_lod_tensor', 'create_random_int_lodtensor', 'cuda_pinned_places',
    'cuda_places', 'data', 'data_feed_desc', 'data_feeder', 'data_parallel', 'dataloader', 'dataset', 'dataset_runs',
    'debugger', 'default_main_program', 'default_scope_funcs', 'default_startup_program', 'device_guard',
    'disable_dygraph', 'disable_imperative', 'dygraph', 'dygraph_utils', 'embedding', 'enable_dygraph',
    'enable_imperative', 'evaluator', 'executor', 'framework', 'get_flags', 'global_scope', 'gradients',
    'in_dygraph_mode', 'incubate', 'initializer', 'input', 'install_check', 'io', 'is_compiled_with_cuda',
    'is_compiled_with_xpu', 'layer_helper', 'layer_helper_base', 'layers', 'load', 'load_dygraph', 'load_op_library',
    'load_program_state', 'lod_tensor', 'log_helper', 'memory_optimize', 'metrics', 'name_scope', 'nested', 'nets',
    'one_hot', 'optimizer', 'parallel_executor', 'param_attr', 'profiler', 'program_guard', 'proto', 'reader',
    'regularizer', 'release_memory', 'require_version', 'save', 'save_dygraph', 'scope_guard', 'set_flags',
    'set_program_state', 'transpiler', 'unique_name', 'weight_norm', 'wrapped_decorator']

class XPUPlace(builtins.object):
    """Refused, since it needs Baidu's Kunlun XPU."""
    def __init__(self, *args: Any, **kwargs: Any) -> None: ...
