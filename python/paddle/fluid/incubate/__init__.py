"""Fleet, and the generators of datasets' lines."""

from . import data_generator
