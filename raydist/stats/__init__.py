"""Intervals, and the permutation test. They take arrays, and know nothing of answers."""
