"""Turning a tuple of topics into a question."""
