import sys

import numpy as np
import pytest
import yaml

from paddle import fluid
from paddle.fluid import layers
from paddle.fluid.contrib import Compressor, slim
from paddle.fluid.contrib.slim.prune import UniformPruneStrategy
from paddle.fluid.contrib.slim.prune.cutting import Cutter
from support import PLACE, close, start, stored, weight

IMAGES = np.random.RandomState(0).randn(16, 3, 4, 4).astype("float32")
LABELS = (IMAGES[:, 0].mean((1, 2)) > 0).astype("int64")[:, None]
FEEDS = [("image", "image"), ("label", "label")]
PRUNING = {"class": "UniformPruneStrategy", "start_epoch": 1, "target_ratio": 0.5}


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CPU_NUM", "1")
    monkeypatch.setenv("FLAGS_selected_gpus", "0")


def reader():
    return (list(zip(IMAGES[at : at + 8], LABELS[at : at + 8])) for at in (0, 8))


def drawn(name, *shape):
    return weight(np.random.RandomState(sum(name.encode())).randn(*shape).astype("float32") / 3, name)


def conv(x, name, filters, groups=1):
    attr = drawn(f"{name}_weights", filters, x.shape[1] // groups, 3, 3)
    x = layers.conv2d(x, filters, 3, padding=1, groups=groups, param_attr=attr, bias_attr=drawn(f"{name}_b", filters))
    return layers.batch_norm(x, "relu")


def dense(x, name, size, act=None):
    return layers.fc(x, size, act=act, param_attr=drawn(name, int(np.prod(x.shape[1:])), size))


def plain(x):
    return conv(conv(x, "conv1", 8), "conv2", 10)


def residual(x):
    x = conv(x, "conv1", 8)
    return x + conv(conv(x, "conv2", 6), "last", 8)


def separable(x):
    return conv(conv(conv(x, "conv1", 6), "depthwise", 12, groups=6), "conv2", 8)


def joined(x):
    return layers.pool2d(layers.concat([conv(x, "conv1", 4), x, conv(x, "conv2", 6)], 1), 2, pool_stride=2)


def gated(x):
    x = conv(x, "conv1", 8)
    gate = dense(dense(layers.reduce_mean(x, [2, 3]), "squeeze", 3, "relu"), "excite", 8, "sigmoid")
    return layers.reshape(layers.elementwise_mul(x, gate, axis=0), [-1, 128])


def upsampled(x):
    x = layers.prelu(layers.resize_nearest(conv(x, "conv1", 8), scale=2), "channel")
    return layers.conv2d_transpose(x, 2, filter_size=2, param_attr=drawn("up", 8, 2, 2, 2))


def network(body=plain):
    """The loss, and the logits."""
    image, label = fluid.data("image", [-1, 3, 4, 4]), fluid.data("label", [-1, 1], "int64")
    logits = dense(body(image), "fc", 2)
    return layers.mean(layers.softmax_with_cross_entropy(logits, label)), logits


def compressor(epoch, *strategies, body=plain, sections=None, settings=None, **options):
    """One with programs and a scope of its own."""
    with fluid.program_guard(fluid.Program(), fluid.Program()), fluid.unique_name.guard():
        loss, logits = network(body)
        train, scope = fluid.default_main_program(), fluid.Scope()
        fetches = {"loss": loss.name, "score": (0 - loss).name}
        arguments = {"eval_program": train.clone(for_test=True), "eval_feed_list": FEEDS, "eval_fetch_list": fetches}
        optimizer = fluid.optimizer.Momentum(layers.piecewise_decay([3], [0.02, 0.01]), 0.9)
        arguments |= {"eval_reader": reader, "train_optimizer": optimizer, "distiller_optimizer": optimizer}
        with fluid.scope_guard(scope):
            start()
    made = Compressor(PLACE, scope, train, reader, FEEDS, [("loss", loss.name)], **{**arguments, **options})
    entries = {f"s{index}": each for index, each in enumerate(strategies)}
    config = {"strategies": entries, "compressor": {"epoch": epoch, "strategies": list(entries), **(settings or {})}}
    with open("config.yaml", "w") as file:
        yaml.safe_dump({**(sections or {}), **config}, file)
    made.config("config.yaml")
    made.logits = logits.name
    return made


def losses(made):
    with fluid.unique_name.guard():
        made.run()
    return made.context.eval_results["loss"]


def value(made, name):
    with fluid.scope_guard(made.scope):
        return stored(name)


def teacher_and_distillers(made):
    """A teacher whose results are named as the student's are, but for its logits."""
    program, startup = fluid.Program(), fluid.Program()
    with fluid.program_guard(program, startup), fluid.unique_name.guard():
        layers.scale(dense(fluid.data("image", [-1, 3, 4, 4]), "teacher", 2), name="wise")
    program.global_block()._rename_var("fc_0.b_0", "teacher_b")
    startup.global_block()._rename_var("fc_0.b_0", "teacher_b")
    fluid.Executor(PLACE).run(startup, scope=made.scope)
    made.teacher_graphs = [slim.graph.GraphWrapper(program)]
    made.strategies[0].distillers = [slim.distillation.L2Distiller(made.logits, "wise.tmp_0", 0.5)]
    return made


def test_without_strategies_it_trains_as_a_loop_does():
    made = compressor(2)
    loss, _ = network()
    test = fluid.default_main_program().clone(for_test=True)
    fluid.optimizer.Momentum(layers.piecewise_decay([3], [0.02, 0.01]), 0.9).minimize(loss)
    executor, feeder, expected = start(), fluid.DataFeeder(["image", "label"], PLACE), []
    for _ in range(2):
        for batch in reader():
            executor.run(feed=feeder.feed(batch))
        expected.append(np.mean([executor.run(test, feeder.feed(batch), [loss.name]) for batch in reader()]))
    close(losses(made), expected)


def test_hooks_come_in_order_and_a_loader_may_feed_the_program():
    class Spy(slim.Strategy):
        def __getattribute__(self, name):
            return lambda context: calls.append(f"{name[3:]} {context.epoch_id}.{context.batch_id}")

    loss, calls = network()[0], []
    block = fluid.default_main_program().global_block()
    loader = fluid.io.DataLoader.from_generator([block.var("image"), block.var("label")], 2, iterable=False)
    loader.set_sample_list_generator(reader)
    fluid.optimizer.SGD(0.1).minimize(loss)
    start()
    scores = {"bias": lambda program, scope: stored("conv1_b")[0]}
    made = Compressor(PLACE, fluid.global_scope(), block.program, loader, None, {"loss": loss.name}, eval_func=scores)
    made.epoch, made.strategies = 2, [Spy()]
    made.run()
    assert calls[:4] == ["compression_begin 0.0", "epoch_begin 0.0", "batch_begin 0.0", "batch_end 0.0"]
    assert calls[-2:] == ["epoch_end 1.0", "compression_end 1.0"] and sum("batch_end" in each for each in calls) == 4
    assert made.context.eval_results["bias"][1] == stored("conv1_b")[0]


@pytest.mark.parametrize("body", [plain, residual, separable, joined, gated, upsampled])
def test_removing_channels_equals_zeroing_them_and_training_goes_on(body):
    made = compressor(1, body=body)
    losses(made)
    context, weights = made.context, made.eval_graph.numel_params()
    cutter = Cutter(context, UniformPruneStrategy().pruner, "conv.*_weights")
    ratios = dict.fromkeys(cutter.names, 0.5)
    before = cutter.cut(ratios, lazy=True)
    zeroed = context.run_eval_graph()[0]
    context._write(before)
    assert abs(context.run_eval_graph()[0] - zeroed).max() > 1e-3
    cutter.cut(ratios)
    close(context.run_eval_graph()[0], zeroed)
    assert made.eval_graph.numel_params() < weights * 0.8
    kept = value(made, "conv1_weights")
    norms = np.abs(before["conv1_weights"]).sum((1, 2, 3))
    close(kept, before["conv1_weights"][norms > np.median(norms)])
    made._train(context)
    assert value(made, "conv1_weights").shape == kept.shape and (value(made, "conv1_weights") != kept).any()


def test_uniform_pruning_reaches_its_target_and_exports():
    made = compressor(2, PRUNING, checkpoint_path="saved", prune_infer_model=[["image"], ["fc_0.tmp_1"]])
    flops = made.eval_graph.flops()
    final = losses(made)[-1]
    assert 0.45 < made.eval_graph.flops() / flops < 0.55 and value(made, "conv2_weights").shape == (7, 5, 3, 3)
    executor = fluid.Executor(PLACE)
    program, _, targets = fluid.io.load_inference_model("saved/1/eval_model", executor, "__model__", "__params__")
    close(executor.run(program, {"image": IMAGES, "label": LABELS}, targets)[0], [final])
    program, _, targets = fluid.io.load_inference_model("saved/1/eval_model", executor, "__model__.infer", "__params__")
    assert executor.run(program, {"image": IMAGES}, targets)[0].shape == (16, 2)
    close(losses(compressor(1, settings={"init_model": "saved/1"}, train_optimizer=None)), [final], 0.2)


@pytest.mark.parametrize(
    "body, pattern, message",
    [
        (lambda x: conv(conv(x, "conv1", 8), "grouped", 8, 2), "conv", "conv1_weights cannot be pruned.*op conv2d"),
        (lambda x: x + conv(x, "conv1", 3), "conv", "the feed image"),
        (plain, "nothing", "no parameter's name matches"),
    ],
)
def test_what_cannot_be_pruned_is_refused(body, pattern, message):
    with pytest.raises(ValueError, match=message):
        compressor(1, {**PRUNING, "start_epoch": 0, "pruned_params": pattern + ".*weights"}, body=body).run()


def test_sensitive_pruning_spares_what_matters():
    known = {"conv1_weights": {"pruned_percent": [0.4, 0.8], "loss": [5, 9]}}
    strategy = {"class": "SensitivePruneStrategy", "delta_rate": 0.4, "metric_name": "score", "target_ratio": 0.3}
    made = compressor(1, {**strategy, "sensitivities": known, "eval_rate": 0.5})
    flops = made.eval_graph.flops()
    losses(made)
    assert len(value(made, "conv1_weights")) == 8 and 0.6 < made.eval_graph.flops() / flops < 0.8
    measured = fluid.io.checkpoint.read_dict("sensitivities.data")["conv2_weights"]
    assert measured["pruned_percent"] == [0.4, 0.8] and measured["size"] == 10 and all(measured["loss"])


def test_distillation_adds_the_loss_and_leaves_the_teacher_alone():
    made = teacher_and_distillers(compressor(1, {"class": "DistillationStrategy"}))
    teacher = value(made, "teacher")
    losses(made)
    graph, feed = made.context.optimize_graph, {"image": IMAGES, "label": LABELS}
    fetches = [graph.out_nodes["loss"], graph.out_nodes["student_loss"], made.logits]
    total, own, logits = fluid.Executor(PLACE).run(graph.program, feed, fetches, scope=made.scope)
    close(total - own, [0.5 * np.mean((logits - IMAGES.reshape(16, -1) @ teacher) ** 2)])
    assert (value(made, "teacher") == teacher).all()


def test_the_other_distillers():
    a, b = (fluid.data(name, [-1, 3, 4, 4]) for name in "ab")
    graph = slim.graph.GraphWrapper(fluid.default_main_program())
    slim.distillation.FSPDistiller([("a", "a")] * 2, [("b", "b")] * 2, 3).distiller_loss(graph)
    slim.distillation.SoftLabelDistiller(a.name, b.name, 2, 4).distiller_loss(graph)
    s, t = IMAGES[:8], IMAGES[8:]
    flows = [np.einsum("nahw,nbhw->nab", each, each) / 16 for each in (s, t)]
    p, q = (np.exp(each) / np.exp(each).sum(-1, keepdims=True) for each in (s / 2, t / 4))
    expected = 6 * np.mean((flows[0] - flows[1]) ** 2) - (q * np.log(p)).sum(-1).mean()
    close(start().run(feed={"a": s, "b": t}, fetch_list=[graph.out_nodes["loss"]])[0], [expected])


def test_quantisation_saves_three_models_and_keeps_the_weights():
    paths = {f"{kind}_model_save_path": kind for kind in ("float", "int8", "mobile")}
    made = compressor(2, PRUNING | {"start_epoch": 0}, {"class": "QuantizationStrategy", "end_epoch": 1, **paths})
    final, executor = losses(made)[-1], fluid.Executor(PLACE)
    assert 0 < abs(value(made, "conv1_weights")).max() < 3
    program, _, targets = fluid.io.load_inference_model("float", executor, "model", "weights")
    feeder = fluid.DataFeeder(["image", "label"], PLACE, program)
    close(np.mean([executor.run(program, feeder.feed(batch), targets)[0] for batch in reader()]), final, 1e-3)
    with open("mobile/model", "rb") as file:
        block = fluid.Program.parse_from_string(file.read()).global_block()
    assert {op.type for op in block.ops if "quant" in op.type} == {"quantize", "dequantize"}
    assert block.var("conv1_weights.int8").dtype == fluid.core.VarDesc.VarType.INT8


@pytest.mark.parametrize("stop", [1, 2, 3])
def test_a_resumed_run_equals_a_whole_one(stop):
    def run(epoch, path):
        distilling = {"class": "DistillationStrategy", "start_epoch": 1, "end_epoch": 3}
        rounding = {"class": "QuantizationStrategy", "start_epoch": 2, "activation_quantize_type": "range_abs_max"}
        pruning = {"class": "SensitivePruneStrategy", "start_epoch": 1, "metric_name": "score", "delta_rate": 0.5}
        made = teacher_and_distillers(compressor(4, distilling, pruning, rounding, checkpoint_path=path))
        made.epoch = epoch
        return losses(made)

    whole = run(4, None)
    run(stop, "saved")
    close(run(4, "saved"), whole, 1e-4)


def test_a_search_prunes_by_its_best_trial():
    search = {"class": "AutoPruneStrategy", "controller": "annealing", "end_epoch": 4, "metric_name": "score"}
    sections = {"controllers": {"annealing": {"class": "SAController", "reduce_rate": 0.9}}}
    made = compressor(5, {**search, "min_ratio": 0.2, "max_ratio": 0.6}, sections=sections)
    made.train_reader, flops = None, made.eval_graph.flops()
    *trials, final = losses(made)
    assert len(set(trials)) > 1 and final == min(trials) and 0.35 < made.eval_graph.flops() / flops <= 0.8


def test_an_architecture_search_keeps_to_its_limit_and_resumes():
    class Widths(slim.nas.SearchSpace):
        def init_tokens(self):
            return [7]

        def range_table(self):
            return [8]

        def create_net(self, tokens):
            train, startup = fluid.Program(), fluid.Program()
            with fluid.program_guard(train, startup), fluid.unique_name.guard():
                loss, _ = network(lambda x: conv(x, "conv1", tokens[0] + 1))
                0 - loss  # noqa: B018
                test = train.clone(for_test=True)
                fluid.optimizer.SGD(0.1).minimize(loss)
            return startup, train, test, None, None, reader, reader

    def run(epoch):
        search = {"class": "LightNASStrategy", "is_server": True, "end_epoch": 3, "metric_name": "score"}
        options = {"search_space": Widths(), "train_optimizer": None, "checkpoint_path": "saved"}
        made = compressor(epoch, {**search, "target_flops": 4000}, **options)
        results = losses(made)
        assert made.eval_graph.flops() <= 4000
        return results

    *trials, final = run(4)
    assert final == min(trials) and len(set(trials)) > 1
    assert run(5)[:4] == [*trials, final]


@pytest.mark.parametrize(
    "strategy, options, message",
    [
        ({"class": "MKLDNNPostTrainingQuantStrategy"}, {}, "Oarlock has only"),
        ({**PRUNING, "ratio": 1}, {}, "sets ratio, which UniformPruneStrategy does not take"),
        (PRUNING, {"settings": {"epochs": 1}}, "no setting 'epochs'"),
        (PRUNING, {"settings": {"init_model": "nowhere"}}, "nowhere has no file"),
        ({"class": "SensitivePruneStrategy"}, {}, "metric_name is 'top1_acc', but the evaluation gives loss, score"),
        ({"class": "DistillationStrategy"}, {}, "needs the Compressor's teacher_programs"),
        ({"class": "LightNASStrategy"}, {}, "no search across processes"),
    ],
)
def test_a_wrong_configuration_is_explained(strategy, options, message):
    with pytest.raises((ValueError, FileNotFoundError, NotImplementedError), match=message):
        compressor(1, strategy, **options).run()


def test_a_configuration_needs_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "yaml", None)
    with pytest.raises(ModuleNotFoundError, match=r"oarlock\[slim\]"):
        compressor(1)
