"""One data-parallel trainer for every method."""
