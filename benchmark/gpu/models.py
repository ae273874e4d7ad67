"""Each model takes an engine's layers, and gives a loss or a result. Weights and inputs are those of `cases`."""

from __future__ import annotations

from typing import Any

from workloads.programs import cases as c

WORDS, TAGS = 10_000, 64


def _tag_scores(e: Any, batch: int) -> tuple[Any, list[int]]:
    lengths = c.lengths(batch)
    x = e.embed(e.sequences("words", WORDS, lengths), WORDS, 128)
    for n in range(2):
        x = e.bidirectional_lstm(x, f"lstm{n}", 128, lengths)
    return e.dense(x, "out", TAGS), lengths


def tagger_inference(e: Any, batch: int = 32) -> Any:
    """Two bidirectional LSTM layers over ragged sentences."""
    scores, lengths = _tag_scores(e, batch)
    return e.rows(e.tanh(scores), lengths)


def tagger_train(e: Any, batch: int = 32) -> Any:
    """An SGD step of the same."""
    scores, lengths = _tag_scores(e, batch)
    return e.cross_entropy(e.rows(scores, lengths), e.fed("tags", c.integers("tags", TAGS, sum(lengths), 1)))


def decoder_inference(e: Any, batch: int = 16) -> Any:
    """A loop of 50 steps with a cell of the user's own, which attends to a memory."""
    width = 128
    memory = e.fed("memory", c.reals("memory", batch, 32, width))

    def step(x: Any, h: Any) -> Any:
        weights = e.softmax(e.matmul(e.reshape(h, [batch, 1, width]), e.transpose(memory, [0, 2, 1])))
        joined = e.concat([x, h, e.reshape(e.matmul(weights, memory), [batch, width])])
        gate = e.sigmoid(e.dense(joined, "gate", width))
        return h + gate * (e.tanh(e.dense(joined, "candidate", width)) - h)

    return e.scan(step, e.fed("x", c.reals("x", 50, batch, width)), e.fed("start", c.reals("start", batch, width)))


def resnet50_train(e: Any, batch: int = 32) -> Any:
    """An SGD step of ResNet-50 on images of 224 by 224."""

    def unit(x: Any, name: str, filters: int, size: int, stride: int = 1) -> Any:
        return e.batch_norm(e.conv(x, name, filters, size, stride), name)

    x = e.max_pool(e.relu(unit(e.fed("images", c.reals("images", batch, 3, 224, 224)), "stem", 64, 7, 2)))
    for stage, blocks in enumerate((3, 4, 6, 3)):
        for block in range(blocks):
            name, width, stride = f"block{stage}{block}", 64 << stage, 2 if stage and not block else 1
            y = e.relu(unit(e.relu(unit(x, f"{name}a", width, 1)), f"{name}b", width, 3, stride))
            x = e.relu(unit(y, f"{name}c", 4 * width, 1) + (x if block else unit(x, f"{name}d", 4 * width, 1, stride)))
    labels = e.fed("labels", c.integers("labels", 1000, batch, 1))
    return e.cross_entropy(e.dense(e.mean_pool(x), "out", 1000), labels)


def transformer_train(e: Any, batch: int = 32) -> Any:
    """An SGD step of a six-layer encoder of width 512, on 128 tokens."""
    tokens, width, heads = 128, 512, 8
    x = e.embed(e.fed("words", c.integers("words", WORDS, batch * tokens, 1)), WORDS, width)
    for n in range(6):
        parts = [e.reshape(e.dense(x, f"{part}{n}", width), [batch, tokens, heads, width // heads]) for part in "qkv"]
        mixed = e.reshape(e.attention(*parts), [batch * tokens, width])
        x = e.layer_norm(x + e.dense(mixed, f"o{n}", width), f"first{n}")
        x = e.layer_norm(x + e.dense(e.relu(e.dense(x, f"up{n}", 4 * width)), f"down{n}", width), f"second{n}")
    return e.cross_entropy(e.dense(x, "out", WORDS), e.fed("labels", c.integers("labels", WORDS, batch * tokens, 1)))


MODELS = {
    model.__name__: model
    for model in (tagger_inference, tagger_train, decoder_inference, resnet50_train, transformer_train)
}
