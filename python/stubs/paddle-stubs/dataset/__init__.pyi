# tools/describe_packages.py writes this file.
import builtins
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from paddle.fluid.framework.variable import Variable

from . import (archives, cifar, common, conll05, flowers, image, imdb, imikolov, mnist, movielens, mq2007, sentiment,
    translation, uci_housing, voc2012, vocabulary, wmt14, wmt16)

__all__ = ['archives', 'cifar', 'common', 'conll05', 'flowers', 'image', 'imdb', 'imikolov', 'mnist', 'movielens',
    'mq2007', 'sentiment', 'translation', 'uci_housing', 'voc2012', 'vocabulary', 'wmt14', 'wmt16']
