"""The layers that shape, index and order tensors, and Python's subscripts."""

import numpy as np
import pytest

from paddle import fluid
from paddle.fluid import layers
from support import check_gradients, close, randn, run, sequences, start

TYPES = ["bool", "float16", "float32", "int64"]


def number(value, dtype="int32"):
    return layers.fill_constant([1], dtype, value)


def array_of(*entries):
    array = layers.create_array(entries[0].dtype)
    for index, entry in enumerate(entries):
        layers.array_write(entry, number(index, "int64"), array)
    return array


def test_shapes_are_known_while_building():
    x, n = fluid.data("x", [-1, 4, 6]), number(2)
    expected = {
        layers.reshape(x, [0, -1]): (-1, 24),
        layers.reshape(x, [n, 0, -1, 3]): (-1, 4, -1, 3),
        layers.reshape(x, [-1, 24], actual_shape=layers.shape(x)[:2]): (-1, 24),
        layers.reshape(x, layers.shape(x)): (-1, -1, -1),
        layers.slice(x, [1, 2], [n, 1], [3, -1]): (-1, -1, 4),
        layers.split(x, [1, -1], 1)[1]: (-1, 3, 6),
        layers.expand(x, [1, n, 2]): (-1, -1, 12),
        layers.crop_tensor(x, [n, -1, 2], [0, 1, n]): (-1, 3, 2),
        layers.linspace(0, 1, 5, "float32"): (5,),
        layers.eye(2, 3, [5, 4]): (5, 4, 2, 3),
        x[n, ::3]: (2, 6),
    }
    assert [each.shape for each in expected] == list(expected.values())


@pytest.mark.parametrize(
    ("shape", "target", "result"),
    [([2, 1, 0], [1, 0], (1, 0)), ([2, 1, 0], [0, 5], (0, 5)), ([2, 1, 0], [-1], (0,)), ([0, 4], [0, 0], (0, 0))],
)
def test_zero_is_zero_without_elements(shape, target, result):
    y = layers.reshape(fluid.data("x", shape), target)
    assert y.shape == run(y, x=randn(*shape))[0].shape == result


def test_a_view_keeps_its_value_when_the_source_is_overwritten():
    x = layers.assign(np.float32([[1, 2], [3, 4]]))
    views = [x[1], layers.reshape(x, [-1]), layers.split(x, 2, 0)[1]]
    layers.scale(x[1], 7)
    layers.assign(x * 0, x)
    assert [each.tolist() for each in run(*views)] == [[3, 4], [1, 2, 3, 4], [[3, 4]]]


@pytest.mark.parametrize("dtype", TYPES)
def test_strided_copies_agree_with_numpy(dtype):
    random = np.random.RandomState(0)
    shapes = [(130, 70), (2, 300, 200), (3, 33, 2, 17), (1, 50000, 3)]
    shapes += [random.choice([1, 2, 3, 5, 18], random.randint(1, 5)) for _ in range(40)]
    feed, expected = {}, {}
    for shape in shapes:
        value = feed[f"x{len(feed)}"] = random.randint(0, 2 if dtype == "bool" else 999, shape).astype(dtype)
        x = fluid.data(f"x{len(feed) - 1}", value.shape, dtype)
        for order in (random.permutation(value.ndim), np.roll(range(value.ndim), 1)):
            expected[layers.transpose(x, order.tolist())] = value.transpose(order)
        times = random.randint(1, 3, value.ndim).tolist()
        expected[layers.expand(x, times)] = np.tile(value, times)
        key = tuple(slice(*random.choice([None, 0, 1, -2, 4, 99], 2), random.choice([1, 1, 2, -1, -3])) for _ in shape)
        expected[x[key]] = value[key]
    for got, want in zip(run(*expected, **feed), expected.values()):
        np.testing.assert_array_equal(got, want, strict=True)


@pytest.mark.parametrize(
    "key",
    [0, -1, np.int64(1), np.s_[1:], np.s_[:, -2], np.s_[..., 1], np.s_[1, ..., ::-2], np.s_[None, 1, :, None], ()],
)
def test_subscripts(key):
    value = randn(3, 4, 5)
    close(run(fluid.data("x", [-1, 4, 5])[key], x=value)[0], value[key])


def test_subscripts_may_be_tensors():
    x, value = fluid.data("x", [-1, 5]), randn(3, 5)
    got = run(x[number(-1, "int64")], x[: number(2), number(1) :], x[:, 4 : 0 : number(-2)], x[0][1], x=value)
    for each, want in zip(got, [value[-1], value[:2, 1:], value[:, 4:0:-2], value[0, 1:2]]):
        close(each, want)


def test_bad_subscripts_are_explained():
    x = fluid.data("x", [-1, 5])
    for key, error in [((0, 5), IndexError), ((0, 0, 0), IndexError), ([0, 1], TypeError), (x, TypeError)]:
        with pytest.raises(error):
            x[key]
    with pytest.raises(fluid.core.EnforceNotMet, match="index 3 is outside axis 0"):
        run(x[3], x=randn(3, 5))


def test_iteration_ends_or_is_refused():
    x = fluid.data("x", [-1, 5])
    _, width = layers.shape(x)
    assert run(width, x=randn(3, 5))[0].tolist() == [5]
    with pytest.raises(TypeError, match="not known"):
        list(x)


def test_arrays_are_sliced_and_joined():
    x = fluid.data("x", [-1, 2], "float64")
    x.stop_gradient = False
    array, value = array_of(x, x * 2, x * x, x[:1]), np.random.randn(3, 2)
    entries = [value, value * 2, value * value, value[:1]]
    joined, sizes = layers.tensor_array_to_tensor(array[1:], 0)
    results = [joined, layers.stack(array[2::-2], -1), array[-2], array[number(-1)]]
    expected = [np.vstack(entries[1:]), np.stack(entries[2::-2], -1), entries[2], entries[3], [3, 3, 1]]
    for got, want in zip(run(*results, sizes, x=value), expected):
        close(got, want)
    check_gradients(layers.sums([layers.reduce_sum(layers.sin(each)) for each in results]), [x], {"x": value})


@pytest.mark.parametrize("k", [1, 7, 600])
def test_top_k_puts_nan_first_and_keeps_ties_in_order(k):
    value = np.float32(np.random.RandomState(0).randint(-300, 300, (40, 1000)))
    value[::2, 500], value[1], value[3] = np.nan, np.arange(1000), -np.inf
    values, positions = run(*layers.topk(fluid.data("x", [-1, 1000]), k), x=value)
    np.testing.assert_array_equal(positions, np.argsort(-np.nan_to_num(value, nan=np.inf), kind="stable")[:, :k])
    np.testing.assert_array_equal(values, np.take_along_axis(value, positions, 1))


def test_sampling_follows_the_probabilities():
    (ids,) = run(layers.sampling_id(fluid.data("x", [-1, 3]), seed=1), x=np.tile(np.float32([0.2, 0, 0.8]), (4000, 1)))
    assert set(ids) == {0, 2}
    close((ids == 0).mean(), 0.2, 0.03)


def test_shuffling_is_seeded_and_changes_each_step():
    x, value = fluid.data("x", [-1, 2], "float64"), np.arange(40.0).reshape(20, 2)
    x.stop_gradient = False
    shuffled = fluid.contrib.layers.shuffle_batch(x, seed=3)
    fetches = [shuffled, *fluid.gradients(layers.reduce_sum(shuffled * shuffled), x)]
    executor = start()
    (first, slope), (second, _) = (executor.run(feed={"x": value}, fetch_list=fetches) for _ in range(2))
    assert sorted(first.tolist()) == value.tolist() != first.tolist() != second.tolist()
    close(slope, 2 * value)
    close(run(shuffled, x=value)[0], first)


def test_each_image_gets_its_own_crop():
    image = np.float32(np.arange(12).reshape(3, 4))
    (crops,) = run(layers.random_crop(fluid.data("x", [-1, 3, 4]), [2, 2], seed=1), x=np.tile(image, (99, 1, 1)))
    assert set(crops[:, 0, 0]) == {0, 1, 2, 4, 5, 6}
    close(crops - crops[:, :1, :1], np.tile(image[:2, :2], (99, 1, 1)))


def test_layers_that_prepare_their_arguments():
    x, value = fluid.data("x", [2, 3]), np.float32([[1, 0, 3], [4, 5, 0]])
    ids = layers.assign(np.int64([[2], [0]]))
    expected = {
        layers.rank(x): 2,
        layers.range(1, number(8), 3, "float32"): [1, 4, 7],
        layers.unsqueeze(x, [number(2), 0]): value[None, ..., None],
        layers.unstack(x, 1)[2]: value[:, 2],
        layers.split(x, [number(1), -1], number(1))[1]: value[:, 1:],
        layers.one_hot(ids, number(3)): np.eye(3)[[2, 0]],
        fluid.one_hot(ids, 3): np.eye(3)[[2, 0], None],
        layers.scatter_nd(ids, x, [3, 3]): [value[1], [0, 0, 0], value[0]],
        layers.crop(x, x[:1, 1:], [1, 0]): value[1:, :2],
        layers.crop_tensor(x, [number(1), -1], [1, number(1)]): value[1:, 1:],
        layers.nonzero(x, as_tuple=True)[1]: [[0], [2], [0], [1]],
        layers.diag(np.int32([1, 2])): [[1, 0], [0, 2]],
        layers.eye(2, batch_shape=[3]): [np.eye(2)] * 3,
        layers.addcmul(x, x, x, 2): value + 2 * value * value,
        layers.clamp(x, max=2): np.minimum(value, 2),
        layers.full_like(ids, 0.5, dtype="float32"): [[0.5], [0.5]],
        layers.full([2], 3): [3, 3],
        layers.elementwise_equal(x, x): np.ones((2, 3)),
        layers.logsumexp(x + 1000, 1): np.logaddexp.reduce(value, 1) + 1000,
        layers.t(x): value.T,
        layers.roll(x, 1): np.roll(value, 1),
        layers.unfold(x[None, None], 1, 2, [0, 1]): [[[0, 0, 0]]],
    }
    for got, want in zip(run(*expected, x=value), expected.values()):
        close(got, want)


def test_random_integers():
    drawn, order, noise = run(layers.randint(-2, 2, [200], seed=1), layers.randperm(50, seed=1), layers.randn([2, 3]))
    assert set(drawn) == {-2, -1, 0, 1}
    assert sorted(order) == list(range(50)) != list(order)
    assert noise.shape == (2, 3)


def test_counts_stand_in_for_the_gradient_of_their_columns():
    x, counts = fluid.data("x", [-1, 3], lod_level=1), fluid.data("counts", [-1, 2])
    x.stop_gradient = False
    (slope,) = fluid.gradients(layers.reduce_sum(layers.continuous_value_model(x, counts, use_cvm=False)), x)
    feed = {"x": sequences(randn(3, 3), [2, 1]), "counts": np.float32([[5, 2], [7, 3]])}
    (got,) = start().run(feed=feed, fetch_list=[slope], return_numpy=False)
    close(np.array(got), [[5, 2, 1], [5, 2, 1], [7, 3, 1]])


@pytest.mark.parametrize(("tag", "kept"), [(2, [1, 0, 1]), (7, [0, 0, 0])])
def test_only_kept_instances_get_a_gradient(tag, kept):
    x, tags, value = fluid.data("x", [-1, 2]), fluid.data("tags", [-1, 1], "int64", 1), randn(3, 2)
    x.stop_gradient = False
    out, _ = layers.filter_by_instag(x, tags, number(tag, "int64"), is_lod=False)
    slopes = fluid.gradients(layers.reduce_sum(out * out), x)
    close(run(*slopes, x=value, tags=sequences([[2], [1], [2]], [1, 1, 1]))[0], 2 * value * np.c_[kept])


def test_a_reshape_in_place_changes_what_the_variable_stands_for():
    x = fluid.data("x", [2, 3], "float64")
    x.stop_gradient = False
    y = layers.tanh(x)
    earlier = layers.reduce_sum(y, 1)
    layers.reshape(y, [3, 2], inplace=True)
    assert y.shape == (3, 2) and fluid.default_main_program().global_block().var(y.name) is y
    loss = layers.reduce_sum(layers.square(earlier)) + layers.reduce_sum(layers.square(layers.reduce_sum(y, 1)))
    check_gradients(loss, [x], {"x": np.random.randn(2, 3)})
