"""Paddle's client for HDFS."""

from ....missing import needs_baidu

__all__ = ["HDFSClient", "multi_download", "multi_upload"]

HDFSClient = needs_baidu("HDFSClient", "an HDFS cluster")
multi_download = needs_baidu("multi_download", "an HDFS cluster")
multi_upload = needs_baidu("multi_upload", "an HDFS cluster")
