"""The detection and resizing layers, put together as models use them."""

import numpy as np
import pytest

from op_table.detection import boxes, decode, encode, overlaps
from op_table.resizing import resize
from paddle import fluid
from paddle.fluid import layers
from support import CPU, close, randn, run, sequences, start

TRUTHS = np.float32([[0.1, 0.1, 0.5, 0.6], [0.5, 0.4, 0.9, 0.9], [0.2, 0.3, 0.8, 0.7]])


def rows(name, width, dtype="float32", levels=1):
    return fluid.data(name, [None, width], dtype, levels)


def fit(loss, feed, steps, rate):
    """The first and the last loss, and the executor."""
    fluid.optimizer.Adam(rate).minimize(loss)
    executor = start()
    losses = [executor.run(feed=feed, fetch_list=[loss])[0].item() for _ in range(steps)]
    return losses[0], losses[-1], executor


def test_image_resize_takes_sizes_in_every_form():
    x, images = fluid.data("x", [None, 2, 4, 6]), randn(3, 2, 4, 6)
    size = layers.fill_constant([1], "int32", 8)
    results = [
        layers.resize_bilinear(x, scale=2),
        layers.resize_bilinear(x, [size, 12]),
        layers.resize_bilinear(x, layers.assign(np.int32([8, 12]))),
        layers.resize_bilinear(x, scale=layers.fill_constant([1], "float32", 2)),
        layers.resize_bilinear(x, [2, 2], actual_shape=layers.assign(np.int32([8, 12]))),
        layers.image_resize_short(x, 8),
    ]
    assert [each.shape[2:] for each in results[:3]] == [(8, 12), (-1, 12), (-1, -1)]
    for result in run(*results, x=images):
        close(result, resize(images, [8, 12], "bilinear"))
    with pytest.raises(ValueError, match="out_shape, or a positive scale"):
        layers.resize_nearest(x)


@pytest.mark.parametrize(("shape", "sizes"), [((1, 3, 120, 170), [333, 401]), ((1, 40, 90, 75), [41, 200])])
def test_large_resizings_share_threads(shape, sizes):
    images = randn(*shape)
    (result,) = run(layers.resize_bilinear(fluid.data("x", shape), sizes, align_corners=False), x=images)
    close(result, resize(images, sizes, "bilinear", False), 1e-3)


def test_bytes_are_resized_to_bytes():
    images = np.uint8([[[[0, 100], [200, 255]]]])
    (result,) = run(layers.resize_bilinear(fluid.data("x", images.shape, "uint8"), [3, 3]), x=images)
    assert result.dtype == "uint8"
    assert result.tolist() == [[[[0, 50, 100], [100, 138, 177], [200, 227, 255]]]]


def test_ssd_learns_to_find_its_boxes():
    image = fluid.data("image", [None, 3, 8, 8])
    maps = [layers.conv2d(image, 16, 3, stride, 1, act="relu") for stride in (2, 4, 8)]
    deltas, logits, priors, variances = layers.multi_box_head(maps, image, 8, 3, [2.0, [2.0, 3.0], 2.0], 30, 60)
    assert (deltas.shape[2], logits.shape[2], priors.shape) == (4, 3, (16 * 4 + 4 * 6 + 4, 4))
    truths, labels = rows("truths", 4), rows("labels", 1, "int32")
    found = layers.detection_output(deltas, logits, priors, variances, score_threshold=0.5)
    precision, _ = fluid.metrics.DetectionMAP(found, labels, truths, class_num=3).get_map_var()
    feed = {
        "image": randn(3, 3, 8, 8),
        "truths": sequences(TRUTHS, [2, 0, 1]),
        "labels": sequences(np.int32([[1], [2], [1]]), [2, 0, 1]),
    }
    loss = layers.reduce_sum(layers.ssd_loss(deltas, logits, truths, labels, priors, variances))
    first, last, executor = fit(loss, feed, 150, 0.02)
    assert last < first / 20
    assert executor.run(feed=feed, fetch_list=[precision])[0] > 0.5


def test_ssd_loss_of_one_match_and_of_none():
    priors = np.float32([[0.1, 0.1, 0.5, 0.5], [0.6, 0.6, 0.9, 0.9], [0.7, 0, 0.9, 0.2]])
    logits = np.float32([[[0, 1], [0, 2], [0, -1]]])
    arguments = [layers.assign(np.zeros((1, 3, 4), "float32")), layers.assign(logits), rows("truths", 4)]
    loss = layers.ssd_loss(*arguments, rows("labels", 1, "int64"), layers.assign(priors), neg_pos_ratio=1.0)
    want = np.logaddexp(0, -1) + np.logaddexp(0, 2) + (encode(priors[0], TRUTHS[0]) ** 2).sum() / 2
    for count in (1, 0):
        feed = {
            "truths": sequences(TRUTHS[:count], [count]),
            "labels": sequences(np.ones((count, 1), "int64"), [count]),
        }
        close(run(loss, **feed)[0], [[want * count]])


def test_yolo_learns_to_find_its_box():
    head = layers.create_parameter([1, 14, 4, 4], "float32", default_initializer=fluid.initializer.Constant(0))
    anchors, truth = [8, 8, 16, 12], layers.assign(np.float32([[[0.4, 0.6, 0.5, 0.3]]]))
    loss = layers.yolov3_loss(head, truth, layers.assign(np.int32([[1]])), anchors, [0, 1], 2, 0.7, 8)
    found, scores = layers.yolo_box(head, layers.assign(np.int32([[100, 200]])), anchors, 2, 0.6, 8)
    kept = layers.multiclass_nms(found, layers.transpose(scores, [0, 2, 1]), 0.6, -1, 1, background_label=-1)
    (result,) = fit(loss, {}, 200, 0.05)[2].run(fetch_list=[kept])
    assert result[0, 0] == 1
    assert overlaps(result[:, 2:], [[30, 45, 130, 75]]) > 0.9


def test_mask_rcnn_trains_through_every_stage():
    features = layers.conv2d(fluid.data("image", [None, 3, 32, 32]), 8, 4, 4)
    sizes, truths = fluid.data("sizes", [None, 3]), rows("truths", 4)
    classes, crowds = rows("classes", 1, "int32"), rows("crowds", 1, "int32")
    anchors, variances = layers.anchor_generator(features, [12, 20], 1.0, [1.0] * 4, [4, 4])
    logits, deltas = layers.conv2d(features, 2, 1), layers.conv2d(features, 8, 1) * 0.1
    flat = [layers.reshape(layers.transpose(x, [0, 2, 3, 1]), [0, -1, n]) for x, n in ((deltas, 4), (logits, 1))]
    flat += [layers.reshape(x, [-1, 4]) for x in (anchors, variances)]
    scored, located, labels, targets, weights = layers.rpn_target_assign(*flat, truths, crowds, sizes, 16)
    losses = [
        layers.sigmoid_cross_entropy_with_logits(scored, layers.cast(labels, "float32")),
        layers.smooth_l1(located, targets, weights, weights),
    ]
    proposed = layers.generate_proposals(logits, deltas, sizes, anchors, variances, 40, 10)
    proposals = layers.collect_fpn_proposals(proposed[:1], proposed[1:], 2, 2, 16)
    regions, labels, *_ = layers.generate_proposal_labels(proposals, classes, crowds, truths, sizes, 8, class_nums=3)
    levels, order = layers.distribute_fpn_proposals(regions, 2, 3, 3, 16)
    pooled = layers.gather(layers.concat([layers.roi_align(features, each, 2, 2, 0.25) for each in levels]), order)
    losses.append(layers.softmax_with_cross_entropy(layers.fc(pooled, 3), layers.cast(labels, "int64")))
    masked, _, masks = layers.generate_mask_labels(
        sizes, classes, crowds, rows("points", 2, levels=3), regions, labels, 3, 4
    )
    drawn = layers.fc(layers.roi_pool(features, masked, 2, 2, 0.25), 48)
    losses.append(layers.sigmoid_cross_entropy_with_logits(drawn, layers.cast(masks, "float32"), -1))
    feed = {
        "image": randn(2, 3, 32, 32),
        "sizes": np.float32([[32, 32, 1]] * 2),
        "truths": sequences(TRUTHS * 32, [2, 1]),
        "classes": sequences(np.int32([[1], [2], [1]]), [2, 1]),
        "crowds": sequences(np.zeros((3, 1), "int32"), [2, 1]),
        "points": sequences((TRUTHS * 32)[:, [0, 1, 2, 1, 0, 3]].reshape(-1, 2), [2, 1], [1] * 3, [3] * 3),
    }
    first, last, _ = fit(layers.sums([layers.mean(each) for each in losses]), feed, 80, 0.01)
    assert last < first / 2


def test_sampled_anchors_differ_between_runs_and_are_fair():
    anchors = layers.assign(np.float32(boxes(20)))
    numbers = layers.assign(np.arange(20, dtype="float32"))
    arguments = (rows("truths", 4), rows("crowds", 1, "int32"), layers.assign(np.float32([[99, 99, 1]])), 5)
    chosen = layers.rpn_target_assign(anchors, numbers, anchors, anchors, *arguments)[0]
    feed = {"truths": sequences(TRUTHS[:0], [0]), "crowds": sequences(np.zeros((0, 1), "int32"), [0])}
    executor = start()
    draws = np.int64([executor.run(feed=feed, fetch_list=[chosen])[0].ravel() for _ in range(400)])
    assert (np.diff(draws) > 0).all()
    assert np.abs(np.bincount(draws.ravel(), minlength=20) - 100).max() < 50


def test_retinanet_layers_agree_on_their_labels():
    anchors = np.float32([[0, 0, 9, 9], [20, 20, 29, 29]])
    deltas = layers.create_parameter([1, 2, 4], "float32")
    logits = layers.create_parameter([1, 2, 3], "float32")
    given, sizes = layers.assign(anchors), layers.assign(np.float32([[40, 40, 1]]))
    truth = [layers.assign(each) for each in (np.float32([[1, 0, 10, 10]]), np.int32([[2]]), np.int32([0]))]
    scored, located, labels, targets, _, count = layers.retinanet_target_assign(
        deltas, logits, given, given, *truth, sizes, 3
    )
    found = layers.retinanet_detection_output([deltas], [layers.sigmoid(logits)], [given], sizes, keep_top_k=1)
    loss = layers.reduce_sum(layers.sigmoid_focal_loss(scored, labels, count)) + layers.smooth_l1(located, targets)
    (result,) = fit(layers.mean(loss), {}, 200, 0.05)[2].run(fetch_list=[found])
    close(result[0, [0, 2, 3, 4, 5]], [2, 1, 0, 10, 10], 0.02)


@pytest.mark.parametrize("ap_version", ["integral", "11point"])
def test_detection_map_adds_up_batches_until_it_is_reset(ap_version):
    arguments = (fluid.data("found", [None, None], lod_level=1), rows("labels", 1, "int32"), rows("truths", 4))
    metric = fluid.metrics.DetectionMAP(*arguments, class_num=2, ap_version=ap_version)
    executor = start()

    def step(found):
        feed = {"found": sequences(np.float32([found]), [1]), "truths": sequences(TRUTHS[:1], [1])}
        feed["labels"] = sequences(np.int32([[1]]), [1])
        return np.ravel(executor.run(feed=feed, fetch_list=list(metric.get_map_var())))

    close(step([1, 0.5, *TRUTHS[0]]), [1, 1])
    close(step([1, 0.9, *TRUTHS[1]]), [0, 0.25 if ap_version == "integral" else 3 / 11])
    close(step([-1]), [0, 1 / 6 if ap_version == "integral" else 2 / 11])
    metric.reset(executor)
    close(step([1, 0.5, *TRUTHS[0]]), [1, 1])


def test_suppression_without_results():
    found, scores = layers.assign(np.float32(boxes(2, 5))), layers.assign(np.zeros((2, 2, 5), "float32"))
    results = [
        layers.multiclass_nms(found, scores, 0.5, -1, -1),
        layers.locality_aware_nms(found, scores, 0.5, -1, -1),
        fluid.contrib.layers.multiclass_nms2(found, scores, 0.5, -1, -1),
        layers.matrix_nms(found, scores, 0.5, 0.5, -1, -1),
    ]
    results = fluid.Executor(CPU).run(fetch_list=results, return_numpy=False)
    assert [(np.array(each).tolist(), each.lod()) for each in results] == [([[-1]], [[0, 1]])] * 2 + [
        ([], [[0] * 3])
    ] * 2


def test_undisplaced_samples_are_the_plain_ops():
    images = randn(2, 4, 5, 5)
    x = fluid.data("x", [None, 4, 5, 5])
    identity = layers.assign(np.tile(np.eye(2, 3, dtype="float32"), (2, 1, 1)))
    offsets, mask = layers.zeros([2, 18, 5, 5], "float32"), layers.ones([2, 9, 5, 5], "float32")
    shared = {"param_attr": "w", "bias_attr": "b", "padding": 1}
    results = [layers.deformable_conv(x, offsets, mask, 3, 3, modulated=each, **shared) for each in (True, False)]
    warped = layers.grid_sampler(x, layers.affine_grid(identity, layers.shape(x)))
    *deformed, plain, same = run(*results, layers.conv2d(x, 3, 3, **shared), warped, x=images)
    close(deformed, [plain, plain])
    close(same, images)


@pytest.mark.parametrize("far", [1e30, -1e30, np.inf, np.nan])
def test_regions_of_any_size_are_safe(far):
    x, regions = fluid.data("x", [1, 4, 6, 6]), rows("regions", 4)
    x.stop_gradient = False
    shifts = layers.zeros([3, 2, 2, 2], "float32")
    results = [
        layers.roi_align(x, regions, 2, 2),
        layers.roi_pool(x, regions, 2, 2),
        layers.psroi_pool(x, regions, 1, 1.0, 2, 2),
        layers.prroi_pool(x, regions, 1.0, 2, 2),
        layers.deformable_roi_pooling(x, regions, shifts, False, 1.0, 2, 2, 2, position_sensitive=True),
        layers.roi_perspective_transform(x, layers.concat([regions, regions], 1), 2, 2)[0],
    ]
    given = sequences(np.float32([[0, 0, far, far], [-far, 1, far, 3], [1, 1, 4, 4]]), [3])
    *pooled, _ = run(*results, *fluid.gradients(results, x), x=np.ones((1, 4, 6, 6), "float32"), regions=given)
    for each in pooled[:5]:
        close(each[2], np.ones_like(each[2]))


def test_boxes_in_eager_mode():
    priors, deltas = np.float32(boxes(3)), randn(2, 3, 4)
    with fluid.dygraph.guard():
        given = map(fluid.dygraph.to_variable, (priors, deltas))
        result = layers.box_coder(next(given), [0.5] * 4, next(given), "decode_center_size")
        close(result.numpy(), decode(priors, deltas / 2), 1e-4)
