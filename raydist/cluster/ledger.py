"""Counting a run's generations, and what went wrong with them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from raydist.cluster.metrics import Metrics
from raydist.cluster.work import Ask
from raydist.models.engine import Reply
from raydist.results import Calls, Tally, Usage


class Ledger:
    """Each thing counts once, however often the study comes back to it."""

    def __init__(self, labels: Iterable[str], metrics: Metrics) -> None:
        self._metrics = metrics
        self.paid = 0
        self.done = 0
        """Questions and answers that are settled: the unit of the progress bar."""
        self.writing: Counter[str] = Counter()
        self.answers: dict[str, dict[str, dict[int, str]]] = defaultdict(lambda: defaultdict(dict))
        """Their keys, by question, label and sample."""
        self._generations: set[str] = set()
        self._seen: dict[str, set[str]] = {label: set() for label in labels}
        self._unanswered: dict[str, Counter[str]] = {label: Counter() for label in self._seen}
        self._by_topic: dict[str, dict[str, Counter[str]]] = {
            label: defaultdict(Counter) for label in self._seen
        }
        self._tokens, self._versions, self._dropped = (
            defaultdict[str, Counter[str]](Counter) for _ in range(3)
        )
        self._cut_off = dict.fromkeys(self._seen, 0)

    def made(self, label: str, key: str, record: Mapping[str, Any]) -> None:
        """`record` is a reply's, or a draft's."""
        self._use(label, key, record)
        self.paid += 1
        self._metrics.made(label, record["prompt_tokens"], record["tokens"])

    def reused(self, label: str, key: str, record: Mapping[str, Any]) -> None:
        if key not in self._generations:
            self._use(label, key, record)
            self._metrics.reused(label)

    def _use(self, label: str, key: str, record: Mapping[str, Any]) -> None:
        self._generations.add(key)
        self._tokens[label].update(prompt=record["prompt_tokens"], completion=record["tokens"])
        self._versions[label].update(filter(None, [record.get("version")]))
        self._dropped[label].update(record.get("dropped", ()))

    def answer(self, ask: Ask, key: str, reply: Reply) -> None:
        label = ask.label
        if key in self._seen[label]:
            return
        self._seen[label].add(key)
        self.done += 1
        if ask.follow:
            return
        self.answers[ask.question][label][ask.sample] = key
        if reply.unanswered:
            self._unanswered[label][reply.unanswered] += 1
            for topic in ask.topics:
                self._by_topic[label][topic][reply.unanswered] += 1
        elif reply.cut_off:
            self._cut_off[label] += 1

    def tally(self) -> Tally:
        """Sorted, since the order of arrival depends on timing."""
        return Tally(
            calls=Calls(made=self.paid, reused=len(self._generations) - self.paid),
            unanswered={label: _sorted(counts) for label, counts in self._unanswered.items()},
            unanswered_by_topic={
                label: {topic: _sorted(topics[topic]) for topic in sorted(topics)}
                for label, topics in self._by_topic.items()
            },
            cut_off=self._cut_off,
            writing=_sorted(self.writing),
            usage={
                label: Usage(
                    prompt_tokens=tokens["prompt"],
                    completion_tokens=tokens["completion"],
                    versions=_sorted(self._versions[label]),
                    dropped=sorted(self._dropped[label]),
                )
                for label, tokens in sorted(self._tokens.items())
            },
        )


def _sorted(counts: Counter[str]) -> dict[str, int]:
    return dict(sorted(counts.items()))
