"""Translates numbers from English into digits, with attention and beam search: "two thousand five" becomes 2005."""

import argparse
import random
from typing import Any

import numpy as np

from paddle import fluid
from paddle.fluid import Variable, layers

UNITS = ["", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"]
UNITS += ["thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"]
TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
WORDS = [*UNITS, *TENS, "hundred", "thousand"]
START, END, SYMBOLS = 10, 11, 12  # The digits stand for themselves.
MOST_DIGITS, WIDTH, BEAM = 6, 64, 4


def spell(number: int) -> list[str]:
    for size, word in ((1000, "thousand"), (100, "hundred")):
        if number >= size:
            return [*spell(number // size), word, *spell(number % size)]
    return [TENS[number // 10 - 2], *spell(number % 10)] if number >= 20 else UNITS[number].split()


def draw(count: int) -> list[int]:
    return [random.randrange(1, 10 ** random.randint(2, MOST_DIGITS)) for _ in range(count)]


def padded(rows: list[list[int]], filler: int) -> np.ndarray:
    longest = max(map(len, rows))
    return np.array([row + [filler] * (longest - len(row)) for row in rows])


def source_feed(numbers: list[int]) -> dict[str, np.ndarray]:
    rows = [[WORDS.index(word) for word in spell(number)] for number in numbers]
    return {"words": padded(rows, 0), "lengths": np.array([len(row) for row in rows])}


class AttendingCell(layers.RNNCell):
    """A GRU step, and then a look at the source words that suit its state."""

    def __init__(self) -> None:
        self.gru = layers.GRUCell(WIDTH)

    def call(self, inputs: Variable, states: Variable, **source: Variable) -> tuple[Variable, Variable]:
        memory, bias = source["memory"], source["bias"]
        state, _ = self.gru(inputs, states)
        weights = layers.softmax(layers.matmul(layers.unsqueeze(state, [1]), memory, transpose_y=True) + bias)
        context = layers.squeeze(layers.matmul(weights, memory), [1])
        output = layers.fc([state, context], WIDTH, act="tanh")
        return output, output + state


def encode() -> tuple[Variable, dict[str, Any]]:
    """The decoder's first state, and the arguments of its cell."""
    words, lengths = fluid.data("words", [None, None], "int64"), fluid.data("lengths", [None], "int64")
    vectors = fluid.embedding(words, [len(WORDS), WIDTH])
    forward, last = layers.rnn(layers.GRUCell(WIDTH), vectors, sequence_length=lengths)
    backward, first = layers.rnn(layers.GRUCell(WIDTH), vectors, sequence_length=lengths, is_reverse=True)
    is_padding = 1 - layers.sequence_mask(lengths, dtype="float32")
    return first + last, {"memory": forward + backward, "bias": layers.unsqueeze(is_padding * -1e9, [1])}


def embed(symbols: Variable) -> Variable:
    return fluid.embedding(symbols, [SYMBOLS, WIDTH], param_attr="symbols")


def score(outputs: Variable) -> Variable:
    return layers.fc(outputs, SYMBOLS, len(outputs.shape) - 1, param_attr="score.w", bias_attr="score.b")


def training_loss() -> Variable:
    state, source = encode()
    target = fluid.data("target", [None, None], "int64")
    outputs, _ = layers.rnn(AttendingCell(), embed(target[:, :-1]), state, **source)
    return layers.mean(layers.softmax_with_cross_entropy(score(outputs), layers.unsqueeze(target[:, 1:], [2])))


def beam_search() -> Variable:
    """Symbols by sentence, step and beam; the best beam is first."""
    state, source = encode()
    decoder = layers.BeamSearchDecoder(AttendingCell(), START, END, BEAM, embedding_fn=embed, output_fn=score)
    tiled: dict[str, Any] = {name: decoder.tile_beam_merge_with_batch(value, BEAM) for name, value in source.items()}
    return layers.dynamic_decode(decoder, state, max_step_num=MOST_DIGITS, **tiled)[0]


def main(steps: int) -> None:
    random.seed(0)
    fluid.default_startup_program().random_seed = 1
    # Each guard restarts the generated names, so the two programs share their weights.
    with fluid.unique_name.guard():
        loss = training_loss()
        fluid.optimizer.Adam(layers.polynomial_decay(0.01, steps)).minimize(loss)
    search = fluid.Program()
    with fluid.program_guard(search, fluid.Program()), fluid.unique_name.guard():
        beams = beam_search()

    executor = fluid.Executor(fluid.CUDAPlace(0) if fluid.is_compiled_with_cuda() else fluid.CPUPlace())
    executor.run(fluid.default_startup_program())
    held_out = draw(200)

    def translate(numbers: list[int]) -> list[str]:
        (symbols,) = executor.run(search, source_feed(numbers), [beams])
        return ["".join(str(symbol) for symbol in row if symbol != END) for row in symbols[:, :, 0]]

    for step in range(1, steps + 1):
        numbers = [number for number in draw(64) if number not in held_out]
        target = padded([[START, *map(int, str(number)), END] for number in numbers], END)
        (value,) = executor.run(feed={**source_feed(numbers), "target": target}, fetch_list=[loss])
        if step % 50 == 0:
            right = np.mean([text == str(number) for text, number in zip(translate(held_out), held_out)])
            print(f"step {step:3}  loss {float(value):.3f}  held-out accuracy {right:.1%}", flush=True)
    for number, text in zip(held_out[:3], translate(held_out[:3])):
        print(*spell(number), "->", text)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=300)
    main(parser.parse_args().steps)
