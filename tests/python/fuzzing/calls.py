"""One use of an op, as data, and the ways to run it: built into a graph, as loaded from a file, or eagerly."""

import dataclasses

import numpy as np

import test_ops
from op_table import Seq
from paddle import fluid
from paddle.fluid import _core
from paddle.fluid.framework import as_list
from support import CPU

SCHEMAS = _core.describe_ops()
VarType = _core.VarDesc.VarType


@dataclasses.dataclass
class Call:
    op: str
    inputs: dict  # Of each slot, a list. An entry is a Seq, a Call whose first result it is, or a list for an array.
    outputs: dict  # Of each slot, a count.
    attrs: dict

    def calls(self):
        """This one, and those that make its inputs."""
        inner = [x for values in self.inputs.values() for x in values if isinstance(x, Call)]
        return [self, *(call for x in inner for call in x.calls())]

    def places(self):
        """Where the tensors are: a list and an index for each."""
        lists = [values for call in self.calls() for values in call.inputs.values()]
        lists += [x for values in lists for x in values if isinstance(x, list)]
        return [(values, index) for values in lists for index, x in enumerate(values) if isinstance(x, Seq)]

    def __str__(self):
        inputs = ", ".join(f"{slot}={show(values)}" for slot, values in self.inputs.items())
        return f"{self.op}({inputs}) -> {self.outputs} {self.attrs}"


def show(x):
    if isinstance(x, Seq):
        return f"{x.dtype}{list(x.shape)}{x.lengths or ''}={x.ravel()[:8].tolist()}"
    return f"[{', '.join(map(show, x))}]" if isinstance(x, list) else str(x)


def copied(x, real_type="float64"):
    """A call or an input that can be changed freely, with `real_type` in place of float64."""
    if isinstance(x, Call):
        inputs = {slot: copied(values, real_type) for slot, values in x.inputs.items()}
        return Call(x.op, inputs, dict(x.outputs), dict(x.attrs))
    if isinstance(x, list):
        return [copied(each, real_type) for each in x]
    return Seq(np.array(x, real_type if x.dtype == "float64" else x.dtype), *test_ops.lengths_of(x))


def call_of(op, inputs, **attrs):
    """A call with one variable in each output slot."""
    outputs = {slot["name"]: 1 for slot in SCHEMAS[op]["outputs"]}
    return copied(Call(op, {slot: as_list(value) for slot, value in inputs.items()}, outputs, attrs))


def rank_table(x):
    return call_of("lod_rank_table", {"X": x})


def selected_rows(x):
    """Rows of a matrix like x, out of order and with a repeat."""
    ids = np.int64([len(x) - 1, 0, len(x) - 1] if x.ndim else [0])
    values = np.resize(np.asarray(x), (len(ids), *x.shape[1:]))
    return call_of("lookup_table_v2_grad", {"W": x, "Ids": ids, "Out@GRAD": values}, is_sparse=True)


class Graph:
    """The default program, with a feed and weights for it. See `run` for the modes."""

    def __init__(self, chance, mode):
        self.chance, self.mode, self.block = chance, mode, fluid.default_main_program().global_block()
        self.feed, self.scope, self.sources = {}, fluid.Scope(), []

    def tensor(self, x):
        known = 0 if self.mode == "vague" else 0.8
        is_weight = known > 0 and self.chance.random() < 0.3
        shape = [size if is_weight or self.chance.random() < known else -1 for size in x.shape]
        variable = self.block.create_var(shape=shape, dtype=x.dtype, lod_level=len(x.lengths), persistable=is_weight)
        if is_weight:
            stored = self.scope.var(variable.name).get_tensor()
            stored.set(np.asarray(x), CPU)
            stored.set_recursive_sequence_lengths(x.lengths)
        else:
            self.feed[variable.name] = test_ops.as_tensor(x)
        self.sources.append(variable)
        return variable

    def variable(self, x):
        if isinstance(x, Seq):
            return self.tensor(x)
        if isinstance(x, Call):
            return self.results(x)[0]
        array = self.block.create_var(type=VarType.LOD_TENSOR_ARRAY)
        for index, entry in enumerate(x):
            inputs = {"X": [self.variable(entry)], "I": [fluid.layers.fill_constant([1], "int64", index)]}
            self.append(self.block, "write_to_array", inputs, {"Out": [array]}, {})
        return array

    def append(self, block, op, inputs, outputs, attrs):
        if self.mode != "loaded":
            return block.append_op(op, inputs, outputs, attrs).desc
        desc = block.desc.append_op()
        desc.set_type(op)
        for setter, slots in ((desc.set_input, inputs), (desc.set_output, outputs)):
            for slot, variables in slots.items():
                setter(slot, [each.name for each in variables])
        for name, value in attrs.items():
            desc.set_block_attr(name, value.desc) if isinstance(value, fluid.framework.Block) else desc._set_attr(
                name, value
            )
        return desc

    def results(self, call):
        inputs = {slot: list(map(self.variable, values)) for slot, values in call.inputs.items()}
        if "sub_block" in SCHEMAS[call.op]["attrs"]:  # The body clears the inputs, and so ends any loop.
            body = self.block.program._create_block()
            for each in test_ops.flat(inputs):
                self.append(body, "fill_zeros_like", {"X": [each]}, {"Out": [each]}, {})
            self.block.program._rollback()
            self.append(self.block, call.op, inputs, {}, {"sub_block": body, **call.attrs})
            return test_ops.flat(inputs)
        kind = VarType.LOD_TENSOR_ARRAY if call.op in ("write_to_array", "push", "push_shape") else VarType.LOD_TENSOR
        outputs = {slot: [self.block.create_var(type=kind) for _ in range(n)] for slot, n in call.outputs.items()}
        self.append(self.block, call.op, inputs, outputs, call.attrs)
        return test_ops.flat(outputs)


def floats(variables):
    return [
        each for each in variables if each.type == VarType.LOD_TENSOR and fluid.framework.dtype_is_floating(each.dtype)
    ]


def run_in_graph(chance, call, mode):
    graph = Graph(chance, mode)
    fetches = graph.results(call)
    if mode != "loaded" and floats(fetches) and floats(graph.sources) and (mode == "vague" or chance.random() < 0.7):
        fetches += [each for each in fluid.gradients(floats(fetches), floats(graph.sources)) if each is not None]
    executor = fluid.Executor(CPU)
    for _ in range(chance.choice([1, 1, 1, 4])):  # Weights are packed once they are in steady use.
        executor.run(feed=graph.feed, fetch_list=fetches, scope=graph.scope, return_numpy=False)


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


def run(chance, call, mode):
    """The modes are `built`; `vague`, which is built with unknown sizes; `loaded`, where no shape function runs before
    the plan does; and `eager`, where a call that takes more than tensors is built instead.
    """
    with fluid.program_guard(fluid.Program()), fluid.unique_name.guard():
        if mode == "eager" and all(isinstance(x, Seq) for values in call.inputs.values() for x in values):
            run_eagerly(call)
        else:
            run_in_graph(chance, call, mode)
