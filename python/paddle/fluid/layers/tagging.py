"""Sequence labelling. Each layer takes sequences by their LoD or, when it is given lengths, as a padded batch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..framework import Variable
from ..layer_helper import LayerHelper
from ..param_attr import ParamAttr
from .ordering import topk
from .shapes import squeeze

__all__ = ["chunk_eval", "crf_decoding", "ctc_greedy_decoder", "edit_distance", "linear_chain_crf", "warpctc"]


def linear_chain_crf(
    input: Variable, label: Variable, param_attr: Any = None, length: Variable | None = None
) -> Variable:
    """The negative log-likelihood of each sequence's labels.

    The weight is [2 + tags, tags]: the scores to start with a tag, to end with it, and to go from each tag to it.
    """
    helper = LayerHelper("linear_chain_crf")
    tags = input.shape[-1]
    transition = helper.create_parameter(param_attr, [tags + 2, tags], input.dtype)
    inputs = {"Emission": input, "Transition": transition, "Label": label, "Length": length}
    outputs = ["Alpha", "EmissionExps", "TransitionExps", "LogLikelihood"]
    return helper.call_many("linear_chain_crf", inputs, None, outputs)[-1]


def crf_decoding(
    input: Variable, param_attr: Any, label: Variable | None = None, length: Variable | None = None
) -> Variable:
    """The best tags under the transitions that `param_attr` names; with `label`, 1 where each is right."""
    helper = LayerHelper("crf_decoding")
    transition = helper.get_parameter(ParamAttr._to_attr(param_attr).name)
    inputs = {"Emission": input, "Transition": transition, "Label": label, "Length": length}
    return helper.call("crf_decoding", inputs, slot="ViterbiPath")


def chunk_eval(
    input: Variable,
    label: Variable,
    chunk_scheme: str,
    num_chunk_types: int,
    excluded_chunk_types: Sequence[int] | None = None,
    seq_length: Variable | None = None,
) -> tuple[Variable, ...]:
    """Precision, recall and F1, then the numbers of inferred, labelled and correct chunks.

    The scheme is IOB, IOE, IOBES or plain. A tag is its chunk's type times the number of roles, plus its role.
    """
    attrs = {
        "chunk_scheme": chunk_scheme,
        "num_chunk_types": num_chunk_types,
        "excluded_chunk_types": excluded_chunk_types,
    }
    inputs = {"Inference": input, "Label": label, "SeqLength": seq_length}
    outputs = ["Precision", "Recall", "F1-Score", "NumInferChunks", "NumLabelChunks", "NumCorrectChunks"]
    return tuple(LayerHelper("chunk_eval").call_many("chunk_eval", inputs, attrs, outputs))


def warpctc(
    input: Variable,
    label: Variable,
    blank: int = 0,
    norm_by_times: bool = False,
    input_length: Variable | None = None,
    label_length: Variable | None = None,
) -> Variable:
    """The CTC loss of each sequence of logits, or 0 if it is too short for its labels.

    Padded logits have time first: [steps, sequences, classes]. `norm_by_times` divides the gradient, and not the loss,
    by the sequence's length.
    """
    inputs = {"Logits": input, "Label": label, "LogitsLength": input_length, "LabelLength": label_length}
    attrs = {"blank": blank, "norm_by_times": norm_by_times}
    return LayerHelper("warpctc").call_many("warpctc", inputs, attrs, ["Loss", "WarpCTCGrad"])[0]


def ctc_greedy_decoder(
    input: Variable, blank: int, input_length: Variable | None = None, padding_value: int = 0, name: str | None = None
) -> Any:
    """The best class at each step, with repeats merged and blanks dropped; [[-1]] if nothing is left of the batch.

    For a padded [sequences, steps, classes] input it gives a padded result and its lengths.
    """
    helper = LayerHelper("ctc_greedy_decoder", name=name)
    _, best = topk(input, 1)
    attrs = {"blank": blank, "merge_repeated": True, "padding_value": padding_value}
    if input_length is None:
        return helper.call("ctc_align", {"Input": best}, attrs, slot="Output")
    inputs = {"Input": squeeze(best, [2]), "InputLength": input_length}
    return tuple(helper.call_many("ctc_align", inputs, attrs, ["Output", "OutputLength"]))


def edit_distance(
    input: Variable,
    label: Variable,
    normalized: bool = True,
    ignored_tokens: Sequence[int] | None = None,
    input_length: Variable | None = None,
    label_length: Variable | None = None,
) -> tuple[Variable, Variable]:
    """Each sequence's Levenshtein distance from its label, over that one's length if `normalized`; and their number."""
    helper = LayerHelper("edit_distance")
    inputs = {"Hyps": input, "Refs": label, "HypsLength": input_length, "RefsLength": label_length}
    if ignored_tokens is not None and len(ignored_tokens) > 0:
        for slot in ("Hyps", "Refs"):
            ids, length = inputs[slot], inputs.pop(f"{slot}Length")
            if length is not None:
                ids = helper.call("sequence_unpad", {"X": ids, "Length": length})
            inputs[slot] = helper.call("sequence_erase", {"X": ids}, {"tokens": ignored_tokens})
    out, count = helper.call_many("edit_distance", inputs, {"normalized": normalized}, ["Out", "SequenceNum"])
    return out, count
