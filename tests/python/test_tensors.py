"""Paddle 2's eager tensors: types, writes, printing, sharing and random numbers."""

import subprocess
import sys
import weakref

import numpy as np
import pytest

import paddle
from paddle.utils import dlpack
from support import close


def test_fluid_programs_do_not_import_paddle_2():
    code = "import sys, paddle.fluid; assert 'paddle.tensor' not in sys.modules\n"
    code += "from paddle.base.framework import Program; from paddle import *; zeros([1])"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_missing_name_says_so():
    for module in (paddle, paddle.linalg, paddle.static, paddle.static.nn, paddle.fluid, paddle.fluid.layers):
        with pytest.raises(AttributeError, match="Oarlock does not have .*polar"):
            _ = module.polar


@pytest.mark.parametrize(
    "left, right, dtype",
    [
        ("int64", 2, "int64"),
        ("int32", 1.0, "float32"),
        ("float16", 0.5, "float16"),
        ("float32", np.float64(2), "float32"),
        ("bool", 2, "int64"),
        ("float32", "float64", "float64"),
        ("int64", "float32", "float32"),
        ("int32", "int64", "int64"),
        ("bfloat16", "float16", "float32"),
    ],
)
def test_types_meet(left, right, dtype):
    x, y = paddle.ones([2], left), paddle.ones([2], right) if isinstance(right, str) else right
    assert (x * y).dtype == (y * x).dtype == getattr(paddle, dtype)
    assert (x * y).tolist() == [1 if isinstance(right, str) else right] * 2


def test_in_place_forms_keep_the_type():
    x = paddle.ones([1]).add_(paddle.ones([1], "float64"))
    assert x.dtype == paddle.float32 and x.cast_("int32").dtype == paddle.int32


def test_numbers_keep_their_digits():
    assert (paddle.ones([], "float64") * 0.1234567890123).item() == 0.1234567890123
    assert (paddle.ones([], "int64") + 2**60).item() == paddle.full([], 2**60 + 1, "int64").item() == 2**60 + 1
    assert [(paddle.ones([]) / zero).item() for zero in (0.0, -0.0)] == [np.inf, -np.inf]
    assert (paddle.to_tensor([3]) / 2).tolist() == [1.5]


def test_the_default_type():
    paddle.set_default_dtype("float64")
    try:
        assert paddle.to_tensor([1.0]).dtype == paddle.rand([1]).dtype == paddle.arange(0.5).dtype == paddle.float64
    finally:
        paddle.set_default_dtype("float32")
    with pytest.raises(TypeError, match="floats"):
        paddle.set_default_dtype("int32")


def test_assignment_leaves_other_tensors_alone():
    x = paddle.zeros([2, 2])
    x[0, 0] = 1
    earlier, flat = x.clone(), x.reshape([4])
    x[1] = paddle.to_tensor([2, 3])
    assert (x.tolist(), earlier.tolist(), flat.tolist()) == ([[1, 0], [2, 3]], [[1, 0], [0, 0]], [1, 0, 0, 0])


def test_writes_to_a_slice_reach_the_whole():
    x = paddle.zeros([2, 3])
    row = x[1]
    x[1, 0] = 7
    row[2] = 1
    x[0][1:].add_(paddle.ones([2]))
    x[:, 1] += 4
    assert x.tolist() == [[0, 5, 1], [7, 4, 1]]


def test_a_slice_does_not_keep_the_whole_alive():
    x = paddle.zeros([2, 2, 2])
    x[0][1][1] = 3
    whole, part = weakref.ref(x), x[..., 1]
    assert x.sum().item() == 3
    del x
    part[1] = 1
    assert whole() is None and part.tolist() == [[0, 3], [1, 1]]


def test_jacobian_and_hessian():
    x = paddle.to_tensor([1.0, 2.0], stop_gradient=False)
    assert paddle.autograd.jacobian(x * x[0], x)[:].tolist() == [[2, 0], [2, 1]]
    assert paddle.autograd.hessian(x[0] * x[1] ** 2, x)[:].tolist() == [[0, 4], [4, 2]]


def test_gradients_pass_through_writes():
    weight = paddle.to_tensor([1.0, 2.0], stop_gradient=False)
    x = paddle.zeros([2, 2])
    x[0] = weight
    x[1][0] = weight[1]
    x.square_().scale_(3).sum().backward()
    close(weight.grad.numpy(), [6, 24])


def test_a_trainable_leaf_changes_only_under_no_grad():
    weight = paddle.create_parameter([2], "float32").fill_(1)
    for change in (lambda: weight.add_(weight), lambda: weight.__setitem__(0, 5)):
        with pytest.raises(ValueError, match="no_grad"):
            change()
        with paddle.no_grad():
            change()
    weight.detach().scale_(2)
    assert weight.tolist() == [10, 4] and weight.is_leaf and not weight.stop_gradient


@pytest.mark.parametrize("key", [2, (0, -4), (0, 0, 0), [0, 2], 0.5, (..., ...), np.ones(3, bool)], ids=str)
def test_a_bad_subscript_is_an_index_error(key):
    x = paddle.zeros([2, 3])
    with pytest.raises(IndexError):
        x[key]
    with pytest.raises(IndexError):
        x[key] = 1


def test_tensors_without_elements_or_axes():
    empty = paddle.zeros([0, 3])
    assert (empty @ paddle.ones([3, 2])).shape == [0, 2]
    assert (empty.T @ empty).tolist() == [[0] * 3] * 3
    assert empty[empty > 0].shape == empty.unique().shape == [0]
    assert f"{empty.sum():.1f}" == "0.0" and not empty.sum()
    with pytest.raises(ValueError, match="one element"):
        bool(paddle.ones([2]))


def test_printing():
    paddle.set_device("cpu")
    head = "Tensor(shape=[2, 2], dtype=int64, place=Place(cpu), stop_gradient=True,\n"
    assert str(paddle.to_tensor([[1, -2], [30, 4]])) == head + "       [[ 1, -2],\n        [30,  4]])"
    assert str(paddle.to_tensor([0.5, 1])).endswith("[0.50000000, 1.        ])")
    assert str(paddle.arange(2000)).endswith("[0   , 1   , 2   , ..., 1997, 1998, 1999])")


def test_dlpack_shares_the_elements():
    array = np.zeros(3, "float32")
    tensor = dlpack.from_dlpack(dlpack.to_dlpack(dlpack.from_dlpack(array)))
    array[1] = 5
    assert tensor.tolist() == [0, 5, 0]
    assert np.shares_memory(np.from_dlpack(tensor), np.asarray(tensor))


def test_a_seed_repeats_the_draws():
    def draws(seed):
        paddle.seed(seed)
        return [paddle.randn([3]).tolist(), paddle.randn([3]).tolist(), paddle.randperm(9).tolist()]

    assert draws(1) == draws(1) != draws(2)
    assert draws(1)[0] != draws(1)[1]
    state, first = paddle.get_rng_state(), paddle.rand([3]).tolist()
    paddle.set_rng_state(state)
    assert paddle.rand([3]).tolist() == first


def test_distributions():
    paddle.seed(0)
    count, weights = 20000, paddle.to_tensor([1.0, 0, 3])
    for draws, mean, deviation in [
        (paddle.normal(paddle.full([count], 2), 3), 2, 3),
        (paddle.full([count], 0.2).bernoulli(), 0.2, 0.4),
        (paddle.full([count], 4).poisson(), 4, 2),
        (paddle.zeros([count]).exponential_(2), 0.5, 0.5),
        (weights.multinomial(count, True), 1.5, 0.75**0.5),
        (weights.expand([count, 3]).multinomial(2)[:, 0], 1.5, 0.75**0.5),
    ]:
        close([draws.numpy().mean(), draws.numpy().std()], [mean, deviation], 0.03)


def test_complete_bases():
    x = paddle.to_tensor(np.random.randn(2, 4))
    u, s, vh = x.svd(True)
    q, r = x.T.qr("complete")
    close((u * s @ vh[:2]).numpy(), x.numpy())
    close((q @ r).numpy(), x.T.numpy())
    for basis in (vh, q):
        close((basis @ basis.T).numpy(), np.eye(4))
    assert x.matrix_rank().item() == (x.T @ x).matrix_rank(hermitian=True).item() == 2
    with pytest.raises(ValueError, match="positive definite"):
        (-paddle.eye(2)).cholesky()
