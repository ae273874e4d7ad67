"""Finds people and places in made-up sentences with a bidirectional GRU and a CRF, on batches without padding.

Both use the same names. Only a title before or a suffix after tells "doctor ash lee" from "ash lee road".
"""

import argparse
import random

from paddle import fluid
from paddle.fluid import layers

NAMES = ["ash", "bell", "cole", "dale", "fox", "grey", "hill", "lee"]
TITLES, SUFFIXES = ["doctor", "judge", "aunt"], ["road", "bridge", "park"]
OTHERS = ["saw", "near", "and", "then", "left", "met", "at", "with"]
WORDS = NAMES + TITLES + SUFFIXES + OTHERS
TAGS = ["B-person", "I-person", "B-place", "I-place", "O"]  # The order that chunk_eval's IOB scheme expects.
WIDTH = 32


def sentence() -> tuple[list[int], list[int]]:
    pairs = []
    for kind in random.choices(["person", "place"], k=random.randint(1, 4)):
        name = [(random.choice(NAMES), f"{'I' if i else 'B'}-{kind}") for i in range(random.randint(1, 3))]
        pairs += [(random.choice(TITLES), "O"), *name] if kind == "person" else [*name, (random.choice(SUFFIXES), "O")]
        pairs += [(word, "O") for word in random.choices(OTHERS, k=random.randint(1, 3))]
    return [WORDS.index(word) for word, _ in pairs], [TAGS.index(tag) for _, tag in pairs]


def tag_scores(words: fluid.Variable) -> fluid.Variable:
    vectors = layers.embedding(words, [len(WORDS), WIDTH])
    states = [layers.dynamic_gru(layers.fc(vectors, 3 * WIDTH), WIDTH, is_reverse=back) for back in (False, True)]
    return layers.fc(states, len(TAGS))


def main(steps: int) -> None:
    random.seed(0)
    fluid.default_startup_program().random_seed = 1
    words, tags = (fluid.data(name, [None, 1], "int64", lod_level=1) for name in ("words", "tags"))
    scores, transitions = tag_scores(words), fluid.ParamAttr("transitions")
    loss = layers.mean(layers.linear_chain_crf(scores, tags, transitions))
    best = layers.crf_decoding(scores, transitions)
    f1 = layers.chunk_eval(best, tags, "IOB", num_chunk_types=2)[2]
    test = fluid.default_main_program().clone(for_test=True)
    fluid.optimizer.Adam(0.01).minimize(loss)

    executor = fluid.Executor(fluid.CUDAPlace(0) if fluid.is_compiled_with_cuda() else fluid.CPUPlace())
    executor.run(fluid.default_startup_program())
    feeder = fluid.DataFeeder([words, tags], fluid.CPUPlace())
    held_out = feeder.feed([sentence() for _ in range(200)])
    for step in range(1, steps + 1):
        executor.run(feed=feeder.feed([sentence() for _ in range(32)]))
        if step % 10 == 0:
            values = [float(each) for each in executor.run(test, held_out, [loss, f1])]
            print(f"step {step:3}  loss {values[0]:6.3f}  held-out F1 {values[1]:.1%}")

    text = ["doctor", "ash", "lee", "left", "ash", "lee", "road"]
    ids = fluid.create_lod_tensor([[WORDS.index(word) for word in text]], [[len(text)]], fluid.CPUPlace())
    (found,) = executor.run(test, {"words": ids}, [best], use_prune=True)
    print(*(f"{word}/{TAGS[tag]}" for word, tag in zip(text, found.ravel())))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=60)
    main(parser.parse_args().steps)
