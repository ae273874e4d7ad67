"""Readers of public datasets, downloaded on first use. Each module is imported when it is first named."""

import importlib
from types import ModuleType

__all__ = ["cifar", "common", "conll05", "imdb", "imikolov", "mnist", "movielens", "uci_housing", "wmt14", "wmt16"]
__all__ += ["flowers", "image", "mq2007", "sentiment", "voc2012"]


def __getattr__(name: str) -> ModuleType:
    if name not in __all__:
        raise AttributeError(f"paddle.dataset has no {name!r}; it has {', '.join(__all__)}")
    return importlib.import_module(f"{__name__}.{name}")
