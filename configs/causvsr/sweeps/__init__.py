"""Sweeps for `jaxcausvsr sweep`."""
