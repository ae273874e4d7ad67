"""Scripts for parameter servers, which run as synchronous data parallelism."""
