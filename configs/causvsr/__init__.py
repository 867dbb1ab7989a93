"""Configs for `jaxcausvsr train`."""
