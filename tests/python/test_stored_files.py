"""Files that earlier versions wrote must open in this one.

Each folder of tests/stored is one version's, and is never rewritten. To add one: python test_stored_files.py FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import pytest

import paddle
from paddle import fluid, inference
from paddle.fluid import layers
from support import CPU, close, sequences, start

FOLDERS = sorted((Path(__file__).parents[1] / "stored").glob("*"))
ROWS = np.linspace(-1, 1, 10, dtype="float32").reshape(5, 2)


def recurrent_program():
    rnn, x = layers.DynamicRNN(), fluid.data("x", [None, 2], "float32", 1)
    with rnn.block():
        row, state = rnn.step_input(x), rnn.memory(shape=[3])
        new = layers.fc([row, state], 3, act="tanh")
        rnn.update_memory(state, new)
        rnn.output(new)
    result = layers.sequence_last_step(rnn())
    fluid.optimizer.Adam(0.1).minimize(layers.mean(result))
    executor = start()
    return executor, result, lambda: executor.run(feed={"x": sequences(ROWS, [2, 3])}, fetch_list=[result])[0]


def eager_model():
    model = paddle.nn.Sequential(paddle.nn.Linear(2, 3), paddle.nn.Tanh())
    optimizer = paddle.optimizer.Adam(0.1, parameters=model.parameters())

    def step():
        result = model(paddle.to_tensor(ROWS))
        result.mean().backward()
        optimizer.step()
        optimizer.clear_grad()
        return result.numpy()

    return model, optimizer, step


def write(folder):
    with fluid.unique_name.guard():
        model, optimizer, eager_step = eager_model()
        eager_step()
    paddle.save(model.state_dict(), folder / "eager.pdparams")
    paddle.save(optimizer.state_dict(), folder / "eager.pdopt")
    paddle.jit.save(model, str(folder / "traced"), [paddle.static.InputSpec([None, 2])])
    with fluid.unique_name.guard():
        executor, result, step = recurrent_program()
    step()
    fluid.io.save_inference_model(folder / "separate", ["x"], [result], executor)
    fluid.io.save_inference_model(folder / "combined", ["x"], [result], executor, params_filename="weights")
    fluid.io.save_persistables(executor, folder, filename="persistables")
    fluid.save(fluid.default_main_program(), folder / "checkpoint")
    np.savez(folder / "expected", graph=[step(), step()], eager=[eager_step(), eager_step()])


@pytest.fixture(params=FOLDERS, ids=lambda path: path.name)
def folder(request):
    return request.param


def expected(folder, name):
    with np.load(folder / "expected.npz") as arrays:
        return arrays[name]


@pytest.mark.parametrize("name, weights", [("separate", None), ("combined", "weights")])
def test_inference_models(folder, name, weights):
    executor = fluid.Executor(CPU)
    program, _, targets = fluid.io.load_inference_model(folder / name, executor, params_filename=weights)
    close(executor.run(program, {"x": sequences(ROWS, [2, 3])}, targets)[0], expected(folder, "graph")[0])


@pytest.mark.parametrize("pickled", [False, True])
def test_training_goes_on_from_a_checkpoint(folder, pickled):
    executor, _, step = recurrent_program()
    if pickled:
        fluid.load(fluid.default_main_program(), folder / "checkpoint", executor)
    else:
        fluid.io.load_persistables(executor, folder, filename="persistables")
    close([step(), step()], expected(folder, "graph"))


def test_eager_training_goes_on(folder):
    model, optimizer, step = eager_model()
    model.set_state_dict(paddle.load(folder / "eager.pdparams"))
    optimizer.set_state_dict(paddle.load(folder / "eager.pdopt"))
    close([step(), step()], expected(folder, "eager"))


def test_a_traced_model(folder):
    close(paddle.jit.load(str(folder / "traced"))(paddle.to_tensor(ROWS)).numpy(), expected(folder, "eager")[0])
    predictor = inference.create_predictor(inference.Config(f"{folder}/traced.pdmodel", f"{folder}/traced.pdiparams"))
    predictor.get_input_handle(predictor.get_input_names()[0]).copy_from_cpu(ROWS)
    predictor.run()
    close(predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu(), expected(folder, "eager")[0])


if __name__ == "__main__":
    write(Path(sys.argv[1]))
