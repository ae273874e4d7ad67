"""Tools for the jobs of a fleet."""
