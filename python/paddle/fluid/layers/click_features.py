"""What click-through models do to their features."""

from __future__ import annotations

from ..framework import Variable
from ..layer_helper import LayerHelper, call, constant

__all__ = ["continuous_value_model", "filter_by_instag", "hash"]


def hash(input: Variable, hash_size: int, num_hash: int = 1, name: str | None = None) -> Variable:
    """`num_hash` numbers below `hash_size` for each row of ids."""
    return constant(call("hash", {"X": input}, {"num_hash": num_hash, "mod_by": hash_size}, name=name))


def continuous_value_model(input: Variable, cvm: Variable, use_cvm: bool = True) -> Variable:
    """The first two columns, shows and clicks, become logarithms or go. Their gradient is `cvm`."""
    return call("cvm", {"X": input, "CVM": cvm}, {"use_cvm": use_cvm}, slot="Y")


def filter_by_instag(
    ins: Variable, ins_tag: Variable, filter_tag: Variable, is_lod: bool, out_val_if_empty: int = 0
) -> list[Variable]:
    """The instances that have one of the tags, and a weight of 1 for each; or one constant row of weight 0."""
    inputs = {"Ins": ins, "Ins_tag": ins_tag, "Filter_tag": filter_tag}
    attrs = {"is_lod": is_lod, "out_val_if_empty": out_val_if_empty}
    out, weights, _ = LayerHelper("filter_by_instag").call_many(
        "filter_by_instag", inputs, attrs, ["Out", "LossWeight", "IndexMap"]
    )
    return [out, constant(weights)]
