"""Sweeps for `jaxced sweep`."""
