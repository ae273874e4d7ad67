"""Each op on changed attributes, shapes, types, values and LoD: built into a graph, as loaded from a file, or eagerly.

A case starts from a row of op_table, from an op of that row's gradient, or from the op's declaration alone.
"""

import copy
import functools
import random
from dataclasses import dataclass

import numpy as np

import test_ops
from op_table import Seq
from paddle import fluid
from paddle.fluid import _core
from paddle.fluid.framework import as_list
from support import CPU

from . import INT32_EDGES, INT64_EDGES, integer, real

REFUSALS = fluid.core.EnforceNotMet
SCHEMAS = _core.describe_ops()
TYPES = ("float32", "float64", "float16", "int64", "int32", "uint8", "int8", "int16", "bool")
SIZES = (0, 0, 1, 1, 2, 3, 4, 5, 7, 8, 16, 17, 33)
WORDS = "NCHW NHWC NDHWC NCDHW SAME VALID EXPLICIT max avg sum mean none SUM MAX SQRT LAST relu tanh reflect edge %s"
WITHOUT_ROWS = sorted(SCHEMAS.keys() - {row.op for row in test_ops.ROWS})
COMMONEST = ("formula", "reduce_spread", "reshape_like", "sum_to")


@dataclass
class Call:
    op: str
    inputs: dict  # Of each slot, a list of Seq.
    outputs: dict  # Of each slot, a count.
    attrs: dict

    def places(self):
        return [(values, index) for values in self.inputs.values() for index in range(len(values))]

    def __str__(self):
        def show(x):
            return f"{x.dtype}{list(x.shape)}{x.lengths or ''}={x.ravel()[:8].tolist()}"

        inputs = {slot: list(map(show, values)) for slot, values in self.inputs.items()}
        return f"{inputs} -> {self.outputs} {self.attrs}"


def as_seq(array):
    return Seq(np.array(array), *test_ops.lengths_of(array))


@functools.cache
def call_of_row(index):
    row = test_ops.ROWS[index]
    inputs = {slot: list(map(as_seq, as_list(value))) for slot, value in row.inputs.items()}
    counts = {slot: len(as_list(value)) for slot, value in test_ops.expected(row, row.inputs).items()}
    return Call(row.op, inputs, counts, row.attrs)


@functools.cache
def calls_in_gradient(index):
    """The ops of the row's gradient that have no rows of their own, but for the commonest."""
    row, calls = test_ops.ROWS[index], []
    with fluid.program_guard(program := fluid.Program()), fluid.unique_name.guard():
        variables, outputs, feed = test_ops.build(row, row.inputs)
        wanted = test_ops.flat({slot: variables[slot] for slot in test_ops.gradient_slots(row)})
        if wanted:
            fluid.gradients(test_ops.append_loss(outputs), wanted)
    for op in program.global_block().ops[1:]:
        if op.type not in WITHOUT_ROWS or (op.type in COMMONEST and index % 20):
            continue
        names = op.input_arg_names
        values = dict(zip(names, fluid.Executor(CPU).run(program, feed, names, return_numpy=False)))
        if all(isinstance(value, fluid.LoDTensor) for value in values.values()):
            arrays = {name: Seq(np.array(x), *x.recursive_sequence_lengths()) for name, x in values.items()}
            inputs = {slot: [arrays[name] for name in op.input(slot)] for slot in op.input_names}
            counts = {slot: len(op.output(slot)) for slot in op.output_names}
            calls.append(Call(op.type, inputs, counts, {name: op.attr(name) for name in op.attr_names}))
    return calls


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


CHANGES = [change_attribute] * 5 + [change_size_everywhere] * 2 + [change_slots]
CHANGES += map(in_one_input, [change_shape, change_shape, change_type, change_values, change_values, change_lod])


def run_in_graph(chance, call, loaded):
    block, feed, scope = fluid.default_main_program().global_block(), {}, fluid.Scope()

    def declare(x):
        is_weight = chance.random() < 0.3
        shape = [size if is_weight or chance.random() < 0.8 else -1 for size in x.shape]
        variable = block.create_var(shape=shape, dtype=x.dtype, lod_level=len(x.lengths), persistable=is_weight)
        if is_weight:
            stored = scope.var(variable.name).get_tensor()
            stored.set(np.asarray(x), CPU)
            stored.set_recursive_sequence_lengths(x.lengths)
        else:
            feed[variable.name] = test_ops.as_tensor(x)
        return variable

    inputs = {slot: list(map(declare, values)) for slot, values in call.inputs.items()}
    outputs = {slot: [block.create_var() for _ in range(count)] for slot, count in call.outputs.items()}
    fetches = test_ops.flat(outputs)
    if loaded:  # No shape function runs before the plan does.
        op = block.desc.append_op()
        op.set_type(call.op)
        for setter, slots in ((op.set_input, inputs), (op.set_output, outputs)):
            for slot, variables in slots.items():
                setter(slot, [each.name for each in variables])
        for name, value in call.attrs.items():
            op._set_attr(name, value)
    else:
        block.append_op(call.op, inputs, outputs, call.attrs)
        targets, sources = floats(fetches), floats(test_ops.flat(inputs))
        if targets and sources and chance.random() < 0.7:
            fetches += [each for each in fluid.gradients(targets, sources) if each is not None]
    executor = fluid.Executor(CPU)
    for _ in range(chance.choice([1, 1, 1, 4])):  # Weights are packed once they are in steady use.
        executor.run(feed=feed, fetch_list=fetches, scope=scope, return_numpy=False)


def floats(variables):
    tensors = [each for each in variables if each.type == _core.VarDesc.VarType.LOD_TENSOR]
    return [each for each in tensors if fluid.framework.dtype_is_floating(each.dtype)]


def run_eagerly(call):
    with fluid.dygraph.guard():
        inputs = {
            slot: [fluid.dygraph.to_variable(test_ops.as_tensor(x)) for x in values]
            for slot, values in call.inputs.items()
        }
        for tensor in floats(test_ops.flat(inputs)):
            tensor.stop_gradient = False
        outputs = {slot: [fluid.framework.VarBase() for _ in range(count)] for slot, count in call.outputs.items()}
        fluid.default_main_program().global_block().append_op(call.op, inputs, outputs, call.attrs)
        for result in [each for each in test_ops.flat(outputs) if not each.stop_gradient][:1]:
            result.backward()


def attempt(number, note):
    chance = random.Random(number)
    if chance.random() < 0.1:
        call = call_of_declaration(chance, chance.choice(WITHOUT_ROWS))
    else:
        index = chance.randrange(len(test_ops.ROWS))
        call = copy.copy(chance.choice((chance.random() < 0.2 and calls_in_gradient(index)) or [call_of_row(index)]))
        call.outputs, call.attrs = dict(call.outputs), dict(call.attrs)
    real_type = chance.choice(["float32", "float32", "float64"])
    call.inputs = {
        slot: [Seq(np.asarray(x).astype(real_type), *x.lengths) if x.dtype == "float64" else x for x in values]
        for slot, values in call.inputs.items()
    }
    for _ in range(chance.choice([1, 1, 1, 2, 2, 3, 5])):
        chance.choice(CHANGES)(chance, call)
    run(chance, call, chance.choice(["built", "loaded", "loaded", "loaded", "eager"]), note)


def run(chance, call, mode, note):
    note(call.op, f"{mode} {call}")
    with fluid.program_guard(fluid.Program()), fluid.unique_name.guard():
        run_eagerly(call) if mode == "eager" else run_in_graph(chance, call, mode == "loaded")
