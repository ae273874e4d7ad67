"""paddle.nn's layers that have state, and its tools."""

import copy
import inspect
import pickle

import numpy as np
import pytest

import paddle
from op_table.layers import run_cells
from paddle import fluid, nn
from paddle.fluid.layers.utils import flatten
from paddle.nn import initializer
from support import close, randn, run


def in_both_modes(function, *arrays):
    """The results, which a graph with an unknown batch size must give too."""
    results = [each.numpy() for each in flatten(function(*map(paddle.to_tensor, arrays)))]
    with fluid.program_guard(fluid.Program(), fluid.Program()):
        data = [paddle.static.data(f"x{i}", [-1, *each.shape[1:]], each.dtype) for i, each in enumerate(arrays)]
        fetched = run(*flatten(function(*data)), **{each.name: array for each, array in zip(data, arrays)})
    for got, want in zip(fetched, results):
        close(got, want)
    return results


def test_wrapping_layers_keep_their_settings_as_attributes():
    assert str(inspect.signature(nn.Softmax)) == "(axis: 'int' = -1, name: 'str | None' = None)"
    dropout, x = pickle.loads(pickle.dumps(nn.Dropout(0.0))), paddle.ones([3])
    dropout.p = 1.0
    close(dropout(input=x).numpy(), [0, 0, 0])
    dropout.eval()
    close(dropout(x).numpy(), [1, 1, 1])
    assert repr(nn.Sequential(nn.Linear(2, 3), nn.LeakyReLU())) == (
        "Sequential(\n  (0): Linear(in_features=2, out_features=3, dtype=float32)\n"
        "  (1): LeakyReLU(negative_slope=0.01)\n)"
    )


def test_tensors_become_unsaved_buffers_and_types_change_in_place():
    layer = nn.LayerDict({"keys": nn.Linear(2, 2)})
    layer.mask = paddle.ones([2])
    layer.register_buffer("steps", paddle.zeros([1], "int64"))
    weight = layer["keys"].weight
    assert list(layer.keys()) == ["keys"]
    assert list(layer.state_dict()) == ["steps", "keys.weight", "keys.bias"]
    assert "mask" in layer.to_static_state_dict()
    layer.to(dtype="float64")
    assert (weight.dtype, layer.mask.dtype, layer.steps.dtype) == (paddle.float64, paddle.float64, paddle.int64)
    assert not weight.stop_gradient
    with pytest.raises(TypeError, match="set_value"):
        layer["keys"].weight = paddle.ones([2, 2])


def test_eager_calls_do_not_use_up_names():
    nn.LayerNorm(2)(paddle.ones([1, 2]))
    assert nn.LayerNorm(2).weight.name == "layer_norm_1.w_0"


def test_a_network_trains_in_a_static_program():
    paddle.seed(0)
    with fluid.program_guard(fluid.default_main_program()):
        net = nn.Sequential(nn.Conv1D(2, 4, 3), nn.BatchNorm1D(4), nn.PReLU(), nn.Flatten(), nn.Linear(8, 3))
        loss = nn.CrossEntropyLoss()(net(fluid.data("x", [-1, 2, 4])), fluid.data("y", [-1], "int64"))
        fluid.optimizer.Adam(0.05).minimize(loss)
    feed = {"x": randn(6, 2, 4), "y": np.arange(6) % 3}
    (first,) = run(loss, **feed)
    losses = [fluid.Executor().run(feed=feed, fetch_list=[loss])[0] for _ in range(100)]
    assert losses[-1] < first / 2


def test_batch_norm_and_reflecting_convolution():
    x = randn(3, 2, 4, 5)
    norm = nn.BatchNorm2D(2, 0.5, weight_attr=False, bias_attr=False)
    norm(paddle.to_tensor(x))
    norm.eval()
    mean, variance = x.mean((0, 2, 3), keepdims=True) / 2, (1 + x.var((0, 2, 3), keepdims=True)) / 2
    close(in_both_modes(norm, x)[0], (x - mean) / np.sqrt(variance + 1e-5))
    conv = nn.Conv2D(2, 2, 1, padding=[1, 2], padding_mode="reflect", weight_attr=initializer.Dirac())
    close(in_both_modes(conv, x)[0], np.pad(x, [(0, 0), (0, 0), (1, 1), (2, 2)], "reflect"))


@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU, nn.SimpleRNN])
def test_recurrent_layers_equal_numpy_and_their_cells(kind):
    layer, x, lengths = kind(3, 4, 2, "bidirect"), randn(3, 5, 3), np.int64([2, 5, 1])
    state = {name: value.numpy() for name, value in layer.state_dict().items()}
    names = [
        f"{part}_{side}_l{depth}{way}"
        for part in ("weight", "bias")
        for depth in (0, 1)
        for way in ("", "_reverse")
        for side in ("ih", "hh")
    ]
    zeros = [np.zeros((4, 3, 4))] * (1 + (kind is nn.LSTM))
    want = run_cells(layer.mode, 2, x.transpose(1, 0, 2), zeros, [state[name] for name in names], lengths)
    out, *states = in_both_modes(lambda x, lengths: layer(x, sequence_length=lengths), x, lengths)
    close(out, want["Out"].transpose(1, 0, 2))
    close(states, want["State"])

    def by_cells(x, lengths):
        first = layer[0](x, None, lengths)[0]
        return layer[1](first, None, lengths)[0] * nn.functional.sequence_mask(lengths, 5, "float32").unsqueeze(2)

    close(in_both_modes(by_cells, x, lengths)[0], out)
    x, lengths = paddle.to_tensor(x), paddle.to_tensor(lengths)
    slopes = [
        paddle.grad(y.sin().sum(), layer.parameters()) for y in (layer(x, None, lengths)[0], by_cells(x, lengths))
    ]
    for fused, stepped in zip(*slopes):
        close(fused.numpy(), stepped.numpy())


def test_beam_search_of_one_beam_is_greedy():
    table, cell, head = nn.Embedding(6, 3), nn.GRUCell(3, 4), nn.Linear(4, 6)
    start = randn(2, 4)

    def decode(beams):
        decoder = nn.BeamSearchDecoder(cell, 0, -1, beams, table, head)
        return in_both_modes(lambda state: nn.dynamic_decode(decoder, state, 3)[0], start)[0]

    token, state, tokens = paddle.zeros([2], "int64"), paddle.to_tensor(start), []
    for _ in range(4):
        state = cell(table(token), state)[1]
        token = head(state).argmax(1)
        tokens.append(token.numpy())
    close(decode(1)[:, :, 0], np.transpose(tokens))
    assert decode(3).shape == (2, 4, 3)


def test_attention_equals_numpy():
    layer, x, mask = nn.MultiHeadAttention(4, 2), randn(2, 3, 4), np.broadcast_to(np.tri(3, dtype=bool), (2, 1, 3, 3))
    q, k, v = ((x @ each.weight.numpy()).reshape(2, 3, 2, 2) for each in (layer.q_proj, layer.k_proj, layer.v_proj))
    scores = np.exp(np.einsum("bqhd,bkhd->bhqk", q, k) / np.sqrt(2)) * mask
    heads = np.einsum("bhqk,bkhd->bqhd", scores / scores.sum(3, keepdims=True), v)
    got = in_both_modes(lambda x, mask: layer(x, attn_mask=mask), x, mask.copy())[0]
    close(got, heads.reshape(2, 3, 4) @ layer.out_proj.weight.numpy())


@pytest.mark.parametrize("normalize_before", [False, True])
def test_decoding_with_a_cache_equals_masking(normalize_before):
    model = nn.Transformer(4, 2, 2, 2, 8, normalize_before=normalize_before)
    model.eval()
    source, target = randn(2, 5, 4), randn(2, 3, 4)

    def stepwise(source, target):
        memory, steps = model.encoder(source), []
        cache = model.decoder.gen_cache(memory)
        for step in range(3):
            out, cache = model.decoder(target[:, step : step + 1], memory, cache=cache)
            steps.append(out)
        return paddle.concat(steps, 1)

    whole = in_both_modes(lambda *x: model(*x, tgt_mask=model.generate_square_subsequent_mask(3)), source, target)
    close(in_both_modes(stepwise, source, target)[0], whole[0], 1e-4)


def filled(start, *shape):
    return nn.Layer().create_parameter(shape, default_initializer=start).numpy()


def test_initializers():
    paddle.seed(0)
    for start, deviation in [
        (initializer.KaimingNormal(), 0.1),
        (initializer.KaimingUniform(50, 1.0, "leaky_relu"), 50**-0.5),
        (initializer.XavierNormal(), 0.08),
        (initializer.TruncatedNormal(std=2), 1.76),
    ]:
        assert abs(filled(start, 200, 112).std() / deviation - 1) < 0.03
    rows = filled(initializer.Orthogonal(2), 3, 2, 4).reshape(3, 8)
    close(rows @ rows.T, 4 * np.eye(3))
    layer = nn.Linear(1, 2)
    initializer.Assign([[1, 2]])(layer.weight)
    initializer.Constant(3)(layer.bias)
    close(layer(paddle.ones([1])).numpy(), [4, 5])
    assert not (layer.weight.stop_gradient or layer.bias.stop_gradient)
    initializer.set_global_initializer(initializer.Constant(7), initializer.Constant(8))
    try:
        assert [each.item() for each in nn.Conv2D(1, 1, 1).parameters()] == [7, 8]
    finally:
        initializer.set_global_initializer(None)


def test_weight_norm_and_spectral_norm():
    layer, x = nn.Linear(3, 2), randn(4, 3)
    weight = layer.weight.numpy()
    nn.utils.weight_norm(layer, dim=1)
    close(layer.weight_g.numpy(), np.linalg.norm(weight, axis=0))
    layer.weight_g.set_value(layer.weight_g * 2)
    close(in_both_modes(layer, x)[0], 2 * x @ weight)
    close(copy.deepcopy(layer)(paddle.to_tensor(x)).numpy(), 2 * x @ weight)
    close(nn.utils.remove_weight_norm(layer).weight.numpy(), 2 * weight)
    nn.utils.spectral_norm(layer, n_power_iterations=50)
    close(in_both_modes(layer, x)[0], x @ weight / np.linalg.norm(weight, 2), 1e-4)
    assert list(layer.state_dict()) == ["bias", "weight_orig", "weight_u", "weight_v"]


def test_clipping_and_vectors():
    layer = nn.Linear(1, 2, bias_attr=paddle.ParamAttr(need_clip=False))
    nn.utils.vector_to_parameters(paddle.arange(4.0), layer.parameters())
    close(nn.utils.parameters_to_vector(layer.parameters()).numpy(), range(4))
    (layer(paddle.ones([1])) * paddle.to_tensor([3.0, 4])).sum().backward()
    clipped = nn.ClipGradByGlobalNorm(1)([(each, each.grad) for each in layer.parameters()])
    close([gradient.numpy().ravel() for _, gradient in clipped], [[0.6, 0.8], [3, 4]])
    assert clipped[0][1].dtype == paddle.float32
    close(nn.utils.clip_grad_norm_(layer.parameters(), 2, float("inf")).numpy(), 4)
    nn.utils.clip_grad_value_(layer.bias, 1.75)
    close(layer.bias.grad.numpy(), [1.5, 1.75])


@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.Sequential(nn.Conv1D(4, 3, 2), nn.BatchNorm1D(3), nn.MaxPool1D(2), nn.GroupNorm(1, 3), nn.PReLU()),
        lambda: nn.Sequential(nn.Linear(5, 4), nn.LayerNorm(4), nn.TransformerEncoderLayer(4, 2, 4)),
        lambda: nn.GRU(5, 2),
        lambda: nn.RNN(nn.LSTMCell(5, 2)),
    ],
)
def test_layers_follow_the_default_type_and_take_an_empty_batch(make):
    paddle.set_default_dtype("float64")
    try:
        layer = make()
    finally:
        paddle.set_default_dtype("float32")
    out = flatten(layer(paddle.zeros([0, 4, 5], "float64")))[0]
    assert (out.shape[0], out.dtype) == (0, paddle.float64)
    out.sum().backward()
    assert not layer.parameters()[0].grad.numpy().any()
