"""Layers for text matching and ranking."""

from __future__ import annotations

import copy
import itertools
from collections.abc import Sequence
from typing import Any

from ... import layers, unique_name
from ...framework import DTypeLike, Variable, convert_np_dtype_to_dtype_
from ...layer_helper import LayerHelper, call, constant
from ...layers import embedding, index_sample, reshape, sequence_pool, split
from ...layers.choosing import shuffle_batch
from ...layers.suppression import suppress
from ...layers.utils import convert_to_list
from ...param_attr import ParamAttr

__all__ = [
    "fused_elemwise_activation",
    "fused_embedding_seq_pool",
    "index_sample",
    "match_matrix_tensor",
    "multiclass_nms2",
    "partial_concat",
    "partial_sum",
    "rank_attention",
    "search_pyramid_hash",
    "sequence_topk_avg_pooling",
    "shuffle_batch",
    "sparse_embedding",
    "tdm_child",
    "tdm_sampler",
    "tree_conv",
    "var_conv_2d",
]


def sequence_topk_avg_pooling(
    input: Variable, row: Variable, col: Variable, topks: Sequence[int], channel_num: int
) -> Variable:
    """For each row, channel and k of `topks`, the k greatest elements summed and divided by k.

    Sequence i of `input` is a [channels, rows, columns] map, with the lengths of sequence i in `row` and in `col`.
    """
    op = "sequence_topk_avg_pooling"
    inputs = {"X": input, "ROW": row, "COLUMN": col}
    return LayerHelper(op).call_many(op, inputs, {"topks": topks, "channel_num": channel_num}, ["Out", "pos"])[0]


def match_matrix_tensor(
    x: Variable,
    y: Variable,
    channel_num: int,
    act: str | None = None,
    param_attr: Any = None,
    dtype: DTypeLike = "float32",
    name: str | None = None,
) -> tuple[Variable, Variable]:
    """For each pair of sequences, the [channels, rows of x, rows of y] map of x W y, flattened; and x W."""
    helper = LayerHelper("match_matrix_tensor", name=name, act=act)
    weight = helper.create_parameter(param_attr, [x.shape[-1], channel_num, y.shape[-1]], dtype)
    inputs = {"X": x, "Y": y, "W": weight}
    maps, projected = helper.call_many("match_matrix_tensor", inputs, {"dim_t": channel_num}, ["Out", "Tmp"])
    return helper.append_activation(maps), projected


def var_conv_2d(
    input: Variable,
    row: Variable,
    col: Variable,
    input_channel: int,
    output_channel: int,
    filter_size: int | Sequence[int],
    stride: int | Sequence[int] = 1,
    param_attr: Any = None,
    act: str | None = None,
    dtype: DTypeLike = "float32",
    name: str | None = None,
) -> Variable:
    """Convolves maps laid out as `sequence_topk_avg_pooling` takes them, with padding that keeps their size."""
    helper = LayerHelper("var_conv_2d", name=name, act=act)
    taps, strides = convert_to_list(filter_size, 2, "filter_size"), convert_to_list(stride, 2, "stride")
    weight = helper.create_parameter(param_attr, [output_channel, input_channel * taps[0] * taps[1]], dtype)
    names = ["InputChannel", "OutputChannel", "KernelH", "KernelW", "StrideH", "StrideW"]
    attrs = dict(zip(names, [input_channel, output_channel, *taps, *strides]))
    inputs = {"X": input, "ROW": row, "COLUMN": col, "W": weight}
    return helper.append_activation(helper.call_many("var_conv_2d", inputs, attrs, ["Out", "Col"])[0])


def search_pyramid_hash(
    input: Variable,
    num_emb: int,
    space_len: int,
    pyramid_layer: int,
    rand_len: int,
    drop_out_percent: float,
    is_training: bool,
    use_filter: bool,
    white_list_len: int,
    black_list_len: int,
    seed: int,
    lr: float,
    param_attr: Any = None,
    param_attr_wl: Any = None,
    param_attr_bl: Any = None,
    name: str | None = None,
    distribute_update_vars: Sequence[str] | None = None,
    dtype: DTypeLike = "float32",
) -> Variable:
    """A row for each run of 2 to `pyramid_layer` ids, or one of zeros for a sequence that has none.

    A row joins pieces of `rand_len` weights, which hashes of the run choose. The two lists are Bloom filters of the
    runs to keep and to leave out. Training drops the share `drop_out_percent` of the runs; testing multiplies the rows
    by that number. The weights learn by plain gradient descent at the rate `lr`, whatever the optimiser.
    """
    helper = LayerHelper("search_pyramid_hash", name=name)
    inputs = {"X": input, "W": helper.create_parameter(param_attr, [space_len + rand_len, 1], dtype)}
    inputs["W"].optimize_attr["descent_rate"] = float(lr)
    for slot, attr, size in ("WhiteList", param_attr_wl, white_list_len), ("BlackList", param_attr_bl, black_list_len):
        if size > 0:
            inputs[slot] = helper.create_parameter(attr, [size, 1], dtype, stop_gradient=True)
    attrs = {
        "num_emb": num_emb,
        "space_len": space_len,
        "pyramid_layer": pyramid_layer,
        "rand_len": rand_len,
        "drop_out_percent": float(drop_out_percent),
        "is_training": int(is_training),
        "use_filter": bool(use_filter),
        "white_list_len": white_list_len,
        "black_list_len": black_list_len,
        "seed": seed,
        "lr": float(lr),
    }
    return helper.call_many("pyramid_hash", inputs, attrs, ["Out", "DropPos", "X_Temp_Out"])[0]


def tree_conv(
    nodes_vector: Variable,
    edge_set: Variable,
    output_size: int,
    num_filters: int = 1,
    max_depth: int = 2,
    act: str | None = "tanh",
    param_attr: Any = None,
    bias_attr: Any = None,
    name: str | None = None,
) -> Variable:
    """Convolves [trees, nodes, features] over each node's subtree. An edge is a parent and a child, counted from 1."""
    helper = LayerHelper("tree_conv", name=name, act=act, bias_attr=bias_attr)
    shape = [nodes_vector.shape[2], 3, output_size, num_filters]
    weight = helper.create_parameter(param_attr, shape, nodes_vector.dtype)
    inputs = {"NodesVector": nodes_vector, "EdgeSet": edge_set, "Filter": weight}
    return helper.append_activation(helper.append_bias_op(helper.call("tree_conv", inputs, {"max_depth": max_depth})))


def tdm_child(
    x: Variable, node_nums: int, child_nums: int, param_attr: Any = None, dtype: DTypeLike = "int32"
) -> tuple[Variable, Variable]:
    """The children of each node, and 1 for those that are leaves.

    The parameter has a row for each node: its item, layer and parent, and then its children.
    """
    helper = LayerHelper("tdm_child")
    tree = helper.create_parameter(param_attr, [node_nums, 3 + child_nums], dtype, stop_gradient=True)
    attrs = {"child_nums": child_nums, "dtype": convert_np_dtype_to_dtype_(dtype)}
    children, leaves = helper.call_many("tdm_child", {"X": x, "TreeInfo": tree}, attrs, ["Child", "LeafMask"])
    return children, leaves


def tdm_sampler(
    x: Variable,
    neg_samples_num_list: Sequence[int],
    layer_node_num_list: Sequence[int],
    leaf_node_num: int,
    tree_travel_attr: Any = None,
    tree_layer_attr: Any = None,
    output_positive: bool = True,
    output_list: bool = True,
    seed: int = 0,
    tree_dtype: DTypeLike = "int32",
    dtype: DTypeLike = "int32",
) -> tuple[Any, ...]:
    """For each leaf and each layer of a tree, the leaf's ancestor and other nodes at random; their labels; a mask.

    One parameter has each leaf's path, padded with 0, and the other lists the nodes layer by layer. With `output_list`,
    each result is a list of [leaves, samples, 1] for each layer.
    """
    helper = LayerHelper("tdm_sampler")
    offsets = [0, *itertools.accumulate(layer_node_num_list)]
    paths = helper.create_parameter(tree_travel_attr, [leaf_node_num, len(offsets) - 1], tree_dtype, stop_gradient=True)
    nodes = helper.create_parameter(tree_layer_attr, [offsets[-1], 1], tree_dtype, stop_gradient=True)
    attrs = {
        "neg_samples_num_list": neg_samples_num_list,
        "layer_offset_lod": offsets,
        "output_positive": output_positive,
        "seed": seed,
        "dtype": convert_np_dtype_to_dtype_(dtype),
    }
    inputs = {"X": x, "Travel": paths, "Layer": nodes}
    results = map(constant, helper.call_many("tdm_sampler", inputs, attrs, ["Out", "Labels", "Mask"]))
    if not output_list:
        return tuple(results)
    widths = [count + bool(output_positive) for count in neg_samples_num_list]
    return tuple([constant(part) for part in split(reshape(each, [0, 0, 1]), widths, 1)] for each in results)


def fused_elemwise_activation(
    x: Variable,
    y: Variable,
    functor_list: str | Sequence[str],
    axis: int = -1,
    scale: float = 0.0,
    save_intermediate_out: bool = True,
) -> Variable:
    """binary(x, unary(y)) or unary(binary(x, y)). `functor_list` names the two ops, the outer one first."""
    names = functor_list.split(",") if isinstance(functor_list, str) else list(functor_list)
    if len(names) != 2 or sum(name.startswith("elementwise_") for name in names) != 1:
        raise ValueError(f"functor_list must name one elementwise_ op and one activation, not {names}")
    outer, inner = names

    def unary(op: str, value: Variable) -> Variable:
        return call(op, {"X": value}, {"scale": scale} if op == "scale" else None)

    if outer.startswith("elementwise_"):
        return call(outer, {"X": x, "Y": unary(inner, y)}, {"axis": axis})
    return unary(outer, call(inner, {"X": x, "Y": y}, {"axis": axis}))


def fused_embedding_seq_pool(
    input: Variable,
    size: Sequence[int],
    is_sparse: bool = False,
    padding_idx: int | None = None,
    combiner: str = "sum",
    param_attr: Any = None,
    dtype: DTypeLike = "float32",
) -> Variable:
    """The embeddings of each sequence's ids, pooled."""
    attr = copy.copy(ParamAttr._to_attr(param_attr))
    attr.name = attr.name or f"{unique_name.generate('fused_embedding_seq_pool')}.w_0"
    return sequence_pool(embedding(input, size, is_sparse, False, padding_idx, attr, dtype), combiner)


def sparse_embedding(
    input: Variable,
    size: Sequence[int],
    padding_idx: int | None = None,
    is_test: bool = False,
    entry: Any = None,
    param_attr: Any = None,
    dtype: DTypeLike = "float32",
) -> Variable:
    """`layers.embedding` with sparse gradients. The table has `size` rows, and does not grow."""
    if entry is not None:
        raise NotImplementedError("sparse_embedding: an entry rule needs Baidu's parameter servers")
    return embedding(input, size, True, False, padding_idx, param_attr, dtype)


def partial_concat(input: Variable | Sequence[Variable], start_index: int = 0, length: int = -1) -> Variable:
    """Those columns of each matrix, side by side. A negative `length` takes all that follow."""
    return call("partial_concat", {"X": input}, {"start_index": start_index, "length": length})


def partial_sum(input: Variable | Sequence[Variable], start_index: int = 0, length: int = -1) -> Variable:
    """The sum of those columns of each matrix. A negative `length` takes all that follow."""
    return call("partial_sum", {"X": input}, {"start_index": start_index, "length": length})


def multiclass_nms2(
    bboxes: Variable,
    scores: Variable,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    nms_threshold: float = 0.3,
    normalized: bool = True,
    nms_eta: float = 1.0,
    background_label: int = 0,
    return_index: bool = False,
    name: str | None = None,
) -> Any:
    """`layers.multiclass_nms` whose empty result has no rows. It can also give each box's index in the batch."""
    values = (score_threshold, nms_top_k, keep_top_k, nms_threshold, normalized, nms_eta, background_label)
    results = suppress("multiclass_nms2", LayerHelper("multiclass_nms2", name=name), bboxes, scores, *values)
    return results if return_index else results[0]


def rank_attention(
    input: Variable, rank_offset: Variable, rank_param_shape: Sequence[int], rank_param_attr: Any, max_rank: int = 3
) -> Variable:
    """For each row, the sum over the rows of its page of that row times the matrix for the two rows' ranks.

    A row of `rank_offset` is its own rank, and then `max_rank` pairs of a rank and a row's number. Ranks count from 1,
    and 0 stands for none. Only the matrices are trained.
    """
    width, pairs = input.shape[1], max_rank * max_rank
    if rank_param_shape[0] != pairs * width:
        raise ValueError(f"rank_param_shape needs {max_rank} x {max_rank} x {width} rows, not {rank_param_shape[0]}")
    weight = LayerHelper("rank_attention").create_parameter(rank_param_attr, rank_param_shape, input.dtype)
    offsets = layers.cast(rank_offset, "int64")
    own, ranks, rows = offsets[:, :1], offsets[:, 1::2], offsets[:, 2::2]
    present = layers.cast(layers.logical_and(ranks > 0, layers.expand(own > 0, [1, max_rank])), "int64")
    others = reshape(layers.gather(input, reshape(rows * present, [-1])), [-1, max_rank, width])
    # Each row goes to the columns that meet its matrix, so that one product serves all.
    chosen = reshape((ranks - 1 + (own - 1) * max_rank) * present, [-1, max_rank, 1])
    places = layers.cast(layers.one_hot(chosen, pairs), input.dtype)
    places = layers.elementwise_mul(places, layers.cast(present, input.dtype), axis=0)
    spread = constant(reshape(layers.matmul(places, others, transpose_x=True), [-1, pairs * width]))
    return layers.mul(spread, weight)
