"""Whether a strategy goes where the distances are high, in a form that luck can't pass."""

from raydist.topics.tree import Node, TopicTree

BLOCKS = "xyz"


def three_blocks(leaves_each):
    leaves = [Node(f"{b}{n}", f"{b}{n}", b) for b in BLOCKS for n in range(leaves_each)]
    return TopicTree([*(Node(block, block, None) for block in BLOCKS), *leaves])


def heat(block):
    """A distance with no noise: the topics of a tuple that are in `block`."""
    return lambda topics: sum(topic.startswith(block) for topic in topics)


def wins(proposals):
    """How often a block gets more proposals when it is the hot one than when either other is.

    `proposals(distance, seed)` are the tuples that a strategy picks under that distance. One that
    ignores distances wins 0 of the 9. One that wanders, or locks on to any block, wins each with
    a chance of a third, and 8 or more once in a thousand times.
    """
    count = 0
    for seed in range(3):
        runs = {hot: proposals(heat(hot), seed) for hot in BLOCKS}
        for block in BLOCKS:
            visits = {hot: sum(map(heat(block), tuples)) for hot, tuples in runs.items()}
            count += visits.pop(block) > max(visits.values())
    return count
