"""The tests that each row of op_table stands for."""

import contextlib
import importlib
import pkgutil

import numpy as np
import pytest

import op_table
from op_table import Seq
from paddle import fluid
from paddle.fluid import _core, layers
from paddle.fluid.framework import as_list
from support import CPU, PLACE, PLACES, check_gradients

FAMILIES = [importlib.import_module(f"op_table.{module.name}") for module in pkgutil.iter_modules(op_table.__path__)]
ROWS = [row for family in FAMILIES for row in family.ROWS]


def rows(condition=lambda row: True):
    return pytest.mark.parametrize("row", list(filter(condition, ROWS)), ids=lambda row: row.op)


def lengths_of(array):
    return getattr(array, "lengths", [])


def each_array(inputs, change):
    return {
        slot: [change(slot, each) for each in value] if isinstance(value, list) else change(slot, value)
        for slot, value in inputs.items()
    }


def batch_slots(row):
    if row.batch is not None or not row.inputs:
        return row.batch or ()
    firsts = {slot: as_list(value)[0].shape[:1] for slot, value in row.inputs.items()}
    return [slot for slot, size in firsts.items() if size and size == next(iter(firsts.values()))]


def gradient_slots(row):
    floats = [slot for slot, value in row.inputs.items() if as_list(value)[0].dtype == "float64"]
    return [] if row.no_gradient is True else [slot for slot in floats if slot not in row.no_gradient]


def expected(row, inputs):
    with np.errstate(all="ignore"):
        result = row.expect(*inputs.values())
    return result if isinstance(result, dict) else {"Out": result}


def as_tensor(array):
    return fluid.create_lod_tensor(np.asarray(array), lengths_of(array), CPU)


def build(row, inputs, attrs=None, unknown=()):
    """Appends the op, and returns the variables of its input and output slots, and the feed."""
    block, feed = fluid.default_main_program().global_block(), {}

    def declare(slot, array):
        shape = (-1, *array.shape[1:]) if slot in unknown else array.shape
        variable = block.create_var(shape=shape, dtype=array.dtype, lod_level=len(lengths_of(array)))
        feed[variable.name] = as_tensor(array)
        return variable

    variables = each_array(inputs, declare)
    outputs = each_array(expected(row, row.inputs), lambda slot, array: block.create_var())
    block.append_op(row.op, variables, outputs, {**row.attrs, **(attrs or {})})
    return variables, outputs, feed


def flat(slots):
    return [each for value in slots.values() for each in as_list(value)]


def compare(row, inputs, place, tolerance, unknown=(), floats="float64"):
    given = each_array(inputs, lambda slot, x: Seq(x.astype(floats), *lengths_of(x)) if x.dtype == "float64" else x)
    _, outputs, feed = build(row, given, unknown=unknown)
    results = fluid.Executor(place).run(feed=feed, fetch_list=flat(outputs), return_numpy=False)
    for declared, result, want in zip(flat(outputs), results, flat(expected(row, inputs))):
        got, want_type = np.array(result), np.asarray(want).dtype
        assert got.shape == np.shape(want)
        assert got.dtype == want_type or (want_type == "float64" and got.dtype == floats)
        np.testing.assert_allclose(got.astype("float64"), np.float64(want), rtol=tolerance, atol=tolerance)
        assert result.recursive_sequence_lengths() == lengths_of(want)
        # What was known when the program was built holds when it runs.
        assert (declared.dtype, declared.lod_level) == (result._dtype(), len(lengths_of(want)))
        assert len(declared.shape) == got.ndim
        assert all(known in (-1, size) for known, size in zip(declared.shape, got.shape))


@pytest.mark.parametrize("place", PLACES, ids=str)
@rows()
def test_values_and_shapes(row, place):
    compare(row, row.inputs, place, max(1e-7, row.tolerance / 100))
    with fluid.program_guard(fluid.Program()):  # The first op would run again if it is stateful.
        compare(row, row.inputs, place, row.tolerance, batch_slots(row), "float32")


def append_loss(outputs):
    """A weighted sum of the float outputs."""
    floats = [each for each in flat(outputs) if fluid.framework.dtype_is_floating(each.dtype)]
    return layers.sums([layers.reduce_sum(layers.sin(each + index + 1)) for index, each in enumerate(floats)])


@rows(gradient_slots)
def test_gradients(row):
    variables, outputs, feed = build(row, row.inputs, unknown=batch_slots(row))
    for slot in row.inputs.keys() - gradient_slots(row):
        for variable in as_list(variables[slot]):
            variable.stop_gradient = True
    check_gradients(append_loss(outputs), flat({slot: variables[slot] for slot in gradient_slots(row)}), feed)


@rows(gradient_slots)
def test_second_derivatives_are_right_or_refused(row):
    variables, outputs, feed = build(row, row.inputs)
    wanted = flat({slot: variables[slot] for slot in gradient_slots(row)})
    slopes = [each for each in fluid.gradients(append_loss(outputs), wanted) if each is not None]
    try:
        check_gradients(append_loss({"slopes": slopes}), wanted, feed, tolerance=1e-5)
    except fluid.core.UnimplementedError as error:
        assert "gradient" in str(error)


@rows(lambda row: row.inputs)
def test_eager_calls_equal_graphs(row):
    variables, outputs, feed = build(row, row.inputs)
    slots = gradient_slots(row)
    slopes = fluid.gradients(append_loss(outputs), flat({slot: variables[slot] for slot in slots})) if slots else []
    wanted = fluid.Executor(PLACE).run(
        feed=feed, fetch_list=flat(outputs) + [each for each in slopes if each is not None]
    )
    with fluid.dygraph.guard():
        tensors = each_array(row.inputs, lambda slot, array: fluid.dygraph.to_variable(as_tensor(array)))
        sources = flat({slot: tensors[slot] for slot in slots})
        for source in sources:
            source.stop_gradient = False
        results = each_array(outputs, lambda slot, variable: fluid.framework.VarBase())
        fluid.default_main_program().global_block().append_op(row.op, tensors, results, row.attrs)
        found = fluid.dygraph.grad(append_loss(results), sources, allow_unused=True) if slots else []
    for got, want in zip(flat(results) + [each for each in found if each is not None], wanted):
        np.testing.assert_allclose(got.numpy(), want, rtol=1e-6, atol=1e-9)
    assert [each is None for each in found] == [each is None for each in slopes]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("place", PLACES, ids=str)
@rows(batch_slots)
def test_empty_batch(row, place):
    slots = batch_slots(row)
    inputs = each_array(row.inputs, lambda slot, x: Seq(x[:0], *[[] for _ in lengths_of(x)]) if slot in slots else x)
    if row.refuses_empty:
        with pytest.raises(fluid.core.EnforceNotMet, match=row.refuses_empty):
            _, outputs, feed = build(row, inputs, unknown=slots)
            fluid.Executor(place).run(feed=feed, fetch_list=flat(outputs))
        return
    compare(row, inputs, place, row.tolerance, slots)
    with fluid.program_guard(fluid.Program()):
        variables, outputs, feed = build(row, inputs, unknown=slots)
        wanted = flat({slot: variables[slot] for slot in gradient_slots(row)})
        for variable, gradient in zip(wanted, fluid.gradients(append_loss(outputs), wanted) if wanted else []):
            if gradient is not None:
                (value,) = fluid.Executor(place).run(feed=feed, fetch_list=[gradient])
                assert list(value.shape) == feed[variable.name].shape()


@pytest.mark.parametrize("place", PLACES, ids=str)
@rows(lambda row: row.bad)
def test_bad_input_is_explained(row, place):
    for changes, pattern in row.bad:
        inputs = {slot: changes.get(slot, value) for slot, value in row.inputs.items()}
        attrs = {name: value for name, value in changes.items() if name not in inputs}
        with fluid.program_guard(fluid.Program()), pytest.raises(fluid.core.EnforceNotMet, match=pattern):
            _, outputs, feed = build(row, inputs, attrs)
            fluid.Executor(place).run(feed=feed, fetch_list=flat(outputs))


def distortions(tensor):
    array = np.array(tensor)
    yield from (array, array.ravel(), array[None], array[..., None], np.zeros((), array.dtype))
    for axis, size in enumerate(array.shape):
        for wrong in {0, 1, max(size - 1, 0), size + 1}:
            yield np.resize(array, (*array.shape[:axis], wrong, *array.shape[axis + 1 :]))
    if array.dtype.kind == "i":
        for value in (-7, 0, 999):
            yield fluid.create_lod_tensor(
                np.full(array.shape, value).astype(array.dtype), tensor.recursive_sequence_lengths(), CPU
            )
    if tensor.lod():
        for lengths in ([[len(array)]], [[0, len(array), 0]], [[len(array)], [1] * len(array)]):
            yield fluid.create_lod_tensor(array, lengths, CPU)


@pytest.mark.parametrize("place", PLACES, ids=str)
@rows(lambda row: row.inputs)
def test_any_feed_gives_a_result_or_an_error_that_names_the_op(row, place):
    variables, outputs, feed = build(row, row.inputs, unknown=batch_slots(row))
    wanted = flat({slot: variables[slot] for slot in gradient_slots(row)})
    slopes = [each for each in fluid.gradients(append_loss(outputs), wanted) if each is not None] if wanted else []
    executor = fluid.Executor(place)
    for name, tensor in feed.items():
        for distorted in distortions(tensor):
            try:
                executor.run(feed={**feed, name: distorted}, fetch_list=flat(outputs) + slopes)
            except fluid.core.EnforceNotMet as error:
                assert any(part in str(error) for part in (" = ", "the feed", "the GPU found"))


def test_every_op_has_a_row():
    """An op that only gradients use is covered by the rows that lead to it."""
    covered = {op for family in FAMILIES for op in getattr(family, "TESTED_IN_PROGRAMS", ())}
    for row in ROWS:
        with fluid.program_guard(fluid.Program()):
            variables, outputs, _ = build(row, row.inputs)
            wanted = flat({slot: variables[slot] for slot in gradient_slots(row)})
            with contextlib.suppress(fluid.core.UnimplementedError):
                for _ in range(2 if wanted else 0):
                    slopes = fluid.gradients(append_loss(outputs), wanted)
                    outputs = {"slopes": [each for each in slopes if each is not None]}
            covered |= {op.type for op in fluid.default_main_program().global_block().ops}
    assert _core.describe_ops().keys() - covered == set()
