"""Configs for `jaxced train`."""
