"""Photographs of 102 kinds of flower. A sample is 3 x 224 x 224 float32 values less their mean, flat, and the kind."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..missing import optional_module
from ..reader import map_readers, xmap_readers
from ..reader.prefetch import Reader
from . import archives, common, image

__all__ = ["test", "train", "valid"]

DATA_URL = "http://paddlemodels.bj.bcebos.com/flowers/102flowers.tgz"
DATA_MD5 = "52808999861908f626f3c1f4e79d11fa"
LABEL_URL = "http://paddlemodels.bj.bcebos.com/flowers/imagelabels.mat"
LABEL_MD5 = "e0620be6f572b9609742df49c70aed4d"
SETID_URL = "http://paddlemodels.bj.bcebos.com/flowers/setid.mat"
SETID_MD5 = "a5357ecc9cb78c4bef273ce3793fc85c"
# The published test set is the largest, so Paddle trains on it.
TRAIN_FLAG, TEST_FLAG, VALID_FLAG = "tstid", "trnid", "valid"

Mapper = Callable[[tuple[bytes, int]], Any]


def default_mapper(is_train: bool, sample: tuple[bytes, int]) -> tuple[np.ndarray, int]:
    """Decodes and transforms the contents of an image file."""
    contents, label = sample
    pixels = image.simple_transform(image.load_image_bytes(contents), 256, 224, is_train, mean=[103.94, 116.78, 123.68])
    return pixels.flatten(), label


train_mapper = functools.partial(default_mapper, True)
test_mapper = functools.partial(default_mapper, False)


def reader_creator(
    data_file: str,
    label_file: str,
    setid_file: str,
    dataset_name: str,
    mapper: Mapper,
    buffered_size: int = 1024,
    use_xmap: bool = True,
    cycle: bool = False,
) -> Reader:
    """A reader of one of the sets, in the archive's order. With `use_xmap`, several threads call the mapper."""
    read_matrices = optional_module("scipy.io", "datasets").loadmat
    kinds, numbers = read_matrices(label_file)["labels"][0], read_matrices(setid_file)[dataset_name][0]
    labels = {f"jpg/image_{number:05}.jpg": int(kinds[number - 1]) - 1 for number in numbers}

    def samples() -> Iterator[tuple[bytes, int]]:
        return ((file.read(), labels[name]) for name, file in archives.members(data_file, labels.__contains__))

    reader = archives.repeated(samples, cycle, f"{data_file} holds no images of the set {dataset_name}")
    return xmap_readers(mapper, reader, os.cpu_count() or 1, buffered_size) if use_xmap else map_readers(mapper, reader)


def _paths() -> tuple[str, str, str]:
    return (
        common.download(DATA_URL, "flowers", DATA_MD5),
        common.download(LABEL_URL, "flowers", LABEL_MD5),
        common.download(SETID_URL, "flowers", SETID_MD5),
    )


def train(
    mapper: Mapper = train_mapper, buffered_size: int = 1024, use_xmap: bool = True, cycle: bool = False
) -> Reader:
    """A reader of the training images, each passed through `mapper`."""
    return reader_creator(*_paths(), TRAIN_FLAG, mapper, buffered_size, use_xmap, cycle)


def test(mapper: Mapper = test_mapper, buffered_size: int = 1024, use_xmap: bool = True, cycle: bool = False) -> Reader:
    """A reader of the test images, each passed through `mapper`."""
    return reader_creator(*_paths(), TEST_FLAG, mapper, buffered_size, use_xmap, cycle)


def valid(mapper: Mapper = test_mapper, buffered_size: int = 1024, use_xmap: bool = True) -> Reader:
    """A reader of the validation images, each passed through `mapper`."""
    return reader_creator(*_paths(), VALID_FLAG, mapper, buffered_size, use_xmap)


def fetch() -> None:
    _paths()
