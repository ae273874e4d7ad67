import numpy as np

from . import Row, Seq, normal

# In test_random.py, test_loops.py, test_gradients.py and the C++ tests.
TESTED_IN_PROGRAMS = """
    uniform_random gaussian_random truncated_gaussian_random uniform_random_batch_size_like
    gaussian_random_batch_size_like
    while conditional_block repeat push push_shape pop nothing assign_if_any accumulate densify
    write_to_array read_from_array lod_array_length add_to_array take_from_array
    lod_rank_table max_sequence_len lod_tensor_to_array array_to_lod_tensor reorder_lod_tensor_by_rank
    shrink_rnn_memory shrink_rnn_memory_grad
    merge_selected_rows get_tensor_from_selected_rows selected_rows_like
    feed fetch
""".split()  # noqa: SIM905

BIG = 2**60 + 1

ROWS = [
    Row(
        "fill_constant",
        {},
        lambda: np.full((2, 3), BIG),
        {"shape": [2, 3], "dtype": 3, "str_value": str(BIG)},
        bad=[({"shape": [-1]}, "shape"), ({"str_value": "x"}, "no number")],
    ),
    Row(
        "fill_constant",
        {"ValueTensor": np.float32([2]), "ShapeTensor": np.int32([3, 0])},
        lambda value, shape: np.full(shape, value),
        batch=(),
    ),
    Row(
        "fill_constant_batch_size_like",
        {"Input": Seq(normal(5, 2), [2, 3])},
        lambda x: np.full((4, len(x.lengths[0])), 7, "int32"),
        {"shape": [4, -1], "output_dim_idx": 1, "dtype": 2, "value": 7},
        no_gradient=True,
    ),
    Row("fill_zeros_like", {"X": normal(3, 2)}, np.zeros_like, no_gradient=True),
    Row("fill_any_like", {"X": normal(3, 2)}, lambda x: np.full_like(x, 0.1), {"value": 0.1}, no_gradient=True),
    Row(
        "assign_value",
        {},
        lambda: np.array([[0.1, 0.2]]),
        {"shape": [1, 2], "dtype": 6, "fp64_values": [0.1, 0.2]},
        bad=[({"shape": [3]}, "2 values")],
    ),
    Row("assign", {"X": Seq(normal(3, 2), [3])}, lambda x: x),
    Row(
        "dropout",
        {"X": normal(3, 2)},
        lambda x: 0.75 * x,
        {"dropout_prob": 0.25, "is_test": True},
        bad=[({"dropout_prob": 2}, "0 to 1")],
    ),
    Row("dropout", {"X": normal(3, 2)}, lambda x: x, {"dropout_prob": 0}),
]
