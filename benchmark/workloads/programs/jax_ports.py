"""The same programs as a JAX user would write them: padded, compiled whole, with their inputs already on the device."""

from __future__ import annotations

import functools
from typing import Any, Callable

import jax
import jax.numpy as jnp
import numpy as np

from . import cases as c


class Weights(dict):
    """Makes each weight when it is first asked for."""

    def __call__(self, name: str, *shape: int) -> Any:
        if name not in self:
            self[name] = c.weight(name, *shape)
        return self[name]

    def dense(self, x: Any, name: str, size: int) -> Any:
        return x @ self(f"{name}_w", x.shape[-1], size) + self(f"{name}_b", size)


def weights_of(function: Callable[..., Any], *inputs: Any) -> dict[str, Any]:
    made = Weights()
    jax.eval_shape(functools.partial(function, made), *inputs)
    return jax.device_put(dict(made))


def inference(function: Callable[..., Any], *inputs: Any) -> c.Step:
    w, inputs = weights_of(function, *inputs), jax.device_put(inputs)
    compiled = jax.jit(lambda *inputs: function(Weights(w), *inputs))
    return lambda: np.asarray(compiled(*inputs))


def stepping(update: Callable[..., Any], state: Any, *inputs: Any) -> c.Step:
    """`update` gives the loss and the next state, which takes over the last one's memory."""
    compiled, inputs = jax.jit(update, donate_argnums=0), jax.device_put(inputs)

    def step() -> Any:
        nonlocal state
        loss, state = compiled(state, *inputs)
        return np.asarray(loss)

    return step


def with_adam(loss: Callable[..., Any], *inputs: Any) -> c.Step:
    def update(state: Any, *inputs: Any) -> Any:
        w, m, v, t = state
        value, g = jax.value_and_grad(lambda w: loss(Weights(w), *inputs))(w)
        m = {name: 0.9 * m[name] + 0.1 * g[name] for name in w}
        v = {name: 0.999 * v[name] + 0.001 * g[name] ** 2 for name in w}
        rate = c.RATE * jnp.sqrt(1 - 0.999**t) / (1 - 0.9**t)
        return value, ({name: w[name] - rate * m[name] / (jnp.sqrt(v[name]) + 1e-8) for name in w}, m, v, t + 1)

    w = weights_of(loss, *inputs)
    m, v = ({name: jnp.zeros_like(value) for name, value in w.items()} for _ in range(2))
    return stepping(update, (w, m, v, jnp.float32(1)), *inputs)


def with_sparse_sgd(loss: Callable[..., Any], shapes: dict[str, tuple[int, int]], ids: Any, *inputs: Any) -> c.Step:
    """`loss` gets the rows of each table, and only those rows are updated."""

    def update(state: Any, ids: Any, *inputs: Any) -> Any:
        w, tables = state
        rows = {name: table[ids] for name, table in tables.items()}
        value, (g, by_row) = jax.value_and_grad(lambda w, rows: loss(Weights(w), rows, *inputs), (0, 1))(w, rows)
        tables = {name: table.at[ids].add(-c.RATE * by_row[name]) for name, table in tables.items()}
        return value, ({name: w[name] - c.RATE * g[name] for name in w}, tables)

    tables = {name: jnp.asarray(c.weight(name, *shape)) for name, shape in shapes.items()}
    w = weights_of(loss, {name: table[ids] for name, table in tables.items()}, *inputs)
    return stepping(update, (w, tables), ids, *inputs)


def with_tables(loss: Callable[..., Any], shapes: dict[str, tuple[int, int]], ids: Any, *inputs: Any) -> c.Step:
    def whole(w: Weights, ids: Any, *inputs: Any) -> Any:
        return loss(w, {name: jnp.asarray(w(name, *shape))[ids] for name, shape in shapes.items()}, *inputs)

    return inference(whole, ids, *inputs)


def pick(values: Any, ids: Any) -> Any:
    return jnp.take_along_axis(values, ids, -1)


def padded(name: str, limit: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Ids, and which of them exist."""
    lengths = c.lengths(count)
    live = np.arange(max(lengths)) < np.array(lengths)[:, None]
    ids = np.zeros(live.shape, "int32")
    ids[live] = c.integers(name, limit, sum(lengths))
    return ids, live


def transformer(trains: bool) -> c.Step:
    def loss(w: Weights, words: Any, labels: Any) -> Any:
        def normalized(x: Any, name: str) -> Any:
            return jax.nn.standardize(x) * w(f"{name}_scale", c.WIDTH) + w(f"{name}_shift", c.WIDTH)

        x = jnp.asarray(w("table", c.WORDS, c.WIDTH))[words.ravel()]
        for n in range(c.LAYERS):
            q, k, v = (w.dense(x, f"{part}{n}", c.WIDTH).reshape(*words.shape, c.HEADS, -1) for part in "qkv")
            weights = jax.nn.softmax(jnp.einsum("bqhd,bkhd->bhqk", q, k) * q.shape[-1] ** -0.5)
            mixed = jnp.einsum("bhqk,bkhd->bqhd", weights, v).reshape(x.shape)
            x = normalized(x + w.dense(mixed, f"o{n}", c.WIDTH), f"first{n}")
            wide = jax.nn.relu(w.dense(x, f"up{n}", 4 * c.WIDTH))
            x = normalized(x + w.dense(wide, f"down{n}", c.WIDTH), f"second{n}")
        return -pick(jax.nn.log_softmax(w.dense(x, "out", c.WORDS)), labels.reshape(-1, 1)).mean()

    return (with_adam if trains else inference)(
        loss, *(c.integers(name, c.WORDS, c.SENTENCES, c.TOKENS) for name in ("words", "labels"))
    )


def beam_search(trains: bool) -> c.Step:
    def decode(w: Weights, memory: Any) -> Any:
        def affine(x: Any, h: Any, part: str, size: int) -> Any:
            return jnp.concatenate([x, h], -1) @ w(f"gru_w_{part}", 3 * c.WIDTH, size) + w(f"gru_b_{part}", size)

        def step(state: Any, _: None) -> Any:
            h, words, totals, ended = state
            context = jax.nn.softmax(h @ memory.swapaxes(1, 2)) @ memory
            x = jnp.concatenate([jnp.asarray(w("table", c.WORDS, c.WIDTH))[words], context], -1)
            reset, update = jnp.split(jax.nn.sigmoid(affine(x, h, "gate", 2 * c.WIDTH)), 2, -1)
            h = update * h + (1 - update) * jnp.tanh(affine(x, reset * h, "candidate", c.WIDTH))
            only_end = jnp.where(jnp.arange(c.WORDS) == c.END, 0, -1e9)
            scores = jnp.where(ended[..., None], only_end, jax.nn.log_softmax(w.dense(h, "out", c.WORDS)))
            totals, best = jax.lax.top_k((totals[..., None] + scores).reshape(c.SOURCES, -1), c.BEAM)
            parents, words = jnp.divmod(best, c.WORDS)
            h = jnp.take_along_axis(h, parents[..., None], 1)
            return (h, words, totals, pick(ended, parents) | (words == c.END)), (words, parents)

        beams = jnp.tile(jnp.arange(c.BEAM), (c.SOURCES, 1))
        h = jnp.repeat(memory.mean(1, keepdims=True), c.BEAM, 1)
        first = (h, 0 * beams + c.START, jnp.where(beams == 0, 0, jnp.float32(-1e9)), beams < 0)
        tree = jax.lax.scan(step, first, length=c.STEPS)[1]
        words = jax.lax.scan(lambda at, row: (pick(row[1], at), pick(row[0], at)), beams, tree, reverse=True)[1]
        return words.swapaxes(0, 1)

    return inference(decode, c.reals("memory", c.SOURCES, c.TOKENS, c.WIDTH))


def text_cnn(trains: bool) -> c.Step:
    def loss(w: Weights, words: Any, live: Any, labels: Any) -> Any:
        x = jnp.asarray(w("table", c.WORDS, c.WIDTH))[words] * live[..., None]
        pooled = []
        for n in c.WINDOWS:
            wider = jnp.pad(x, [(0, 0), (n // 2, n // 2), (0, 0)])
            windows = jnp.concatenate([wider[:, i : i + x.shape[1]] for i in range(n)], -1)
            found = w.dense(windows.reshape(words.size, -1), f"c{n}", c.WIDTH).reshape(x.shape)
            pooled.append(jnp.tanh(jnp.where(live[..., None], found, -jnp.inf).max(1)))
        return -pick(jax.nn.log_softmax(w.dense(jnp.hstack(pooled), "out", 2)), labels).mean()

    return (with_adam if trains else inference)(
        loss, *padded("words", c.WORDS, c.REVIEWS), c.integers("labels", 2, c.REVIEWS, 1)
    )


def wide_deep(trains: bool) -> c.Step:
    def loss(w: Weights, rows: Any, labels: Any) -> Any:
        x = rows["deep_table"].reshape(c.CLICKS, -1)
        for n, size in enumerate(c.TOWER):
            x = jax.nn.relu(w.dense(x, f"tower{n}", size))
        logits = w.dense(x, "out", 1) + rows["wide_table"].sum(1)
        return (jax.nn.softplus(logits) - logits * labels).mean()

    ids = np.hstack([c.integers(f"slot{n}", c.FEATURES, c.CLICKS, 1) for n in range(c.SLOTS)])
    shapes = {"deep_table": (c.FEATURES, c.FEATURE_WIDTH), "wide_table": (c.FEATURES, 1)}
    return (with_sparse_sgd if trains else with_tables)(loss, shapes, ids, c.integers("labels", 2, c.CLICKS, 1))


def crf(trains: bool) -> c.Step:
    def loss(w: Weights, rows: Any, tags: Any, live: Any) -> Any:
        hidden = jnp.tanh(w.dense(rows["table"].reshape(tags.size, -1), "hidden", c.WIDTH))
        emissions = w.dense(hidden, "out", c.TAGS).reshape(*tags.shape, -1)
        transitions = jnp.asarray(w("transitions", c.TAGS + 2, c.TAGS))
        first, last, moves, odds = transitions[0], transitions[1], transitions[2:], jnp.exp(transitions[2:])

        def step(totals: Any, row: Any) -> Any:
            peak = jax.lax.stop_gradient(totals.max(1, keepdims=True))
            return jnp.where(row[1][:, None], jnp.log(jnp.exp(totals - peak) @ odds) + peak + row[0], totals), None

        totals = jax.lax.scan(step, first + emissions[:, 0], (emissions.swapaxes(0, 1)[1:], live.T[1:]))[0]
        path = (pick(emissions, tags[..., None])[..., 0] * live).sum(1) + first[tags[:, 0]]
        path += (moves[tags[:, :-1], tags[:, 1:]] * live[:, 1:]).sum(1) + last[
            pick(tags, live.sum(1)[:, None] - 1)[:, 0]
        ]
        return (jax.nn.logsumexp(totals + last, 1) - path).mean()

    words = padded("words", c.WORDS, c.TAGGED)[0]
    return (with_sparse_sgd if trains else with_tables)(
        loss, {"table": (c.WORDS, c.WIDTH)}, words, *padded("tags", c.TAGS, c.TAGGED)
    )


def branching_loop(trains: bool) -> c.Step:
    def run(w: Weights, start: Any) -> Any:
        def turn(i: Any, h: Any) -> Any:
            high, low = (lambda name=name: jnp.tanh(w.dense(h, name, c.STATE)) for name in ("high", "low"))
            mixed = jax.lax.cond(h.sum() > 0, high, low)
            return jax.lax.cond(i % 3 == 0, lambda: mixed + start, lambda: mixed * 0.5)

        return jax.lax.fori_loop(0, c.TURNS, turn, start)

    return inference(run, c.reals("start", 1, c.STATE))
