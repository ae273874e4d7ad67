# tools/describe_packages.py writes this file.
import builtins
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from paddle.fluid.framework.variable import Variable

from paddle import (fluid)
from paddle.fluid import (layers)
from paddle.static.control_flow import (case, cond, switch_case, while_loop)
from paddle.static.wrapping import (adopted)
from paddle.tensor.dispatch import (adopt)
from paddle.tensor.manipulation import (moveaxis)

__all__ = ['adopt', 'adopted', 'batch_norm', 'bilinear_tensor_product', 'case', 'cond', 'conv2d', 'conv2d_transpose',
    'conv3d', 'conv3d_transpose', 'data_norm', 'deform_conv2d', 'embedding', 'fc', 'fluid', 'group_norm',
    'instance_norm', 'layer_norm', 'layers', 'moveaxis', 'nce', 'prelu', 'py_func', 'row_conv', 'sequence_concat',
    'sequence_conv', 'sequence_enumerate', 'sequence_expand', 'sequence_expand_as', 'sequence_first_step',
    'sequence_last_step', 'sequence_pad', 'sequence_pool', 'sequence_reshape', 'sequence_reverse', 'sequence_scatter',
    'sequence_slice', 'sequence_softmax', 'sequence_unpad', 'spectral_norm', 'switch_case', 'while_loop']

def batch_norm(input: Variable, act: str | None = None, is_test: bool = False, momentum: float | Variable = 0.9, epsilon: float = 1e-05, param_attr: Any = None, bias_attr: Any = None, data_layout: str = 'NCHW', in_place: bool = False, name: str | None = None, moving_mean_name: str | None = None, moving_variance_name: str | None = None, do_model_average_for_mean_and_var: bool = True, use_global_stats: bool = False, *, fuse_with_relu: bool = False) -> Variable:
    """Normalises each channel by the batch's statistics; with `is_test` or `use_global_stats`, by the moving ones."""
def bilinear_tensor_product(x: Variable, y: Variable, size: int, act: str | None = None, name: str | None = None, param_attr: Any = None, bias_attr: Any = None) -> Variable:
    """act(x W[k] y + b[k]) for each k below `size`."""
def conv2d(input: Variable, num_filters: int, filter_size: Any, stride: Any = 1, padding: Any = 0, dilation: Any = 1, groups: int | None = None, param_attr: Any = None, bias_attr: Any = None, use_cudnn: bool = True, act: str | None = None, name: str | None = None, data_format: str = 'NCHW') -> Variable:
    """act(input * W + b), where W is [num_filters, channels / groups, *filter_size]."""
def conv2d_transpose(input: Variable, num_filters: int, output_size: Any | None = None, filter_size: Any | None = None, padding: Any = 0, stride: Any = 1, dilation: Any = 1, groups: int | None = None, param_attr: Any = None, bias_attr: Any = None, use_cudnn: bool = True, act: str | None = None, name: str | None = None, data_format: str = 'NCHW') -> Variable:
    """The input gradient of conv2d, as a layer. W is [channels, num_filters / groups, *filter_size]."""
def conv3d(input: Variable, num_filters: int, filter_size: Any, stride: Any = 1, padding: Any = 0, dilation: Any = 1, groups: int | None = None, param_attr: Any = None, bias_attr: Any = None, use_cudnn: bool = True, act: str | None = None, name: str | None = None, data_format: str = 'NCDHW') -> Variable:
    """act(input * W + b), where W is [num_filters, channels / groups, *filter_size]."""
def conv3d_transpose(input: Variable, num_filters: int, output_size: Any | None = None, filter_size: Any | None = None, padding: Any = 0, stride: Any = 1, dilation: Any = 1, groups: int | None = None, param_attr: Any = None, bias_attr: Any = None, use_cudnn: bool = True, act: str | None = None, name: str | None = None, data_format: str = 'NCDHW') -> Variable:
    """The input gradient of conv3d, as a layer. W is [channels, num_filters / groups, *filter_size]."""
def data_norm(input: Variable, act: str | None = None, epsilon: float = 1e-05, param_attr: Any = None, data_layout: str = 'NCHW', in_place: bool = False, name: str | None = None, moving_mean_name: str | None = None, moving_variance_name: str | None = None, do_model_average_for_mean_and_var: bool = True, slot_dim: int = -1, sync_stats: bool = False, summary_decay_rate: float = 0.9999999, enable_scale_and_shift: bool = False) -> Variable:
    """Normalises each column by stored sums, whose first values `param_attr` may give as a dict."""
def deform_conv2d(x: Any, offset: Any, mask: Any, num_filters: int, filter_size: Any, stride: Any = 1, padding: Any = 0, dilation: Any = 1, groups: int = 1, deformable_groups: int = 1, im2col_step: int = 1, weight_attr: Any = None, bias_attr: Any = None, name: str | None = None) -> Any:
    """A convolution whose taps are moved by `offset`, and weighed by `mask` unless that is None."""
def embedding(input: Variable, size: Sequence[int], is_sparse: bool = False, is_distributed: bool = False, padding_idx: int | None = None, param_attr: Any = None, dtype: Any = 'float32') -> Variable:
    """The rows of a [count, width] table that `input` names, on a new last axis."""
def fc(x: Variable | Sequence[Variable], size: int, num_flatten_dims: int = 1, weight_attr: Any = None, bias_attr: Any = None, activation: str | None = None, name: str | None = None) -> Variable:
    """act(x W + b), where the axes of x from `num_flatten_dims` on make a row. Several inputs each get a W."""
def group_norm(input: Variable, groups: int, epsilon: float = 1e-05, param_attr: Any = None, bias_attr: Any = None, act: str | None = None, data_layout: str = 'NCHW', name: str | None = None) -> Variable:
    """Normalises each group of channels of each sample. As in Paddle, a scale or bias exists only if it has an attr."""
def instance_norm(input: Variable, epsilon: float = 1e-05, param_attr: Any = None, bias_attr: Any = None, name: str | None = None) -> Variable:
    """Normalises each channel of each sample."""
def layer_norm(input: Variable, scale: bool = True, shift: bool = True, begin_norm_axis: int = 1, epsilon: float = 1e-05, param_attr: Any = None, bias_attr: Any = None, act: str | None = None, name: str | None = None) -> Variable:
    """Normalises over the axes from `begin_norm_axis` on, each element of which has its own scale and bias."""
def nce(input: Variable, label: Variable, num_total_classes: int, sample_weight: Variable | None = None, param_attr: Any = None, bias_attr: Any = None, num_neg_samples: int | None = None, name: str | None = None, sampler: str = 'uniform', custom_dist: Sequence[float] | None = None, seed: int = 0, is_sparse: bool = False) -> Variable:
    """Noise-contrastive estimation: the loss of telling the label from random classes, over their number plus 1."""
def prelu(x: Any, mode: str, param_attr: Any = None, data_format: str = 'NCHW', name: str | None = None) -> Any:
    """x where it is positive, else x times a learnt slope: one for \"all\", for each \"channel\" or each \"element\"."""
def py_func(func: Callable[..., Any], x: Any, out: Any, backward_func: Callable[..., Any] | None = None, skip_vars_in_backward_input: Any = None) -> Any:
    """Calls `func` on the LoDTensors of `x` to fill `out`, which the caller declares."""
def row_conv(input: Variable, future_context_size: int, param_attr: Any = None, act: str | None = None) -> Variable:
    """Each column's weighted sum over a step and the `future_context_size` after it."""
def sequence_concat(input: Sequence[Variable], name: str | None = None) -> Variable:
    """Sequence i of the result is sequence i of each input, one after another."""
def sequence_conv(input: Variable, num_filters: int, filter_size: int = 3, filter_stride: int = 1, padding: bool = True, padding_start: int | None = None, bias_attr: Any = None, param_attr: Any = None, act: str | None = None, name: str | None = None) -> Variable:
    """A convolution along each sequence, which keeps its length."""
def sequence_enumerate(input: Variable, win_size: int, pad_value: int = 0, name: str | None = None) -> Variable:
    """The `win_size` ids that start at each step, padded past the sequence's end."""
def sequence_expand(x: Variable, y: Variable, ref_level: int = -1, name: str | None = None) -> Variable:
    """Repeats each row or sequence of `x` as often as its sequence at that level of `y` is long."""
def sequence_expand_as(x: Variable, y: Variable, name: str | None = None) -> Variable:
    """Repeats row i of `x` to fill sequence i of `y`."""
def sequence_first_step(input: Variable) -> Variable:
    """The first row of each sequence."""
def sequence_last_step(input: Variable) -> Variable:
    """The last row of each sequence."""
def sequence_pad(x: Variable, pad_value: Variable, maxlen: int | None = None, name: str | None = None) -> tuple[Variable, Variable]:
    """A [sequences, steps, ...] batch, and the lengths. `pad_value` is one element or one row."""
def sequence_pool(input: Variable, pool_type: str, is_test: bool = False, pad_value: float = 0.0) -> Variable:
    """One row for each sequence: its average, sum, sqrt, max, first or last. An empty one gives `pad_value`."""
def sequence_reshape(input: Variable, new_dim: int) -> Variable:
    """Each sequence's elements in rows of `new_dim`."""
def sequence_reverse(x: Variable, name: str | None = None) -> Variable:
    """Reverses the rows of each sequence."""
def sequence_scatter(input: Variable, index: Variable, updates: Variable, name: str | None = None) -> Variable:
    """Adds sequence i of `updates` to row i of `input`, at the columns in sequence i of `index`."""
def sequence_slice(input: Variable, offset: Variable, length: Variable, name: str | None = None) -> Variable:
    """`length[i]` rows of sequence i, starting at `offset[i]`."""
def sequence_softmax(input: Variable, use_cudnn: bool = False, name: str | None = None) -> Variable:
    """The softmax over each sequence of numbers."""
def sequence_unpad(x: Variable, length: Variable, name: str | None = None) -> Variable:
    """The first `length[i]` steps of `x[i]`, as sequences."""
def spectral_norm(weight: Variable, dim: int = 0, power_iters: int = 1, eps: float = 1e-12, name: str | None = None) -> Variable:
    """The weight divided by an estimate of its greatest singular value, as a matrix whose rows are along `dim`."""
