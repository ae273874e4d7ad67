import numpy as np

from . import Row, Seq, integers, normal

TESTED_IN_PROGRAMS = ["beam_search_decode"]


def search(accumulated):
    def expect(last_ids, last_scores, scores, ids=None):
        totals = np.asarray(scores if accumulated else last_scores + np.log(scores))
        chosen = []
        for rows in Seq(np.arange(len(totals)), scores.lengths[0]).split():
            ended = [(last_scores[row, 0], row, 0) for row in rows if last_ids[row, 0] == 0]
            running = [
                (total, row, column if ids is None else ids[row, column])
                for row in rows
                for column, total in enumerate(totals[row])
                if last_ids[row, 0] != 0
            ]
            best = sorted(ended + running, reverse=True)[:2]
            chosen += [] if set(best) <= set(ended) else sorted(best, key=lambda each: each[1])
        best_scores, parents, best_ids = np.reshape(chosen, (-1, 3)).T
        lengths = scores.lengths[0], np.bincount(np.int64(parents), minlength=len(totals))
        return {
            "selected_ids": Seq(np.int64(best_ids)[:, None], *lengths),
            "selected_scores": Seq(best_scores[:, None], *lengths),
            "parent_idx": np.int32(parents),
        }

    inputs = {
        "pre_ids": np.int64([[3], [0], [0], [0], [1], [2]]),
        "pre_scores": np.float64([[1], [9], [1], [2], [0.1], [0.2]]),
        "scores": Seq(np.exp(normal(6, 4) / 2), [2, 2, 0, 2], [1] * 6),
    }
    return Row(
        "beam_search",
        {**inputs, **({"ids": integers(1, 50, 6, 4)} if accumulated else {})},
        expect,
        {"level": 0, "beam_size": 2, "end_id": 0, "is_accumulated": accumulated},
        no_gradient=True,
        bad=[({"level": 2}, "no LoD level 2"), ({"scores": Seq(np.full((6, 4), np.nan), [6], [1] * 6)}, "NaN")],
    )


def gather_tree(ids, parents):
    paths = ids.copy()
    for step in range(1, len(ids)):
        paths[:step] = np.take_along_axis(paths[:step], parents[step][None], 2)
    return paths


ROWS = [
    search(True),
    search(False),
    Row(
        "gather_tree",
        {"Ids": integers(0, 9, 5, 2, 3), "Parents": integers(0, 3, 5, 2, 3)},
        gather_tree,
        bad=[({"Parents": np.full((5, 2, 3), 3)}, "parent 3")],
    ),
]
