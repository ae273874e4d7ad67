"""Normalisations, and other layers that rescale a tensor."""

from __future__ import annotations

import math
from typing import Any

from ..framework import DTypeLike, Variable
from ..framework.dispatch import run_if_eager
from ..initializer import Constant, Normal
from ..layer_helper import LayerHelper, call, constant
from ..param_attr import ParamAttr
from .utils import split_number
from .windows import is_channels_last

__all__ = [
    "affine_channel",
    "batch_norm",
    "data_norm",
    "group_norm",
    "inplace_abn",
    "instance_norm",
    "l2_normalize",
    "layer_norm",
    "lrn",
    "prelu",
    "spectral_norm",
]


def _known_count(helper: LayerHelper, x: Variable, sizes: Any) -> int:
    if min(sizes, default=-1) < 0:
        raise ValueError(
            f"{helper.layer_type}: the shape of {x.name}, {list(x.shape)}, does not give its parameters' size"
        )
    return math.prod(sizes)


def _channels(helper: LayerHelper, x: Variable, layout: str = "NCHW") -> int:
    last = is_channels_last(layout, 3 if "D" in layout else 2)
    return _known_count(helper, x, x.shape[-1:] if last else x.shape[1:2])


def _scale_and_bias(helper: LayerHelper, x: Variable, count: int, scale_attr: Any, bias_attr: Any) -> dict[str, Any]:
    return {
        "Scale": helper.create_parameter(scale_attr, [count], x.dtype, default_initializer=Constant(1.0)),
        "Bias": helper.create_parameter(bias_attr, [count], x.dtype, is_bias=True),
    }


def normalize(helper: LayerHelper, op_type: str, inputs: dict[str, Any], attrs: Any, outputs: Any) -> Variable:
    """The op's last output; the others are statistics."""
    *statistics, result = helper.call_many(op_type, inputs, attrs, outputs)
    for each in statistics:
        constant(each)
    return result


def _normalize(helper: LayerHelper, op_type: str, inputs: dict[str, Any], attrs: Any, outputs: Any) -> Variable:
    return helper.append_activation(normalize(helper, op_type, inputs, attrs, outputs))


def normalize_last_axes(
    helper: LayerHelper, x: Variable, shape: list[int], scale: Any, bias: Any, epsilon: float
) -> Variable:
    """Layer normalisation of an input that must end with that shape."""
    first = len(x.shape) - len(shape)
    if first < 0 or any(size not in (wanted, -1) for size, wanted in zip(x.shape[first:], shape)):
        raise ValueError(f"the input, {list(x.shape)}, must end with normalized_shape, {shape}")
    inputs, attrs = {"X": x, "Scale": scale, "Bias": bias}, {"epsilon": epsilon, "begin_norm_axis": first}
    if (results := run_if_eager("layer_norm", inputs, attrs, {"Y": None})) is not NotImplemented:
        return results[0]
    return normalize(helper, "layer_norm", inputs, attrs, ["Mean", "Variance", "Y"])


def create_moving_statistics(
    helper: LayerHelper,
    channels: int,
    dtype: DTypeLike,
    names: tuple[str | None, str | None] = (None, None),
    averaged: bool = True,
) -> list[Any]:
    """The mean and variance that batch normalisation keeps."""
    attrs = [
        ParamAttr(name, Constant(start), trainable=False, do_model_average=averaged)
        for name, start in zip(names, (0.0, 1.0))
    ]
    return [helper.create_parameter(attr, [channels], dtype, stop_gradient=True) for attr in attrs]


def normalize_batch(
    helper: LayerHelper,
    inputs: dict[str, Any],
    attrs: dict[str, Any],
    out: Variable | None = None,
    op_type: str = "batch_norm",
) -> Variable:
    """The op batch_norm. Unless it uses the moving statistics, it updates them."""
    frozen = attrs["use_global_stats"] or (attrs["is_test"] and not attrs.get("trainable_statistics"))
    wanted = dict.fromkeys(["Y"] if frozen else ["Y", "MeanOut", "VarianceOut"])
    if out is None and (results := run_if_eager(op_type, inputs, attrs, wanted)) is not NotImplemented:
        for slot, moved in zip(("Mean", "Variance"), results[1:]):
            inputs[slot]._become(moved, False)
        return results[0]
    outputs = {"MeanOut": inputs["Mean"], "VarianceOut": inputs["Variance"], "SavedMean": None, "SavedVariance": None}
    return normalize(helper, op_type, inputs, attrs, {**outputs, "Y": out})


def _batch_norm(
    helper: LayerHelper,
    x: Variable,
    momentum: float | Variable,
    names: tuple[str | None, str | None],
    averaged: bool,
    in_place: bool,
    **attrs: Any,
) -> Variable:
    if helper.param_attr is False or helper.bias_attr is False:
        raise ValueError(f"{helper.layer_type} needs a scale and a bias; to fix one, give ParamAttr(trainable=False)")
    channels = _channels(helper, x, attrs["data_layout"])
    inputs = _scale_and_bias(helper, x, channels, helper.param_attr, helper.bias_attr)
    inputs["Mean"], inputs["Variance"] = create_moving_statistics(helper, channels, x.dtype, names, averaged)
    tensor, number = split_number(momentum, "MomentumTensor", "momentum")
    result = normalize_batch(helper, {"X": x, **inputs, **tensor}, {**attrs, **number}, x if in_place else None)
    return helper.append_activation(result)


def batch_norm(
    input: Variable,
    act: str | None = None,
    is_test: bool = False,
    momentum: float | Variable = 0.9,
    epsilon: float = 1e-05,
    param_attr: Any = None,
    bias_attr: Any = None,
    data_layout: str = "NCHW",
    in_place: bool = False,
    name: str | None = None,
    moving_mean_name: str | None = None,
    moving_variance_name: str | None = None,
    do_model_average_for_mean_and_var: bool = True,
    use_global_stats: bool = False,
    *,
    fuse_with_relu: bool = False,
) -> Variable:
    """Normalises each channel by the batch's statistics; with `is_test` or `use_global_stats`, by the moving ones."""
    if fuse_with_relu:  # Paddle 1.5 had it, and only its MKL-DNN kernel obeyed.
        raise ValueError("batch_norm: fuse_with_relu must be false; pass act='relu'")
    helper = LayerHelper("batch_norm", param_attr=param_attr, bias_attr=bias_attr, act=act, name=name)
    return _batch_norm(
        helper,
        input,
        momentum,
        (moving_mean_name, moving_variance_name),
        do_model_average_for_mean_and_var,
        in_place,
        epsilon=epsilon,
        is_test=is_test,
        data_layout=data_layout,
        use_global_stats=use_global_stats,
    )


def inplace_abn(
    input: Variable,
    act: str | None = None,
    is_test: bool = False,
    momentum: float | Variable = 0.9,
    epsilon: float = 1e-05,
    param_attr: Any = None,
    bias_attr: Any = None,
    data_layout: str = "NCHW",
    name: str | None = None,
    moving_mean_name: str | None = None,
    moving_variance_name: str | None = None,
    do_model_average_for_mean_and_var: bool = True,
    use_global_stats: bool = False,
    act_alpha: float = 1.0,
) -> Variable:
    """batch_norm followed by "leaky_relu" or "elu". The plan reuses memory by itself, so `input` keeps its value."""
    if act not in (None, "identity", "leaky_relu", "elu"):
        raise ValueError(f"inplace_abn takes 'identity', 'leaky_relu' or 'elu' as act, not {act!r}")
    activation = None if act in (None, "identity") else {"type": act, "alpha": act_alpha}
    helper = LayerHelper("inplace_abn", param_attr=param_attr, bias_attr=bias_attr, act=activation, name=name)
    return _batch_norm(
        helper,
        input,
        momentum,
        (moving_mean_name, moving_variance_name),
        do_model_average_for_mean_and_var,
        False,
        epsilon=epsilon,
        is_test=is_test,
        data_layout=data_layout,
        use_global_stats=use_global_stats,
    )


def layer_norm(
    input: Variable,
    scale: bool = True,
    shift: bool = True,
    begin_norm_axis: int = 1,
    epsilon: float = 1e-05,
    param_attr: Any = None,
    bias_attr: Any = None,
    act: str | None = None,
    name: str | None = None,
) -> Variable:
    """Normalises over the axes from `begin_norm_axis` on, each element of which has its own scale and bias."""
    helper = LayerHelper("layer_norm", act=act, name=name)
    count = _known_count(helper, input, input.shape[begin_norm_axis:]) if scale or shift else 0
    inputs = _scale_and_bias(helper, input, count, param_attr if scale else False, bias_attr if shift else False)
    axis = begin_norm_axis + len(input.shape) if begin_norm_axis < 0 else begin_norm_axis
    attrs = {"epsilon": epsilon, "begin_norm_axis": axis}
    return _normalize(helper, "layer_norm", {"X": input, **inputs}, attrs, ["Mean", "Variance", "Y"])


def _unnamed(helper: LayerHelper, x: Variable, *slots: str) -> dict[str, Variable]:
    return {slot: helper.create_variable(dtype=x.dtype) for slot in slots}


def group_norm(
    input: Variable,
    groups: int,
    epsilon: float = 1e-05,
    param_attr: Any = None,
    bias_attr: Any = None,
    act: str | None = None,
    data_layout: str = "NCHW",
    name: str | None = None,
) -> Variable:
    """Normalises each group of channels of each sample. As in Paddle, a scale or bias exists only if it has an attr."""
    helper = LayerHelper("group_norm", act=act, name=name)
    inputs = _scale_and_bias(
        helper, input, _channels(helper, input, data_layout), param_attr or False, bias_attr or False
    )
    attrs = {"epsilon": epsilon, "groups": groups, "data_layout": data_layout}
    return _normalize(
        helper, "group_norm", {"X": input, **inputs}, attrs, _unnamed(helper, input, "Mean", "Variance", "Y")
    )


def instance_norm(
    input: Variable, epsilon: float = 1e-05, param_attr: Any = None, bias_attr: Any = None, name: str | None = None
) -> Variable:
    """Normalises each channel of each sample."""
    helper = LayerHelper("instance_norm", name=name)
    inputs = {"X": input, **_scale_and_bias(helper, input, _channels(helper, input), param_attr, bias_attr)}
    return _normalize(helper, "instance_norm", inputs, {"epsilon": epsilon}, ["SavedMean", "SavedVariance", "Y"])


def data_norm(
    input: Variable,
    act: str | None = None,
    epsilon: float = 1e-05,
    param_attr: Any = None,
    data_layout: str = "NCHW",
    in_place: bool = False,
    name: str | None = None,
    moving_mean_name: str | None = None,
    moving_variance_name: str | None = None,
    do_model_average_for_mean_and_var: bool = True,
    slot_dim: int = -1,
    sync_stats: bool = False,
    summary_decay_rate: float = 0.9999999,
    enable_scale_and_shift: bool = False,
) -> Variable:
    """Normalises each column by stored sums, whose first values `param_attr` may give as a dict."""
    helper = LayerHelper("data_norm", act=act, name=name)
    given = param_attr if isinstance(param_attr, dict) else {}
    parameters = [
        *([("scale_w", "scale_w", "scale_w", 1.0), ("bias", "bias", "bias", 0.0)] if enable_scale_and_shift else []),
        ("BatchSize", "batch_size", "batch_size", 1e4),
        ("BatchSum", "batch_sum", "batch_sum", 0.0),
        ("BatchSquareSum", "batch_square_sum", "batch_square", 1e4),
    ]
    shape, inputs = [_channels(helper, input, data_layout)], {"X": input}
    for slot, suffix, key, start in parameters:
        attr = ParamAttr(f"{name or 'dn'}.{suffix}", Constant(float(given.get(key, start))))
        inputs[slot] = helper.create_parameter(attr, shape, input.dtype)
    attrs = {
        "epsilon": epsilon,
        "data_layout": data_layout,
        "slot_dim": slot_dim,
        "sync_stats": bool(sync_stats),
        "summary_decay_rate": float(summary_decay_rate),
        "enable_scale_and_shift": enable_scale_and_shift,
    }
    outputs = _unnamed(helper, input, "Means", "Scales")
    outputs.update({"Y": input} if in_place else _unnamed(helper, input, "Y"))
    return _normalize(helper, "data_norm", inputs, attrs, outputs)


def lrn(
    input: Variable,
    n: int = 5,
    k: float = 1.0,
    alpha: float = 0.0001,
    beta: float = 0.75,
    name: str | None = None,
    data_format: str = "NCHW",
) -> Variable:
    """x / (k + alpha * the sum of x^2 over n neighbouring channels)^beta."""
    attrs = {"n": n, "k": k, "alpha": alpha, "beta": beta, "data_format": data_format}
    return _normalize(LayerHelper("lrn", name=name), "lrn", {"X": input}, attrs, ["MidOut", "Out"])


def l2_normalize(x: Variable, axis: int | None, epsilon: float = 1e-12, name: str | None = None) -> Variable:
    """x / sqrt(epsilon + the sum of x^2 along `axis`)."""
    attrs = {"axis": 0 if len(x.shape) == 1 else axis, "epsilon": epsilon}
    result, norm = LayerHelper("l2_normalize", name=name).call_many("norm", {"X": x}, attrs, ["Out", "Norm"])
    constant(norm)
    return result


def spectral_norm(
    weight: Variable, dim: int = 0, power_iters: int = 1, eps: float = 1e-12, name: str | None = None
) -> Variable:
    """The weight divided by an estimate of its greatest singular value, as a matrix whose rows are along `dim`."""
    helper = LayerHelper("spectral_norm", name=name)
    columns = list(weight.shape)
    inputs = {"Weight": weight}
    for slot, sizes in (("U", [columns.pop(dim)]), ("V", columns)):
        shape = [_known_count(helper, weight, sizes)]
        inputs[slot] = helper.create_parameter(None, shape, weight.dtype, False, Normal(), stop_gradient=True)
    attrs = {"dim": dim, "power_iters": power_iters, "eps": eps}
    return helper.call("spectral_norm", inputs, attrs, out=helper.create_variable(dtype=weight.dtype))


def prelu(x: Variable, mode: str, param_attr: Any = None, name: str | None = None) -> Variable:
    """x where it is positive, else a learnt multiple of it: one for "all", or for each "channel" or "element"."""
    helper = LayerHelper("prelu", name=name)
    shape = [1]
    if mode == "channel":
        shape = [1, _channels(helper, x), 1, 1]
    elif mode == "element":
        shape = [1, *x.shape[1:]]
        _known_count(helper, x, shape)
    elif mode != "all":
        raise ValueError(f"mode must be 'all', 'channel' or 'element', not {mode!r}")
    alpha = helper.create_parameter(param_attr, shape, x.dtype, default_initializer=Constant(0.25))
    return helper.call("prelu", {"X": x, "Alpha": alpha}, {"mode": mode})


def affine_channel(
    x: Variable,
    scale: Variable | None = None,
    bias: Variable | None = None,
    data_layout: str = "NCHW",
    name: str | None = None,
    act: str | None = None,
) -> Variable:
    """x * scale + bias, with one of each for a channel."""
    return call(
        "affine_channel", {"X": x, "Scale": scale, "Bias": bias}, {"data_layout": data_layout}, name=name, act=act
    )
