"""Refuses the fleet of Baidu's PSLib."""

raise ImportError(
    "pslib needs Baidu's PSLib servers, which Oarlock does not support; use parameter_server.distribute_transpiler"
)
