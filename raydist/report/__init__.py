"""A result as terminal text and as HTML."""
