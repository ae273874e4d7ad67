# tools/describe_packages.py writes this file.
import builtins
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from paddle.fluid.framework.variable import Variable

from . import (activation, calling, classification, common, conv, distance, extension, loss, norm, pooling, regression,
    sequence_loss, vision)
from paddle.nn.functional.activation import (celu, elu, gelu, glu, gumbel_softmax, hardshrink, hardsigmoid, hardtanh,
    leaky_relu, log_softmax, maxout, prelu, rrelu, selu, softmax, softplus, softshrink, thresholded_relu)
from paddle.nn.functional.classification import (binary_cross_entropy, binary_cross_entropy_with_logits, cross_entropy,
    dice_loss, hsigmoid_loss, log_loss, margin_cross_entropy, multi_label_soft_margin_loss, multi_margin_loss, nll_loss,
    sigmoid_focal_loss, softmax_with_cross_entropy)
from paddle.nn.functional.common import (alpha_dropout, bilinear, dropout, dropout2d, dropout3d, embedding,
    label_smooth, linear, one_hot, pad, zeropad2d)
from paddle.nn.functional.conv import (conv2d_transpose)
from paddle.nn.functional.distance import (cosine_similarity, normalize, pairwise_distance)
from paddle.nn.functional.extension import (gather_tree)
from paddle.nn.functional.norm import (batch_norm, instance_norm, layer_norm, local_response_norm)
from paddle.nn.functional.pooling import (adaptive_avg_pool1d, avg_pool1d, max_pool1d)
from paddle.nn.functional.regression import (cosine_embedding_loss, gaussian_nll_loss, hinge_embedding_loss, kl_div,
    l1_loss, margin_ranking_loss, mse_loss, poisson_nll_loss, smooth_l1_loss, soft_margin_loss, square_error_cost,
    triplet_margin_loss, triplet_margin_with_distance_loss)
from paddle.nn.functional.sequence_loss import (ctc_loss, rnnt_loss)
from paddle.nn.functional.vision import (channel_shuffle, fold, grid_sample, pixel_shuffle, pixel_unshuffle,
    temporal_shift, unfold)
from paddle.tensor.creation import (diag_embed)

__all__ = ['activation', 'adaptive_avg_pool1d', 'adaptive_avg_pool2d', 'adaptive_avg_pool3d', 'adaptive_max_pool1d',
    'adaptive_max_pool2d', 'adaptive_max_pool3d', 'affine_grid', 'alpha_dropout', 'avg_pool1d', 'avg_pool2d',
    'avg_pool3d', 'batch_norm', 'bilinear', 'binary_cross_entropy', 'binary_cross_entropy_with_logits', 'calling',
    'celu', 'channel_shuffle', 'classification', 'common', 'conv', 'conv1d', 'conv1d_transpose', 'conv2d',
    'conv2d_transpose', 'conv3d', 'conv3d_transpose', 'cosine_embedding_loss', 'cosine_similarity', 'cross_entropy',
    'ctc_loss', 'diag_embed', 'dice_loss', 'distance', 'dropout', 'dropout2d', 'dropout3d', 'elu', 'elu_', 'embedding',
    'extension', 'fold', 'gather_tree', 'gaussian_nll_loss', 'gelu', 'glu', 'grid_sample', 'gumbel_softmax',
    'hardshrink', 'hardsigmoid', 'hardswish', 'hardtanh', 'hardtanh_', 'hinge_embedding_loss', 'hsigmoid_loss',
    'instance_norm', 'interpolate', 'kl_div', 'l1_loss', 'label_smooth', 'layer_norm', 'leaky_relu', 'leaky_relu_',
    'linear', 'local_response_norm', 'log_loss', 'log_sigmoid', 'log_softmax', 'loss', 'margin_cross_entropy',
    'margin_ranking_loss', 'max_pool1d', 'max_pool2d', 'max_pool3d', 'max_unpool1d', 'max_unpool2d', 'max_unpool3d',
    'maxout', 'mish', 'mse_loss', 'multi_label_soft_margin_loss', 'multi_margin_loss', 'nll_loss', 'norm', 'normalize',
    'npair_loss', 'one_hot', 'pad', 'pairwise_distance', 'pixel_shuffle', 'pixel_unshuffle', 'poisson_nll_loss',
    'pooling', 'prelu', 'regression', 'relu', 'relu6', 'relu_', 'rnnt_loss', 'rrelu', 'scaled_dot_product_attention',
    'selu', 'sequence_loss', 'sequence_mask', 'sigmoid', 'sigmoid_focal_loss', 'silu', 'smooth_l1_loss',
    'soft_margin_loss', 'softmax', 'softmax_', 'softmax_with_cross_entropy', 'softplus', 'softshrink', 'softsign',
    'square_error_cost', 'swish', 'tanh', 'tanh_', 'tanhshrink', 'temporal_shift', 'thresholded_relu',
    'thresholded_relu_', 'triplet_margin_loss', 'triplet_margin_with_distance_loss', 'unfold', 'upsample', 'vision',
    'zeropad2d']

def adaptive_avg_pool2d(x: Any, output_size: Any, data_format: str = 'NCHW', name: str | None = None) -> Any:
    """The means of windows that are chosen to give that size. None keeps an axis as it is."""
def adaptive_avg_pool3d(x: Any, output_size: Any, data_format: str = 'NCDHW', name: str | None = None) -> Any:
    """The means of windows that are chosen to give that size. None keeps an axis as it is."""
def adaptive_max_pool1d(x: Any, output_size: Any, return_mask: bool = False, name: str | None = None) -> Any:
    """The maxima of windows that are chosen to give that size; with `return_mask`, also their places."""
def adaptive_max_pool2d(x: Any, output_size: Any, return_mask: bool = False, name: str | None = None) -> Any:
    """The maxima of windows that are chosen to give that size; with `return_mask`, also their places."""
def adaptive_max_pool3d(x: Any, output_size: Any, return_mask: bool = False, name: str | None = None) -> Any:
    """The maxima of windows that are chosen to give that size; with `return_mask`, also their places."""
def affine_grid(theta: Any, out_shape: Any, align_corners: bool = True, name: str | None = None) -> Any:
    """The coordinates at which grid_sample reads, for a batch of affine maps."""
def avg_pool2d(x: Any, kernel_size: Any, stride: Any | None = None, padding: Any = 0, ceil_mode: bool = False, exclusive: bool = True, divisor_override: float | None = None, data_format: str = 'NCHW', name: str | None = None) -> Any:
    """The mean of each window. With `exclusive`, the padding is left out of the count."""
def avg_pool3d(x: Any, kernel_size: Any, stride: Any | None = None, padding: Any = 0, ceil_mode: bool = False, exclusive: bool = True, divisor_override: float | None = None, data_format: str = 'NCDHW', name: str | None = None) -> Any:
    """The mean of each window. With `exclusive`, the padding is left out of the count."""
def conv1d(x: Any, weight: Any, bias: Any = None, stride: Any = 1, padding: Any = 0, dilation: Any = 1, groups: int = 1, data_format: str = 'NCL', name: str | None = None) -> Any:
    """Slides filters over the spatial axes, and adds the bias. The weight is [filters, channels / groups, ...]."""
def conv1d_transpose(x: Any, weight: Any, bias: Any = None, stride: Any = 1, padding: Any = 0, output_padding: Any = 0, groups: int = 1, dilation: Any = 1, output_size: Any = None, data_format: str = 'NCL', name: str | None = None) -> Any:
    """The input gradient of a convolution, plus the bias. The weight is [channels, filters / groups, ...]."""
def conv2d(x: Any, weight: Any, bias: Any = None, stride: Any = 1, padding: Any = 0, dilation: Any = 1, groups: int = 1, data_format: str = 'NCHW', name: str | None = None) -> Any:
    """Slides filters over the spatial axes, and adds the bias. The weight is [filters, channels / groups, ...]."""
def conv3d(x: Any, weight: Any, bias: Any = None, stride: Any = 1, padding: Any = 0, dilation: Any = 1, groups: int = 1, data_format: str = 'NCDHW', name: str | None = None) -> Any:
    """Slides filters over the spatial axes, and adds the bias. The weight is [filters, channels / groups, ...]."""
def conv3d_transpose(x: Any, weight: Any, bias: Any = None, stride: Any = 1, padding: Any = 0, output_padding: Any = 0, groups: int = 1, dilation: Any = 1, output_size: Any = None, data_format: str = 'NCDHW', name: str | None = None) -> Any:
    """The input gradient of a convolution, plus the bias. The weight is [channels, filters / groups, ...]."""
def elu_(x: Any, alpha: float = 1.0, name: str | None = None) -> Any:
    """`elu`, in place."""
def hardswish(x: Any, name: str | None = None) -> Any:
    """x relu6(x + 3) / 6."""
def hardtanh_(x: Any, min: float = -1.0, max: float = 1.0, name: str | None = None) -> Any:
    """`hardtanh`, in place."""
def interpolate(x: Any, size: Any = None, scale_factor: Any = None, mode: str = 'nearest', align_corners: bool = False, align_mode: int = 0, data_format: str = 'NCHW', name: str | None = None) -> Any:
    """Resizes the spatial axes to `size`, or by `scale_factor`."""
def leaky_relu_(x: Any, negative_slope: float = 0.01, name: str | None = None) -> Any:
    """`leaky_relu`, in place."""
def log_sigmoid(x: Any, name: str | None = None) -> Any:
    """log(sigmoid(x))."""
def max_pool2d(x: Any, kernel_size: Any, stride: Any | None = None, padding: Any = 0, return_mask: bool = False, ceil_mode: bool = False, data_format: str = 'NCHW', name: str | None = None) -> Any:
    """The maximum of each window; with `return_mask`, also its place in its channel."""
def max_pool3d(x: Any, kernel_size: Any, stride: Any | None = None, padding: Any = 0, return_mask: bool = False, ceil_mode: bool = False, data_format: str = 'NCDHW', name: str | None = None) -> Any:
    """The maximum of each window; with `return_mask`, also its place in its channel."""
def max_unpool1d(x: Any, indices: Any, kernel_size: Any, stride: Any | None = None, padding: Any = 0, data_format: str = 'NCL', output_size: Any = None, name: str | None = None) -> Any:
    """Puts a pool's maxima back in their places, among zeros."""
def max_unpool2d(x: Any, indices: Any, kernel_size: Any, stride: Any | None = None, padding: Any = 0, data_format: str = 'NCHW', output_size: Any = None, name: str | None = None) -> Any:
    """Puts a pool's maxima back in their places, among zeros."""
def max_unpool3d(x: Any, indices: Any, kernel_size: Any, stride: Any | None = None, padding: Any = 0, data_format: str = 'NCDHW', output_size: Any = None, name: str | None = None) -> Any:
    """Puts a pool's maxima back in their places, among zeros."""
def mish(x: Any, name: str | None = None) -> Any:
    """x tanh(softplus(x))."""
def npair_loss(anchor: Any, positive: Any, labels: Any, l2_reg: float = 0.002) -> Any:
    """The cross entropy of picking, by inner product, a row of `positive` that has the anchor's label."""
def relu(x: Any, name: str | None = None) -> Any:
    """max(x, 0)."""
def relu6(x: Any, name: str | None = None) -> Any:
    """x limited to [0, 6]."""
def relu_(x: Any, name: str | None = None) -> Any:
    """`relu`, in place."""
def scaled_dot_product_attention(query: Any, key: Any, value: Any, attn_mask: Any = None, dropout_p: float = 0.0, is_causal: bool = False, training: bool = True, name: str | None = None) -> Any:
    """softmax(query key' / sqrt(width) + attn_mask) value, for [batch, steps, heads, width] operands."""
def sequence_mask(x: Any, maxlen: Any = None, dtype: Any = 'int64', name: str | None = None) -> Any:
    """On a new last axis of `maxlen`, or of the greatest length, whether each step comes before the length."""
def sigmoid(x: Any, name: str | None = None) -> Any:
    """1 / (1 + e^-x)."""
def silu(x: Any, name: str | None = None) -> Any:
    """x sigmoid(x)."""
def softmax_(x: Any, axis: int = -1, dtype: Any = None, name: str | None = None) -> Any:
    """`softmax`, in place."""
def softsign(x: Any, name: str | None = None) -> Any:
    """x / (1 + |x|)."""
def swish(x: Any, name: str | None = None) -> Any:
    """x sigmoid(x)."""
def tanh(x: Any, name: str | None = None) -> Any:
    """The hyperbolic tangent."""
def tanh_(x: Any, name: str | None = None) -> Any:
    """`tanh`, in place."""
def tanhshrink(x: Any, name: str | None = None) -> Any:
    """x - tanh(x)."""
def thresholded_relu_(x: Any, threshold: float = 1.0, name: str | None = None) -> Any:
    """`thresholded_relu`, in place."""
def upsample(x: Any, size: Any = None, scale_factor: Any = None, mode: str = 'nearest', align_corners: bool = False, align_mode: int = 0, data_format: str = 'NCHW', name: str | None = None) -> Any:
    """Resizes the spatial axes to `size`, or by `scale_factor`."""
