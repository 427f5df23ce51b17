"""Asking, reusing, measuring and keeping: the work of any study, whatever its method."""
