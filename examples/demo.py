"""Trains a classifier of three spirals, saves it, and checks that a C++ program predicts the same from the files.

python demo.py PATH_TO_PREDICT
"""

import subprocess
import sys
import tempfile

import numpy as np

from paddle import fluid

ARMS = 3


def spirals(count: int, random: np.random.Generator) -> dict[str, np.ndarray]:
    arm, radius = random.integers(ARMS, size=count), random.uniform(0.1, 1, count)
    angle = 2 * np.pi * arm / ARMS + 5 * radius + random.normal(0, 0.2, count)
    return {"point": np.stack([radius * np.cos(angle), radius * np.sin(angle)], 1), "arm": arm}


def main(predict: str) -> None:
    fluid.default_startup_program().random_seed = 1
    hidden = fluid.data("point", [None, 2])
    arm = fluid.data("arm", [None, 1], "int64")
    for _ in range(2):
        hidden = fluid.layers.fc(hidden, 64, act="relu")
    chances = fluid.layers.fc(hidden, ARMS, act="softmax")
    loss = fluid.layers.mean(fluid.layers.cross_entropy(chances, arm))
    accuracy = fluid.layers.accuracy(chances, arm)
    test = fluid.default_main_program().clone(for_test=True)
    fluid.optimizer.Adam(0.002).minimize(loss)

    executor = fluid.Executor(fluid.CPUPlace())
    executor.run(fluid.default_startup_program())
    random = np.random.default_rng(0)
    held_out = spirals(1000, random)
    for step in range(1001):
        if step % 100 == 0:
            values = executor.run(test, held_out, [loss, accuracy])
            print(f"step {step:4}  loss {values[0]:.4f}  held-out accuracy {values[1]:.1%}")
        executor.run(feed=spirals(64, random))

    with tempfile.TemporaryDirectory() as folder:
        fluid.io.save_inference_model(folder, ["point"], [chances], executor)
        rows = "\n".join(f"{x} {y}" for x, y in held_out["point"])
        printed = subprocess.run([predict, folder], input=rows, stdout=subprocess.PIPE, text=True, check=True).stdout
    (ours,) = executor.run(test, held_out, [chances])
    np.testing.assert_allclose(np.loadtxt(printed.splitlines()), ours, atol=1e-5)
    print(f"The C++ program loaded the saved model and gave the same {len(ours)} predictions.")


if __name__ == "__main__":
    main(*sys.argv[1:])
