"""Handwritten digits. A sample is 784 float32 pixels from -1 to 1, and the digit."""

from __future__ import annotations

import gzip
import math
import struct
from collections.abc import Iterator

import numpy as np

from ..reader.prefetch import Reader
from . import common

__all__ = ["test", "train"]

URL_PREFIX = "https://dataset.bj.bcebos.com/mnist/"
TEST_IMAGE_URL = URL_PREFIX + "t10k-images-idx3-ubyte.gz"
TEST_IMAGE_MD5 = "9fb629c4189551a2d022fa330f9573f3"
TEST_LABEL_URL = URL_PREFIX + "t10k-labels-idx1-ubyte.gz"
TEST_LABEL_MD5 = "ec29112dd5afa0611ce80d1b7f02629c"
TRAIN_IMAGE_URL = URL_PREFIX + "train-images-idx3-ubyte.gz"
TRAIN_IMAGE_MD5 = "f68b3c2dcbeaaa9fbdd348bbdeb94873"
TRAIN_LABEL_URL = URL_PREFIX + "train-labels-idx1-ubyte.gz"
TRAIN_LABEL_MD5 = "d53e105ee54ea40749a09fcbcd1e9432"


def _read_idx(path: str, rank: int) -> np.ndarray:
    try:
        with gzip.open(path) as file:
            data = file.read()
    except (gzip.BadGzipFile, EOFError) as error:
        raise ValueError(f"cannot read {path}: {error}") from None
    start = 4 + 4 * rank
    if len(data) < start or data[:4] != bytes([0, 0, 8, rank]):
        raise ValueError(f"{path} is no IDX file of bytes with {rank} axes")
    shape = struct.unpack_from(f">{rank}I", data, 4)
    if len(data) - start != math.prod(shape):
        raise ValueError(f"{path} declares the shape {list(shape)} but holds {len(data) - start} bytes")
    return np.frombuffer(data, "uint8", offset=start).reshape(shape[0], math.prod(shape[1:]))


def reader_creator(image_filename: str, label_filename: str, buffer_size: int) -> Reader:
    """A reader of two gzipped IDX files, which converts `buffer_size` images at a time."""

    def samples() -> Iterator[tuple[np.ndarray, int]]:
        images, labels = _read_idx(image_filename, 3), _read_idx(label_filename, 1)
        if len(images) != len(labels):
            raise ValueError(f"{image_filename} has {len(images)} images, but {label_filename} {len(labels)} labels")
        for start in range(0, len(images), buffer_size):
            part = slice(start, start + buffer_size)
            yield from zip(images[part].astype("float32") / 255 * 2 - 1, labels[part, 0].tolist())

    return samples


def train() -> Reader:
    """A reader of the training images."""
    images = common.download(TRAIN_IMAGE_URL, "mnist", TRAIN_IMAGE_MD5)
    return reader_creator(images, common.download(TRAIN_LABEL_URL, "mnist", TRAIN_LABEL_MD5), 100)


def test() -> Reader:
    """A reader of the test images."""
    images = common.download(TEST_IMAGE_URL, "mnist", TEST_IMAGE_MD5)
    return reader_creator(images, common.download(TEST_LABEL_URL, "mnist", TEST_LABEL_MD5), 100)


def fetch() -> None:
    train()
    test()
