import importlib
import sys
import unittest.mock

import numpy as np
import pytest

from paddle import fluid
from paddle.fluid import contrib, layers
from paddle.fluid.dygraph import to_variable
from paddle.utils.plot import Ploter
from support import close, randn, run, sequences, start, stored, weight

PATHS, NODES = np.int32([[1, 3], [1, 4], [2, 5], [2, 0]]), np.arange(1, 7, dtype="int32")[:, None]


def tree_samples(counts, **options):
    x = fluid.data("x", [None, 1], "int64")
    return contrib.layers.tdm_sampler(x, counts, [2, 4], 4, weight(PATHS), weight(NODES), **options)


def test_the_tree_sampler_draws_distinct_other_nodes_evenly():
    out, labels, mask = run(*tree_samples([1, 2], output_list=False, seed=3), x=[[1]] * 900 + [[3]])
    assert out[-1].tolist() == [2, 1, 0, 0, 0] and mask[-1].tolist() == [1, 1, 0, 0, 0] and mask[:-1].all()
    assert (labels[:-1] == [1, 0, 1, 0, 0]).all() and labels[-1].tolist() == [1, 0, 0, 0, 0]
    assert (out[:-1, :3] == [1, 2, 4]).all() and (out[:-1, 3] != out[:-1, 4]).all()
    nodes, counts = np.unique(out[:-1, 3:], return_counts=True)
    assert nodes.tolist() == [3, 5, 6] and abs(counts - 600).max() < 60


def test_the_tree_sampler_lists_layers_and_checks_its_input():
    samples = tree_samples([1, 3], output_positive=False, dtype="int64")[0]
    first, second = run(*samples, x=[[2]])
    assert first.tolist() == [[[1]]] and sorted(second.flat) == [3, 4, 6] and second.dtype == "int64"
    assert run(*samples, x=np.zeros((0, 1), "int64"))[1].shape == (0, 3, 1)
    with pytest.raises(fluid.core.EnforceNotMet, match="leaf 4 is outside"):
        run(*samples, x=[[4]])
    with pytest.raises(fluid.core.EnforceNotMet, match="too few nodes"):
        tree_samples([2, 1])


def test_click_metrics_add_up_over_runs():
    totals = contrib.layers.ctr_metric_bundle(fluid.data("p", [None, 1]), fluid.data("label", [None, 1], "int64"))
    executor = start()
    for runs in (1, 2):
        got = executor.run(feed={"p": [[0.2], [0.7], [0.9]], "label": [[0], [1], [1]]}, fetch_list=totals)
        close(np.ravel(got) / runs, [0.14, 0.6, 1.8, 1.928971, 2, 3])


@pytest.mark.parametrize(
    ("functors", "want"), [(["elementwise_add", "relu"], [1, 3]), ("scale,elementwise_mul", [-6, -20])]
)
def test_fused_functions_nest_in_the_listed_order(functors, want):
    x, y = layers.assign(np.float32([1, -2])), layers.assign(np.float32([-3, 5]))
    close(run(contrib.fused_elemwise_activation(x, y, functors, scale=2))[0], want)


def test_embeddings_of_contrib():
    ids = fluid.data("ids", [None, 1], "int64", 1)
    pooled = contrib.fused_embedding_seq_pool(ids, [5, 2], padding_idx=2)
    sparse = contrib.sparse_embedding(ids, [5, 2], param_attr="table")
    got = run(pooled, sparse, ids=sequences([[1], [2], [3]], [2, 1]))
    close(got[0], stored("fused_embedding_seq_pool_0.w_0")[[1, 3]])
    close(got[1], stored("table")[1:4])


@pytest.mark.parametrize(("kind", "states"), [(contrib.BasicGRUUnit, 1), (contrib.BasicLSTMUnit, 2)])
def test_a_cell_unit_is_a_layer_that_trains_and_loads(kind, states):
    with fluid.dygraph.guard():
        inputs = [to_variable(randn(2, 3)) for _ in range(1 + states)]
        model, other = fluid.dygraph.LayerList([kind("cell", 3)]), kind("cell", 3)
        results = [layers.utils.flatten(each(*inputs))[0] for each in (model[0], other)]
        layers.mean(results[0]).backward()
        assert len(model.parameters()) == 4 // states and all(each.gradient().any() for each in model.parameters())
        other.set_dict(model[0].state_dict())
        close(layers.utils.flatten(other(*inputs))[0].numpy(), results[0].numpy())


def counting_cell(first):
    cell = contrib.StateCell({"x": None}, {"h": contrib.InitState(first)}, "h")
    cell.state_updater(lambda cell: cell.set_state("h", layers.tanh(cell.get_state("h") + cell.get_input("x"))))
    return cell


def test_the_training_decoder_steps_through_each_sequence():
    x, first = randn(5, 3), randn(2, 3)
    decoder = contrib.TrainingDecoder(counting_cell(fluid.data("first", [None, 3])))
    words = fluid.data("x", [None, 3], lod_level=1)
    with decoder.block():
        decoder.state_cell.compute_state({"x": decoder.step_input(words)})
        decoder.state_cell.update_states()
        decoder.output(decoder.state_cell.out_state())
    want = []
    for state, rows in zip(first, np.split(x, [2])):
        want += [state := np.tanh(state + row) for row in rows]
    close(run(decoder(), x=sequences(x, [2, 3]), first=first)[0], want)


def test_a_beam_of_one_is_a_greedy_search():
    first = randn(1, 3)
    ids, scores = fluid.data("ids", [None, 1], "int64", 2), fluid.data("scores", [None, 1], lod_level=2)
    cell = counting_cell(fluid.data("first", [None, 3]))
    decoder = contrib.BeamSearchDecoder(cell, ids, scores, 7, 3, topk_size=2, max_len=5, end_id=1)
    decoder.decode()
    got = run(*decoder(), first=first, ids=sequences([[0]], [1], [1]), scores=sequences([[0.0]], [1], [1]))[0]
    state, want = first[0], [0]
    while len(want) <= 5 and want[-1] != 1:
        state = np.tanh(state + stored("embedding_0.w_0")[want[-1]])
        want.append((state @ stored("fc_0.w_0")).argmax())
    assert got.tolist() == want


def test_a_program_can_be_counted(capsys):
    y = layers.conv2d(fluid.data("x", [None, 3, 8, 8]), 4, 3, act="relu")
    layers.fc(layers.pool2d(layers.batch_norm(y), 2, pool_stride=2), 5, act="relu")
    singles, pairs = contrib.op_freq_statistic(fluid.default_main_program())
    assert dict(singles)["relu"] == 2 and pairs[0] == ("elementwise_add->relu", 2)
    contrib.model_stat.summary(fluid.default_main_program())
    printed = capsys.readouterr().out
    assert f"PARAMs: {108 + 8 + 180}(" in printed and f"FLOPs: {7776 + 144 + 288 + 144 + 180 + 5}(" in printed


@pytest.mark.parametrize(
    ("refused", "cause"), [(contrib.HDFSClient, "HDFS"), (fluid.XPUPlace, "Kunlun"), (fluid.core.BoxPS, "Baidu")]
)
def test_baidus_own_services_say_so(refused, cause):
    with pytest.raises(NotImplementedError, match=cause):
        refused(0)


def test_baidus_own_servers_say_so():
    with pytest.raises(NotImplementedError, match="Baidu"):
        fluid.DatasetFactory().create_dataset("BoxPSDataset")
    with pytest.raises(ImportError, match="Baidu"):
        importlib.import_module("paddle.fluid.incubate.fleet.parameter_server.pslib")


def test_rank_attention_multiplies_each_row_of_a_page_by_its_ranks_matrix():
    x, matrices = randn(3, 2), randn(2, 2, 2, 5)
    offsets = np.array([[1, 1, 0, 2, 1], [2, 1, 0, 0, -1], [0, 1, 2, 0, 0]], "int32")
    inputs = fluid.data("x", [-1, 2]), fluid.data("offsets", [-1, 5], "int32")
    out = fluid.contrib.rank_attention(*inputs, [8, 5], weight(matrices.reshape(8, 5)), max_rank=2)
    expected = [x[0] @ matrices[0, 0] + x[1] @ matrices[0, 1], x[0] @ matrices[1, 0], np.zeros(5)]
    close(run(out, x=x, offsets=offsets)[0], expected)


def test_a_ploter_draws_the_curves_that_have_points(monkeypatch):
    pyplot = unittest.mock.Mock()
    figure, axes = pyplot.subplots.return_value = unittest.mock.Mock(), unittest.mock.Mock()
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", pyplot)
    ploter = Ploter("train", "test")
    ploter.append("train", 1, 0.5)
    ploter.plot("cost.png")
    axes.plot.assert_called_once_with([1], [0.5], label="train")
    figure.savefig.assert_called_once_with("cost.png")


def pyramid_hash(dropped=0.0, filters=False):
    x, table = fluid.data("x", [None, 1], "int32", 1), weight(np.arange(102, dtype="float32")[:, None], "table")
    sizes = (10, 10) if filters else (0, 0)
    return contrib.layers.search_pyramid_hash(x, 4, 100, 5, 2, dropped, True, filters, *sizes, 3, 0.1, table, "w", "b")


def test_pyramid_hash_learns_at_its_own_rate_under_any_optimizer():
    out = pyramid_hash()
    fluid.optimizer.Adam(5, regularization=fluid.regularizer.L2Decay(1)).minimize(layers.reduce_sum(out))
    run(x=sequences(np.int32([[1], [2], [7], [1], [2]]), [2, 1, 2]))
    close(stored("table")[:, 0], np.arange(102) - 0.2 * np.isin(np.arange(102), [3, 4, 41, 42]))


def test_pyramid_hash_drops_other_runs_in_each_step():
    out, executor = pyramid_hash(0.25), start()
    feed = {"x": sequences(np.arange(1000, dtype="int32")[:, None], [1000])}
    first, second = (executor.run(feed=feed, fetch_list=[out])[0] for _ in range(2))
    assert abs(len(first) - 0.75 * 3990) < 100 and not np.array_equal(first, second)


def test_pyramid_hash_reads_bloom_filters():
    out, executor = pyramid_hash(filters=True), start()
    feed = {"x": sequences(np.int32([[1], [2], [3], [4], [5]]), [5])}
    with pytest.raises(fluid.core.EnforceNotMet, match="WhiteList holds no Bloom filter"):
        executor.run(feed=feed, fetch_list=[out])
    # Of 61 bits and one round. The first has 1 2, 2 3 4 and 1 2 3 4 5, and the second 2 3 4.
    for name, bits in ("w", 0x208020000000000E), ("b", 0x2000000000000002):
        words = np.uint64([17070416, 61, 1, 0, bits])
        fluid.global_scope().find_var(name).get_tensor().set(words.view("float32")[:, None], fluid.CPUPlace())
    assert executor.run(feed=feed, fetch_list=[out])[0][:, 0].tolist() == [3, 18]
