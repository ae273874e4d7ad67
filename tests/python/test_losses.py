import numpy as np
import pytest

from op_table.losses import log_softmax
from paddle import fluid
from paddle.fluid import layers
from support import close, randn, run, start, stored, weight


def scores(width=5):
    x = fluid.data("x", [-1, width])
    x.stop_gradient = False
    return x


def labels(width=1):
    return fluid.data("label", [-1, width], "int64")


def parameters():
    return {each.name: each.shape for each in fluid.default_main_program().all_parameters()}


def test_softmax_loss_is_exact_for_extreme_logits_and_ignores_padding():
    x = scores(3)
    loss, softmax = layers.softmax_with_cross_entropy(x, labels(), return_softmax=True)
    logits = np.float32([[1e4, 1e4, -np.inf], [0, 500, 0], [np.nan, 0, 0]])
    got = run(loss, softmax, *fluid.gradients(loss, x), x=logits, label=[[0], [0], [-100]])
    close(got[0], [[np.log(2)], [500], [0]])
    close(got[1][:2], [[0.5, 0.5, 0], [0, 1, 0]])
    close(got[2], [[-0.5, 0.5, 0], [-1, 1, 0], [0, 0, 0]])


def test_a_soft_label_of_zero_masks_an_impossible_class_and_gets_no_gradient():
    x, label = scores(2), fluid.data("label", [-1, 2])
    label.stop_gradient = False
    losses = [
        layers.softmax_with_cross_entropy(layers.log(x), label, soft_label=True),
        layers.cross_entropy(x, label, soft_label=True),
    ]
    slope, label_slope = fluid.gradients(losses[1], [x, label])
    assert label_slope is None
    got = run(*losses, slope, x=[[1, 0]], label=[[1, 0]])
    close(np.hstack(got), [[0, 0, -1, 0]])


def test_the_executor_survives_a_label_out_of_range():
    loss = layers.cross_entropy(scores(2), labels())
    executor = start()
    with pytest.raises(fluid.core.EnforceNotMet, match=r"label 2 at position 0 is outside the range \[0, 2\)"):
        executor.run(feed={"x": [[0.5, 0.5]], "label": [[2]]}, fetch_list=[loss])
    (got,) = executor.run(feed={"x": [[0.5, 0.5], [0, 1]], "label": [1, 0]}, fetch_list=[loss])
    close(got, [[np.log(2)], [1e20]])


def test_layers_of_one_formula():
    a, b, c = (fluid.data(name, [-1, 1]) for name in "abc")
    expected = {
        layers.square_error_cost(a, b): 0.25,
        layers.mse_loss(a, b): 0.25,
        layers.log_loss(a, c, epsilon=0.25): np.log(2),
        layers.sigmoid_cross_entropy_with_logits(a, c): np.log1p(np.exp(-0.25)),
        layers.huber_loss(a, b, 0.2): 0.08,
        layers.smooth_l1(a, b, outside_weight=b, sigma=2): 0.375 * 0.75,
        layers.kldiv_loss(a, c, "sum"): -0.25,
        layers.rank_loss(c, a, b): np.log1p(np.exp(0.5)),
        layers.margin_rank_loss(c, a, b): 0.6,
        layers.teacher_student_sigmoid_loss(a, c): 2 * np.log1p(np.exp(0.25)) - 0.25,
        layers.label_smooth(a, b, 0.5): 0.5,
        layers.cos_sim(a * 0, b): 0,
        layers.bpr_loss(layers.concat([a, b], 1), c.astype("int64")): np.log1p(np.exp(-0.5)),
    }
    close([each.item() for each in run(*expected, a=[[0.25]], b=[[0.75]], c=[[1]])], list(expected.values()))


def test_dice_loss():
    x, label = np.random.rand(3, 5), np.int64([[0], [4], [2]])
    overlap = np.take_along_axis(x, label, 1)[:, 0]
    close(run(layers.dice_loss(scores(), labels()), x=x, label=label)[0], [(1 - 2 * overlap / (x.sum(1) + 1)).mean()])


def test_npair_loss():
    x, y, label = randn(4, 5), randn(4, 5), np.float32([0, 1, 0, 2])
    loss = layers.npair_loss(scores(), fluid.data("y", [-1, 5]), fluid.data("label", [-1]), 0.1)
    same = label == label[:, None]
    entropy = -(log_softmax(x @ y.T) * same / same.sum(1, keepdims=True)).sum(1).mean()
    close(run(loss, x=x, y=y, label=label)[0], [entropy + 0.025 * (x**2 + y**2).sum(1).mean()])


def test_centres_move_by_their_own_rule_and_only_in_training():
    loss = layers.mean(
        layers.center_loss(
            layers.fc(scores(1), 1, param_attr=weight([[1.0]])), labels(), 2, 0.5, weight([[0.0], [1.0]], "c")
        )
    )
    fluid.optimizer.SGD(0.1).minimize(loss)
    executor, feed = start(), {"x": [[1], [5]], "label": [[0], [0]]}
    executor.run(fluid.default_main_program().clone(for_test=True), feed, [loss])
    close(stored("c"), [[0], [1]])
    close(executor.run(feed=feed, fetch_list=[loss])[0], [6.5])
    close(stored("c"), [[1], [1]])


def test_parameters_have_paddles_names():
    x, label = scores(), labels()
    layers.bilinear_tensor_product(x, x, 3)
    layers.nce(x, label, 7)
    layers.hsigmoid(x, label, 7)
    assert parameters() == {
        "bilinear_tensor_product_0.w_0": (3, 5, 5),
        "bilinear_tensor_product_0.b_0": (1, 3),
        "nce_0.w_0": (7, 5),
        "nce_0.b_0": (7, 1),
        "hierarchical_sigmoid_0.w_0": (6, 5),
        "hierarchical_sigmoid_0.b_0": (6, 1),
    }


@pytest.mark.parametrize(
    ("sampler", "shares"),
    [("uniform", [0.25] * 4), ("log_uniform", [0.5, 0.292, 0.208, 0]), ("custom_dist", [0.1, 0, 0.6, 0.3])],
)
def test_nce_draws_new_noise_from_its_distribution(sampler, shares):
    layers.nce(scores(), labels(), 4, num_neg_samples=5000, sampler=sampler, custom_dist=shares, seed=1)
    executor, feed = start(), {"x": randn(2, 5), "label": [[0], [1]]}
    first, second = (executor.run(feed=feed, fetch_list=["nce_0.tmp_2"])[0] for _ in range(2))
    assert first[:, 0].tolist() == [0, 1]
    assert (first != second).any()
    close(np.bincount(first[:, 1:].ravel(), minlength=4) / 10000, shares, 0.02)


@pytest.mark.parametrize("loss", [lambda *args, **kwargs: layers.nce(*args, **kwargs, seed=3), layers.hsigmoid])
def test_sparse_and_dense_tables_train_alike(loss):
    x, label, table = scores(), labels(), randn(20, 5)
    rows = table if loss is not layers.hsigmoid else table[1:]
    costs = [loss(x, label, 20, param_attr=weight(rows, str(sparse)), is_sparse=sparse) for sparse in (False, True)]
    fluid.optimizer.SGD(0.5).minimize(layers.mean(costs[0] + costs[1]))
    run(x=randn(3, 5), label=[[0], [19], [19]])
    close(stored("True"), stored("False"))
    assert not np.allclose(stored("True"), rows)


@pytest.mark.parametrize("trues", [1, 2])
def test_a_sample_of_all_classes_gives_the_corrected_softmax_loss(trues):
    x, label = randn(3, 5), np.int64([[0, 1], [4, 2], [2, 3]])[:, :trues]
    loss = layers.sampled_softmax_with_cross_entropy(scores(), labels(trues), 5, trues, seed=2)
    got, samples, counts = run(loss, "sample_logits_0.tmp_0", "sample_logits_0.tmp_1", x=x, label=label)
    assert sorted(samples[0, trues:]) == list(range(5))
    by_class = counts[0, trues:][samples[0, trues:].argsort()]
    assert (np.diff(by_class) <= 0).all()
    close(got, -np.take_along_axis(log_softmax(x - np.log(by_class)), label, 1).mean(1, keepdims=True))


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda x, label: layers.nce(x, label, 4, sampler="zipf"), ValueError, "zipf"),
        (lambda x, label: layers.nce(x, label, 4, sampler="custom_dist"), ValueError, "4 probabilities"),
        (lambda x, label: layers.hsigmoid(x, label, 4, path_table=label), ValueError, "together"),
        (lambda x, label: layers.sampled_softmax_with_cross_entropy(x, label, 2, 2), ValueError, "num_true"),
        (lambda x, label: layers.label_smooth(x, epsilon=2), ValueError, "epsilon"),
        (lambda x, label: layers.auc(x, label, topk=2), NotImplementedError, "topk"),
    ],
)
def test_bad_arguments_are_refused(make, error, message):
    with pytest.raises(error, match=message):
        make(scores(), labels())


@pytest.mark.parametrize("axis", [0, 1])
def test_a_hopeless_score_still_has_a_gradient_through_softmax(axis):
    x = fluid.data("x", [2, 2])
    x.stop_gradient = False
    chances = layers.softmax(x) if axis else layers.t(layers.softmax(layers.t(x), axis=0))
    loss = layers.cross_entropy(chances, layers.zeros([2, 1], "int64"))
    value, gradient = run(loss, *fluid.gradients(loss, x), x=[[0, 200], [-np.inf, 0]])
    close(value, [[64], [64]])
    close(gradient, [[-1, 1], [-1, 1]])


def test_smoothed_labels_get_no_gradient():
    x = fluid.data("x", [2, 3])
    labels, scores = (layers.fc(x, 3, param_attr=name, bias_attr=False) for name in ("teacher", "student"))
    trained = fluid.backward.append_backward(layers.mean(layers.label_smooth(labels) * scores))
    assert [parameter.name for parameter, _ in trained] == ["student"]
