"""The messages of the file format that scripts use directly."""

from . import framework_pb2
