# tools/describe_packages.py writes this file.
import builtins
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from paddle.fluid.framework.variable import Variable

from . import (algebra, anchors, arrays, blocks, boxes, branches, cell_units, cells, choosing, click_features,
    collective, control_flow, convolution, decode_helpers, decoders, dense, detection, distributions, elementwise,
    files, gradient_tools, host, indexing, io, layer_function_generator, learning_rate_scheduler, loops, loss,
    metric_op, nn, normalization, ops, ordering, pooling, previews, proposals, random, readers, rearranging, recurrent,
    reductions, regions, resizing, sampled_losses, search, searching, sequence_lod, series, shapes, similarity,
    single_shot, suppression, tagging, tensor, utils, warping, windows)
from paddle.fluid import (core)
from paddle.fluid.framework.variable import (Variable)
from paddle.fluid.layers.algebra import (addcmul, addmm, bmm, cross, dist, dot, fsp_matrix, kron, t, trace, tril, triu)
from paddle.fluid.layers.anchors import (anchor_generator, density_prior_box, prior_box)
from paddle.fluid.layers.arrays import (array_length, array_read, array_to_lod_tensor, array_write, create_array,
    lod_rank_table, lod_tensor_to_array, max_sequence_len, reorder_lod_tensor_by_rank, shrink_memory)
from paddle.fluid.layers.blocks import (ConditionalBlock, While)
from paddle.fluid.layers.boxes import (bipartite_match, box_clip, box_coder, box_decoder_and_assign, iou_similarity,
    polygon_box_transform, target_assign)
from paddle.fluid.layers.branches import (IfElse, Switch, case, cond, merge_lod_tensor, split_lod_tensor, switch_case)
from paddle.fluid.layers.cells import (GRUCell, LSTMCell, RNNCell, rnn)
from paddle.fluid.layers.choosing import (random_crop, sampling_id)
from paddle.fluid.layers.click_features import (continuous_value_model, filter_by_instag, hash)
from paddle.fluid.layers.convolution import (conv2d, conv2d_transpose, conv3d, conv3d_transpose)
from paddle.fluid.layers.decode_helpers import (DecodeHelper, GreedyEmbeddingHelper, SampleEmbeddingHelper,
    TrainingHelper)
from paddle.fluid.layers.decoders import (BasicDecoder, BeamSearchDecoder, Decoder, dynamic_decode)
from paddle.fluid.layers.dense import (embedding, fc, log_softmax, matmul, mul, softmax)
from paddle.fluid.layers.distributions import (Categorical, MultivariateNormalDiag, Normal, Uniform)
from paddle.fluid.layers.elementwise import (clip, increment, less_than, logical_not, pow, scale, sum)
from paddle.fluid.layers.files import (load)
from paddle.fluid.layers.gradient_tools import (clip_by_norm, get_tensor_from_selected_rows, merge_selected_rows)
from paddle.fluid.layers.host import (Assert, Print, py_func)
from paddle.fluid.layers.indexing import (crop, crop_tensor, gather, gather_nd, index_sample, index_select, multiplex,
    one_hot, scatter, scatter_nd, scatter_nd_add, shard_index, slice, strided_slice)
from paddle.fluid.layers.io import (data)
from paddle.fluid.layers.learning_rate_scheduler import (autoincreased_step_counter)
from paddle.fluid.layers.loops import (DynamicRNN, StaticRNN, while_loop)
from paddle.fluid.layers.loss import (bpr_loss, center_loss, cross_entropy, dice_loss, huber_loss, kldiv_loss,
    label_smooth, log_loss, margin_rank_loss, mse_loss, npair_loss, rank_loss, sigmoid_cross_entropy_with_logits,
    smooth_l1, softmax_with_cross_entropy, square_error_cost, teacher_student_sigmoid_loss)
from paddle.fluid.layers.metric_op import (accuracy, auc, mean_iou)
from paddle.fluid.layers.normalization import (affine_channel, batch_norm, data_norm, group_norm, inplace_abn,
    instance_norm, l2_normalize, layer_norm, lrn, prelu, spectral_norm)
from paddle.fluid.layers.ops import (brelu, elu, erf, gelu, hard_shrink, hard_sigmoid, hard_swish, leaky_relu, log1p,
    mish, relu6, selu, sign, soft_relu, softshrink, stanh, swish, thresholded_relu)
from paddle.fluid.layers.ordering import (argsort, cumsum, topk)
from paddle.fluid.layers.pooling import (adaptive_pool2d, adaptive_pool3d, maxout, pool2d, pool3d)
from paddle.fluid.layers.previews import (clamp, elementwise_equal, full, full_like, logsumexp, randint, randn,
    randperm)
from paddle.fluid.layers.proposals import (collect_fpn_proposals, distribute_fpn_proposals, generate_mask_labels,
    generate_proposal_labels, generate_proposals, retinanet_target_assign, rpn_target_assign)
from paddle.fluid.layers.random import (dropout, gaussian_random, gaussian_random_batch_size_like, uniform_random,
    uniform_random_batch_size_like)
from paddle.fluid.layers.readers import (create_py_reader_by_data, double_buffer, py_reader, read_file)
from paddle.fluid.layers.rearranging import (flip, pad, pad2d, pad_constant_like, pixel_shuffle, roll, shuffle_channel,
    space_to_depth, temporal_shift, unfold)
from paddle.fluid.layers.recurrent import (dynamic_gru, dynamic_lstm, dynamic_lstmp, gru_unit, lstm, lstm_unit)
from paddle.fluid.layers.reductions import (mean)
from paddle.fluid.layers.regions import (deformable_roi_pooling, prroi_pool, psroi_pool, roi_align,
    roi_perspective_transform, roi_pool)
from paddle.fluid.layers.resizing import (image_resize, image_resize as interpolate, image_resize_short,
    resize_bilinear, resize_linear, resize_nearest, resize_trilinear)
from paddle.fluid.layers.sampled_losses import (hsigmoid, nce, sampled_softmax_with_cross_entropy)
from paddle.fluid.layers.search import (beam_search, beam_search_decode, gather_tree)
from paddle.fluid.layers.searching import (allclose, has_inf, has_nan, isfinite, nonzero, similarity_focus, unique,
    unique_with_counts, where)
from paddle.fluid.layers.sequence_lod import (im2sequence, lod_append, lod_reset, row_conv, sequence_concat,
    sequence_conv, sequence_enumerate, sequence_expand, sequence_expand_as, sequence_first_step, sequence_last_step,
    sequence_mask, sequence_pad, sequence_pool, sequence_reshape, sequence_reverse, sequence_scatter, sequence_slice,
    sequence_softmax, sequence_unpad)
from paddle.fluid.layers.series import (add_position_encoding, arange, diag, diag_embed, eye, linspace, meshgrid, range)
from paddle.fluid.layers.shapes import (expand, expand_as, flatten, is_empty, rank, reshape, reverse, shape, size,
    split, squeeze, stack, tensor_array_to_tensor, transpose, unsqueeze, unstack)
from paddle.fluid.layers.similarity import (bilinear_tensor_product, cos_sim)
from paddle.fluid.layers.single_shot import (multi_box_head, sigmoid_focal_loss, ssd_loss, yolo_box, yolov3_loss)
from paddle.fluid.layers.suppression import (detection_map, detection_output, locality_aware_nms, matrix_nms,
    multiclass_nms, retinanet_detection_output)
from paddle.fluid.layers.tagging import (chunk_eval, crf_decoding, ctc_greedy_decoder, edit_distance, linear_chain_crf,
    warpctc)
from paddle.fluid.layers.tensor import (argmax, argmin, assign, cast, concat, create_global_var, create_parameter,
    create_tensor, fill_constant, fill_constant_batch_size_like, ones, ones_like, sums, zeros, zeros_like)
from paddle.fluid.layers.warping import (affine_grid, deformable_conv, grid_sampler)

__all__ = ['Assert', 'BasicDecoder', 'BeamSearchDecoder', 'Categorical', 'ConditionalBlock', 'DecodeHelper', 'Decoder',
    'DynamicRNN', 'GRUCell', 'GreedyEmbeddingHelper', 'IfElse', 'LSTMCell', 'MultivariateNormalDiag', 'Normal', 'Print',
    'RNNCell', 'SampleEmbeddingHelper', 'StaticRNN', 'Switch', 'TrainingHelper', 'Uniform', 'Variable', 'While', 'abs',
    'accuracy', 'acos', 'adaptive_pool2d', 'adaptive_pool3d', 'add_position_encoding', 'addcmul', 'addmm',
    'affine_channel', 'affine_grid', 'algebra', 'allclose', 'anchor_generator', 'anchors', 'arange', 'argmax', 'argmin',
    'argsort', 'array_length', 'array_read', 'array_to_lod_tensor', 'array_write', 'arrays', 'asin', 'assign', 'atan',
    'auc', 'autoincreased_step_counter', 'batch_norm', 'beam_search', 'beam_search_decode', 'bilinear_tensor_product',
    'bipartite_match', 'blocks', 'bmm', 'box_clip', 'box_coder', 'box_decoder_and_assign', 'boxes', 'bpr_loss',
    'branches', 'brelu', 'case', 'cast', 'ceil', 'cell_units', 'cells', 'center_loss', 'choosing', 'chunk_eval',
    'clamp', 'click_features', 'clip', 'clip_by_norm', 'collect_fpn_proposals', 'collective', 'concat', 'cond',
    'continuous_value_model', 'control_flow', 'conv2d', 'conv2d_transpose', 'conv3d', 'conv3d_transpose', 'convolution',
    'core', 'cos', 'cos_sim', 'cosine_decay', 'create_array', 'create_global_var', 'create_parameter',
    'create_py_reader_by_data', 'create_tensor', 'crf_decoding', 'crop', 'crop_tensor', 'cross', 'cross_entropy',
    'ctc_greedy_decoder', 'cumsum', 'data', 'data_norm', 'decode_helpers', 'decoders', 'deformable_conv',
    'deformable_roi_pooling', 'dense', 'density_prior_box', 'detection', 'detection_map', 'detection_output', 'diag',
    'diag_embed', 'dice_loss', 'dist', 'distribute_fpn_proposals', 'distributions', 'dot', 'double_buffer', 'dropout',
    'dynamic_decode', 'dynamic_gru', 'dynamic_lstm', 'dynamic_lstmp', 'edit_distance', 'elementwise', 'elementwise_add',
    'elementwise_div', 'elementwise_equal', 'elementwise_floordiv', 'elementwise_max', 'elementwise_min',
    'elementwise_mod', 'elementwise_mul', 'elementwise_pow', 'elementwise_sub', 'elu', 'embedding', 'equal', 'erf',
    'exp', 'expand', 'expand_as', 'exponential_decay', 'eye', 'fc', 'files', 'fill_constant',
    'fill_constant_batch_size_like', 'filter_by_instag', 'flatten', 'flip', 'floor', 'fsp_matrix', 'full', 'full_like',
    'gather', 'gather_nd', 'gather_tree', 'gaussian_random', 'gaussian_random_batch_size_like', 'gelu',
    'generate_mask_labels', 'generate_proposal_labels', 'generate_proposals', 'get_tensor_from_selected_rows',
    'gradient_tools', 'greater_equal', 'greater_than', 'grid_sampler', 'group_norm', 'gru_unit', 'hard_shrink',
    'hard_sigmoid', 'hard_swish', 'has_inf', 'has_nan', 'hash', 'host', 'hsigmoid', 'huber_loss', 'im2sequence',
    'image_resize', 'image_resize_short', 'increment', 'index_sample', 'index_select', 'indexing', 'inplace_abn',
    'instance_norm', 'interpolate', 'inverse_time_decay', 'io', 'iou_similarity', 'is_empty', 'isfinite', 'kldiv_loss',
    'kron', 'l2_normalize', 'label_smooth', 'layer_function_generator', 'layer_norm', 'leaky_relu',
    'learning_rate_scheduler', 'less_equal', 'less_than', 'linear_chain_crf', 'linear_lr_warmup', 'linspace', 'load',
    'locality_aware_nms', 'lod_append', 'lod_rank_table', 'lod_reset', 'lod_tensor_to_array', 'log', 'log1p',
    'log_loss', 'log_softmax', 'logical_and', 'logical_not', 'logical_or', 'logical_xor', 'logsigmoid', 'logsumexp',
    'loops', 'loss', 'lrn', 'lstm', 'lstm_unit', 'margin_rank_loss', 'matmul', 'matrix_nms', 'max_sequence_len',
    'maxout', 'mean', 'mean_iou', 'merge_lod_tensor', 'merge_selected_rows', 'meshgrid', 'metric_op', 'mish',
    'mse_loss', 'mul', 'multi_box_head', 'multiclass_nms', 'multiplex', 'natural_exp_decay', 'nce', 'nn', 'noam_decay',
    'nonzero', 'normalization', 'not_equal', 'npair_loss', 'one_hot', 'ones', 'ones_like', 'ops', 'ordering', 'pad',
    'pad2d', 'pad_constant_like', 'piecewise_decay', 'pixel_shuffle', 'polygon_box_transform', 'polynomial_decay',
    'pool2d', 'pool3d', 'pooling', 'pow', 'prelu', 'previews', 'prior_box', 'proposals', 'prroi_pool', 'psroi_pool',
    'py_func', 'py_reader', 'randint', 'randn', 'random', 'random_crop', 'randperm', 'range', 'rank', 'rank_loss',
    'read_file', 'readers', 'rearranging', 'reciprocal', 'recurrent', 'reduce_all', 'reduce_any', 'reduce_max',
    'reduce_mean', 'reduce_min', 'reduce_prod', 'reduce_sum', 'reductions', 'regions', 'relu', 'relu6',
    'reorder_lod_tensor_by_rank', 'reshape', 'resize_bilinear', 'resize_linear', 'resize_nearest', 'resize_trilinear',
    'resizing', 'retinanet_detection_output', 'retinanet_target_assign', 'reverse', 'rnn', 'roi_align',
    'roi_perspective_transform', 'roi_pool', 'roll', 'round', 'row_conv', 'rpn_target_assign', 'rsqrt',
    'sampled_losses', 'sampled_softmax_with_cross_entropy', 'sampling_id', 'scale', 'scatter', 'scatter_nd',
    'scatter_nd_add', 'search', 'searching', 'selu', 'sequence_concat', 'sequence_conv', 'sequence_enumerate',
    'sequence_expand', 'sequence_expand_as', 'sequence_first_step', 'sequence_last_step', 'sequence_lod',
    'sequence_mask', 'sequence_pad', 'sequence_pool', 'sequence_reshape', 'sequence_reverse', 'sequence_scatter',
    'sequence_slice', 'sequence_softmax', 'sequence_unpad', 'series', 'shape', 'shapes', 'shard_index', 'shrink_memory',
    'shuffle_channel', 'sigmoid', 'sigmoid_cross_entropy_with_logits', 'sigmoid_focal_loss', 'sign', 'similarity',
    'similarity_focus', 'sin', 'single_shot', 'size', 'slice', 'smooth_l1', 'soft_relu', 'softmax',
    'softmax_with_cross_entropy', 'softplus', 'softshrink', 'softsign', 'space_to_depth', 'spectral_norm', 'split',
    'split_lod_tensor', 'sqrt', 'square', 'square_error_cost', 'squeeze', 'ssd_loss', 'stack', 'stanh', 'strided_slice',
    'sum', 'sums', 'suppression', 'swish', 'switch_case', 't', 'tagging', 'tanh', 'tanh_shrink', 'target_assign',
    'teacher_student_sigmoid_loss', 'temporal_shift', 'tensor', 'tensor_array_to_tensor', 'thresholded_relu', 'topk',
    'trace', 'transpose', 'tril', 'triu', 'unfold', 'uniform_random', 'uniform_random_batch_size_like', 'unique',
    'unique_with_counts', 'unsqueeze', 'unstack', 'utils', 'warpctc', 'warping', 'where', 'while_loop', 'windows',
    'yolo_box', 'yolov3_loss', 'zeros', 'zeros_like']

def abs(x: Variable, name: str | None = None) -> Variable:
    """|x|, element by element."""
def acos(x: Variable, name: str | None = None) -> Variable:
    """The arccosine, element by element."""
def asin(x: Variable, name: str | None = None) -> Variable:
    """The arcsine, element by element."""
def atan(x: Variable, name: str | None = None) -> Variable:
    """The arctangent, element by element."""
def ceil(x: Variable, name: str | None = None) -> Variable:
    """x rounded up, element by element."""
def cos(x: Variable, name: str | None = None) -> Variable:
    """The cosine, element by element."""
def cosine_decay(learning_rate: float, step_each_epoch: int, epochs: int) -> Variable:
    """A rate that falls along half a cosine, once an epoch, to 0 at `epochs`."""
def elementwise_add(x: Variable, y: Variable, axis: int = -1, act: str | None = None, name: str | None = None) -> Variable:
    """x + y, element by element. The axes of y match those of x from `axis` on, or the last."""
def elementwise_div(x: Variable, y: Variable, axis: int = -1, act: str | None = None, name: str | None = None) -> Variable:
    """x / y, element by element. The axes of y match those of x from `axis` on, or the last."""
def elementwise_floordiv(x: Variable, y: Variable, axis: int = -1, act: str | None = None, name: str | None = None) -> Variable:
    """x / y, rounded towards zero, element by element. The axes of y match those of x from `axis` on, or the last."""
def elementwise_max(x: Variable, y: Variable, axis: int = -1, act: str | None = None, name: str | None = None) -> Variable:
    """max(x, y), element by element. The axes of y match those of x from `axis` on, or the last."""
def elementwise_min(x: Variable, y: Variable, axis: int = -1, act: str | None = None, name: str | None = None) -> Variable:
    """min(x, y), element by element. The axes of y match those of x from `axis` on, or the last."""
def elementwise_mod(x: Variable, y: Variable, axis: int = -1, act: str | None = None, name: str | None = None) -> Variable:
    """The remainder of x / y, element by element. The axes of y match those of x from `axis` on, or the last."""
def elementwise_mul(x: Variable, y: Variable, axis: int = -1, act: str | None = None, name: str | None = None) -> Variable:
    """x * y, element by element. The axes of y match those of x from `axis` on, or the last."""
def elementwise_pow(x: Variable, y: Variable, axis: int = -1, act: str | None = None, name: str | None = None) -> Variable:
    """x to the power y, element by element. The axes of y match those of x from `axis` on, or the last."""
def elementwise_sub(x: Variable, y: Variable, axis: int = -1, act: str | None = None, name: str | None = None) -> Variable:
    """x - y, element by element. The axes of y match those of x from `axis` on, or the last."""
def equal(x: Variable, y: Variable, cond: Variable | None = None) -> Variable:
    """Whether x == y, element by element. `cond` receives the result if it is given."""
def exp(x: Variable, name: str | None = None) -> Variable:
    """e^x, element by element."""
def exponential_decay(learning_rate: float, decay_steps: int, decay_rate: float, staircase: bool = False) -> Variable:
    """learning_rate * decay_rate ^ (step / decay_steps). `staircase` rounds the quotient down."""
def floor(x: Variable, name: str | None = None) -> Variable:
    """x rounded down, element by element."""
def greater_equal(x: Variable, y: Variable, cond: Variable | None = None) -> Variable:
    """Whether x >= y, element by element. `cond` receives the result if it is given."""
def greater_than(x: Variable, y: Variable, cond: Variable | None = None) -> Variable:
    """Whether x > y, element by element. `cond` receives the result if it is given."""
def inverse_time_decay(learning_rate: float, decay_steps: int, decay_rate: float, staircase: bool = False) -> Variable:
    """learning_rate / (1 + decay_rate * step / decay_steps). `staircase` rounds the quotient down."""
def less_equal(x: Variable, y: Variable, cond: Variable | None = None) -> Variable:
    """Whether x <= y, element by element. `cond` receives the result if it is given."""
def linear_lr_warmup(learning_rate: float | Variable, warmup_steps: int, start_lr: float, end_lr: float) -> Variable:
    """Goes from `start_lr` towards `end_lr` for `warmup_steps`, and then is `learning_rate`."""
def log(x: Variable, name: str | None = None) -> Variable:
    """The natural logarithm, element by element."""
def logical_and(x: Variable, y: Variable, out: Variable | None = None, name: str | None = None) -> Variable:
    """x and y, element by element."""
def logical_or(x: Variable, y: Variable, out: Variable | None = None, name: str | None = None) -> Variable:
    """x or y, element by element."""
def logical_xor(x: Variable, y: Variable, out: Variable | None = None, name: str | None = None) -> Variable:
    """x xor y, element by element."""
def logsigmoid(x: Variable, name: str | None = None) -> Variable:
    """log(sigmoid(x)), element by element."""
def natural_exp_decay(learning_rate: float, decay_steps: int, decay_rate: float, staircase: bool = False) -> Variable:
    """learning_rate * e ^ (-decay_rate * step / decay_steps). `staircase` rounds the quotient down."""
def noam_decay(d_model: float, warmup_steps: float, learning_rate: float = 1.0) -> Variable:
    """Rises linearly for `warmup_steps`, then falls with the square root of the step."""
def not_equal(x: Variable, y: Variable, cond: Variable | None = None) -> Variable:
    """Whether x != y, element by element. `cond` receives the result if it is given."""
def piecewise_decay(boundaries: Sequence[int], values: Sequence[float]) -> Variable:
    """values[i] until step boundaries[i], and the last value after the last boundary."""
def polynomial_decay(learning_rate: float, decay_steps: int, end_learning_rate: float = 0.0001, power: float = 1.0, cycle: bool = False) -> Variable:
    """Reaches the end rate at `decay_steps`; with `cycle`, at each multiple of it."""
def reciprocal(x: Variable, name: str | None = None) -> Variable:
    """1 / x, element by element."""
def reduce_all(input: Variable, dim: int | Sequence[int] | None = None, keep_dim: bool = False, name: str | None = None) -> Variable:
    """Whether every element is true, over the axes `dim` or over all."""
def reduce_any(input: Variable, dim: int | Sequence[int] | None = None, keep_dim: bool = False, name: str | None = None) -> Variable:
    """Whether any element is true, over the axes `dim` or over all."""
def reduce_max(input: Variable, dim: int | Sequence[int] | None = None, keep_dim: bool = False, name: str | None = None) -> Variable:
    """The greatest element, over the axes `dim` or over all."""
def reduce_mean(input: Variable, dim: int | Sequence[int] | None = None, keep_dim: bool = False, name: str | None = None) -> Variable:
    """The mean, over the axes `dim` or over all."""
def reduce_min(input: Variable, dim: int | Sequence[int] | None = None, keep_dim: bool = False, name: str | None = None) -> Variable:
    """The least element, over the axes `dim` or over all."""
def reduce_prod(input: Variable, dim: int | Sequence[int] | None = None, keep_dim: bool = False, name: str | None = None) -> Variable:
    """The product, over the axes `dim` or over all."""
def reduce_sum(input: Variable, dim: int | Sequence[int] | None = None, keep_dim: bool = False, name: str | None = None) -> Variable:
    """The sum, over the axes `dim` or over all."""
def relu(x: Variable, name: str | None = None) -> Variable:
    """max(x, 0), element by element."""
def round(x: Variable, name: str | None = None) -> Variable:
    """The nearest whole number, with halves away from zero, element by element."""
def rsqrt(x: Variable, name: str | None = None) -> Variable:
    """1 / sqrt(x), element by element."""
def sigmoid(x: Variable, name: str | None = None) -> Variable:
    """1 / (1 + e^-x), element by element."""
def sin(x: Variable, name: str | None = None) -> Variable:
    """The sine, element by element."""
def softplus(x: Variable, name: str | None = None) -> Variable:
    """log(1 + e^x), element by element."""
def softsign(x: Variable, name: str | None = None) -> Variable:
    """x / (1 + |x|), element by element."""
def sqrt(x: Variable, name: str | None = None) -> Variable:
    """The square root, element by element."""
def square(x: Variable, name: str | None = None) -> Variable:
    """x^2, element by element."""
def tanh(x: Variable, name: str | None = None) -> Variable:
    """The hyperbolic tangent, element by element."""
def tanh_shrink(x: Variable, name: str | None = None) -> Variable:
    """x - tanh(x), element by element."""
