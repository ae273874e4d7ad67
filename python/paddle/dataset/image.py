"""Preparing images with OpenCV. An image is height x width x channels, in the order blue, green, red; or grey."""

from __future__ import annotations

import itertools
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..fluid.io.pickles import dumps
from ..missing import optional_module
from . import archives

__all__ = [
    "batch_images_from_tar",
    "center_crop",
    "left_right_flip",
    "load_and_transform",
    "load_image",
    "load_image_bytes",
    "random_crop",
    "resize_short",
    "simple_transform",
    "to_chw",
]


def load_image_bytes(bytes: Any, is_color: bool = True) -> np.ndarray:
    """Decodes the contents of an image file."""
    cv2 = optional_module("cv2", "datasets")
    flag = cv2.IMREAD_COLOR if is_color else cv2.IMREAD_GRAYSCALE
    image = cv2.imdecode(np.frombuffer(bytes, "uint8"), flag) if len(bytes) else None
    if image is None:
        raise ValueError("the bytes are no image in a format that OpenCV reads")
    return image


def load_image(file: str | os.PathLike[str], is_color: bool = True) -> np.ndarray:
    """Reads an image file."""
    try:
        return load_image_bytes(Path(file).read_bytes(), is_color)
    except ValueError as error:
        raise ValueError(f"{file}: {error}") from None


def resize_short(im: np.ndarray, size: int) -> np.ndarray:
    """Resizes bicubically, so that the shorter side has that length."""
    cv2 = optional_module("cv2", "datasets")
    height, width = (size * side // min(im.shape[:2]) for side in im.shape[:2])
    return cv2.resize(im, (width, height), interpolation=cv2.INTER_CUBIC)


def to_chw(im: np.ndarray, order: Sequence[int] = (2, 0, 1)) -> np.ndarray:
    """Puts the channels first."""
    return im.transpose(order)


def _spare(im: np.ndarray, size: int) -> list[int]:
    if size > min(im.shape[:2]):
        raise ValueError(f"a square of {size} does not fit into an image of the shape {list(im.shape)}")
    return [side - size for side in im.shape[:2]]


def center_crop(im: np.ndarray, size: int, is_color: bool = True) -> np.ndarray:
    """The square in the middle."""
    top, left = (spare // 2 for spare in _spare(im, size))
    return im[top : top + size, left : left + size]


def random_crop(im: np.ndarray, size: int, is_color: bool = True) -> np.ndarray:
    """A square at a place that NumPy's global generator draws."""
    top, left = (np.random.randint(spare + 1) for spare in _spare(im, size))
    return im[top : top + size, left : left + size]


def left_right_flip(im: np.ndarray, is_color: bool = True) -> np.ndarray:
    """The mirror image."""
    return im[:, ::-1]


def simple_transform(
    im: np.ndarray, resize_size: int, crop_size: int, is_train: bool, is_color: bool = True, mean: Any = None
) -> np.ndarray:
    """Resizes, crops and subtracts the mean, as float32 with the channels first. Training crops and flips at random."""
    im = (random_crop if is_train else center_crop)(resize_short(im, resize_size), crop_size)
    if is_train and np.random.randint(2) == 0:
        im = left_right_flip(im)
    im = (to_chw(im) if im.ndim == 3 else im).astype("float32")
    if mean is not None:
        mean = np.asarray(mean, "float32")
        im -= mean[:, None, None] if mean.ndim == 1 and im.ndim == 3 else mean
    return im


def load_and_transform(
    filename: str | os.PathLike[str],
    resize_size: int,
    crop_size: int,
    is_train: bool,
    is_color: bool = True,
    mean: Any = None,
) -> np.ndarray:
    """`load_image`, and then `simple_transform`."""
    return simple_transform(load_image(filename, is_color), resize_size, crop_size, is_train, is_color, mean)


def batch_images_from_tar(
    data_file: str, dataset_name: str, img2label: Mapping[str, int], num_per_batch: int = 1024
) -> str:
    """Pickles the named files and their labels beside the archive, once. Returns a file that lists the pickles."""
    folder = Path(f"{data_file}_batch", dataset_name).absolute()
    listing = folder.with_name(f"{dataset_name}.txt")
    if not listing.exists():
        folder.mkdir(parents=True, exist_ok=True)
        samples = ((file.read(), img2label[name]) for name, file in archives.members(data_file, img2label.__contains__))
        paths: list[Path] = []
        while batch := list(itertools.islice(samples, num_per_batch)):
            paths.append(folder / f"batch_{len(paths)}")
            paths[-1].write_bytes(dumps(dict(zip(["data", "label"], map(list, zip(*batch))))))
        listing.write_text("".join(f"{path}\n" for path in paths))
    return str(listing)
