"""The steps of a search for sequences of tokens."""

from __future__ import annotations

from ..framework import Variable
from ..layer_helper import LayerHelper, call

__all__ = ["beam_search", "beam_search_decode", "gather_tree"]


def beam_search(
    pre_ids: Variable,
    pre_scores: Variable,
    ids: Variable | None,
    scores: Variable,
    beam_size: int,
    end_id: int,
    level: int = 0,
    is_accumulated: bool = True,
    name: str | None = None,
    return_parent_idx: bool = False,
) -> tuple[Variable, ...]:
    """The ids and scores of each source's best candidates and, if asked for, the rows that they continue.

    `scores` has a row of candidates for each prefix, and its LoD groups the rows by source. Unless they are
    accumulated, they are probabilities. A source whose best prefixes have all ended gets no candidates.
    """
    best_scores, best_ids, parents = LayerHelper("beam_search", name=name).call_many(
        "beam_search",
        {"pre_ids": pre_ids, "pre_scores": pre_scores, "ids": ids, "scores": scores},
        {"level": level, "beam_size": beam_size, "end_id": end_id, "is_accumulated": is_accumulated},
        ["selected_scores", "selected_ids", "parent_idx"],
    )
    return (best_ids, best_scores, parents) if return_parent_idx else (best_ids, best_scores)


def beam_search_decode(
    ids: Variable, scores: Variable, beam_size: int, end_id: int, name: str | None = None
) -> tuple[Variable, ...]:
    """The words and scores of each source's sentences, best first, from arrays of what `beam_search` gave."""
    helper = LayerHelper("beam_search_decode", name=name)
    inputs, attrs = {"Ids": ids, "Scores": scores}, {"beam_size": beam_size, "end_id": end_id}
    return tuple(helper.call_many("beam_search_decode", inputs, attrs, ["SentenceIds", "SentenceScores"]))


def gather_tree(ids: Variable, parents: Variable) -> Variable:
    """The whole path behind each beam of the last step. All three are [steps, batch, beams]."""
    return call("gather_tree", {"Ids": ids, "Parents": parents})
