"""Topic trees, and the earth-mover distance between tuples of their leaves."""

from raydist.topics.tree import Topics, TopicTree

__all__ = ["TopicTree", "Topics"]
