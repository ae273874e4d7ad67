import numpy as np
import pytest

from op_table.losses import log_softmax
from paddle import fluid
from paddle.fluid import layers
from support import check_gradients, close, randn, run, sequences, start, stored, weight

WORDS, END = 5, 1


class Adder(layers.RNNCell):
    """Its logits are tanh(state) plus the input."""

    def call(self, inputs, states):
        logits = layers.tanh(states) + inputs
        return logits, logits


def embed(ids):
    table = np.random.RandomState(3).randn(WORDS, WORDS).astype("float32")
    return fluid.embedding(ids, table.shape, param_attr=weight(table, "table"))


def search(state, beam_size, steps):
    """The best (score, words) from one state; a sentence that has ended repeats its end."""
    beams = [(0.0, [0], state)]
    for _ in range(steps):
        candidates = [(score, [*words, END], h) for score, words, h in beams if words[-1] == END]
        for score, words, h in beams:
            h = np.tanh(h) + stored("table")[words[-1]]
            candidates += [(score + p, [*words, word], h) for word, p in enumerate(log_softmax(h)) if words[-1] != END]
        beams = sorted(candidates, key=lambda each: -each[0])[:beam_size]
    return [(score, words[1:]) for score, words, _ in beams]


@pytest.mark.parametrize("tracks_own_finished", [False, True])
@pytest.mark.parametrize("beam_size", [1, 3, 7])
def test_beam_search_decoder(beam_size, tracks_own_finished):
    decoder = layers.BeamSearchDecoder(Adder(), 0, END, beam_size, embed)
    decoder.tracks_own_finished = tracks_own_finished
    ids, states, lengths = layers.dynamic_decode(decoder, fluid.data("h", [-1, WORDS]), 6, return_length=True)
    assert ids.shape == (-1, -1, beam_size)
    h = randn(4, WORDS) * 3
    ids, scores, own_lengths, lengths = run(ids, states.log_probs, states.lengths, lengths, h=h)
    for row, state in enumerate(h):
        best = search(state, beam_size, ids.shape[1])
        assert ids[row].T.tolist() == [words for _, words in best]
        close(scores[row], [score for score, _ in best])
        assert own_lengths[row].tolist() == [words.index(END) + 1 if END in words else len(words) for _, words in best]
    if tracks_own_finished:
        close(lengths, own_lengths)
        assert ids.shape[1] == 7 or (ids[:, -1] == END).all()


def test_decoding_an_empty_batch():
    ids, _ = layers.dynamic_decode(layers.BeamSearchDecoder(Adder(), 0, END, 2, embed), fluid.data("h", [-1, WORDS]))
    assert run(ids, h=randn(0, WORDS))[0].shape == (0, 1, 2)


def test_tiling_repeats_each_row():
    x = randn(2, 3, 4)
    close(
        run(layers.BeamSearchDecoder.tile_beam_merge_with_batch(fluid.data("x", [-1, -1, 4]), 3), x=x)[0],
        x.repeat(3, 0),
    )


def test_greedy_decoding_leaves_its_arguments_alone():
    h, first = fluid.data("h", [-1, WORDS]), fluid.data("first", [-1], "int64")
    decoder = layers.BasicDecoder(Adder(), layers.GreedyEmbeddingHelper(embed, first, END))
    outputs, _ = layers.dynamic_decode(decoder, h, max_step_num=5, output_time_major=True, is_test=True)
    state = randn(1, WORDS)
    ids, unchanged = run(outputs.sample_ids, h, h=state, first=[0])
    close(unchanged, state)
    want = search(state[0], 1, 6)[0][1]
    assert ids[:, 0].tolist() == want[: want.index(END) + 1 if END in want else 6]


def test_sampling_follows_the_tempered_softmax_and_changes_each_step():
    logits = np.float32([0, 2, 4])
    helper = layers.SampleEmbeddingHelper(
        lambda ids: layers.assign(np.tile(logits, (500, 1))), fluid.data("first", [500], "int64"), 9, 2.0, seed=1
    )
    outputs, _ = layers.dynamic_decode(
        layers.BasicDecoder(lambda x, h: (x, h), helper), layers.zeros([500], "float32"), 9
    )
    (ids,) = run(outputs.sample_ids, first=np.zeros(500, "int64"))
    assert ids.shape == (500, 10)
    assert (ids[:, 0] != ids[:, 1]).any()
    close(np.bincount(ids.ravel()) / 5000, np.exp(log_softmax(logits / 2)), 0.02)


def test_training_helper_with_imputed_states_and_gradients():
    x, h = fluid.data("x", [-1, 4, 2], "float64"), fluid.data("h", [-1, 2], "float64")
    x.stop_gradient = h.stop_gradient = False
    decoder = layers.BasicDecoder(Adder(), layers.TrainingHelper(x, fluid.data("lengths", [-1], "int32")))
    outputs, state, lengths = layers.dynamic_decode(decoder, h, impute_finished=True, return_length=True)
    feed = {"x": np.random.randn(3, 4, 2), "h": np.random.randn(3, 2), "lengths": np.int32([4, 0, 2])}
    logits, final, counted = run(outputs.cell_outputs, state, lengths, **feed)
    assert counted.tolist() == [4, 0, 2]
    close(logits[:, 0], np.tanh(feed["h"]) + feed["x"][:, 0])
    close(final, [logits[0, 3], feed["h"][1], logits[2, 1]])
    check_gradients(layers.reduce_sum(layers.sin(outputs.cell_outputs)) + layers.reduce_sum(state), [x, h], feed)


def test_beam_search_in_a_loop_over_sequences():
    step, limit = layers.fill_constant([1], "int64", 0), layers.fill_constant([1], "int64", 6)
    ids = layers.array_write(fluid.data("ids", [-1, 1], "int64", 2), step)
    scores = layers.array_write(fluid.data("scores", [-1, 1], "float32", 2), step)
    state = layers.assign(fluid.data("h", [-1, WORDS]))
    more = layers.less_than(step, limit)
    with layers.While(more).block():
        last_ids, last_scores = layers.array_read(ids, step), layers.array_read(scores, step)
        logits, _ = Adder()(embed(layers.reshape(last_ids, [-1])), state)
        probabilities = layers.lod_reset(layers.softmax(logits), last_ids)
        best, best_scores, parents = layers.beam_search(
            last_ids, last_scores, None, probabilities, 3, END, is_accumulated=False, return_parent_idx=True
        )
        layers.assign(layers.gather(logits, parents), state)
        layers.array_write(best, layers.increment(step), ids)
        layers.array_write(best_scores, step, scores)
        layers.logical_and(layers.less_than(step, limit), layers.logical_not(layers.is_empty(best)), out=more)
    h, ones = randn(4, WORDS) * 3, [1] * 4
    feed = {
        "ids": sequences(np.zeros((4, 1), "int64"), ones, ones),
        "scores": sequences(np.zeros((4, 1), "float32"), ones, ones),
    }
    results = layers.beam_search_decode(ids, scores, 3, END)
    words, totals = start().run(feed={**feed, "h": h}, fetch_list=results, return_numpy=False)
    want = [
        (score, [0, *each[: each.index(END) + 1 if END in each else 6]])
        for row in h
        for score, each in search(row, 3, 6)
    ]
    assert words.recursive_sequence_lengths() == [[3] * 4, [len(each) for _, each in want]]
    assert np.array(words).tolist() == [word for _, each in want for word in each]
    close(np.array(totals)[np.array(totals.lod()[1][1:]) - 1], [score for score, _ in want])


@pytest.mark.parametrize(
    ("second", "message"),
    [([[2]], "two LoD levels"), ([[2], [1, 1]], "a prefix for each row"), ([[1, 0], [2]], "as many sources")],
)
def test_steps_that_do_not_fit_together_are_refused(second, message):
    steps = {"a": sequences(np.int64([[0]]), [1], [1]), "b": sequences(np.int64([[2], [3]]), *second)}
    ids = scores = None
    for step, name in enumerate(steps):
        x, index = fluid.data(name, [-1, 1], "int64", 2), layers.fill_constant([1], "int64", step)
        ids, scores = layers.array_write(x, index, ids), layers.array_write(x.astype("float32"), index, scores)
    with pytest.raises(fluid.core.EnforceNotMet, match=message):
        run(*layers.beam_search_decode(ids, scores, 2, END), **steps)
