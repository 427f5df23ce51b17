"""Intervals and tests. The unit is always the question."""
