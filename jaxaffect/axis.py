"""The name under which code written for one device reaches the others."""

AXIS = "data"
