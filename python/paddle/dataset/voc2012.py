"""Pascal VOC's segmentations. A sample is an RGB image, height x width x 3, and the class of each pixel."""

from __future__ import annotations

import io
import tarfile
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..missing import optional_module
from ..reader.prefetch import Reader
from . import archives, common

__all__ = ["test", "train", "val"]

VOC_URL = "http://host.robots.ox.ac.uk/pascal/VOC/voc2012/VOCtrainval_11-May-2012.tar"
VOC_MD5 = "6cd6e144f989b92b3379bac3b3de84fd"
SET_FILE = "VOCdevkit/VOC2012/ImageSets/Segmentation/{}.txt"
DATA_FILE = "VOCdevkit/VOC2012/JPEGImages/{}.jpg"
LABEL_FILE = "VOCdevkit/VOC2012/SegmentationClass/{}.png"


def reader_creator(filename: str, sub_name: str) -> Reader:
    """A reader of the images that the archive's list of that name gives."""
    decode = optional_module("PIL.Image", "datasets").open  # OpenCV would turn the classes into their colours.

    def pixels(archive: Any, name: str) -> np.ndarray:
        return np.array(decode(io.BytesIO(archive.extractfile(name).read())))

    def samples() -> Iterator[tuple[np.ndarray, ...]]:
        names = [line.decode().strip() for line in archives.lines(filename, SET_FILE.format(sub_name))]
        with tarfile.open(filename) as archive:
            for name in filter(None, names):
                yield pixels(archive, DATA_FILE.format(name)), pixels(archive, LABEL_FILE.format(name))

    return samples


def _reader(sub_name: str) -> Reader:
    return reader_creator(common.download(VOC_URL, "voc2012", VOC_MD5), sub_name)


def train() -> Reader:
    """The published training and validation sets together, so it includes `test` and `val`, as in Paddle."""
    return _reader("trainval")


def test() -> Reader:
    """The published training set."""
    return _reader("train")


def val() -> Reader:
    """The published validation set."""
    return _reader("val")
