# tools/describe_packages.py writes this file.
import builtins
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from paddle.fluid.framework.variable import Variable

from . import (backward_strategy, base, checkpoint, container, convolution, dygraph_to_static, jit, layer_object_helper,
    layers, learning_rate_scheduler, loss, nn, normalization, parallel, sequence, static_runner, tracing)
from paddle.fluid import (dygraph_utils)
from paddle.fluid.dygraph.base import (BackwardStrategy, disable_dygraph, disable_dygraph as disable_imperative,
    enable_dygraph, enable_dygraph as enable_imperative, guard, to_variable)
from paddle.fluid.dygraph.checkpoint import (load_dygraph, save_dygraph)
from paddle.fluid.dygraph.container import (LayerList, ParameterList, Sequential)
from paddle.fluid.dygraph.convolution import (Conv2D, Conv2DTranspose, Conv3D, Conv3DTranspose, Pool2D)
from paddle.fluid.dygraph.jit import (ProgramTranslator, StaticModelRunner, TracedLayer, declarative,
    dygraph_to_static_func)
from paddle.fluid.dygraph.layers import (Layer)
from paddle.fluid.dygraph.learning_rate_scheduler import (CosineDecay, ExponentialDecay, InverseTimeDecay, LambdaDecay,
    LearningRateDecay, LinearLrWarmup, MultiStepDecay, NaturalExpDecay, NoamDecay, PiecewiseDecay, PolynomialDecay,
    ReduceLROnPlateau, StepDecay)
from paddle.fluid.dygraph.loss import (BCELoss, L1Loss, MSELoss, NCE, NLLLoss)
from paddle.fluid.dygraph.nn import (BilinearTensorProduct, Dropout, Embedding, FC, GRUUnit, Linear, PRelu, TreeConv)
from paddle.fluid.dygraph.normalization import (BatchNorm, GroupNorm, InstanceNorm, LayerNorm, SpectralNorm)
from paddle.fluid.dygraph.parallel import (DataParallel, ParallelEnv, ParallelEnv as Env, prepare_context)
from paddle.fluid.framework.eager import (grad, no_grad)
from paddle.fluid.framework.mode import (in_dygraph_mode as enabled)

__all__ = ['BCELoss', 'BackwardStrategy', 'BatchNorm', 'BilinearTensorProduct', 'Conv2D', 'Conv2DTranspose', 'Conv3D',
    'Conv3DTranspose', 'CosineDecay', 'DataParallel', 'Dropout', 'Embedding', 'Env', 'ExponentialDecay', 'FC',
    'GRUUnit', 'GroupNorm', 'InstanceNorm', 'InverseTimeDecay', 'L1Loss', 'LambdaDecay', 'Layer', 'LayerList',
    'LayerNorm', 'LearningRateDecay', 'Linear', 'LinearLrWarmup', 'MSELoss', 'MultiStepDecay', 'NCE', 'NLLLoss',
    'NaturalExpDecay', 'NoamDecay', 'PRelu', 'ParallelEnv', 'ParameterList', 'PiecewiseDecay', 'PolynomialDecay',
    'Pool2D', 'ProgramTranslator', 'ReduceLROnPlateau', 'Sequential', 'SpectralNorm', 'StaticModelRunner', 'StepDecay',
    'TracedLayer', 'TreeConv', 'backward_strategy', 'base', 'checkpoint', 'container', 'convolution', 'declarative',
    'disable_dygraph', 'disable_imperative', 'dygraph_to_static', 'dygraph_to_static_func', 'dygraph_utils',
    'enable_dygraph', 'enable_imperative', 'enabled', 'grad', 'guard', 'jit', 'layer_object_helper', 'layers',
    'learning_rate_scheduler', 'load_dygraph', 'loss', 'nn', 'no_grad', 'normalization', 'parallel', 'prepare_context',
    'save_dygraph', 'sequence', 'static_runner', 'to_variable', 'tracing']
