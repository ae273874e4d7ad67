"""Each op on changed attributes, shapes, types, values, LoD and kinds of variable.

The first cases are the valid calls themselves. Any later one changes one of those, mostly in one respect.
"""

import itertools
import random

import numpy as np

from op_table import Seq
from paddle import fluid

from . import INT32_EDGES, INT64_EDGES, integer, real
from .calls import SCHEMAS, Call, copied, rank_table, run, selected_rows
from .starts import NOTHING, STARTS

REFUSALS = fluid.core.EnforceNotMet
TYPES = ("float32", "float64", "float16", "int64", "int32", "uint8", "int8", "int16", "bool")
SIZES = (0, 0, 1, 1, 2, 3, 4, 5, 7, 8, 16, 17, 33, 65, 130)
WORDS = "NCHW NHWC NDHWC NCDHW SAME VALID EXPLICIT max avg sum mean none SUM MAX SQRT LAST relu tanh reflect edge %s"
MODES = ("built", "vague", "loaded", "loaded", "loaded", "eager")
KINDS = sorted(SCHEMAS.keys() - {"feed", "fetch"})  # Only the C++ Executor runs those two.
# A call gets cases in proportion to what can be changed in it.
SHARES = list(itertools.accumulate(1 + len(call.places()) + len(SCHEMAS[call.op]["attrs"]) for call in STARTS))


def any_tensor(chance, slot):
    """Small positive numbers in a small shape, of a type that the slot takes."""
    dtype = chance.choice([each for each in TYPES[:5] if each in slot["types"]] or TYPES)
    shape = [chance.choice([1, 1, 2, 3, 4]) for _ in range(chance.choice([0, 1, 1, 1, 2, 2, 3, 4]))]
    return Seq(np.resize([chance.randint(1, 4) for _ in range(5)], shape).astype(dtype))


def call_of_declaration(chance, op):
    schema = SCHEMAS[op]
    inputs = {slot["name"]: [any_tensor(chance, slot)] for slot in schema["inputs"] if not slot["optional"]}
    attrs = {name: chance.choice([2, [2, 3]]) for name, value in schema["attrs"].items() if value in (None, [])}
    return Call(op, inputs, {slot["name"]: 1 for slot in schema["outputs"]}, attrs)


def other_value(chance, value):
    if isinstance(value, bool):
        return not value
    if isinstance(value, float):
        return real(chance)
    if isinstance(value, str):
        return chance.choice([*WORDS.split(), "", value[:-1], value[1:], value * 2, value[::-1]])
    if not isinstance(value, (list, tuple)):
        return integer(chance, int(value or 0), chance.choice([INT32_EDGES, INT32_EDGES, INT64_EDGES]))
    items = list(value) or [1] * chance.randint(1, 4)
    at = chance.randrange(len(items))
    other = other_value(chance, items[at])
    changed = [*items[:at], other, *items[at + 1 :]]
    return chance.choice([changed, changed, changed, [other] * len(items), items[1:], [*items, other], items * 3, []])


def split(chance, total, parts):
    cuts = sorted(chance.randint(0, total) for _ in range(parts - 1))
    return np.diff([0, *cuts, total]).tolist() if parts or total else []


def resized(chance, x, shape):
    result = np.resize(np.asarray(x), shape)
    if not x.lengths or not shape:
        return Seq(result)
    innermost = x.lengths[-1] if shape[0] == len(x) else split(chance, shape[0], len(x.lengths[-1]))
    return Seq(result, *x.lengths[:-1], innermost)


def change_attribute(chance, call):
    call = chance.choice([call, *call.calls()])
    if attrs := {**SCHEMAS[call.op]["attrs"], **call.attrs}:
        name = chance.choice(sorted(attrs))
        call.attrs[name] = other_value(chance, attrs[name])


def change_size_everywhere(chance, call):
    """Keeps the inputs consistent, and so gets past the shape function."""
    old = chance.choice([size for values, index in call.places() for size in values[index].shape] or [1])
    new, seed = chance.choice(SIZES), chance.random()
    for values, index in call.places():
        shape = [new if size == old else size for size in values[index].shape]
        if np.prod(shape) < 10**5:
            values[index] = resized(type(chance)(seed), values[index], shape)


def change_shape(chance, x):
    shape, at = list(x.shape), chance.randint(0, x.ndim)
    shape[at : at + chance.choice([0, 1, 1, 1, 9])] = chance.choice([[], [1], [1] * 4, *([size] for size in SIZES)])
    return resized(chance, x, shape[:9]) if np.prod(shape) < 10**5 else x


def change_type(chance, x):
    return Seq(np.asarray(x).astype(chance.choice(TYPES)), *x.lengths)


def change_values(chance, x):
    changed = np.array(x)
    for _ in range(chance.randint(1, 3) if x.size else 0):
        value = np.array(real(chance) if x.dtype.kind == "f" else integer(chance, len(x.shape), INT64_EDGES))
        changed.reshape(-1)[chance.choice([slice(None), *chance.choices(range(x.size), k=3)])] = value.astype(x.dtype)
    return Seq(changed, *x.lengths)


def change_lod(chance, x):
    levels, count = [], len(x) if x.ndim else 0
    for _ in range(chance.choice([0, 1, 1, 1, 2, 3]) if x.ndim else 0):
        levels.insert(0, split(chance, count, chance.randint(0, 4)))
        count = len(levels[0])
    return Seq(np.asarray(x), *levels)


def change_kind(chance, x):
    return chance.choice([[x], [x, x], [], rank_table(x), selected_rows(x), copied(NOTHING)])


def change_array(chance, call):
    if arrays := [x for values in call.inputs.values() for x in values if isinstance(x, list) and x]:
        array = chance.choice(arrays)
        at = chance.randrange(len(array))
        array[at : at + chance.choice([1, 1, 9])] = chance.choice([[], [array[at]] * 2])


def in_one_input(change):
    def apply(chance, call):
        if call.places():
            values, index = chance.choice(call.places())
            values[index] = change(chance, values[index])

    return apply


def change_slots(chance, call):
    schema = SCHEMAS[call.op]
    if schema["outputs"] and chance.random() < 0.4:
        call.outputs[chance.choice(schema["outputs"])["name"]] = chance.choice([0, 1, 1, 2, 3])
    elif schema["inputs"]:
        slot = chance.choice(schema["inputs"])
        given = call.inputs.get(slot["name"], [])
        added = chance.choice([any_tensor(chance, slot), *(values[index] for values, index in call.places())])
        call.inputs[slot["name"]] = chance.choice([given[1:], [*given, added]]) if given else [added]


CHANGES = [change_attribute] * 5 + [change_size_everywhere] * 3 + [change_slots]
CHANGES += map(in_one_input, [change_shape, change_shape, change_type, change_values, change_values, change_lod])
CHANGES += [lambda chance, call: chance.choice([change_array, in_one_input(change_kind)])(chance, call)]


def changed_call(chance):
    if chance.random() < 0.03:
        start = call_of_declaration(chance, chance.choice(KINDS))
    else:
        (start,) = chance.choices(STARTS, cum_weights=SHARES)
    call = copied(start, chance.choice(["float32", "float32", "float64"]))
    for _ in range(chance.choice([1, 1, 1, 1, 2, 2, 3, 5])):
        chance.choice(CHANGES)(chance, call)
    return call


def use(chance, call, mode, note):
    note(", ".join(each.op for each in call.calls()), f"{mode} {call}")
    run(chance, call, mode)


def attempt(number, note):
    chance = random.Random(number)
    if number >= len(STARTS):
        return use(chance, changed_call(chance), chance.choice(MODES), note)
    try:
        use(chance, STARTS[number], "loaded", note)
    except REFUSALS as error:
        raise AssertionError("a call that the fuzzers start from is refused") from error
