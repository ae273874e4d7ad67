"""Small colour images. A sample is 3 x 32 x 32 float32 values from 0 to 1, flat, and the class."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..compat import to_text
from ..fluid.io.pickles import safe_loads
from ..reader.prefetch import Reader
from . import archives, common

__all__ = ["test10", "test100", "train10", "train100"]

URL_PREFIX = "https://dataset.bj.bcebos.com/cifar/"
CIFAR10_URL = URL_PREFIX + "cifar-10-python.tar.gz"
CIFAR10_MD5 = "c58f30108f718f92721af3b95e74349a"
CIFAR100_URL = URL_PREFIX + "cifar-100-python.tar.gz"
CIFAR100_MD5 = "eb9058c3a382ffc7106e4002c42a8d85"


def reader_creator(filename: str, sub_name: str, cycle: bool = False) -> Reader:
    """A reader of the archive's files whose names contain `sub_name`; an endless one with `cycle`."""

    def samples() -> Iterator[tuple[np.ndarray, int]]:
        for name, file in archives.members(filename, lambda name: sub_name in name):
            part = {to_text(key): value for key, value in safe_loads(file.read(), f"{name} in {filename}").items()}
            for image, label in zip(part["data"], part["labels" if "labels" in part else "fine_labels"]):
                yield image.astype("float32") / 255, int(label)

    return archives.repeated(samples, cycle, f"{filename} holds no images in files named like {sub_name}")


def train10(cycle: bool = False) -> Reader:
    """A reader of CIFAR-10's training images; an endless one with `cycle`."""
    return reader_creator(common.download(CIFAR10_URL, "cifar", CIFAR10_MD5), "data_batch", cycle)


def test10(cycle: bool = False) -> Reader:
    """A reader of CIFAR-10's test images; an endless one with `cycle`."""
    return reader_creator(common.download(CIFAR10_URL, "cifar", CIFAR10_MD5), "test_batch", cycle)


def train100() -> Reader:
    """A reader of CIFAR-100's training images."""
    return reader_creator(common.download(CIFAR100_URL, "cifar", CIFAR100_MD5), "train")


def test100() -> Reader:
    """A reader of CIFAR-100's test images."""
    return reader_creator(common.download(CIFAR100_URL, "cifar", CIFAR100_MD5), "test")


def fetch() -> None:
    train10()
    train100()
