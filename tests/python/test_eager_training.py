import copy

import numpy as np
import pytest

import paddle
from paddle import fluid, optimizer
from paddle.fluid import dygraph, layers
from paddle.optimizer import lr
from support import close, randn, start, stored, weight

FIRST = np.linspace(-1, 2, 6, dtype="float32").reshape(2, 3)


def parameter(name="w", value=FIRST, **settings):
    return paddle.tensor.EagerParamBase(value, name=name, **settings)


def cubic(w):
    return layers.reduce_sum(w * w * w)


def train(made, *parameters, steps=3):
    for _ in range(steps):
        for each in parameters:
            cubic(each).backward()
        made.step()
        made.clear_grad()


CLIP = fluid.clip.GradientClipByGlobalNorm(2)


@pytest.mark.parametrize(
    "make",
    [
        lambda given: fluid.optimizer.Momentum(0.1, 0.9, given, regularization=fluid.regularizer.L1Decay(0.1)),
        lambda given: fluid.optimizer.Adamax(0.1, parameter_list=given, grad_clip=CLIP),
        lambda given: fluid.optimizer.Lamb(0.1, parameter_list=given),
        lambda given: optimizer.AdamW(lr.StepDecay(0.1, 2), parameters=given, grad_clip=CLIP),
        lambda given: optimizer.RMSProp(0.1, parameters=given, weight_decay=0.2),
        lambda given: optimizer.Adadelta(0.5, parameters=given),
    ],
)
def test_eager_steps_equal_those_of_a_graph(make):
    in_graph = make(None)
    in_graph.minimize(cubic(layers.create_parameter([2, 3], "float32", attr=weight(FIRST, "w"))))
    executor, eager = start(), make([w := parameter()])
    for _ in range(4):
        executor.run()
        (loss := cubic(w)).backward()
        eager.minimize(loss)
        eager.clear_gradients()
        for each in (in_graph, eager):
            getattr(each._learning_rate, "step", lambda: None)()
        close(w.numpy(), stored("w"))
    assert not np.allclose(w.numpy(), FIRST)


def test_groups_have_their_own_settings():
    a, b, c = parameter("a"), parameter("b"), parameter("c", regularizer=paddle.regularizer.L1Decay(2))
    groups = [{"params": [a], "learning_rate": 0.5, "weight_decay": 0}, {"params": [b, c]}]
    train(optimizer.SGD(0.1, groups, weight_decay=0.3), a, b, c, steps=1)
    close(a.numpy(), FIRST - 0.05 * 3 * FIRST**2)
    close(b.numpy(), FIRST - 0.1 * (3 * FIRST**2 + 0.3 * FIRST))
    close(c.numpy(), FIRST - 0.1 * (3 * FIRST**2 + 2 * np.sign(FIRST)))


def test_settings_that_change_between_steps_count():
    w, clip = parameter(), fluid.clip.GradientClipByValue(1e-9)
    made = optimizer.SGD(0.1, [w], grad_clip=clip)
    train(made, w)
    clip.min, clip.max, w.optimize_attr["learning_rate"] = -99, 99, 3
    made.set_lr(0.01)
    train(made, w, steps=1)
    close(w.numpy(), FIRST - 0.03 * 3 * FIRST**2)


@pytest.mark.parametrize(("to_zero", "moves"), [(True, 1.5), (False, 1)])
def test_only_a_parameter_without_any_gradient_is_skipped(to_zero, moves):
    w, frozen = parameter(), parameter("frozen", trainable=False)
    made = optimizer.Momentum(1.0, 0.5, [w, frozen])
    layers.reduce_sum(w + frozen).backward()
    for _ in range(2):
        made.step()
        made.clear_grad(to_zero)
    close([w.numpy(), frozen.numpy()], [FIRST - moves, FIRST])


def test_a_step_does_not_change_what_the_tape_has_saved():
    w = parameter()
    pending = cubic(w)
    train(optimizer.SGD(0.1, [w]), w)
    pending.backward()
    close(w.gradient(), 3 * FIRST**2)


def test_master_weights_keep_steps_too_small_for_16_bits():
    ends = []
    for multi_precision in (False, True):
        w = parameter(value=np.ones(2, "float16"))
        made = optimizer.SGD(1e-4, [w], multi_precision=multi_precision)
        w.grad = paddle.to_tensor(np.ones(2, "float16"))
        for _ in range(20):
            made.step()
        ends.append(w.numpy()[0])
    assert ends == [1, np.float16(0.998)]


def test_training_resumes_from_files(tmp_path):
    def fresh(value=FIRST):
        w = parameter(value=value)
        return w, optimizer.Adam(lr.LinearWarmup(lr.ExponentialDecay(0.1, 0.5), 1, 0, 0.1), parameters=[w])

    w, made = fresh()
    for _ in range(3):
        train(made, w, steps=1)
        made._learning_rate.step()
    paddle.save(made.state_dict(), tmp_path / "a.pdopt")
    again, resumed = fresh(w.numpy())
    resumed.set_state_dict(paddle.load(tmp_path / "a.pdopt"))
    train(made, w)
    train(resumed, again)
    close(again.numpy(), w.numpy())
    assert {"w_moment1_0", "w_beta2_pow_acc_0", "LR_Scheduler"} < made.state_dict().keys()
    with pytest.raises(ValueError, match="w_moment1_0.*other_moment1_0"):
        optimizer.Adam(parameters=[parameter("other")]).set_state_dict(made.state_dict())
    with pytest.raises(ValueError, match=r"w_moment1_0 is \[2, 3\].*\[4\]"):
        optimizer.Adam(parameters=[parameter(value=randn(4))]).set_state_dict(made.state_dict())


def test_a_dygraph_schedule_advances_with_each_step_and_is_saved(tmp_path):
    def fresh():
        schedule = dygraph.LinearLrWarmup(dygraph.ExponentialDecay(1, 1, 0.5), 2, 0.2, 1.0)
        return fluid.optimizer.SGD(schedule, [w])

    with dygraph.guard():
        w, rates = parameter(), []
        made = fresh()
        assert made.current_step_lr() == pytest.approx(0.6)
        for _ in range(3):
            made.minimize(cubic(w))
            rates.append(made.current_step_lr())
        close(rates, [0.6, 0.5, 0.25])
        fluid.save_dygraph(made.state_dict(), tmp_path / "m")
        fluid.save_dygraph({"w": w}, tmp_path / "m")
        weights, state = fluid.load_dygraph(tmp_path / "m")
        (resumed := fresh()).set_dict(state)
        assert list(weights) == ["w"] and resumed.current_step_lr() == 0.125


@pytest.mark.parametrize(
    ("schedule", "rates"),
    [
        (lr.NoamDecay(4, 4), [0, 1 / 16, 1 / 8, 3 / 16, 1 / 4, 0.5 / 5**0.5]),
        (lr.PiecewiseDecay([1, 3], [3, 2, 1]), [3, 2, 2, 1, 1]),
        (lr.PolynomialDecay(1, 2, 0, cycle=True), [1, 0.5, 0, 0.25, 0]),
        (lr.MultiStepDecay(1, [1, 3], 0.5), [1, 0.5, 0.5, 0.25]),
        (lr.MultiplicativeDecay(1, lambda epoch: epoch + 1), [1, 2, 6, 24]),
        (lr.CosineAnnealingDecay(1, 2), [1, 0.5, 0, 0.5, 1]),
        (lr.CosineAnnealingWarmRestarts(1, 1, 2), [1, 1, 0.5, 1]),
        (lr.OneCycleLR(1, 5, 2, 0, 0.6, "linear"), [0.5, 0.75, 1, 0.5, 0]),
        (lr.CyclicLR(0, 1, 1, 2, "triangular2"), [0, 1, 0.5, 0, 0.5]),
        (lr.LinearLR(2, 2, 0.5), [1, 1.5, 2, 2]),
    ],
)
def test_schedulers(schedule, rates):
    close([(schedule(), schedule.step())[0] for _ in rates], rates)


def test_a_plateau_lowers_the_rate():
    schedule = lr.ReduceOnPlateau(1, factor=0.5, patience=1, cooldown=1, min_lr=0.3)
    close([(schedule.step(loss), schedule())[1] for loss in [2, 1, 1, 1, 1, 1, 1]], [1, 1, 1, 0.5, 0.5, 0.5, 0.3])


@pytest.mark.parametrize("search", [None, "strong_wolfe"])
def test_lbfgs_finds_the_bottom_of_rosenbrocks_valley(search):
    x, y = parameter("x", np.array([-1.2])), parameter("y", np.array([1.0]))
    made = optimizer.LBFGS(1.0, 200, parameters=[x, y], line_search_fn=search)

    def closure():
        made.clear_grad()
        (loss := (1 - x) ** 2 + 100 * (y - x * x) ** 2).backward()
        return loss

    close(float(made.step(closure)), 24.2)
    close([x.item(), y.item()], [1, 1], 1e-3)


def test_an_optimizer_can_be_copied_with_its_parameters():
    w = parameter()
    train(made := optimizer.SGD(0.01, [w]), w)
    twin = copy.deepcopy(made)
    train(made, w)
    train(twin, *twin._parameter_list)
    close(twin._parameter_list[0].numpy(), w.numpy())


@pytest.mark.parametrize("lazy", [False, True])
def test_a_sparse_gradient_reaches_the_optimizer_as_rows(lazy):
    tables = [parameter("dense"), parameter("sparse")]
    for table, sparse in zip(tables, (False, True)):
        made = optimizer.Adam(0.1, parameters=[table], lazy_mode=lazy, grad_clip=CLIP)
        for ids in ([0, 0], [1]):
            rows = [paddle.nn.functional.embedding(paddle.to_tensor(ids), table, sparse=sparse) for _ in range(2)]
            (rows[0] * rows[1]).sum().backward()
            made.step()
            close(table.gradient().any(1), [0 in ids, 1 in ids])
            made.clear_grad()
    close(tables[1].numpy()[1], tables[0].numpy()[1])
    close(tables[1].numpy()[0], FIRST[0] - 0.1 * np.sign(FIRST[0]) if lazy else tables[0].numpy()[0])


def test_data_parallel_serves_one_process():
    layer = dygraph.Linear(2, 3)
    assert dygraph.DataParallel(layer, dygraph.prepare_context()).state_dict().keys() == {"weight", "bias"}


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("noam_decay", (16, 3, 2.0)),
        ("exponential_decay", (0.1, 2, 0.5, True)),
        ("natural_exp_decay", (0.1, 2, 0.5)),
        ("inverse_time_decay", (0.1, 2, 0.5)),
        ("polynomial_decay", (0.1, 3)),
        ("piecewise_decay", ([1, 3], [0.3, 0.2, 0.1])),
        ("cosine_decay", (0.1, 2, 3)),
        ("linear_lr_warmup", (0.1, 3, 0.0, 0.2)),
    ],
)
def test_the_schedules_of_layers_serve_eager_optimizers(name, arguments):
    rate, executor = getattr(layers, name)(*arguments), start()
    skipped = name == "linear_lr_warmup"  # The eager one counts from 1.
    rates = [float(executor.run(fetch_list=[rate])[0]) for _ in range(4 + skipped)][skipped:]
    with dygraph.guard():
        w = layers.create_parameter([1], "float32", is_bias=True)
        made = fluid.optimizer.SGD(getattr(layers, name)(*arguments), parameter_list=[w])
        w.backward()
        for _ in rates:
            made.minimize(w)
        close(w.numpy(), [-sum(rates)])


def test_an_optimizers_state_loads_in_a_later_guard():
    def step(state=None):
        with dygraph.guard():
            net = dygraph.Linear(3, 1, bias_attr=False)
            made = fluid.optimizer.Momentum(0.1, 0.5, parameter_list=net.parameters())
            if state is not None:
                made.set_dict(state)
            loss = layers.reduce_sum(net.weight)
            loss.backward()
            made.minimize(loss)
            return made.state_dict()

    close(step(step())["linear_0.w_0_velocity_0"].numpy(), np.full([3, 1], 1.5))


def test_namesakes_from_two_guards_train_together():
    weights = []
    for _ in range(2):
        with dygraph.guard():
            weights.append(dygraph.Linear(1, 1, bias_attr=False).weight)
    before = [each.numpy() for each in weights]
    made = fluid.optimizer.Momentum(1.0, 0.5, parameter_list=weights)
    with dygraph.guard():
        loss = weights[0] + weights[1] * 2
        loss.backward()
        for _ in range(2):
            made.minimize(loss)
    close([each.numpy() for each in weights], [before[0] - 2.5, before[1] - 5])
