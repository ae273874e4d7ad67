"""Trains a LeNet on Fashion-MNIST, as Debian's package dataset-fashion-mnist installs it."""

import argparse
import time
from pathlib import Path

import paddle
from paddle import fluid
from paddle.fluid import layers


def lenet(image: fluid.Variable) -> fluid.Variable:
    hidden = image
    for filters in (16, 32):
        hidden = layers.conv2d(hidden, filters, filter_size=5, act="relu")
        hidden = layers.pool2d(hidden, pool_size=2, pool_stride=2)
    for size in (120, 84):
        hidden = layers.fc(hidden, size, act="relu")
    return layers.fc(hidden, 10)


def loader(folder: Path, part: str, feeds: list[fluid.Variable]) -> fluid.reader.GeneratorLoader:
    images, labels = folder / f"{part}-images-idx3-ubyte.gz", folder / f"{part}-labels-idx1-ubyte.gz"
    samples = paddle.dataset.mnist.reader_creator(str(images), str(labels), buffer_size=1000)
    batches = fluid.io.DataLoader.from_generator(feeds, capacity=8)
    return batches.set_sample_generator(fluid.io.shuffle(samples, 10000), batch_size=64, places=fluid.CPUPlace())


def main(folder: Path, epochs: int) -> None:
    fluid.default_startup_program().random_seed = 1
    image, label = fluid.data("image", [None, 1, 28, 28]), fluid.data("label", [None, 1], "int64")
    logits = lenet(image)
    loss = layers.mean(layers.softmax_with_cross_entropy(logits, label))
    is_right = layers.argmax(logits, axis=1) == layers.squeeze(label, [1])
    test = fluid.default_main_program().clone(for_test=True)
    fluid.optimizer.Adam(layers.exponential_decay(0.002, decay_steps=1000, decay_rate=0.6)).minimize(loss)

    executor = fluid.Executor(fluid.CUDAPlace(0) if fluid.is_compiled_with_cuda() else fluid.CPUPlace())
    executor.run(fluid.default_startup_program())
    training, held_out = (loader(folder, part, [image, label]) for part in ("train", "t10k"))
    start = time.monotonic()
    for epoch in range(1, epochs + 1):
        for step, batch in enumerate(training):
            (value,) = executor.run(feed=batch, fetch_list=[loss])
            if step % 200 == 0:
                print(f"epoch {epoch}  step {step:3}  loss {float(value):.3f}", flush=True)
        marks = [mark for batch in held_out for mark in executor.run(test, batch, [is_right])[0]]
        print(f"epoch {epoch}  {time.monotonic() - start:.0f} s  test accuracy {sum(marks) / len(marks):.1%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    parser.add_argument("--epochs", type=int, default=3)
    arguments = parser.parse_args()
    if not arguments.data.is_dir():
        parser.error(f"{arguments.data} is no folder; run `apt-get install dataset-fashion-mnist`, or give --data")
    main(arguments.data, arguments.epochs)
