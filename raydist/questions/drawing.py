"""Drawing questions at random: the topics of those to be written, and the order of given ones."""

import random
from collections import Counter
from collections.abc import Sequence

from raydist.dialogue import Purpose, Question
from raydist.hashing import seed_of
from raydist.topics import Topics, TopicTree
from raydist.topics.sampling import random_tuple, tuple_in_theme

Nominee = Topics | str
"""What a search nominates: a tuple of topics, or the id of a theme."""


class QuestionCounter:
    """Numbers unwritten questions, so that two on one tuple are different questions."""

    def __init__(self, purpose: Purpose) -> None:
        self._purpose = purpose
        self._used: Counter[Topics] = Counter()

    def next_on(self, topics: Topics) -> Question:
        self._used[topics] += 1
        return Question(topics=topics, purpose=self._purpose, number=self._used[topics] - 1)


def baseline_questions(tree: TopicTree, k: int, count: int, seed: int) -> list[Question]:
    """Questions on random tuples. A larger `count` extends a smaller one."""
    rng, counter = random.Random(seed_of("baseline", seed)), QuestionCounter("baseline")
    return [counter.next_on(random_tuple(tree, k, rng)) for _ in range(count)]


def fresh_questions(
    tree: TopicTree, k: int, nominees: Sequence[Nominee], count: int, seed: int
) -> dict[Nominee, list[Question]]:
    """Questions to confirm each nominee. A theme's are on random tuples with a topic inside it."""
    counter, fresh = QuestionCounter("confirmation"), {}
    for nominee in nominees:
        rng = random.Random(seed_of("theme", seed, nominee))
        fresh[nominee] = [
            counter.next_on(
                tuple_in_theme(tree, nominee, k, rng) if isinstance(nominee, str) else nominee
            )
            for _ in range(count)
        ]
    return fresh


def stand_ins(count: int) -> list[Question]:
    """Unwritten questions whose topics are yet to be chosen. They serve to work out a cost."""
    return [Question(purpose="search", number=number) for number in range(count)]


def in_random_order(given: Sequence[Question]) -> list[Question]:
    """The user's questions in an order of which any first few are a random sample."""
    return sorted(given, key=lambda question: seed_of([question.id, question.text]))
