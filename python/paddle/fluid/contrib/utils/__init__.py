"""Tools for Baidu's own clusters. They can be imported, and raise an error when they are used."""

from .hdfs_utils import *
from .lookup_table_utils import *
