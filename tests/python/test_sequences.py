"""The layers over sequences. Their ops' values and gradients are tested through op_table."""

import numpy as np
import pytest

from paddle import fluid
from paddle.fluid import layers
from support import check_gradients, close, randn, run, sequences, start, stored, weight


def rows(name, width, dtype="float32"):
    return fluid.data(name, [None, width], dtype, lod_level=1)


def ids(*batch):
    return sequences(np.int64([id for each in batch for id in each]).reshape(-1, 1), [len(each) for each in batch])


def parameters():
    return {each.name: list(each.shape) for each in fluid.default_main_program().all_parameters()}


def test_parameters_have_paddles_names_and_shapes():
    x, state, steps = rows("x", 12), fluid.data("state", [None, 4]), fluid.data("steps", [7, None, 5])
    initial = fluid.data("initial", [4, None, 3])
    layers.sequence_conv(x, 5, 4)
    layers.row_conv(x, 2)
    layers.dynamic_lstmp(x, 12, 2)
    layers.dynamic_lstmp(x, 12, 2, param_attr="cell", bias_attr="bias", use_peepholes=False)
    layers.gru_unit(x, state, 12)
    layers.lstm_unit(x, state, state)
    layers.lstm(steps, initial, initial, 9, 3, 2, is_bidirec=True)
    layers.linear_chain_crf(x, rows("label", 1, "int64"))
    assert parameters() == {
        "sequence_conv_0.w_0": [48, 5],
        "sequence_conv_0.b_0": [5],
        "row_conv_0.w_0": [3, 12],
        "lstmp_0.w_0": [2, 12],
        "lstmp_0.w_1": [3, 2],
        "lstmp_0.b_0": [1, 21],
        "cell": [2, 12],
        "cell_proj": [3, 2],
        "bias": [1, 12],
        "gru_unit_0.w_0": [4, 12],
        "gru_unit_0.b_0": [1, 12],
        "fc_0.w_0": [16, 16],
        "fc_0.b_0": [16],
        "cudnn_lstm_0.w_0": [504],
        "linear_chain_crf_0.w_0": [14, 12],
    }


def test_padding_masking_and_unpadding():
    x = rows("x", 1)
    padded, lengths = layers.sequence_pad(x, layers.fill_constant([1], "float32", -1))
    masks = [layers.sequence_mask(lengths, steps, "float32") for steps in (None, 2, layers.shape(padded)[1])]
    again = layers.sequence_pool(layers.sequence_unpad(padded, lengths), "sum")
    got = run(padded, *masks, again, x=sequences(np.float32([[1], [2], [3], [4]]), [1, 0, 3]))
    close(got[0][..., 0], [[1, -1, -1], [-1, -1, -1], [2, 3, 4]])
    for mask, steps in zip(got[1:4], (3, 2, 3)):
        close(mask, got[0][:, :steps, 0] > 0)
    close(got[4], [[1], [0], [9]])


def test_layers_that_rearrange_rows():
    x, each = rows("x", 1, "int64"), layers.fill_constant([2, 1], "int64", 1)
    results = {
        (2, 1, 4, 3): layers.sequence_reverse(x),
        (1, 2, 1, 2, 3, 4, 3, 4): layers.sequence_concat([x, x]),
        (2, 4): layers.sequence_slice(x, each, each),
        (1, 2, 2, 9, 3, 4, 4, 9): layers.sequence_enumerate(x, 2, 9),
        (1, 1, 3, 3): layers.sequence_expand_as(layers.sequence_first_step(x), x),
        (1, 2, 3, 4): layers.sequence_last_step(layers.sequence_reshape(x, 2)),
        (0, 1, 2, 0, 0, 0, 0, 0, 3, 4): layers.sequence_scatter(layers.zeros([2, 5], "int64"), x, x),
    }
    got = start().run(feed={"x": ids([1, 2], [3, 4])}, fetch_list=list(results.values()), return_numpy=False)
    assert [tuple(np.array(each).ravel()) for each in got] == list(results)


@pytest.mark.parametrize(("first", "expected"), [(None, [0, 0, 1]), (0, [1, 2, 3]), (1, [2, 3, 0])])
def test_where_a_convolutions_window_starts(first, expected):
    picks_first = weight(np.float32([[1], [0], [0], [0]]))
    y = layers.sequence_conv(rows("x", 1), 1, 4, padding_start=first, param_attr=picks_first)
    (got,) = run(layers.lod_reset(y, target_lod=[0, 3]) + 0, x=sequences(np.float32([[1], [2], [3]]), [3]))
    close(np.array(got).ravel(), expected)


def test_image_padding_may_be_given_for_each_axis():
    windows = layers.im2sequence(fluid.data("x", [None, 1, 1, 2]), padding=[0, 1])
    (got,) = run(layers.sequence_pad(windows, layers.zeros([1], "float32"))[0], x=np.float32([[[[5, 6]]]]))
    close(got.ravel(), [0, 5, 6, 0])


def test_the_first_of_equal_maxima_gets_the_gradient():
    x = rows("x", 1)
    x.stop_gradient = False
    (slope,) = fluid.gradients(layers.reduce_sum(layers.sequence_pool(x, "max")), x)
    feed = {"x": sequences(np.float32([[1], [2], [2], [3], [np.nan]]), [3, 2])}
    (got,) = start().run(feed=feed, fetch_list=[slope], return_numpy=False)
    close(np.array(got).ravel(), [0, 1, 0, 0, 1])


def test_gru_unit_in_a_loop_is_dynamic_gru():
    x = rows("x", 6, "float64")
    x.stop_gradient = False
    rnn = layers.DynamicRNN()
    with rnn.block():
        step = rnn.step_input(x)
        state = rnn.memory(shape=[2], dtype="float64")
        new, _, _ = layers.gru_unit(step, state, 6, "w", "b")
        rnn.update_memory(state, new)
        rnn.output(new)
    sums = [layers.sequence_pool(each, "sum") for each in (rnn(), layers.dynamic_gru(x, 2, "w", "b"))]
    feed = {"x": sequences(np.random.randn(7, 6), [2, 4, 1])}
    close(*run(*sums, **feed))
    check_gradients(layers.reduce_sum(layers.sin(sums[0])), [x], feed)


def test_a_projection_gets_the_cells_activation_as_in_paddle():
    x = rows("x", 8)
    same = layers.dynamic_lstmp(x, 8, 3, "w", "b")[0]
    with pytest.warns(UserWarning, match="gets tanh, not relu"):
        other = layers.dynamic_lstmp(x, 8, 3, "w", "b", proj_activation="relu")[0]
    close(*run(*map(layers.sequence_last_step, (same, other)), x=sequences(randn(4, 8), [4])))


def dropped_lstm(seed):
    x, initial = fluid.data("x", [3, 2, 4], "float64"), layers.zeros([4, 2, 5], "float64")
    x.stop_gradient = False
    uniform = fluid.initializer.Uniform(-1, 1, seed=1)
    return x, layers.lstm(x, initial, initial, 3, 5, 2, 0.5, True, default_initializer=uniform, seed=seed)[0]


def test_dropout_between_lstm_layers_is_new_each_run_and_off_for_tests():
    _, y = dropped_lstm(seed=0)
    test = fluid.default_main_program().clone(for_test=True)
    executor, feed = start(), {"x": np.random.randn(3, 2, 4)}
    first, second, tested, again = (executor.run(each, feed, [y.name])[0] for each in (None, None, test, test))
    assert (first != 0).all()
    assert not np.allclose(first, second)
    assert not np.allclose(first, tested)
    close(tested, again)


def test_lstm_gradient_uses_its_runs_dropout_mask():
    def first_run(value):
        with fluid.program_guard(fluid.Program(), fluid.Program()):
            x, y = dropped_lstm(seed=7)
            loss = layers.reduce_sum(layers.sin(y))
            return run(loss, *fluid.gradients(loss, x), x=value)

    value, step = np.random.randn(3, 2, 4), 1e-6 * np.random.randn(3, 2, 4)
    change = first_run(value + step)[0] - first_run(value - step)[0]
    close(change / 2e-6, [(first_run(value)[1] * step).sum() / 1e-6])


def test_a_tagger_learns_what_only_the_context_tells():
    words, tags = rows("words", 1, "int64"), rows("tags", 1, "int64")
    hidden = layers.dynamic_gru(layers.embedding(words, [2, 24]), 8, is_reverse=True)
    emission = layers.fc(hidden, 2)
    fluid.optimizer.Adam(0.1).minimize(layers.mean(layers.linear_chain_crf(emission, tags, "crf")))
    scores = layers.chunk_eval(layers.crf_decoding(emission, "crf"), tags, "plain", 1)
    batch = [np.random.randint(0, 2, length) for length in range(12)]
    feed = {"words": ids(*batch), "tags": ids(*(np.append(each, 0)[1:] for each in batch))}
    executor = start()
    for _ in range(60):
        f1, chunks = executor.run(feed=feed, fetch_list=[scores[2], scores[4]])
    assert f1 == 1
    assert chunks > 5


def test_crf_with_forbidden_moves_and_with_nan():
    x = rows("x", 2)
    x.stop_gradient = False
    only_alternates = weight(np.float32([[0, -np.inf], [0, 0], [-np.inf, 0], [0, -np.inf]]))
    loss = layers.linear_chain_crf(x, rows("label", 1, "int64"), only_alternates)
    slopes = layers.sequence_pool(layers.abs(fluid.gradients(layers.reduce_sum(loss), x)[0]), "sum")
    got = run(loss, slopes, x=sequences(np.float32([*randn(4, 2), [0, np.nan]]), [3, 2]), label=ids([0, 1, 0], [0, 1]))
    close(got[0], [[0], [np.nan]])
    close(got[1][0], [0, 0])


def test_top_means_count_missing_columns_as_zeros():
    x = rows("x", 1)
    means = fluid.contrib.layers.sequence_topk_avg_pooling(x, rows("row", 1, "int64"), x, [1, 4], 1)
    close(run(layers.sequence_last_step(means), x=sequences(np.float32([[2], [6]]), [2]), row=ids([0]))[0], [[6, 2]])


def test_ctc_learns_to_spell_its_labels():
    logits = layers.lod_reset(layers.create_parameter([9, 3], "float32", "logits"), target_lod=[0, 5, 9])
    label = rows("label", 1, "int64")
    fluid.optimizer.Adam(0.3).minimize(layers.mean(layers.warpctc(logits, label, blank=2)))
    distances, _ = layers.edit_distance(layers.ctc_greedy_decoder(logits, blank=2), label)
    executor = start()
    for _ in range(50):
        (got,) = executor.run(feed={"label": ids([0, 0, 1], [1, 0])}, fetch_list=[distances])
    close(got, [[0], [0]])


def test_norm_by_times_divides_only_the_gradient():
    x, label = rows("x", 3), rows("label", 1, "int32")
    x.stop_gradient = False
    losses = [layers.warpctc(x, label, norm_by_times=each) for each in (False, True)]
    slopes = [layers.reshape(fluid.gradients(layers.reduce_sum(each), x)[0], [1, 6, 3]) for each in losses]
    feed = {"x": sequences(randn(6, 3), [2, 4]), "label": ids([1], [2, 1])}
    got = [np.array(each) for each in start().run(feed=feed, fetch_list=losses + slopes, return_numpy=False)]
    close(got[0], got[1])
    close(got[2], got[3] * np.repeat([2, 4], [2, 4])[:, None])


def test_later_ops_accept_a_decoding_of_only_blanks():
    decoded = layers.ctc_greedy_decoder(rows("x", 2), blank=0)
    label = rows("label", 1, "int64")
    distances = [layers.edit_distance(decoded, label, False, ignored)[0] for ignored in (None, [4])]
    got = run(*distances, x=sequences(np.float32([[1, 0]] * 3), [1, 2]), label=ids([1, 4], [1]))
    close(got, [[[2], [1]], [[1], [1]]])


def test_padded_decoding_and_distance_with_ignored_tokens():
    x, steps = fluid.data("x", [None, 4, 3]), fluid.data("steps", [None, 1], "int64")
    decoded, lengths = layers.ctc_greedy_decoder(x, 0, steps, padding_value=7)
    ones, one_each = layers.ones([2, 1], "int64"), layers.ones([2], "int64")
    distances, _ = layers.edit_distance(decoded, ones, False, [2], lengths, one_each)
    got = run(decoded, lengths, distances, x=np.eye(3)[[[1, 1, 0, 2], [1, 2, 1, 2]]], steps=[[4], [3]])
    assert [each.tolist() for each in got] == [[[1, 2, 7, 7], [1, 2, 1, 7]], [[2], [3]], [[0], [1]]]


def test_chunk_evaluator_totals_batches_until_reset():
    evaluator = fluid.evaluator.ChunkEvaluator(rows("guess", 1, "int64"), rows("label", 1, "int64"), "IOB", 1)
    executor = start()
    executor.run(feed={"guess": ids([0, 1, 2, 0]), "label": ids([0, 1, 2, 2])})
    close(executor.run(feed={"guess": ids([0, 0]), "label": ids([0, 1])}, fetch_list=evaluator.metrics), [[0]] * 3)
    close(evaluator.eval(executor), [[1 / 4], [1 / 2], [1 / 3]])
    evaluator.reset(executor)
    close(evaluator.eval(executor), [[0]] * 3)


def test_edit_distance_evaluator():
    evaluator = fluid.evaluator.EditDistance(rows("guess", 1, "int64"), rows("label", 1, "int64"), [9])
    executor = start()
    for _ in range(2):
        executor.run(feed={"guess": ids([1, 9, 2], [3]), "label": ids([1, 2], [3, 4])})
    close(evaluator.eval(executor), [[0.25], [0.5]])
    assert stored(evaluator.seq_num.name) == 4
