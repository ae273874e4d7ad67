# tools/describe_packages.py writes this file.
import builtins
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from paddle.fluid.framework.variable import Variable

from . import (averaging, base, compression, eager_step, rules, wrappers)
from paddle.fluid.optimizer.averaging import (ExponentialMovingAverage, ModelAverage)
from paddle.fluid.optimizer.base import (Optimizer)
from paddle.fluid.optimizer.compression import (DGCMomentumOptimizer)
from paddle.fluid.optimizer.rules import (AdadeltaOptimizer, AdadeltaOptimizer as Adadelta, AdagradOptimizer,
    AdagradOptimizer as Adagrad, AdamOptimizer, AdamOptimizer as Adam, AdamaxOptimizer, AdamaxOptimizer as Adamax,
    DecayedAdagradOptimizer, DecayedAdagradOptimizer as DecayedAdagrad, DpsgdOptimizer, DpsgdOptimizer as Dpsgd,
    FtrlOptimizer, FtrlOptimizer as Ftrl, LambOptimizer, LambOptimizer as Lamb, LarsMomentumOptimizer,
    LarsMomentumOptimizer as LarsMomentum, MomentumOptimizer, MomentumOptimizer as Momentum, RMSPropOptimizer,
    RMSPropOptimizer as RMSProp, SGDOptimizer, SGDOptimizer as SGD)
from paddle.fluid.optimizer.wrappers import (LookaheadOptimizer, PipelineOptimizer, RecomputeOptimizer)

__all__ = ['Adadelta', 'AdadeltaOptimizer', 'Adagrad', 'AdagradOptimizer', 'Adam', 'AdamOptimizer', 'Adamax',
    'AdamaxOptimizer', 'DGCMomentumOptimizer', 'DecayedAdagrad', 'DecayedAdagradOptimizer', 'Dpsgd', 'DpsgdOptimizer',
    'ExponentialMovingAverage', 'Ftrl', 'FtrlOptimizer', 'Lamb', 'LambOptimizer', 'LarsMomentum',
    'LarsMomentumOptimizer', 'LookaheadOptimizer', 'ModelAverage', 'Momentum', 'MomentumOptimizer', 'Optimizer',
    'PipelineOptimizer', 'RMSProp', 'RMSPropOptimizer', 'RecomputeOptimizer', 'SGD', 'SGDOptimizer', 'averaging',
    'base', 'compression', 'eager_step', 'rules', 'wrappers']
