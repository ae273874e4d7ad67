"""Another path to the client for HDFS, which is refused."""

from ....contrib.utils import HDFSClient

__all__ = ["HDFSClient"]
