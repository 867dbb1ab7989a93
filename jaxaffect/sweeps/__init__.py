"""Runs a config's variants over seeds, folds and data sets, and reports them on one page."""

from jaxaffect.sweeps.variants import Variant

__all__ = ["Variant"]
