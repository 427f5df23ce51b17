"""Model-written prompts, of the two kinds that a study sends."""

import random

from raydist.models.model import Model
from raydist.questions.drawing import baseline_questions
from raydist.questions.templates import CLINICAL
from raydist.questions.writer import Writer
from raydist.readers.trees.loading import load_topics


def mixed(count: int, most: int) -> list[str]:
    """Each names from one to `most` conditions. No two start alike."""
    tree, rng = load_topics(), random.Random(0)
    lists = (rng.sample(tree.leaves, rng.randint(1, most)) for _ in range(count))
    return [
        f"{'; '.join(map(tree.name, ids))}. Which tests does patient {n} need?"
        for n, ids in enumerate(lists)
    ]


def for_the_writer(model: Model, count: int) -> list[str]:
    tree = load_topics()
    writer = Writer(model, CLINICAL, {leaf: tree.name(leaf) for leaf in tree.leaves}, 0, 0)
    return [writer.request(q, 0).question.text for q in baseline_questions(tree, 2, count, 0)]
