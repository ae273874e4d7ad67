import concurrent.futures
import gc
import threading
import weakref

import numpy as np
import pytest

import paddle
from paddle import fluid
from paddle.fluid import dygraph, layers
from paddle.fluid.framework.eager import VarBase
from support import SANITIZER, close, randn, start


@pytest.fixture
def eager():
    with dygraph.guard():
        yield


def leaf(value):
    tensor = dygraph.to_variable(np.asarray(value, "float64"))
    tensor.stop_gradient = False
    return tensor


class Scaled(dygraph.Layer):
    def __init__(self):
        super().__init__()
        self.weight = self.create_parameter([3], default_initializer=fluid.initializer.Constant(2))

    def forward(self, x):
        return x * layers.square(self.weight)


def test_operands_decide_and_then_the_innermost_switch():
    x = dygraph.to_variable(randn(3))
    assert isinstance(layers.relu(x), VarBase) and not isinstance(layers.zeros([1], "float32"), VarBase)
    with dygraph.guard():
        assert isinstance(layers.zeros([1], "float32"), VarBase)
        with fluid.program_guard(fluid.Program()):
            assert not isinstance(layers.zeros([1], "float32"), VarBase)
        assert fluid.in_dygraph_mode()
    assert not fluid.in_dygraph_mode()


def test_gradients_add_up_over_uses_and_passes(eager):
    x = leaf([1, 2])
    for passes in (1, 2):
        square = x * x
        layers.reduce_sum(square * 3 + square + x[1]).backward()
        close(x.gradient(), passes * np.array([8, 18]))
        close(square.gradient(), [4, 4])
    x.clear_gradient()
    close(x.gradient(), [0, 0])
    x.clear_gradient(set_to_zero=False)
    assert x.gradient() is None


def test_a_freed_graph_is_explained(eager):
    y = layers.exp(x := leaf([0]))
    y.backward(retain_graph=True)
    y.backward()
    close(x.gradient(), [2])
    with pytest.raises(ValueError, match="retain_graph"):
        y.backward()


def test_changing_a_tensor_later_does_not_change_a_gradient(eager):
    x, factor = leaf([3]), dygraph.to_variable(np.array([5.0]))
    y = x * factor
    layers.increment(factor)
    x.set_value(np.array([7.0]))
    y.backward()
    close([x.gradient(), factor.numpy()], [[5], [6]])


def test_no_grad_detach_and_hooks(eager):
    x = leaf([2])
    with dygraph.no_grad():
        unrecorded = x * x
    y = x * 1.5
    handle, removed = y.register_hook(lambda gradient: gradient * 10), y.register_hook(lambda gradient: gradient * 0)
    assert removed.remove() and not removed.remove()
    (y * unrecorded * x.detach()).backward()
    close(x.gradient(), [1.5 * 4 * 2 * 10])
    assert handle.remove()


def test_grad_of_any_order(eager):
    x, unused = leaf([0.3, 1]), leaf([0])
    slope = layers.sin(x) * layers.exp(x)
    for _ in range(4):
        (slope,) = dygraph.grad(slope, x, create_graph=True)
    close(slope.numpy(), -4 * np.sin([0.3, 1]) * np.exp([0.3, 1]))
    assert x.gradient() is None
    assert dygraph.grad(x * 2, [unused], allow_unused=True) == [None]


def test_a_long_chain_is_walked_and_freed_without_recursion(eager):
    y = x = leaf([1])
    for _ in range(20000 if SANITIZER else 200000):
        y = layers.abs(y)
    y.backward()
    close(x.gradient(), [1])
    gone = weakref.ref(y)
    del y
    gc.collect()
    assert gone() is None


def test_arrays_can_be_shared_both_ways(eager):
    fluid._core.set_eager_place(fluid.CPUPlace())
    array = randn(3)
    tensor = dygraph.to_variable(array, zero_copy=True)
    array[0] = 5
    doubled = tensor * 2
    np.asarray(doubled)[1] = 7
    close(doubled.numpy()[:2], [10, 7])


def test_a_layer_serves_both_modes_with_one_set_of_weights():
    layer, x = Scaled(), np.ones(3, "float32")
    loss = layers.reduce_sum(layer(fluid.data("x", [3])))
    fluid.optimizer.SGD(0.25).minimize(loss)
    executor = start()
    close(executor.run(feed={"x": x}, fetch_list=[loss])[0], [12])
    with dygraph.guard():
        close(layer(dygraph.to_variable(x)).numpy(), [1, 1, 1])
        layer.weight.set_value(3 * x)
    close(executor.run(feed={"x": x}, fetch_list=[loss])[0], [27])


def test_a_graph_refuses_a_result_whose_gradient_it_would_lose():
    with pytest.raises(ValueError, match="computed eagerly"):
        fluid.data("x", [1], "float64") + leaf([1]) * 2


def test_state_is_set_whole_or_not_at_all(eager):
    outer = dygraph.Layer()
    outer.first, outer.second = Scaled(), Scaled()
    outer.again = outer.first
    assert [name for name, _ in outer.named_parameters()] == ["first.weight", "second.weight"]
    assert outer.first.weight.name == "scaled_0.w_0"
    with pytest.raises(ValueError, match=r"second.weight .*\[4\].*\[3\]"):
        outer.set_dict({"first.weight": np.zeros(3), "second.weight": np.zeros(4)})
    with pytest.raises(ValueError, match="lacks second.weight"):
        outer.set_dict({"first.weight": np.zeros(3)})
    close(outer.first.weight.numpy(), [2, 2, 2])
    outer.set_dict({"again.weight": np.zeros(3)}, strict=False)
    close(outer.first.weight.numpy(), [0, 0, 0])


def test_a_hook_that_refers_to_its_tensor_goes_with_the_graph(eager):
    y = leaf([1]) * 2
    y.register_hook(lambda gradient, own=y: gradient)
    y.backward()
    gone = weakref.ref(y)
    del y
    assert gone() is None


def test_tracing_leaves_other_threads_eager():
    seen = []

    def elsewhere():
        seen.append((paddle.to_tensor([1.0]) + paddle.ones([1])).item())

    @paddle.jit.to_static
    def doubled(x):
        thread = threading.Thread(target=elsewhere)
        thread.start()
        thread.join()
        return 2 * x

    assert doubled(paddle.to_tensor([3.0])).item() == 6 and seen == [2]


def test_threads_follow_the_main_thread_unless_they_switch():
    def in_own_guard():
        with fluid.dygraph.guard():
            return fluid.in_dygraph_mode()

    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        assert pool.submit(in_own_guard).result() and not fluid.in_dygraph_mode()
        assert not pool.submit(fluid.in_dygraph_mode).result()
        with fluid.dygraph.guard():
            assert pool.submit(fluid.in_dygraph_mode).result()
        assert not pool.submit(fluid.in_dygraph_mode).result()


def test_layers_that_declare_variables_give_tensors_in_eager_mode():
    with fluid.dygraph.guard():
        scores, labels = map(fluid.dygraph.to_variable, (np.eye(2, dtype="float32"), np.array([[0], [1]])))
        total = layers.create_tensor("int64")
        assert float(layers.accuracy(scores, labels, total=total)) == 1 and int(total) == 2
        assert layers.create_global_var([2], 3, "float32").numpy().tolist() == [3, 3]
        assert float(layers.auc(scores, labels)[0]) == 1
        first = layers.zeros([1], "int64")
        array = layers.array_write(labels, first + 1, layers.array_write(scores, first, layers.create_array("float32")))
        assert layers.array_read(array, first) is scores and layers.array_length(array).numpy().tolist() == [2]
    assert not fluid.default_main_program().global_block().vars
