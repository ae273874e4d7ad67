import numpy as np
import pytest

from paddle import fluid
from paddle.fluid import layers
from support import check_gradients, close, randn, run

GRID = np.linspace(-30, 30, 6001, dtype="float32")[:, None]


def test_a_normal_agrees_with_integrals_of_its_density():
    p, q = layers.Normal([0.0, 1.0], [2.0, 3.0]), layers.Normal(1.0, 2.0)
    grid = layers.assign(GRID)
    own, other, entropy, divergence = run(p.log_prob(grid), q.log_prob(grid), p.entropy(), p.kl_divergence(q))
    mass = np.exp(own.astype("float64")) * 0.01
    close(mass.sum(0), [1, 1])
    close(entropy, -(mass * own).sum(0))
    close(divergence, (mass * (own - other)).sum(0))


def test_a_uniform_has_no_mass_outside():
    uniform = layers.Uniform([0.0, 1.0], 5.0)
    density, entropy = run(uniform.log_prob(layers.assign(np.float32([[1, 7], [-1, 2]]))), uniform.entropy())
    close(np.exp(density), [[0.2, 0], [0, 0.25]])
    close(entropy, np.log([5, 4]))


@pytest.mark.parametrize(("kind", "mean", "spread"), [(layers.Uniform, 2.5, 3 / 12**0.5), (layers.Normal, 1, 4)])
def test_samples_have_the_right_shape_and_moments(kind, mean, spread):
    first = fluid.data("first", [None, 2])
    drawn = [
        kind(1.0, 4.0).sample([50, 80], 1),
        kind([1.0], [4.0, 4.0]).sample([2000], 2),
        kind(first, 4.0).sample([700], 3),
    ]
    assert drawn[2].shape == (700, -1, 2)
    for got, shape in zip(run(*drawn, first=np.ones((3, 2))), [(50, 80), (2000, 2), (700, 3, 2)]):
        assert got.shape == shape
        close([got.mean() / spread, got.std() / spread], [mean / spread, 1], 0.05)


def test_a_normal_passes_gradients_to_its_parameters():
    loc, scale = (layers.data(name, [3], dtype="float64", stop_gradient=False) for name in ("loc", "scale"))
    normal = layers.Normal(loc, scale)
    loss = layers.mean(
        normal.log_prob(loc * 2) + normal.entropy() + normal.kl_divergence(layers.Normal(scale, scale * 2))
    )
    check_gradients(loss, [loc, scale], {"loc": np.random.randn(2, 3), "scale": np.random.rand(2, 3) + 1})


def test_a_categorical_is_the_softmax_of_its_logits():
    a, b = randn(2, 3), randn(2, 3)
    p, q = (np.exp(each) / np.exp(each).sum(1, keepdims=True) for each in (a, b))
    with fluid.dygraph.guard():
        first = layers.Categorical(a + 100)
        close(first.entropy().numpy(), -(p * np.log(p)).sum(1, keepdims=True), 1e-4)
        close(first.kl_divergence(layers.Categorical(b)).numpy(), (p * np.log(p / q)).sum(1, keepdims=True), 1e-4)
        with pytest.raises(TypeError, match="another Categorical"):
            first.kl_divergence(layers.Normal(0.0, 1.0))
        with pytest.raises(NotImplementedError, match="no log_prob"):
            first.log_prob(a)


def test_a_diagonal_normal_is_a_product_of_normals():
    parameters = [(randn(3), np.random.rand(3) + 0.5) for _ in range(2)]
    p, q = (layers.MultivariateNormalDiag(loc, np.diag(deviation**2)) for loc, deviation in parameters)
    parts, other_parts = (layers.Normal(*each) for each in parameters)
    got = run(p.entropy(), p.kl_divergence(q), parts.entropy(), parts.kl_divergence(other_parts))
    close(got[:2], np.sum(got[2:], 1, keepdims=True))
    with pytest.raises(ValueError, match="square"):
        layers.MultivariateNormalDiag([0.0], [1.0])
