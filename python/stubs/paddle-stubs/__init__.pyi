# tools/describe_packages.py writes this file.
import builtins
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from paddle.fluid.framework.variable import Variable

from . import (amp, autograd, base, command, compat, complex, conflict, data_passes, dataset, device, distributed,
    fluid, framework, inference, io, jit, linalg, metric, missing, nn, optimizer, reader, regularizer, static,
    sysconfig, tensor, text, utils, version)
from paddle.batch import (batch)
from paddle.device import (_is_compiled_with as is_compiled_with_cinn, _is_compiled_with as
    is_compiled_with_custom_device, _is_compiled_with as is_compiled_with_rocm, _is_compiled_with as
    is_compiled_with_xpu, get_device, set_device)
from paddle.distributed.parallel import (DataParallel)
from paddle.fluid._core import (CPUPlace, CUDAPlace)
from paddle.fluid.core import (CUDAPinnedPlace, is_compiled_with_cuda)
from paddle.fluid.framework.eager import (enable_grad, grad, no_grad)
from paddle.fluid.framework.environment import (get_flags, set_flags)
from paddle.fluid.framework.mode import (enable_static, in_dynamic_mode)
from paddle.framework.dtypes import (finfo, get_default_dtype, iinfo, set_default_dtype)
from paddle.framework.modes import (disable_signal_handler, disable_static, is_grad_enabled, seed, set_grad_enabled)
from paddle.framework.param_attr import (ParamAttr)
from paddle.framework.serialization import (load, save)
from paddle.tensor.attribute import (broadcast_shape, is_complex, is_empty, is_floating_point, is_integer, is_tensor,
    numel, rank, shape)
from paddle.tensor.classes import (Tensor)
from paddle.tensor.contraction import (einsum)
from paddle.tensor.creation import (assign, cast, clone, create_parameter, diag, diag_embed, diagflat, empty,
    empty_like, eye, full, full_like, logspace, meshgrid, ones, ones_like, to_tensor, tolist, tril, tril_indices, triu,
    triu_indices, zeros, zeros_like)
from paddle.tensor.gathering import (gather, gather_nd, index_add, index_fill, index_put, index_sample, index_select,
    masked_fill, masked_select, multiplex, nonzero, put_along_axis, scatter, scatter_nd_add, select_scatter,
    shard_index, take, take_along_axis, where)
from paddle.tensor.inplace import (fill_, fill_diagonal_, where_, zero_)
from paddle.tensor.linalg import (cdist, cholesky, dist, eigvalsh, inv as inverse, norm)
from paddle.tensor.manipulation import (atleast_1d, atleast_2d, atleast_3d, broadcast_tensors, broadcast_to, chunk,
    concat, crop, diagonal, expand, expand_as, flatten, flip, flip as reverse, moveaxis, reshape, roll, rot90, slice,
    split, squeeze, stack, strided_slice, t, tile, transpose, unbind, unflatten, unsqueeze, unstack, view, view_as,
    vsplit)
from paddle.tensor.math import (add_n, allclose, clip, conj, cummax, cummin, cumprod, cumsum, cumulative_trapezoid,
    deg2rad, diff, equal_all, frac, frexp, gcd, hypot, increment, isclose, lcm, ldexp, lerp, logaddexp, logcumsumexp,
    logit, nan_to_num, neg, pow, rad2deg, renorm, scale, stanh, trapezoid, trunc)
from paddle.tensor.printing import (set_printoptions)
from paddle.tensor.products import (addmm, bmm, cross, dot, inner, kron, matmul, mm, mv, outer, tensordot, trace)
from paddle.tensor.random import (bernoulli, get_rng_state, multinomial, poisson, rand, randint, randn, randperm,
    set_rng_state, standard_normal, uniform)
from paddle.tensor.search import (argmax, argmin, argsort, bucketize, kthvalue, searchsorted, sort, topk, unique,
    unique_consecutive)
from paddle.tensor.stat import (count_nonzero, logsumexp, median, nanmean, nanmedian, nanquantile, nansum, prod,
    quantile, std, sum, var)

__all__ = ['CPUPlace', 'CUDAPinnedPlace', 'CUDAPlace', 'DataParallel', 'ParamAttr', 'Tensor', '__version__', 'abs',
    'abs_', 'acos', 'acos_', 'acosh', 'acosh_', 'add', 'add_', 'add_n', 'addmm', 'addmm_', 'all', 'allclose', 'amax',
    'amin', 'amp', 'any', 'arange', 'argmax', 'argmin', 'argsort', 'as_strided', 'asin', 'asin_', 'asinh', 'asinh_',
    'assign', 'atan', 'atan2', 'atan_', 'atanh', 'atanh_', 'atleast_1d', 'atleast_2d', 'atleast_3d', 'autograd', 'base',
    'batch', 'bernoulli', 'bfloat16', 'bincount', 'bitwise_and', 'bitwise_and_', 'bitwise_not', 'bitwise_not_',
    'bitwise_or', 'bitwise_or_', 'bitwise_xor', 'bitwise_xor_', 'bmm', 'bool', 'broadcast_shape', 'broadcast_tensors',
    'broadcast_to', 'bucketize', 'cast', 'cast_', 'cauchy_', 'cdist', 'ceil', 'ceil_', 'cholesky', 'chunk', 'clip',
    'clip_', 'clone', 'combinations', 'command', 'compat', 'complex', 'concat', 'conflict', 'conj', 'cos', 'cos_',
    'cosh', 'cosh_', 'count_nonzero', 'create_parameter', 'crop', 'cross', 'cummax', 'cummin', 'cumprod', 'cumprod_',
    'cumsum', 'cumsum_', 'cumulative_trapezoid', 'data_passes', 'dataset', 'deg2rad', 'device', 'diag', 'diag_embed',
    'diagflat', 'diagonal', 'diagonal_scatter', 'diff', 'digamma', 'digamma_', 'disable_signal_handler',
    'disable_static', 'dist', 'distributed', 'divide', 'divide_', 'dot', 'dtype', 'eigvalsh', 'einsum', 'empty',
    'empty_like', 'enable_grad', 'enable_static', 'equal', 'equal_', 'equal_all', 'erf', 'erf_', 'erfinv', 'erfinv_',
    'exp', 'exp_', 'expand', 'expand_as', 'expm1', 'expm1_', 'exponential_', 'eye', 'fill_', 'fill_diagonal_', 'finfo',
    'flatten', 'flatten_', 'flip', 'float16', 'float32', 'float64', 'floor', 'floor_', 'floor_divide', 'floor_divide_',
    'floor_mod', 'floor_mod_', 'fluid', 'fmax', 'fmin', 'frac', 'frac_', 'framework', 'frexp', 'full', 'full_like',
    'gather', 'gather_nd', 'gcd', 'gcd_', 'get_default_dtype', 'get_device', 'get_flags', 'get_rng_state', 'grad',
    'greater_equal', 'greater_equal_', 'greater_than', 'greater_than_', 'heaviside', 'histogram', 'hypot', 'hypot_',
    'iinfo', 'in_dynamic_mode', 'increment', 'index_add', 'index_add_', 'index_fill', 'index_fill_', 'index_put',
    'index_put_', 'index_sample', 'index_select', 'inference', 'inner', 'int16', 'int32', 'int64', 'int8', 'inverse',
    'io', 'is_compiled_with_cinn', 'is_compiled_with_cuda', 'is_compiled_with_custom_device', 'is_compiled_with_rocm',
    'is_compiled_with_xpu', 'is_complex', 'is_empty', 'is_floating_point', 'is_grad_enabled', 'is_integer', 'is_tensor',
    'isclose', 'isfinite', 'isinf', 'isnan', 'jit', 'kron', 'kthvalue', 'lcm', 'lcm_', 'ldexp', 'ldexp_', 'lerp',
    'lerp_', 'less_equal', 'less_equal_', 'less_than', 'less_than_', 'lgamma', 'lgamma_', 'linalg', 'linspace', 'load',
    'log', 'log10', 'log10_', 'log1p', 'log1p_', 'log2', 'log2_', 'log_', 'logaddexp', 'logcumsumexp', 'logical_and',
    'logical_and_', 'logical_not', 'logical_not_', 'logical_or', 'logical_or_', 'logical_xor', 'logical_xor_', 'logit',
    'logit_', 'logspace', 'logsumexp', 'masked_fill', 'masked_fill_', 'masked_select', 'matmul', 'max', 'maximum',
    'mean', 'median', 'meshgrid', 'metric', 'min', 'minimum', 'missing', 'mm', 'mod', 'mod_', 'mode', 'moveaxis',
    'multigammaln', 'multigammaln_', 'multinomial', 'multiplex', 'multiply', 'multiply_', 'mv', 'nan_to_num',
    'nan_to_num_', 'nanmean', 'nanmedian', 'nanquantile', 'nansum', 'neg', 'neg_', 'nn', 'no_grad', 'nonzero', 'norm',
    'normal', 'normal_', 'not_equal', 'not_equal_', 'numel', 'ones', 'ones_like', 'optimizer', 'outer', 'poisson',
    'pow', 'pow_', 'prod', 'put_along_axis', 'put_along_axis_', 'quantile', 'rad2deg', 'rand', 'randint',
    'randint_like', 'randn', 'randperm', 'rank', 'reader', 'reciprocal', 'reciprocal_', 'regularizer', 'remainder',
    'remainder_', 'renorm', 'renorm_', 'repeat_interleave', 'reshape', 'reshape_', 'reverse', 'roll', 'rot90', 'round',
    'round_', 'rsqrt', 'rsqrt_', 'save', 'scale', 'scale_', 'scatter', 'scatter_', 'scatter_nd', 'scatter_nd_add',
    'searchsorted', 'seed', 'select_scatter', 'set_default_dtype', 'set_device', 'set_flags', 'set_grad_enabled',
    'set_printoptions', 'set_rng_state', 'sgn', 'shape', 'shard_index', 'sigmoid', 'sigmoid_', 'sign', 'sin', 'sin_',
    'sinh', 'sinh_', 'slice', 'sort', 'split', 'sqrt', 'sqrt_', 'square', 'square_', 'squeeze', 'squeeze_', 'stack',
    'standard_normal', 'stanh', 'static', 'std', 'strided_slice', 'subtract', 'subtract_', 'sum', 'sysconfig', 't',
    't_', 'take', 'take_along_axis', 'tan', 'tan_', 'tanh', 'tanh_', 'tensor', 'tensordot', 'text', 'tile', 'to_tensor',
    'tolist', 'topk', 'trace', 'transpose', 'transpose_', 'trapezoid', 'tril', 'tril_', 'tril_indices', 'triu', 'triu_',
    'triu_indices', 'trunc', 'trunc_', 'uint8', 'unbind', 'unflatten', 'unfold', 'uniform', 'uniform_', 'unique',
    'unique_consecutive', 'unsqueeze', 'unsqueeze_', 'unstack', 'utils', 'vander', 'var', 'version', 'view', 'view_as',
    'vsplit', 'where', 'where_', 'zero_', 'zeros', 'zeros_like']

__version__: builtins.str
def abs(x: Any, name: str | None = None) -> Any:
    """|x|."""
def abs_(x: Any, name: str | None = None) -> Any:
    """`abs`, in place."""
def acos(x: Any, name: str | None = None) -> Any:
    """The arc cosine."""
def acos_(x: Any, name: str | None = None) -> Any:
    """`acos`, in place."""
def acosh(x: Any, name: str | None = None) -> Any:
    """The inverse of cosh."""
def acosh_(x: Any, name: str | None = None) -> Any:
    """`acosh`, in place."""
def add(x: Any, y: Any, name: str | None = None) -> Any:
    """x + y."""
def add_(x: Any, y: Any, name: str | None = None) -> Any:
    """`add`, in place."""
def addmm_(input: Any, x: Any, y: Any, beta: float = 1.0, alpha: float = 1.0, name: str | None = None) -> Any:
    """`addmm`, in place."""
def all(x: Any, axis: Any = None, keepdim: builtins.bool = False, name: str | None = None) -> Any:
    """Whether all are true, over those axes."""
def amax(x: Any, axis: Any = None, keepdim: builtins.bool = False, name: str | None = None) -> Any:
    """The greatest element over those axes. Equal ones share the gradient."""
def amin(x: Any, axis: Any = None, keepdim: builtins.bool = False, name: str | None = None) -> Any:
    """The least element over those axes. Equal ones share the gradient."""
def any(x: Any, axis: Any = None, keepdim: builtins.bool = False, name: str | None = None) -> Any:
    """Whether any is true, over those axes."""
def arange(start: Any = 0, end: Any = None, step: Any = 1, dtype: Any = None, name: str | None = None) -> Any:
    """The numbers from `start`, in steps of `step`, that come before `end`."""
def as_strided(x: Any, shape: Sequence[int], stride: Sequence[int], offset: int = 0, name: str | None = None) -> Any:
    """A copy of the elements that those strides visit. `offset` counts bytes."""
def asin(x: Any, name: str | None = None) -> Any:
    """The arc sine."""
def asin_(x: Any, name: str | None = None) -> Any:
    """`asin`, in place."""
def asinh(x: Any, name: str | None = None) -> Any:
    """The inverse of sinh."""
def asinh_(x: Any, name: str | None = None) -> Any:
    """`asinh`, in place."""
def atan(x: Any, name: str | None = None) -> Any:
    """The arc tangent."""
def atan2(x: Any, y: Any, name: str | None = None) -> Any:
    """The angle of the point (y, x)."""
def atan_(x: Any, name: str | None = None) -> Any:
    """`atan`, in place."""
def atanh(x: Any, name: str | None = None) -> Any:
    """The inverse of tanh."""
def atanh_(x: Any, name: str | None = None) -> Any:
    """`atanh`, in place."""
bfloat16: Any
def bincount(x: Any, weights: Any = None, minlength: int = 0, name: str | None = None) -> Any:
    """How often each integer from 0 up appears, or the sum of its weights."""
def bitwise_and(x: Any, y: Any, out: Any = None, name: str | None = None) -> Any:
    """x & y."""
def bitwise_and_(x: Any, y: Any, out: Any = None, name: str | None = None) -> Any:
    """`bitwise_and`, in place."""
def bitwise_not(x: Any, out: Any = None, name: str | None = None) -> Any:
    """~x."""
def bitwise_not_(x: Any, out: Any = None, name: str | None = None) -> Any:
    """`bitwise_not`, in place."""
def bitwise_or(x: Any, y: Any, out: Any = None, name: str | None = None) -> Any:
    """x | y."""
def bitwise_or_(x: Any, y: Any, out: Any = None, name: str | None = None) -> Any:
    """`bitwise_or`, in place."""
def bitwise_xor(x: Any, y: Any, out: Any = None, name: str | None = None) -> Any:
    """x ^ y."""
def bitwise_xor_(x: Any, y: Any, out: Any = None, name: str | None = None) -> Any:
    """`bitwise_xor`, in place."""
bool: Any
def cast_(x: Any, dtype: Any) -> Any:
    """`cast`, in place."""
def cauchy_(x: Any, loc: Any = 0, scale: Any = 1, name: str | None = None) -> Any:
    """Fills x with numbers from the Cauchy distribution."""
def ceil(x: Any, name: str | None = None) -> Any:
    """Rounds up."""
def ceil_(x: Any, name: str | None = None) -> Any:
    """`ceil`, in place."""
def clip_(x: Any, min: Any = None, max: Any = None, name: str | None = None) -> Any:
    """`clip`, in place."""
def combinations(x: Any, r: int = 2, with_replacement: builtins.bool = False, name: str | None = None) -> Any:
    """A row for each choice of r elements of a vector."""
def cos(x: Any, name: str | None = None) -> Any:
    """The cosine."""
def cos_(x: Any, name: str | None = None) -> Any:
    """`cos`, in place."""
def cosh(x: Any, name: str | None = None) -> Any:
    """The hyperbolic cosine."""
def cosh_(x: Any, name: str | None = None) -> Any:
    """`cosh`, in place."""
def cumprod_(x: Any, dim: Any = None, dtype: Any = None, name: str | None = None) -> Any:
    """`cumprod`, in place."""
def cumsum_(x: Any, axis: Any = None, dtype: Any = None, name: str | None = None) -> Any:
    """`cumsum`, in place."""
def diagonal_scatter(x: Any, y: Any, offset: int = 0, axis1: int = 0, axis2: int = 1, name: str | None = None) -> Any:
    """x with y as the diagonals that two axes span."""
def digamma(x: Any, name: str | None = None) -> Any:
    """The derivative of lgamma."""
def digamma_(x: Any, name: str | None = None) -> Any:
    """`digamma`, in place."""
def divide(x: Any, y: Any, name: str | None = None) -> Any:
    """x / y. Integers round towards zero, unlike with the operator."""
def divide_(x: Any, y: Any, name: str | None = None) -> Any:
    """`divide`, in place."""
class dtype(builtins.object):
    """Members:"""
def equal(x: Any, y: Any, name: str | None = None) -> Any:
    """x == y."""
def equal_(x: Any, y: Any, name: str | None = None) -> Any:
    """`equal`, in place."""
def erf(x: Any, name: str | None = None) -> Any:
    """The error function."""
def erf_(x: Any, name: str | None = None) -> Any:
    """`erf`, in place."""
def erfinv(x: Any, name: str | None = None) -> Any:
    """The inverse of erf."""
def erfinv_(x: Any, name: str | None = None) -> Any:
    """`erfinv`, in place."""
def exp(x: Any, name: str | None = None) -> Any:
    """e^x."""
def exp_(x: Any, name: str | None = None) -> Any:
    """`exp`, in place."""
def expm1(x: Any, name: str | None = None) -> Any:
    """e^x - 1."""
def expm1_(x: Any, name: str | None = None) -> Any:
    """`expm1`, in place."""
def exponential_(x: Any, lam: float = 1.0, name: str | None = None) -> Any:
    """Fills x with exponentially distributed numbers of that rate."""
def flatten_(x: Any, start_axis: int = 0, stop_axis: int = -1, name: str | None = None) -> Any:
    """`flatten`, in place."""
float16: Any
float32: Any
float64: Any
def floor(x: Any, name: str | None = None) -> Any:
    """Rounds down."""
def floor_(x: Any, name: str | None = None) -> Any:
    """`floor`, in place."""
def floor_divide(x: Any, y: Any, name: str | None = None) -> Any:
    """x // y."""
def floor_divide_(x: Any, y: Any, name: str | None = None) -> Any:
    """`floor_divide`, in place."""
def floor_mod(x: Any, y: Any, name: str | None = None) -> Any:
    """x % y, with the sign of y."""
def floor_mod_(x: Any, y: Any, name: str | None = None) -> Any:
    """`floor_mod`, in place."""
def fmax(x: Any, y: Any, name: str | None = None) -> Any:
    """The greater of the two, or the one that is not NaN."""
def fmin(x: Any, y: Any, name: str | None = None) -> Any:
    """The lesser of the two, or the one that is not NaN."""
def frac_(x: Any, name: str | None = None) -> Any:
    """`frac`, in place."""
def gcd_(x: Any, y: Any, name: str | None = None) -> Any:
    """`gcd`, in place."""
def greater_equal(x: Any, y: Any, name: str | None = None) -> Any:
    """x >= y."""
def greater_equal_(x: Any, y: Any, name: str | None = None) -> Any:
    """`greater_equal`, in place."""
def greater_than(x: Any, y: Any, name: str | None = None) -> Any:
    """x > y."""
def greater_than_(x: Any, y: Any, name: str | None = None) -> Any:
    """`greater_than`, in place."""
def heaviside(x: Any, y: Any, name: str | None = None) -> Any:
    """0 where x < 0, y where x is 0, and 1 where x > 0."""
def histogram(input: Any, bins: int = 100, min: float = 0, max: float = 0, name: str | None = None) -> Any:
    """How many elements lie in each of equal bins from `min` to `max`, or if those are equal, over all elements."""
def hypot_(x: Any, y: Any, name: str | None = None) -> Any:
    """`hypot`, in place."""
def index_add_(x: Any, index: Any, axis: int, value: Any, name: str | None = None) -> Any:
    """`index_add`, in place."""
def index_fill_(x: Any, index: Any, axis: int, value: Any, name: str | None = None) -> Any:
    """`index_fill`, in place."""
def index_put_(x: Any, indices: Sequence[Any], value: Any, accumulate: builtins.bool = False, name: str | None = None) -> Any:
    """`index_put`, in place."""
int16: Any
int32: Any
int64: Any
int8: Any
def isfinite(x: Any, name: str | None = None) -> Any:
    """Whether each element is finite."""
def isinf(x: Any, name: str | None = None) -> Any:
    """Whether each element is infinite."""
def isnan(x: Any, name: str | None = None) -> Any:
    """Whether each element is NaN."""
def lcm_(x: Any, y: Any, name: str | None = None) -> Any:
    """`lcm`, in place."""
def ldexp_(x: Any, y: Any, name: str | None = None) -> Any:
    """`ldexp`, in place."""
def lerp_(x: Any, y: Any, weight: Any, name: str | None = None) -> Any:
    """`lerp`, in place."""
def less_equal(x: Any, y: Any, name: str | None = None) -> Any:
    """x <= y."""
def less_equal_(x: Any, y: Any, name: str | None = None) -> Any:
    """`less_equal`, in place."""
def less_than(x: Any, y: Any, name: str | None = None) -> Any:
    """x < y."""
def less_than_(x: Any, y: Any, name: str | None = None) -> Any:
    """`less_than`, in place."""
def lgamma(x: Any, name: str | None = None) -> Any:
    """The logarithm of the gamma function's magnitude."""
def lgamma_(x: Any, name: str | None = None) -> Any:
    """`lgamma`, in place."""
def linspace(start: Any, stop: Any, num: Any, dtype: Any = None, name: str | None = None) -> Any:
    """`num` evenly spaced numbers from `start` to `stop`."""
def log(x: Any, name: str | None = None) -> Any:
    """The natural logarithm."""
def log10(x: Any, name: str | None = None) -> Any:
    """The logarithm to base 10."""
def log10_(x: Any, name: str | None = None) -> Any:
    """`log10`, in place."""
def log1p(x: Any, name: str | None = None) -> Any:
    """log(1 + x)."""
def log1p_(x: Any, name: str | None = None) -> Any:
    """`log1p`, in place."""
def log2(x: Any, name: str | None = None) -> Any:
    """The logarithm to base 2."""
def log2_(x: Any, name: str | None = None) -> Any:
    """`log2`, in place."""
def log_(x: Any, name: str | None = None) -> Any:
    """`log`, in place."""
def logical_and(x: Any, y: Any, out: Any = None, name: str | None = None) -> Any:
    """x and y."""
def logical_and_(x: Any, y: Any, out: Any = None, name: str | None = None) -> Any:
    """`logical_and`, in place."""
def logical_not(x: Any, out: Any = None, name: str | None = None) -> Any:
    """Not x."""
def logical_not_(x: Any, out: Any = None, name: str | None = None) -> Any:
    """`logical_not`, in place."""
def logical_or(x: Any, y: Any, out: Any = None, name: str | None = None) -> Any:
    """x or y."""
def logical_or_(x: Any, y: Any, out: Any = None, name: str | None = None) -> Any:
    """`logical_or`, in place."""
def logical_xor(x: Any, y: Any, out: Any = None, name: str | None = None) -> Any:
    """x or y, but not both."""
def logical_xor_(x: Any, y: Any, out: Any = None, name: str | None = None) -> Any:
    """`logical_xor`, in place."""
def logit_(x: Any, eps: float | None = None, name: str | None = None) -> Any:
    """`logit`, in place."""
def masked_fill_(x: Any, mask: Any, value: Any, name: str | None = None) -> Any:
    """`masked_fill`, in place."""
def max(x: Any, axis: Any = None, keepdim: builtins.bool = False, name: str | None = None) -> Any:
    """The greatest element over those axes. Each of equal ones gets the whole gradient."""
def maximum(x: Any, y: Any, name: str | None = None) -> Any:
    """The greater of the two."""
def mean(x: Any, axis: Any = None, keepdim: builtins.bool = False, name: str | None = None) -> Any:
    """The mean over those axes, or over all."""
def min(x: Any, axis: Any = None, keepdim: builtins.bool = False, name: str | None = None) -> Any:
    """The least element over those axes. Each of equal ones gets the whole gradient."""
def minimum(x: Any, y: Any, name: str | None = None) -> Any:
    """The lesser of the two."""
def mod(x: Any, y: Any, name: str | None = None) -> Any:
    """x % y, with the sign of y."""
def mod_(x: Any, y: Any, name: str | None = None) -> Any:
    """`mod`, in place."""
def mode(x: Any, axis: int = -1, keepdim: builtins.bool = False, name: str | None = None) -> tuple[Any, Any]:
    """The least of the most frequent elements along an axis, and its last position."""
def multigammaln(x: Any, p: int, name: str | None = None) -> Any:
    """The logarithm of the multivariate gamma function of dimension p."""
def multigammaln_(x: Any, p: int, name: str | None = None) -> Any:
    """`multigammaln`, in place."""
def multiply(x: Any, y: Any, name: str | None = None) -> Any:
    """x * y."""
def multiply_(x: Any, y: Any, name: str | None = None) -> Any:
    """`multiply`, in place."""
def nan_to_num_(x: Any, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None, name: str | None = None) -> Any:
    """`nan_to_num`, in place."""
def neg_(x: Any, name: str | None = None) -> Any:
    """`neg`, in place."""
def normal(mean: Any = 0.0, std: Any = 1.0, shape: Any = None, name: str | None = None) -> Any:
    """Normally distributed numbers. If the mean or the deviation is a tensor, they have its shape."""
def normal_(x: Any, mean: float = 0.0, std: float = 1.0, name: str | None = None) -> Any:
    """Fills x with normally distributed numbers."""
def not_equal(x: Any, y: Any, name: str | None = None) -> Any:
    """x != y."""
def not_equal_(x: Any, y: Any, name: str | None = None) -> Any:
    """`not_equal`, in place."""
def pow_(x: Any, y: Any, name: str | None = None) -> Any:
    """`pow`, in place."""
def put_along_axis_(arr: Any, indices: Any, values: Any, axis: int, reduce: str = 'assign', include_self: builtins.bool = True, broadcast: builtins.bool = True) -> Any:
    """`put_along_axis`, in place."""
def randint_like(x: Any, low: int = 0, high: int | None = None, dtype: Any = None, name: str | None = None) -> Any:
    """`randint` in the shape and type of x."""
def reciprocal(x: Any, name: str | None = None) -> Any:
    """1 / x."""
def reciprocal_(x: Any, name: str | None = None) -> Any:
    """`reciprocal`, in place."""
def remainder(x: Any, y: Any, name: str | None = None) -> Any:
    """x % y, with the sign of y."""
def remainder_(x: Any, y: Any, name: str | None = None) -> Any:
    """`remainder`, in place."""
def renorm_(x: Any, p: float, axis: int, max_norm: float) -> Any:
    """`renorm`, in place."""
def repeat_interleave(x: Any, repeats: Any, axis: int | None = None, name: str | None = None) -> Any:
    """Repeats each slice in its place: all as often, or each as often as a vector says."""
def reshape_(x: Any, shape: Any, name: str | None = None) -> Any:
    """`reshape`, in place."""
def round(x: Any, name: str | None = None) -> Any:
    """Rounds to the nearest; halves go away from zero."""
def round_(x: Any, name: str | None = None) -> Any:
    """`round`, in place."""
def rsqrt(x: Any, name: str | None = None) -> Any:
    """1 / sqrt(x)."""
def rsqrt_(x: Any, name: str | None = None) -> Any:
    """`rsqrt`, in place."""
def scale_(x: Any, scale: Any = 1.0, bias: float = 0.0, bias_after_scale: builtins.bool = True, act: str | None = None, name: str | None = None) -> Any:
    """`scale`, in place."""
def scatter_(x: Any, index: Any, updates: Any, overwrite: builtins.bool = True, name: str | None = None) -> Any:
    """`scatter`, in place."""
def scatter_nd(index: Any, updates: Any, shape: Any, name: str | None = None) -> Any:
    """Zeros with the updates added where `gather_nd` would read."""
def sgn(x: Any, name: str | None = None) -> Any:
    """-1, 0 or 1."""
def sigmoid(x: Any, name: str | None = None) -> Any:
    """1 / (1 + e^-x)."""
def sigmoid_(x: Any, name: str | None = None) -> Any:
    """`sigmoid`, in place."""
def sign(x: Any, name: str | None = None) -> Any:
    """-1, 0 or 1."""
def sin(x: Any, name: str | None = None) -> Any:
    """The sine."""
def sin_(x: Any, name: str | None = None) -> Any:
    """`sin`, in place."""
def sinh(x: Any, name: str | None = None) -> Any:
    """The hyperbolic sine."""
def sinh_(x: Any, name: str | None = None) -> Any:
    """`sinh`, in place."""
def sqrt(x: Any, name: str | None = None) -> Any:
    """The square root."""
def sqrt_(x: Any, name: str | None = None) -> Any:
    """`sqrt`, in place."""
def square(x: Any, name: str | None = None) -> Any:
    """x^2."""
def square_(x: Any, name: str | None = None) -> Any:
    """`square`, in place."""
def squeeze_(x: Any, axis: Any = None, name: str | None = None) -> Any:
    """`squeeze`, in place."""
def subtract(x: Any, y: Any, name: str | None = None) -> Any:
    """x - y."""
def subtract_(x: Any, y: Any, name: str | None = None) -> Any:
    """`subtract`, in place."""
def t_(input: Any, name: str | None = None) -> Any:
    """`t`, in place."""
def tan(x: Any, name: str | None = None) -> Any:
    """The tangent."""
def tan_(x: Any, name: str | None = None) -> Any:
    """`tan`, in place."""
def tanh(x: Any, name: str | None = None) -> Any:
    """The hyperbolic tangent."""
def tanh_(x: Any, name: str | None = None) -> Any:
    """`tanh`, in place."""
def transpose_(x: Any, perm: Sequence[int], name: str | None = None) -> Any:
    """`transpose`, in place."""
def tril_(x: Any, diagonal: int = 0, name: str | None = None) -> Any:
    """`tril`, in place."""
def triu_(x: Any, diagonal: int = 0, name: str | None = None) -> Any:
    """`triu`, in place."""
def trunc_(input: Any, name: str | None = None) -> Any:
    """`trunc`, in place."""
uint8: Any
def unfold(x: Any, axis: int, size: int, step: int, name: str | None = None) -> Any:
    """Windows of that size, `step` apart, along an axis. Their elements make a new last axis."""
def uniform_(x: Any, min: float = -1.0, max: float = 1.0, seed: int = 0, name: str | None = None) -> Any:
    """Fills x with numbers spread evenly over [min, max)."""
def unsqueeze_(x: Any, axis: Any, name: str | None = None) -> Any:
    """`unsqueeze`, in place."""
def vander(x: Any, n: int | None = None, increasing: builtins.bool = False, name: str | None = None) -> Any:
    """A column for each of the first n powers of a vector."""
