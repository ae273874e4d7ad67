"""Map-style datasets, under Fluid's paths."""

from .batch_sampler import *
from .dataset import *
