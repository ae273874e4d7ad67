"""The values of a config's `split_method`. No parameter is placed on a server, so the choice has no effect."""


class HashName:
    """Placed parameters by their names."""


class RoundRobin:
    """Placed them in turn."""
