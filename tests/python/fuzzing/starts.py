"""Valid calls of every op, from which the fuzzers start. Changes to an invalid one hardly ever reach the kernel."""

import collections
import contextlib

import numpy as np

import test_ops
from op_table import Seq, normal, uniform
from paddle import fluid
from paddle.fluid import _core
from paddle.fluid.framework import as_list
from support import CPU

from .calls import SCHEMAS, Call, call_of, copied, floats, rank_table, selected_rows

WITHOUT_ROWS = SCHEMAS.keys() - {row.op for row in test_ops.ROWS}
MOST_FROM_GRADIENTS = 8  # For each op.


def call_of_row(row):
    counts = {slot: len(as_list(value)) for slot, value in test_ops.expected(row, row.inputs).items()}
    return copied(Call(row.op, {slot: as_list(value) for slot, value in row.inputs.items()}, counts, row.attrs))


def with_selected_rows(call):
    """The call with selected rows in each slot that takes them."""
    for slot in SCHEMAS[call.op]["inputs"]:
        given = call.inputs.get(slot["name"])
        if given and "selected rows" in slot["types"] and given[0].ndim == 2 and given[0].dtype.kind == "f":
            yield Call(
                call.op, {**call.inputs, slot["name"]: list(map(selected_rows, given))}, call.outputs, call.attrs
            )


def calls_in_gradients(row, counts):
    """The ops without rows that the row's gradients use. `counts` has the calls that each op has so far."""

    def is_wanted(op):
        return op.type in WITHOUT_ROWS and counts[op.type] < MOST_FROM_GRADIENTS

    with fluid.program_guard(program := fluid.Program()), fluid.unique_name.guard():
        variables, outputs, feed = test_ops.build(row, row.inputs)
        sources, ops = floats(test_ops.flat(variables)), program.global_block().ops
        with contextlib.suppress(fluid.core.UnimplementedError):
            for _ in range(2):
                if sources and (targets := floats(test_ops.flat(outputs))):
                    slopes = fluid.gradients(targets, sources) if any(map(is_wanted, ops)) or len(ops) == 1 else []
                    outputs = {"slopes": [each for each in slopes if each is not None]}
    for op in filter(is_wanted, ops):
        names = op.input_arg_names
        values = dict(zip(names, fluid.Executor(CPU).run(program, feed, names, return_numpy=False)))
        if all(isinstance(value, fluid.LoDTensor) for value in values.values()):
            arrays = {name: Seq(np.array(x), *x.recursive_sequence_lengths()) for name, x in values.items()}
            inputs = {slot: [arrays[name] for name in op.input(slot)] for slot in op.input_names}
            outputs = {slot: len(op.output(slot)) for slot in op.output_names}
            counts[op.type] += 1
            yield Call(op.type, inputs, outputs, {name: op.attr(name) for name in op.attr_names})


X, ONE, TRUE, NOTHING = normal(4, 3), np.int64([1]), np.array([True]), call_of("nothing", {})
ARRAY, ROWS = [[X, X + 1, X + 2]], selected_rows(X)
WORDS, NESTED = Seq(normal(6, 2), [2, 0, 3, 1]), Seq(normal(6, 2), [1, 3], [2, 0, 3, 1])
TABLE, NESTED_TABLE = rank_table(WORDS), rank_table(NESTED)
STEPS = [[normal(3, 2), normal(2, 2), normal(1, 2)]]
BEAMS = [Seq(np.int64([[1], [1]]), [1, 1], [1, 1]), Seq(np.int64([[2], [0], [3]]), [1, 1], [2, 1])]
SQUARES = uniform(0, 0.2, 2, 3, 3) + np.eye(3)
IMAGES, CHANNELS = normal(2, 3, 4, 2), uniform(1, 2, 3)
SLICE = {"axes": [0], "starts": [1], "ends": [3]}
ECHO = _core.register_host_function(lambda tensors: tensors)

ARRAYS_AND_STACKS = [
    call_of("write_to_array", {"X": WORDS, "I": ONE}),
    call_of("read_from_array", {"X": ARRAY, "I": ONE}),
    call_of("add_to_array", {"X": X, "I": ONE, "Array": ARRAY}),
    call_of("take_from_array", {"X": ARRAY, "I": ONE}),
    call_of("lod_array_length", {"X": ARRAY}),
    *(call_of("tensor_array_to_tensor", {"X": ARRAY}, axis=1, use_stack=stack) for stack in (False, True)),
    call_of("cut_into_array", {"X": X, "Sizes": np.int32([1, 3])}),
    call_of("cut_into_array", {"X": X, "Sizes": np.int32([1, 1, 1])}, axis=1, use_stack=True),
    call_of("slice", {"Input": ARRAY}, **SLICE),
    call_of("strided_slice", {"Input": ARRAY}, **SLICE, strides=[1]),
    call_of("slice_array_grad", {"Input": ARRAY, "Out@GRAD": [[X, X]]}, **SLICE),
    call_of("strided_slice_array_grad", {"Input": ARRAY, "Out@GRAD": [[X, X]]}, **SLICE, strides=[1]),
    *(call_of("pop", {"X": call_of("push", {"X": x})}) for x in (WORDS, X)),
    call_of("shape", {"Input": call_of("pop", {"X": call_of("push_shape", {"X": WORDS})})}),
    call_of("max_sequence_len", {"RankTable": call_of("pop", {"X": call_of("push", {"X": NESTED_TABLE})})}),
    call_of(
        "beam_search_decode",
        {"Ids": [BEAMS], "Scores": [[Seq(x / 4, *x.lengths) for x in BEAMS]]},
        end_id=0,
        beam_size=2,
    ),
]
RANK_TABLES = [
    call_of("max_sequence_len", {"RankTable": TABLE}),
    call_of("array_to_lod_tensor", {"X": STEPS, "RankTable": TABLE}),
    call_of("array_to_lod_tensor", {"X": STEPS, "RankTable": TABLE, "Like": WORDS}),
    call_of("reorder_lod_tensor_by_rank", {"X": WORDS, "RankTable": TABLE}),
    *(call_of("shrink_rnn_memory", {"X": x, "RankTable": TABLE, "I": ONE}) for x in (X, WORDS)),
    call_of("shrink_rnn_memory_grad", {"X": X, "Out@GRAD": X[:2]}),
    call_of("lod_tensor_to_array", {"X": WORDS, "RankTable": TABLE}),
    call_of(
        "array_to_lod_tensor",
        {"X": call_of("lod_tensor_to_array", {"X": NESTED, "RankTable": NESTED_TABLE}), "RankTable": NESTED_TABLE},
    ),
]
SUMS_OF_GRADIENTS = [
    *(call_of("accumulate", {"X": x, "Y": y}) for x in (X, ROWS, NOTHING) for y in (X, ROWS)),
    call_of("accumulate", {"X": ARRAY, "Y": ARRAY}),
    *(call_of("densify", {"X": x, "Like": X}) for x in (X, ROWS, NOTHING)),
    *(call_of(op, {"X": ROWS}) for op in ("merge_selected_rows", "get_tensor_from_selected_rows", "average_rows")),
    call_of("selected_rows_like", {"X": X[:3], "Rows": ROWS}),
    call_of("finish_average", {"Bucket": call_of("start_average", {"X": X}), "Like": X}),
]
DRAWS = [
    *(call_of(f"{op}_random", {}, shape=[4, 3], seed=1) for op in ("uniform", "gaussian", "truncated_gaussian")),
    call_of("uniform_random", {"ShapeTensor": np.int64([4, 3])}, diag_num=2, diag_step=3, seed=1),
    *(call_of(f"{op}_random_batch_size_like", {"Input": X}, shape=[-1, 2], seed=1) for op in ("uniform", "gaussian")),
    call_of("randint", {}, shape=[4, 3], low=-2, high=5, seed=1),
    call_of("randperm", {}, n=5, seed=1),
    call_of("random_crop", {"X": IMAGES, "Seed": ONE}, shape=[2, 1]),
    call_of("sampling_id", {"X": uniform(0, 0.5, 4, 3)}, seed=1),
    call_of("shuffle_batch", {"X": X, "Seed": ONE}),
    call_of(
        "tdm_sampler",
        {"X": np.int32([[1], [2]]), "Travel": np.int32([[1, 3], [1, 4], [2, 0]]), "Layer": np.int32([range(1, 7)]).T},
        neg_samples_num_list=[1, 2],
        layer_offset_lod=[0, 2, 6],
        seed=1,
    ),
]
OTHERS = [
    call_of("while", {"Condition": TRUE}),
    call_of("repeat", {"Count": ONE}),
    *(call_of("conditional_block", {"Cond": TRUE}, is_scalar_condition=scalar) for scalar in (False, True)),
    call_of("assert", {"Cond": TRUE, "Data": X}),
    call_of("print", {"In": WORDS}),
    call_of("py_func", {"X": WORDS}, function=ECHO),
    *(call_of(op, {"X": SQUARES}) for op in ("cholesky", "eigh", "svd")),
    call_of("svd", {"X": X}, full_matrices=True),
    call_of("get_value_grad", {"Input": X, "Out@GRAD": X[1:3]}, **SLICE, steps=[1]),
    call_of("team_batch_norm", {"X": IMAGES, **dict.fromkeys(["Scale", "Bias", "Mean", "Variance"], CHANNELS)}),
    call_of("team_batch_norm_grad", {"X": IMAGES, "Scale": CHANNELS, "Bias": CHANNELS, "Y@GRAD": IMAGES}),
    copied(
        Call(
            "with_tensor_attributes",
            {"X": [X], "axis@VALUE": [ONE]},
            {"Out": 1},
            {"wrapped_type": "cumsum", "tensor_attrs": ["axis"]},
        )
    ),
]


def all_starts():
    of_rows, counts = list(map(call_of_row, test_ops.ROWS)), collections.Counter()
    return [
        *of_rows,
        *(each for call in of_rows for each in with_selected_rows(call)),
        *(call for row in test_ops.ROWS for call in calls_in_gradients(row, counts)),
        *ARRAYS_AND_STACKS,
        *RANK_TABLES,
        *SUMS_OF_GRADIENTS,
        *DRAWS,
        *OTHERS,
    ]


STARTS = all_starts()
