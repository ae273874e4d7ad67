import functools
import itertools
import re

import numpy as np

from . import Row, Seq, integers
from .sequence import join


def ids(*sequences):
    return Seq(np.int64([id for each in sequences for id in each]).reshape(-1, 1), map(len, sequences))


def cut(padded, lengths):
    return [row[:length] for row, length in zip(padded, lengths.ravel())]


def enumerate_windows(x):
    windows = [[*each[step:, 0], 9, 9][:3] for each in x.split() for step in range(len(each))]
    return Seq(np.int64(windows).reshape(-1, 3), *x.lengths)


def collapse(row):
    return [id for id, _ in itertools.groupby(row.ravel()) if id != 0]


def align(x):
    kept = ids(*map(collapse, x.split()))
    return {"Output": kept if len(kept) else Seq([[-1]], *kept.lengths)}


def align_padded(x, lengths):
    kept = [collapse(row) for row in cut(x, lengths)]
    return {
        "Output": np.int64([(row + [7] * 5)[:5] for row in kept]).reshape(-1, 5),
        "OutputLength": np.int64([len(row) for row in kept]).reshape(-1, 1),
    }


@functools.cache
def levenshtein(a, b):
    if not a or not b:
        return len(a) + len(b)
    return min(levenshtein(a[1:], b) + 1, levenshtein(a, b[1:]) + 1, levenshtein(a[1:], b[1:]) + int(a[0] != b[0]))


def distances(guesses, references, normalized=False):
    each = [
        levenshtein(tuple(a.ravel()), tuple(b.ravel())) / (len(b) if normalized else 1)
        for a, b in zip(guesses, references)
    ]
    return {"Out": np.float32(each).reshape(-1, 1), "SequenceNum": np.int64([len(each)])}


# Each scheme's roles, and the pattern of a chunk among the tags of one type.
SCHEMES = {"IOB": ("BI", "[BI]I*"), "IOE": ("IE", "I+E?|E"), "IOBES": ("BIES", "[BI]I*E?|E|S"), "plain": ("I", "I+")}


def chunk_eval(scheme, padded):
    roles, pattern = SCHEMES[scheme]

    def chunks(sequences):
        return {
            (index, kind, match.span())
            for index, tags in enumerate(sequences)
            for kind in (0, 2)
            for match in re.finditer(
                pattern, "".join(roles[tag % len(roles)] if tag // len(roles) == kind else "-" for tag in tags.ravel())
            )
        }

    def expect(guess, label, lengths=None):
        guessed, labelled = (chunks(cut(each, lengths) if padded else each.split()) for each in (guess, label))
        right = len(guessed & labelled)
        precision, recall = right / max(len(guessed), 1), right / max(len(labelled), 1)
        return {
            "Precision": np.float32([precision]),
            "Recall": np.float32([recall]),
            "F1-Score": np.float32([right and 2 * precision * recall / (precision + recall)]),
            "NumInferChunks": np.int64([len(guessed)]),
            "NumLabelChunks": np.int64([len(labelled)]),
            "NumCorrectChunks": np.int64([right]),
        }

    label, noise = integers(0, 3 * len(roles) + 1, 2, 3, 100)
    guess, lengths = np.where(integers(0, 4, 3, 100) > 0, label, noise), np.int64([100, 0, 61])
    inputs = {"Inference": guess, "Label": label, "SeqLength": lengths}
    if not padded:
        inputs = {"Inference": ids(*cut(guess, lengths)), "Label": ids(*cut(label, lengths))}
    attrs = {"num_chunk_types": 3, "chunk_scheme": scheme, "excluded_chunk_types": [1]}
    return Row("chunk_eval", inputs, expect, attrs, bad=[({"num_chunk_types": 1}, "tag .* is outside")])


NESTED = Seq(np.int64([[1], [2], [3], [2], [4], [5]]), [2, 1], [2, 0, 4])

ROWS = [
    Row("sequence_enumerate", {"X": NESTED}, enumerate_windows, {"win_size": 3, "pad_value": 9}),
    Row(
        "sequence_erase",
        {"X": NESTED},
        lambda x: join(x, [each[~np.isin(each[:, 0], [4, 2])] for each in x.split()]),
        {"tokens": [4, 2]},
    ),
    Row("ctc_align", {"Input": ids([1, 1, 0, 1, 2], [], [2, 0, 0], [0])}, align),
    Row("ctc_align", {"Input": ids([0, 0], [0])}, align),
    Row(
        "ctc_align",
        {"Input": integers(0, 3, 3, 5), "InputLength": np.int64([[5], [0], [3]])},
        align_padded,
        {"padding_value": 7},
    ),
    Row(
        "edit_distance",
        {"Hyps": ids([1, 2, 3, 4], [], [5, 1]), "Refs": ids([2, 3, 5], [1, 1], [1, 5, 1])},
        lambda guesses, references: distances(guesses.split(), references.split(), normalized=True),
        {"normalized": True},
        batch=("Hyps", "Refs"),
        bad=[({"Refs": ids([1], [], [2])}, "reference 1 is empty"), ({"Refs": ids([1])}, "3 sequences but Refs has 1")],
    ),
    Row(
        "edit_distance",
        {
            "Hyps": integers(0, 3, 3, 8),
            "Refs": integers(0, 3, 3, 6),
            "HypsLength": np.int64([8, 2, 5]),
            "RefsLength": np.int64([6, 0, 6]),
        },
        lambda guesses, references, a, b: distances(cut(guesses, a), cut(references, b)),
    ),
    *(chunk_eval(scheme, padded=scheme == "IOE") for scheme in SCHEMES),
]
