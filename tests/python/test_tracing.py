import copy

import numpy as np
import pytest

import paddle
from paddle import fluid, jit, nn, static
from paddle.fluid import dygraph, layers
from paddle.static import InputSpec
from support import close, randn


def leaf(*shape):
    return paddle.to_tensor(randn(*shape), stop_gradient=False)


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.first, self.norm, self.last = nn.Linear(3, 4), nn.BatchNorm1D(4), nn.Linear(4, 2)
        self.register_buffer("calls", paddle.zeros([1]))

    def forward(self, x, scale=1.0):
        self.calls = self.calls + 1
        return self.last(self.norm(self.first(x)).tanh()) * scale + self.last.bias.detach()


def test_a_traced_layer_trains_as_the_eager_one_does():
    plain = Net()
    traced = jit.to_static(copy.deepcopy(plain))
    optimizers = [paddle.optimizer.Momentum(0.1, parameters=net.parameters()) for net in (plain, traced)]
    for rows, training in ((5, True), (5, True), (2, True), (5, False), (5, True)):
        x, found = leaf(rows, 3), []
        for net, optimizer in zip((plain, traced), optimizers):
            net.train() if training else net.eval()
            (y := net(x, scale=rows)).square().mean().backward()
            found.append([y.numpy(), x.grad.numpy()])
            optimizer.step()
            optimizer.clear_grad()
            x.clear_gradient()
        for got, want in zip(*found):
            close(got, want, 1e-4)
    for name, value in plain.state_dict().items():
        close(traced.state_dict()[name].numpy(), value.numpy(), 1e-4)
    assert traced.forward.get_traced_count() == 3 and traced.calls.item() == 5


def test_arguments_and_results_keep_their_structure():
    @jit.to_static
    def function(pair, options):
        with paddle.no_grad():
            constant = pair[0] * 2
        return {"sum": pair[0] * constant + pair[1], "same": (pair[0], options["word"]), "flat": constant}

    results = function([x := leaf(2), np.ones(2, "float32")], {"word": "kept"})
    assert list(results) == ["sum", "same", "flat"] and results["same"][1] == "kept" and results["flat"].stop_gradient
    (results["sum"] + results["same"][0]).sum().backward()
    close(x.grad.numpy(), 2 * x.numpy() + 1)


def test_one_program_serves_the_sizes_that_a_spec_leaves_open():
    function = jit.to_static(lambda x: x.sum(0), [InputSpec([None, 2])])
    for rows in (1, 4, 0):
        close(function(paddle.ones([rows, 2])).numpy(), [rows, rows])
    assert function.get_traced_count() == 1
    with pytest.raises(ValueError, match=r"\[-1, 2\].*\[2, 3\]"):
        function(paddle.ones([2, 3]))


def test_gradients_pass_through_loops_and_branches():
    @jit.to_static
    def power(x, n):
        _, y = static.nn.while_loop(lambda i, y: i < n, lambda i, y: [i + 1, y * x], [paddle.zeros([1], "int64"), x])
        return static.nn.cond(y.sum() > 0, lambda: y, lambda: -y)

    for n, sign in ((1, 1), (2, -1), (0, -1)):
        x = paddle.to_tensor([-1.5], stop_gradient=False)
        power(x, paddle.to_tensor([n])).backward()
        close(x.grad.numpy(), [sign * (n + 1) * (-1.5) ** n])


CAPTURED = paddle.to_tensor([1.0])


@pytest.mark.parametrize(
    "look",
    [lambda x: x.sum() > 0, lambda x: x.numpy(), lambda x: float(x[0]), lambda x: x[0].item(), lambda x: CAPTURED],
)
def test_python_cannot_branch_on_a_value(look):
    with pytest.raises(TypeError, match="cond.*while_loop"):
        jit.to_static(lambda x: x if look(x) else -x)(paddle.ones([2]))
    assert paddle.in_dynamic_mode() and bool(CAPTURED)


def test_a_replaced_member_is_noticed():
    net, x = jit.to_static(Net()), leaf(4, 3)
    net(x)
    net.last = nn.Linear(4, 7)
    assert net(x).shape == [4, 7]


def test_a_saved_layer_loads_trains_and_saves_again(tmp_path):
    net, x = nn.Sequential(nn.Linear(3, 40), nn.BatchNorm1D(40), nn.Dropout(0.5)), leaf(5, 3)
    jit.save(net, tmp_path / "net", [InputSpec([None, 3], name="rows")])
    assert net.training and list(paddle.load(tmp_path / "net")) == list(net.state_dict())
    (tmp_path / "net.pdiparams.info").unlink()  # Inference models lack it.
    loaded = jit.load(tmp_path / "net")
    net.eval()
    close(loaded(x).numpy(), net(x).numpy())
    loaded.train()
    (y := loaded(x)).square().sum().backward()
    assert 0.3 < (y.numpy() == 0).mean() < 0.7
    paddle.optimizer.SGD(0.1, loaded.parameters()).step()
    outer = nn.Sequential(loaded, nn.Linear(40, 2))
    outer.eval()
    assert not np.allclose(loaded(x).numpy(), net(x).numpy())
    jit.save(outer, tmp_path / "outer", [InputSpec([None, 3])])
    close(jit.load(tmp_path / "outer")(x).numpy(), outer(x).numpy())


def test_a_saved_function_keeps_its_branches(tmp_path):
    function = jit.to_static(lambda x: layers.cond(x.sum() > 0, lambda: x * 2, lambda: x * 3))
    with pytest.raises(ValueError, match="input_spec"):
        jit.save(function, tmp_path / "f")
    function(leaf(1))
    jit.save(function, tmp_path / "f")
    for value, slope in ((1.0, 2), (-1.0, 3)):
        jit.load(tmp_path / "f")(x := paddle.to_tensor([value], stop_gradient=False)).backward()
        close(x.grad.numpy(), [slope])


def test_fluids_tracers_run_and_export(tmp_path):
    def exported(folder):
        executor = fluid.Executor()
        program, (name,), targets = fluid.io.load_inference_model(folder, executor)
        return executor.run(program, {name: x}, targets)[0]

    with dygraph.guard():
        layer, x = dygraph.Linear(3, 2, act="tanh"), randn(4, 3)
        want = layer(dygraph.to_variable(x)).numpy()
        first, traced = dygraph.TracedLayer.trace(layer, [dygraph.to_variable(x[:1])])
        close(first.numpy(), want[:1])
        close(traced([dygraph.to_variable(x)])[0], want)
        traced.save_inference_model(tmp_path / "traced")
        dygraph.declarative(lambda x: layer(x) * 2)(x).backward()
        close(layer.bias.gradient(), 2 * (1 - want**2).sum(0))
        dygraph.ProgramTranslator().save_inference_model(tmp_path / "declared")
        close(dygraph.StaticModelRunner(tmp_path / "traced")(x).numpy(), want)
    close([exported(tmp_path / "traced"), exported(tmp_path / "declared")], [want, 2 * want])


def test_a_py_layer_supplies_its_own_gradient():
    class Rounded(paddle.autograd.PyLayer):
        @staticmethod
        def forward(ctx, x, factor):
            ctx.save_for_backward(factor)
            return x.round() * factor, x

        @staticmethod
        def backward(ctx, gradient, unused):
            return gradient * ctx.saved_tensor()[0] + unused, None

    x = leaf(3)
    Rounded.apply(x * 2, paddle.to_tensor(5.0))[0].sum().backward()
    close(x.grad.numpy(), [10, 10, 10])


def test_fluids_control_flow_also_runs_at_once():
    @dygraph.declarative
    def function(x):
        (x,) = layers.while_loop(lambda x: x < 5, lambda x: x * 2, [x])
        return layers.cond(x > 7, lambda: x, lambda: -x)

    with dygraph.guard():
        for enabled in (False, True):
            dygraph.ProgramTranslator().enable(enabled)
            assert [function(dygraph.to_variable(np.float32([n]))).item() for n in (1, 3)] == [8, -6]


def test_a_loaded_branch_of_paddles_has_a_gradient(tmp_path):
    x = static.data("x", [1])
    joined = x.block.create_var(name="joined")
    x.block.append_op("select_input", {"X": [x * 3, x * 2], "Mask": (x > 0).astype("int32")}, {"Out": joined})
    static.save_inference_model(tmp_path / "m", x, joined, None)
    for value, slope in ((1.0, 2), (-1.0, 3)):
        jit.load(tmp_path / "m")(given := paddle.to_tensor([value], stop_gradient=False)).backward()
        close(given.grad.numpy(), [slope])


def test_gradients_pass_through_what_a_function_overwrites():
    net, x = Net(), leaf(1)

    @jit.to_static
    def function(x, constant):
        net.calls = net.calls + x * 2
        constant.add_(x * 3)
        return net.calls + constant

    function(x, constant := paddle.ones([1])).backward()
    close([x.grad.item(), net.calls.item(), constant.item()], [5, 2 * x.item(), 1 + 3 * x.item()])
    with pytest.raises(ValueError, match="being trained"):
        jit.to_static(lambda x: net.last.bias.set_value(x))(leaf(2))
