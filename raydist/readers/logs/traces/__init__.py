"""Traces, as observability tools export them."""
