"""Counting a run's generations, and what went wrong with them."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

from raydist.dialogue import LONGEST_MEASURED, Answer, Question
from raydist.lab.rejections import Rejections
from raydist.lab.token_limit import TokenLimitWatch
from raydist.plan.plan import Plan
from raydist.progress import Metrics
from raydist.results.common import Calls, Tally, Usage


class RunningTally:
    """The counts so far. Each thing counts once, however often the study comes back to it."""

    def __init__(self, plan: Plan, metrics: Metrics) -> None:
        self._labels, self._metrics = list(plan.all_sources), metrics
        self.paid: set[str] = set()
        """The keys of the generations that this command has paid for."""
        self.from_trials: set[str] = set()
        """The keys of the answers that trials have paid for, and that are not counted yet."""
        self.token_limits = TokenLimitWatch(plan)
        self.rejections = Rejections()
        self.done = 0
        """The questions, answers and distances of `Cost` that are settled."""
        self.writing: Counter[str] = Counter()
        self.runaways: Counter[str] = Counter()
        self.with_text: set[str] = set()
        """The labels that have given an answer that is not blank."""
        self._generations: set[str] = set()
        self._answers: set[tuple[str, str]] = set()
        self._unanswered, self._tokens, self._versions, self._dropped = (
            defaultdict[str, Counter[str]](Counter) for _ in range(4)
        )
        self._by_topic: dict[str, dict[str, Counter[str]]] = {
            label: defaultdict(Counter) for label in self._labels
        }
        self._cut_off = Counter(dict.fromkeys(plan.live, 0))
        self._not_taken, self._days = (defaultdict[str, Counter[str]](Counter) for _ in range(2))
        self._dated = {label for label, source in plan.live.items() if not source.model.checkpoint}

    @property
    def made(self) -> int:
        return len(self.paid)

    def go_on_from(self, earlier: "RunningTally") -> None:
        """Take over what the same command has paid for and warned of under another plan."""
        self.paid |= earlier.paid
        self.token_limits.warned |= earlier.token_limits.warned

    def generation(self, label: str, key: str, record: Mapping[str, Any], *, made: bool) -> bool:
        """Count the record of an answer or a draft, paid for now or earlier. False if not new."""
        made = made or key in self.from_trials
        self.from_trials.discard(key)
        if key in self._generations:
            return False
        self._generations.add(key)
        self._tokens[label].update(prompt=record["prompt_tokens"], completion=record["tokens"])
        self._tokens[label]["reasoning"] += record.get("reasoning_tokens", 0)
        self._tokens[label].update(replies=1, retried=bool(record.get("retries")))
        self.token_limits.note(label, record, made=made or key in self.paid)
        self._versions[label].update(filter(None, [record.get("version")]))
        self._dropped[label].update(record.get("dropped", ()))
        self._not_taken[label].update(record.get("not_taken", ()))
        if label in self._dated and "sample" in record:  # A draft has none, and does not age.
            self._days[label][record["day"]] += 1
        if made:
            self.paid.add(key)
            self._metrics.made(label, record["prompt_tokens"], record["tokens"])
        elif key not in self.paid:
            self._metrics.reused(label)
        return True

    def answer(self, label: str, key: str, question: Question, answer: Answer) -> None:
        """Count an answer that is blank, cut off or too long to measure whole."""
        if answer.text:
            self.with_text.add(label)
        is_runaway = len(answer.text) > LONGEST_MEASURED
        if not (answer.unanswered or answer.cut_off or is_runaway) or (label, key) in self._answers:
            return
        self._answers.add((label, key))
        if is_runaway:
            self.runaways[label] += 1
        if answer.unanswered:
            self._unanswered[label][answer.unanswered] += 1
            for topic in question.topics:
                self._by_topic[label][topic][answer.unanswered] += 1
        elif answer.cut_off:
            self._cut_off[label] += 1

    def total(self) -> Tally:
        """The counts as a result has them: sorted, since the order of arrival depends on timing."""
        return Tally(
            calls=Calls(made=self.made, reused=len(self._generations - self.paid)),
            unanswered={label: _sorted(self._unanswered[label]) for label in self._labels},
            unanswered_by_topic={
                label: {topic: _sorted(topics[topic]) for topic in sorted(topics)}
                for label, topics in self._by_topic.items()
            },
            rejected=self.rejections.by_reason(),
            cut_off=dict(self._cut_off),
            writing=_sorted(self.writing),
            not_taken={m: _sorted(n) for m, n in sorted(self._not_taken.items()) if n},
            answered_on={label: _sorted(days) for label, days in sorted(self._days.items())},
            usage={
                label: Usage(
                    prompt_tokens=tokens["prompt"],
                    completion_tokens=tokens["completion"],
                    reasoning_tokens=tokens["reasoning"],
                    retried=tokens["retried"] / tokens["replies"],
                    versions=_sorted(self._versions[label]),
                    dropped=sorted(self._dropped[label]),
                )
                for label, tokens in sorted(self._tokens.items())
            },
        )


def _sorted(counts: Counter[str]) -> dict[str, int]:
    return dict(sorted(counts.items()))
