"""The path from which Paddle's users import these."""

from .compiler import BuildStrategy, ExecutionStrategy, ParallelExecutor  # noqa: F401
