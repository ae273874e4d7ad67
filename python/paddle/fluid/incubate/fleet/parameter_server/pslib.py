"""Refuses the fleet of Baidu's PSLib."""

raise ImportError(
    "pslib keeps tables that no worker holds, and Oarlock has no servers; use parameter_server.distribute_transpiler"
)
