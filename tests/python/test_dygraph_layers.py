"""The layer classes and containers of fluid.dygraph."""

import copy
import pickle

import numpy as np
import pytest

from paddle import fluid
from paddle.fluid import dygraph, layers
from paddle.fluid.dygraph import guard, to_variable
from paddle.fluid.dygraph.nn import RowConv, SequenceConv
from support import close, randn, run, sequences, weight

IMAGES = (2, 4, 5, 5)


def shared(layer):
    """Attrs that give a function of fluid.layers the layer's weights."""
    values = [each.numpy() for each in layer.parameters()]
    return dict(zip(("param_attr", "bias_attr"), map(weight, values)))


# A layer, the function that it must equal, and the input's shape.
PAIRS = {
    "linear": (lambda: dygraph.Linear(5, 3, act="tanh"), lambda x, **a: layers.fc(x, 3, 3, act="tanh", **a), IMAGES),
    "conv2d": (
        lambda: dygraph.Conv2D(4, 6, 3, 2, 1, groups=2, act="relu"),
        lambda x, **a: layers.conv2d(x, 6, 3, 2, 1, groups=2, act="relu", **a),
        IMAGES,
    ),
    "conv3d": (lambda: dygraph.Conv3D(2, 3, 2), lambda x, **a: layers.conv3d(x, 3, 2, **a), (1, 2, 3, 3, 3)),
    "conv2d_transpose": (
        lambda: dygraph.Conv2DTranspose(4, 2, 3, [12, 11], stride=2),
        lambda x, **a: layers.conv2d_transpose(x, 2, [12, 11], 3, stride=2, **a),
        IMAGES,
    ),
    "conv3d_transpose": (
        lambda: dygraph.Conv3DTranspose(2, 3, 2, bias_attr="b"),
        lambda x, **a: layers.conv3d_transpose(x, 3, None, 2, **a),
        (1, 2, 3, 3, 3),
    ),
    "pool2d": (lambda: dygraph.Pool2D(2, "avg", 2, 1), lambda x: layers.pool2d(x, 2, "avg", 2, 1), IMAGES),
    "batch_norm": (lambda: dygraph.BatchNorm(4, "relu"), lambda x, **a: layers.batch_norm(x, "relu", **a), IMAGES),
    "instance_norm": (lambda: dygraph.InstanceNorm(4), layers.instance_norm, IMAGES),
    "layer_norm": (lambda: dygraph.LayerNorm([4, 5, 5]), layers.layer_norm, IMAGES),
    "group_norm": (
        lambda: dygraph.GroupNorm(4, 2, 1e-5, "w", "b"),
        lambda x, **a: layers.group_norm(x, 2, **a),
        IMAGES,
    ),
    "prelu": (lambda: dygraph.PRelu("channel", 4), lambda x, **a: layers.prelu(x, "channel", **a), IMAGES),
}


@pytest.mark.parametrize("name", PAIRS)
def test_a_layer_equals_its_function_in_both_modes(name):
    make, function, shape = PAIRS[name]
    layer, x = make(), randn(*shape)
    assert layer.full_name() == f"{name}_0"
    for parameter in layer.parameters()[:2]:
        parameter.set_value(randn(*parameter.shape))
    data = fluid.data("x", shape)
    in_graph, want = run(layer(data), function(data, **shared(layer)), x=x)
    close(in_graph, want)
    with guard():
        close(layer(to_variable(x)).numpy(), want)


def test_names_and_state_keys_are_paddles():
    state = dygraph.Sequential(("conv", dygraph.Conv2D(1, 2, 1)), ("norm", dygraph.BatchNorm(2))).state_dict()
    assert {key: value.name for key, value in state.items()} == {
        "conv.weight": "conv2d_0.w_0",
        "conv.bias": "conv2d_0.b_0",
        "norm.weight": "batch_norm_0.w_0",
        "norm.bias": "batch_norm_0.b_0",
        "norm._mean": "batch_norm_0.w_1",
        "norm._variance": "batch_norm_0.w_2",
    }


def test_batch_norm_learns_statistics_until_eval():
    x = randn(6, 3) + 2
    with guard():
        norm = dygraph.BatchNorm(3, momentum=0.5)
        norm(to_variable(x))
        mean, variance = x.mean(0) / 2, (1 + x.var(0)) / 2
        norm.eval()
        close(norm(to_variable(x)).numpy(), (x - mean) / np.sqrt(variance + 1e-5))
        close(norm._mean.numpy(), mean)
        assert norm._mean.stop_gradient


def test_dropout_follows_the_layer_that_calls_it():
    class Net(dygraph.Layer):
        def __init__(self, inner=None):
            super().__init__()
            self._inner = [inner]

        def forward(self, x):
            return layers.dropout(x, 0.5) if self._inner[0] is None else self._inner[0](x)

    with guard():
        x = to_variable(np.ones(200, "float32"))
        resting, learning = Net(), Net()
        outer = Net(learning)
        resting.eval()
        outer.eval()
        assert set(resting(x).numpy()) == set(dygraph.Dropout(is_test=True)(x).numpy()) == {0.5}
        for result in (learning(x), outer(x), layers.dropout(x, 0.5), dygraph.Dropout()(x)):
            assert set(result.numpy()) == {0, 1}


def test_embedding_gru_unit_and_losses():
    with guard():
        table = dygraph.Embedding([5, 6], padding_idx=-1)
        rows = table(to_variable(np.int64([1, 4])))
        close(rows.numpy(), table.weight.numpy()[[1, 4]] * [[1], [0]])
        hidden, _, gates = dygraph.GRUUnit(6)(rows, to_variable(np.zeros((2, 2), "float32")))
        close(hidden.numpy(), gates.numpy()[:, :2] * np.tanh(rows.numpy()[:, 4:]))

        p, q = np.float32([[0.2, 0.8], [0.6, 0.4]]), np.float32([[0, 1], [0, 1]])
        close(dygraph.MSELoss()(to_variable(p), to_variable(q)).numpy(), [0.2])
        close(dygraph.L1Loss("sum")(to_variable(p), to_variable(q)).numpy(), [1.6])
        close(dygraph.BCELoss(reduction="none")(to_variable(p), to_variable(q)).numpy(), -np.log(1 - abs(p - q)))
        close(dygraph.NLLLoss()(to_variable(p), to_variable(np.int64([1, 0]))).numpy(), [-0.7])
        nce = dygraph.NCE(5, 2, sampler="custom_dist", custom_dist=[0.2] * 5)
        nce(to_variable(p), to_variable(np.int64([[1], [0]]))).backward()
        assert list(nce.state_dict()) == ["weight"] and nce.weight.gradient().any()


def test_containers_index_like_lists():
    a, b, c = (dygraph.Linear(1, 1) for _ in range(3))
    held = dygraph.LayerList([a, c])
    held.insert(1, b)
    assert list(held) == [a, b, c] and held[-1] is c and list(held[1:]) == [b, c]
    del held[0]
    assert list(held.state_dict()) == ["0.weight", "0.bias", "1.weight", "1.bias"] and held[0] is b
    with pytest.raises(IndexError, match="no entry 2"):
        held[2]
    with pytest.raises(TypeError, match="holds layers"):
        dygraph.Sequential(a, len)
    parameters = dygraph.ParameterList([a.weight]).append(b.bias)
    assert parameters[1] is b.bias and len(parameters.parameters()) == 2


def test_a_layer_builds_once_from_its_first_input():
    class Lazy(dygraph.Layer):
        def _build_once(self, x):
            self.scale = self.create_parameter(x.shape[-1:])

        def forward(self, x):
            return self._helper.append_activation(x * self.scale, act="abs")

    with guard():
        lazy, x = Lazy(), randn(2, 3)
        first = lazy(to_variable(x)).numpy()
        close(lazy(to_variable(x)).numpy(), first)
        close(first, abs(x * lazy.scale.numpy()))


def test_a_layers_helper_takes_the_inputs_in_each_call():
    with guard():
        helper = dygraph.Layer()._helper
        x, y = (helper.to_variable(randn(2, width)) for width in (3, 4))
        pairs = list(helper.iter_inputs_and_params([x, y], fluid.ParamAttr(learning_rate=0.5)))
        assert [(each.shape, attr.learning_rate) for each, attr in pairs] == [([2, 3], 0.5), ([2, 4], 0.5)]
        assert pairs[0][1] is not pairs[1][1]
        assert helper.input_dtype([x, y]) == x.dtype
        helper.is_instance(x, type(y))
        with pytest.raises(TypeError, match="takes a str"):
            helper.is_instance(x, str)
        with pytest.raises(ValueError, match="one type"):
            helper.input_dtype([x, layers.cast(y, "int64")])


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda layer: pickle.loads(pickle.dumps(layer))])
def test_a_copy_has_its_own_weights(duplicate):
    with guard():
        original, x = dygraph.Sequential(dygraph.Linear(3, 2)), to_variable(randn(1, 3))
        twin, want = duplicate(original), original(x).numpy()
        original[0].weight.set_value(randn(3, 2))
        close(twin(x).numpy(), want)
        assert twin.parameters()[0] is twin[0].weight


def test_sequence_layers_equal_their_functions():
    x = fluid.data("x", [-1, 3], lod_level=1)
    conv, row = SequenceConv("conv", 2, act="tanh"), RowConv("row", 1)
    results = [
        conv(x),
        row(x),
        layers.sequence_conv(x, 2, act="tanh", **shared(conv)),
        layers.row_conv(x, 1, **shared(row)),
    ]
    results = run(*results, x=sequences(randn(5, 3), [2, 3]))
    close(results[0], results[2])
    close(results[1], results[3])


def test_data_parallel_serves_one_process():
    inner = dygraph.Linear(2, 2)
    outer = dygraph.DataParallel(inner, dygraph.prepare_context())
    outer.set_dict({"weight": np.eye(2), "bias": np.ones(2)})
    close(outer(to_variable(np.float32([1, 2]))).numpy(), [2, 3])
