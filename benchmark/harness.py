"""What a workload is, and how one is handed to each engine."""

from __future__ import annotations

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Dict, Iterator, Sequence, Tuple

import numpy as np

REFS = Path(os.environ.get("OARLOCK_PEERS", Path.home() / ".cache/oarlock-peers"))
EXPORTS = REFS / "exports"
MODELS = Path(os.environ.get("OARLOCK_MODELS", REFS / "models"))  # docs/performance.md says where each is published.

Arrays = Dict[str, np.ndarray]


@dataclass
class Runner:
    """One way to run a workload. Only `call` is timed; it returns when its result is on the host."""

    inputs: Sequence[Any]
    call: Callable[[Any], Any]
    result: Callable[[Any, int], Any] = lambda out, index: out
    parameters: Callable[[], Dict[str, Any]] | None = None  # in training: their present values, in any layout


Runners = Iterator[Tuple[str, Runner]]


@dataclass
class OnnxCase:
    model: bytes
    feeds: Sequence[Arrays]
    result: Callable[[Any, int], Any] = lambda out, index: out


class Workload:
    """Weights and inputs from a seed, and a method for each API that can run them.

    The methods are `fluid` and `paddle2` (both also run by Oarlock), `torch`, `jax` and `onnx`.
    Variant 0 has the stated sizes; any other draws sizes near them.
    """

    flops = 0.0  # of the products and convolutions in an average call, without padding
    model = ""  # the published model that it needs
    reference = ""  # the engine whose results are right, where Paddle's are not; Paddle's time still counts

    def __init__(self, variant: int, threads: int, tune: bool) -> None:
        self.variant = variant
        self.threads = threads
        self.tune = tune  # peers also try their fast options; Oarlock gets its defaults only
        self.rng = np.random.RandomState(variant)

    def size(self, usual: int) -> int:
        return max(1, round(usual * self.rng.uniform(0.6, 1.5))) if self.variant else usual

    def normal(self, *shape: int) -> np.ndarray:
        return self.rng.standard_normal(shape).astype("float32")

    def weights(self, **shapes: tuple[int, ...]) -> Arrays:
        def fan_in(shape: tuple[int, ...]) -> float:
            return float(np.prod(shape[1:]) if len(shape) == 4 else shape[0])

        return {name: self.normal(*shape) * fan_in(shape) ** -0.5 for name, shape in shapes.items()}

    def lengths(self, batch: int, median: int) -> list[int]:
        drawn = self.rng.lognormal(np.log(median), 0.5, batch)
        return [int(n) for n in np.clip(drawn, 2, 4 * median)]


def pad(rows: np.ndarray, lengths: Sequence[int], multiple: int = 1) -> np.ndarray:
    """Packed rows as [time, batch, ...]."""
    steps = -(-max(lengths) // multiple) * multiple
    padded = np.zeros((steps, len(lengths), *rows.shape[1:]), rows.dtype)
    for column, sequence in enumerate(np.split(rows, np.cumsum(lengths)[:-1])):
        padded[: len(sequence), column] = sequence
    return padded


def unpad(padded: Any, lengths: Sequence[int]) -> np.ndarray:
    return np.concatenate([np.asarray(padded)[:n, i] for i, n in enumerate(lengths)])


def mask(lengths: Sequence[int], multiple: int = 1) -> np.ndarray:
    return pad(np.ones((sum(lengths), 1), bool), lengths, multiple)


def lod_tensor(rows: np.ndarray, *lengths: Sequence[int]) -> Any:
    from paddle import fluid

    return fluid.create_lod_tensor(rows, [list(level) for level in lengths], fluid.CPUPlace())


def build_program(build: Callable[[], Any], weights: Arrays) -> tuple[Any, Any, Any]:
    """Builds a Fluid program and gives its parameters these values; returns it, its target and scope."""
    from paddle import fluid

    main, startup, scope = fluid.Program(), fluid.Program(), fluid.Scope()
    with fluid.program_guard(main, startup), fluid.unique_name.guard():
        target = build()
    fluid.Executor(fluid.CPUPlace()).run(startup, scope=scope)
    assert {p.name for p in main.global_block().all_parameters()} == set(weights)
    for name, value in weights.items():
        scope.find_var(name).get_tensor().set(value, fluid.CPUPlace())
    return main, target, scope


def executor_runner(program: Any, target: Any, scope: Any, feeds: Sequence[Any], **options: Any) -> Runner:
    from paddle import fluid

    run = fluid.Executor(fluid.CPUPlace()).run

    def dense(feed: Any) -> np.ndarray:
        return run(program, feed=feed, fetch_list=[target], scope=scope, **options)[0]

    def ragged(feed: Any) -> np.ndarray:
        return np.array(run(program, feed=feed, fetch_list=[target], scope=scope, return_numpy=False, **options)[0])

    return Runner(feeds, dense if all(isinstance(value, np.ndarray) for value in feeds[0].values()) else ragged)


def training_runners(work: Workload, build: Callable[[], Any], weights: Arrays, feeds: Sequence[Any]) -> Runners:
    from paddle import fluid

    def runner(wrap: Callable[[Any], Any] = lambda program: program, **options: Any) -> Runner:
        program, loss, scope = build_program(build, weights)
        made = executor_runner(wrap(program), loss, scope, feeds, **options)
        made.parameters = lambda: {name: scope.find_var(name).get_tensor() for name in weights}
        return made

    yield "executor", runner()
    if work.tune:
        yield "cached", runner(use_program_cache=True)
        yield "compiled", runner(fluid.CompiledProgram)


def inference_runners(work: Workload, build: Callable[[], Any], weights: Arrays, feeds: Sequence[Any]) -> Runners:
    from paddle import fluid

    program, target, scope = build_program(build, weights)
    with tempfile.TemporaryDirectory() as folder:
        with fluid.scope_guard(scope):
            fluid.io.save_inference_model(folder, list(feeds[0]), [target], fluid.Executor(fluid.CPUPlace()), program)
        yield from saved_model_runners(work, Path(folder), None, feeds)


def saved_model_runners(work: Workload, folder: Path, params: str | None, feeds: Sequence[Any]) -> Runners:
    """A model in Fluid's format, through the Executor and through the predictor."""
    from paddle import fluid

    scope = fluid.Scope()
    with fluid.scope_guard(scope):
        program, _, targets = fluid.io.load_inference_model(
            str(folder), fluid.Executor(fluid.CPUPlace()), params_filename=params
        )
    yield "executor", executor_runner(program, targets[0], scope, feeds)
    if work.tune:
        yield "cached", executor_runner(program, targets[0], scope, feeds, use_program_cache=True)

    paths = [folder / "__model__", folder / params] if params else [folder]
    for name in ["predictor", "predictor+onednn"][: 1 + work.tune]:
        config = fluid.core.AnalysisConfig(*map(str, paths))
        config.disable_gpu()
        config.disable_glog_info()
        config.switch_use_feed_fetch_ops(False)
        config.set_cpu_math_library_num_threads(work.threads)
        if name.endswith("onednn"):
            config.enable_mkldnn()
        runner = zero_copy_runner(fluid.core.create_paddle_predictor(config), feeds)
        yield name, runner
    if not work.tune:
        from cpp_predictor import cpp_runner

        yield "c++", cpp_runner(paths, work.threads, feeds, [runner.call(item) for item in runner.inputs])


def zero_copy_runner(predictor: Any, feeds: Sequence[Any]) -> Runner:
    output = predictor.get_output_tensor(predictor.get_output_names()[0])

    def call(feed: Any) -> np.ndarray:
        for handle, rows, lod in feed:
            handle.copy_from_cpu(rows)
            if lod:
                handle.set_lod(lod)
        predictor.zero_copy_run()
        return output.copy_to_cpu()

    def bind(name: str, value: Any) -> tuple[Any, np.ndarray, Any]:
        lod = None if isinstance(value, np.ndarray) else value.lod()
        return predictor.get_input_tensor(name), np.array(value), lod

    return Runner([[bind(*item) for item in feed.items()] for feed in feeds], call)


def jax_trainer(loss: Callable[..., Any], weights: Arrays, batches: Sequence[Any], adam: bool, rate: float) -> Runners:
    """One compiled step with donated state: plain SGD, or Adam as Paddle writes it."""
    import jax
    import jax.numpy as jnp

    def step(state: Any, batch: Any) -> tuple[Any, Any]:
        w, m, v, t = state
        value, g = jax.value_and_grad(loss)(w, *batch)
        if not adam:
            return ({k: w[k] - rate * g[k] for k in w}, m, v, t), value
        m = {k: 0.9 * m[k] + 0.1 * g[k] for k in w}
        v = {k: 0.999 * v[k] + 0.001 * g[k] ** 2 for k in w}
        scale = rate * jnp.sqrt(1 - 0.999**t) / (1 - 0.9**t)
        return ({k: w[k] - scale * m[k] / (jnp.sqrt(v[k]) + 1e-8) for k in w}, m, v, t + 1), value

    compiled = jax.jit(step, donate_argnums=0)
    moments = [{k: jnp.zeros_like(w) for k, w in weights.items() if adam} for _ in range(2)]
    state = ({k: jnp.array(w) for k, w in weights.items()}, *moments, jnp.float32(1))

    def call(batch: Any) -> np.ndarray:
        nonlocal state
        state, value = compiled(state, batch)
        return np.asarray(value)

    yield "jit", Runner(jax.device_put(list(batches)), call, parameters=lambda: state[0])


def torch_trainer(loss: Callable[..., Any], w: Any, batches: Sequence[Any], adam: bool, rate: float) -> Runner:
    """`w` maps each name to its tensor, or to a list of the tensors that PyTorch splits it into."""
    import torch

    groups = {name: value if isinstance(value, list) else [value] for name, value in w.items()}
    parameters = [tensor for group in groups.values() for tensor in group]
    optimizer = torch.optim.Adam(parameters, rate, fused=True) if adam else torch.optim.SGD(parameters, rate)

    def call(batch: Any) -> float:
        optimizer.zero_grad()
        value = loss(*batch)
        value.backward()
        optimizer.step()
        return value.item()

    def values() -> Arrays:
        return {name: torch.cat([t.detach().ravel() for t in group]).numpy() for name, group in groups.items()}

    return Runner([[torch.as_tensor(part) for part in batch] for batch in batches], call, parameters=values)


def torch_parameters(weights: Arrays) -> dict[str, Any]:
    import torch

    return {name: torch.tensor(value, requires_grad=True) for name, value in weights.items()}


def jax_cross_entropy(logits: Any, labels: Any) -> Any:
    import jax

    return -jax.numpy.take_along_axis(jax.nn.log_softmax(logits), labels.reshape(-1, 1), 1).mean()


def onnx_model(graph: str, constants: Arrays) -> bytes:
    """A model from ONNX's text syntax, with these initialisers."""
    import onnx

    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17]> {graph}')
    model.graph.initializer.extend(onnx.numpy_helper.from_array(v, k) for k, v in constants.items())
    return model.SerializeToString()
