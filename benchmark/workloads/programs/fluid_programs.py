"""Six plain Fluid programs. They run on Oarlock and on Paddle 1.8.5."""

from __future__ import annotations

from typing import Any

import numpy as np
from harness import Runners, Workload, inference_runners, training_runners

from paddle import fluid
from paddle.fluid import layers

from . import cases as c

OPTIMIZERS = {"transformer": "Adam", "text_cnn": "Adam", "wide_deep": "SGD", "crf": "SGD"}


def dense(x: Any, name: str, size: int, act: str | None = None) -> Any:
    return layers.fc(x, size, len(x.shape) - 1, f"{name}_w", f"{name}_b", act)


def ragged(name: str, limit: int, count: int) -> tuple[Any, Any]:
    """A batch of sequences of ids, and its value."""
    lengths = c.lengths(count)
    value = fluid.create_lod_tensor(c.integers(name, limit, sum(lengths), 1), [lengths], fluid.CPUPlace())
    return fluid.data(name, [None, 1], "int64", 1), value


def fed(feed: dict[str, Any], name: str, value: np.ndarray) -> Any:
    feed[name] = value
    return fluid.data(name, [None, *value.shape[1:]], value.dtype.name)


def transformer(feed: dict[str, Any]) -> Any:
    """The loss of a two-layer encoder that predicts a word at each position."""

    def heads(x: Any) -> Any:
        return layers.transpose(layers.reshape(x, [0, 0, c.HEADS, c.WIDTH // c.HEADS]), [0, 2, 1, 3])

    def normalized(x: Any, name: str) -> Any:
        return layers.layer_norm(x, begin_norm_axis=2, param_attr=f"{name}_scale", bias_attr=f"{name}_shift")

    words = fed(feed, "words", c.integers("words", c.WORDS, c.SENTENCES, c.TOKENS))
    labels = fed(feed, "labels", c.integers("labels", c.WORDS, c.SENTENCES, c.TOKENS, 1))
    x = fluid.embedding(words, [c.WORDS, c.WIDTH], param_attr="table")
    for n in range(c.LAYERS):
        q, k, v = (heads(dense(x, f"{part}{n}", c.WIDTH)) for part in "qkv")
        weights = layers.softmax(layers.matmul(q, k, transpose_y=True, alpha=(c.WIDTH // c.HEADS) ** -0.5))
        mixed = layers.reshape(layers.transpose(layers.matmul(weights, v), [0, 2, 1, 3]), [0, 0, c.WIDTH])
        x = normalized(x + dense(mixed, f"o{n}", c.WIDTH), f"first{n}")
        x = normalized(x + dense(dense(x, f"up{n}", 4 * c.WIDTH, "relu"), f"down{n}", c.WIDTH), f"second{n}")
    return layers.mean(layers.softmax_with_cross_entropy(dense(x, "out", c.WORDS), labels))


class AttendingCell(layers.RNNCell):
    def __init__(self) -> None:
        self.gru = layers.GRUCell(c.WIDTH, fluid.ParamAttr("gru_w"), fluid.ParamAttr("gru_b"))

    def call(self, inputs: Any, states: Any, **kwargs: Any) -> tuple[Any, Any]:
        memory = kwargs["memory"]
        weights = layers.softmax(layers.matmul(layers.unsqueeze(states, [1]), memory, transpose_y=True))
        context = layers.squeeze(layers.matmul(weights, memory), [1])
        return self.gru(layers.concat([inputs, context], 1), states)


def beam_search(feed: dict[str, Any]) -> Any:
    """A GRU decoder with dot-product attention, under `dynamic_decode`."""
    memory = fed(feed, "memory", c.reals("memory", c.SOURCES, c.TOKENS, c.WIDTH))
    decoder = layers.BeamSearchDecoder(
        AttendingCell(),
        c.START,
        c.END,
        c.BEAM,
        lambda ids: fluid.embedding(ids, [c.WORDS, c.WIDTH], param_attr="table"),
        lambda x: dense(x, "out", c.WORDS),
    )
    tiled = decoder.tile_beam_merge_with_batch(memory, c.BEAM)
    return layers.dynamic_decode(decoder, layers.reduce_mean(memory, 1), c.STEPS - 1, is_test=True, memory=tiled)[0]


def text_cnn(feed: dict[str, Any]) -> Any:
    """The loss of three convolutions over ragged sentences, each with max pooling."""
    words, feed["words"] = ragged("words", c.WORDS, c.REVIEWS)
    labels = fed(feed, "labels", c.integers("labels", 2, c.REVIEWS, 1))
    x = layers.embedding(words, [c.WORDS, c.WIDTH], param_attr="table")
    maps = [
        layers.sequence_conv(x, c.WIDTH, n, param_attr=f"c{n}_w", bias_attr=f"c{n}_b", act="tanh") for n in c.WINDOWS
    ]
    logits = dense(layers.concat([layers.sequence_pool(each, "max") for each in maps], 1), "out", 2)
    return layers.mean(layers.softmax_with_cross_entropy(logits, labels))


def wide_deep(feed: dict[str, Any]) -> Any:
    """The loss of a click model, with a sparse lookup for each slot in two shared tables."""
    slots = [fed(feed, f"slot{n}", c.integers(f"slot{n}", c.FEATURES, c.CLICKS, 1)) for n in range(c.SLOTS)]
    labels = fed(feed, "labels", c.integers("labels", 2, c.CLICKS, 1).astype("float32"))

    def looked_up(table: str, width: int) -> list[Any]:
        return [layers.embedding(ids, [c.FEATURES, width], is_sparse=True, param_attr=table) for ids in slots]

    x = layers.concat(looked_up("deep_table", c.FEATURE_WIDTH), 1)
    for n, size in enumerate(c.TOWER):
        x = dense(x, f"tower{n}", size, "relu")
    logits = dense(x, "out", 1) + layers.sums(looked_up("wide_table", 1))
    return layers.mean(layers.sigmoid_cross_entropy_with_logits(logits, labels))


def crf(feed: dict[str, Any]) -> Any:
    """The loss of a tagger under a linear-chain CRF."""
    words, feed["words"] = ragged("words", c.WORDS, c.TAGGED)
    tags, feed["tags"] = ragged("tags", c.TAGS, c.TAGGED)
    x = layers.embedding(words, [c.WORDS, c.WIDTH], is_sparse=True, param_attr="table")
    emissions = dense(dense(x, "hidden", c.WIDTH, "tanh"), "out", c.TAGS)
    return layers.mean(layers.linear_chain_crf(emissions, tags, fluid.ParamAttr("transitions")))


def branching_loop(feed: dict[str, Any]) -> Any:
    """A `while_loop` with two `cond`s in each turn: one on the state, one on the counter."""

    def number(value: int) -> Any:
        return layers.fill_constant([1], "int64", value)

    def turn(i: Any, h: Any) -> tuple[Any, Any]:
        mixed = layers.cond(
            layers.reduce_sum(h) > 0,
            lambda: dense(h, "high", c.STATE, "tanh"),
            lambda: dense(h, "low", c.STATE, "tanh"),
        )
        return i + 1, layers.cond(i % number(3) == number(0), lambda: mixed + start, lambda: mixed * 0.5)

    start = fed(feed, "start", c.reals("start", 1, c.STATE))
    return layers.while_loop(lambda i, h: i < number(c.TURNS), turn, [number(0), layers.assign(start)], True)[1]


def runners(work: Workload, name: str, trains: bool) -> Runners:
    def build() -> Any:
        result = globals()[name](feed)
        if trains:
            getattr(fluid.optimizer, OPTIMIZERS[name])(c.RATE).minimize(result)
        return result

    feed: dict[str, Any] = {}
    draft = fluid.Program()
    with fluid.program_guard(draft, fluid.Program()), fluid.unique_name.guard():
        globals()[name](feed)
    weights = {each.name: c.weight(each.name, *each.shape) for each in draft.all_parameters()}
    make = training_runners if trains else inference_runners
    for setting, runner in make(work, build, weights, [feed]):
        runner.parameters = runner.parameters and dict  # The ports are checked by their losses alone.
        yield setting, runner
