"""Joining saved rows that are one case under several names, lest they confirm each other."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping

from raydist.cases import Episode, Episodes
from raydist.dialogue import Question, wording
from raydist.readers.layout import squashed
from raydist.readers.sheets import first_episode

ByKey = Mapping[str, Episodes]
"""Each question's episodes, by its key in a `Sheet`."""

_LONG_PROSE = 200  # Characters. Shorter answers, and tool calls, recur by chance.
CONVERSATIONS = {"conversationid": 2, "threadid": 2, "chatid": 2, "sessionid": 5}
"""The columns that name a conversation, if they have so many values. Fewer may name batches."""
_WITH_A_DIGIT = re.compile(r"(?<!\S)[^\s\d]*+\d\S*+")


def without_twins(episodes: ByKey, questions: Mapping[str, Question], notes: list[str]) -> ByKey:
    """The episodes, with those of ids that have one wording joined. A note counts them."""
    joined = _joined(episodes, lambda key: wording(questions[key]) or key)
    # A text that every id has is an instruction, such as "Summarise this", and not the question.
    if len(joined) in (1, len(episodes)):
        return episodes
    notes.append(
        f"Ids with the same text as an earlier one: {len(episodes) - len(joined)}. Their answers "
        "count as further answers to that question."
    )
    return joined


def without_cached(episodes: ByKey, questions: Mapping[str, Question], notes: list[str]) -> ByKey:
    """The episodes, with those that a cache served joined. A note counts them.

    Their questions differ only in a number, such as a ticket's, and each model's prose is the same.
    """

    proses = {
        key: frozenset((model, _prose(each)) for model, own in by_model.items() for each in own)
        for key, by_model in episodes.items()
    }
    counts = Counter(proses.values())

    def served(key: str) -> Hashable:
        question, prose = questions[key], proses[key]
        is_shared = counts[prose] > 1 and len(episodes[key]) > 1 and question.is_known
        if not is_shared or any(len(text) < _LONG_PROSE for _, text in prose):
            return key
        return " ".join(_WITH_A_DIGIT.sub("#", question.in_full).split()), question.gold, prose

    joined = _joined(episodes, served)
    if count := len(episodes) - len(joined):
        notes.append(
            f"Questions that differ from an earlier one only in a number, and got the very same "
            f"long answers, as from a cache: {count:,}. They count as that one."
        )
    return joined


def by_conversation(episodes: ByKey, questions: Mapping[str, Question], notes: list[str]) -> ByKey:
    """The episodes, with those joined whose rows name one conversation. A note counts them.

    Its turns are not independent, though a file may give each without the ones before it. Golds
    belong to single questions, so a file that has them is left as it is.
    """
    firsts = {key: first_episode(by_model).columns for key, by_model in episodes.items()}
    names = (name for row in firsts.values() for name in row if squashed(name) in CONVERSATIONS)
    if not (column := next(names, None)) or any(questions[key].gold for key in episodes):
        return episodes
    joined = _joined(
        episodes, lambda key: (firsts[key].get(column),) if firsts[key].get(column) else key
    )
    if not CONVERSATIONS[squashed(column)] <= len(joined) < len(episodes):
        return episodes
    notes.append(
        f"Rows with the same {column} are one case, so {len(episodes):,} questions count as "
        f"{len(joined):,}."
    )
    return joined


def _prose(episode: Episode) -> str:
    return "".join(step.prose for step in episode.steps)


def _joined(episodes: ByKey, sign: Callable[[str], Hashable]) -> ByKey:
    """The episodes of all keys that have one `sign`, under the first of those keys."""
    signs = [*map(sign, episodes)]
    if len({*signs}) == len(signs):
        return episodes
    firsts: dict[Hashable, str] = {}
    joined: dict[str, dict[str, list[Episode]]] = defaultdict(lambda: defaultdict(list))
    for own, (key, by_model) in zip(signs, episodes.items(), strict=True):
        first = firsts.setdefault(own, key)
        for model, samples in by_model.items():
            joined[first][model] += samples
    return dict(joined)
