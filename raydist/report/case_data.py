"""The cases on a page, as the data that its script reads (see `templates/viewer/data.js`)."""

import zlib
from base64 import b64encode
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate, takewhile
from typing import Any, NamedTuple

from raydist.batching import batches
from raydist.cases import Episode
from raydist.dialogue import STEP_BREAK, Answer, Message, to_json
from raydist.evidence.table import Evidence
from raydist.report.case_fields import add_missing_traits, fields_of, shown_traits
from raydist.report.held_cases import held_cases, places_of
from raydist.results.common import Result, titled
from raydist.results.evaluation import Scores

_CASES_IN_A_PART = 500


class CaseData(NamedTuple):
    parts: list[str]
    """JSON, deflated and in base 64. The first part is the head, and each other a list of cases."""
    held: int
    total: int


def case_data(result: Result, whole: Evidence) -> CaseData:
    """The cases are in the order of their ids, so that a stored run gives the same page."""
    evidence = held_cases(result, whole)
    add_missing_traits(result, evidence)
    labels = [model.label for model in result.models if model.label in evidence.models]
    order = sorted(range(len(evidence.cases)), key=lambda at: evidence.cases[at].question.id)
    rows = [row for at in order for m in labels for row in evidence.rows(at, m, extra=True)]
    writer = _CaseWriter(result, evidence, labels)
    with ThreadPoolExecutor(1) as thread:  # zlib needs no GIL, so it works beside the next part.
        cases = (to_json([*map(writer.case, some)]) for some in batches(order, _CASES_IN_A_PART))
        parts = [*thread.map(_packed, cases)]
    head = {
        "models": labels,
        "pair": _first_pair(result, labels),
        "isSplit": bool(getattr(result, "split", None)),
        "fields": fields_of(result, evidence, rows),
        "topics": writer.topics(),
        "turns": [*writer.turns],
    }
    return CaseData([_packed(to_json(head)), *parts], len(order), len(whole.cases))


def _packed(text: str) -> str:
    return b64encode(zlib.compress(text.encode(), 3)).decode()


def _first_pair(result: Result, labels: Sequence[str]) -> list[str]:
    """The two models that the page opens with: the best two, or else the study's own."""
    rows = result.best_first if isinstance(result, Scores) else getattr(result, "ranking", ())
    ranked = [row.model for row in rows if row.model in labels]
    return [*dict.fromkeys([*ranked, *labels])][:2]


class _CaseWriter:
    """Writes cases, and collects the turns and topics that they refer to by number."""

    def __init__(self, result: Result, evidence: Evidence, labels: Sequence[str]) -> None:
        self._evidence, self._places = evidence, places_of(result, evidence)
        self._models = {label: number for number, label in enumerate(labels)}
        self._marks: dict[int, dict[str, Sequence[tuple[int, int]]]] = defaultdict(dict)
        for name in shown_traits(result, evidence):
            for row, spans in evidence.marks(name).items():
                self._marks[row][name] = spans
        self._topics: dict[str, int] = {}
        self.turns: dict[tuple[str, str], int] = {}
        """Each turn's role and text. A system prompt is written once, however many have it."""

    def case(self, at: int) -> dict[str, Any]:
        evidence, models = self._evidence, self._models
        question = evidence.cases[at].question
        asked = Message("user", question.text, question.extra)
        record = {
            "id": question.id,
            "question": asked.in_words if asked.extra else asked.content,
            "gold": question.gold,
            "before": self._numbered(question.history),
            "after": self._numbered(question.after),
            "topics": [self._topics.setdefault(id, len(self._topics)) for id in self._places[at]],
            "distances": sorted(
                (*sorted([models[a], models[b]]), round(each.distance, 4))
                for (a, b), each in evidence.measurements[at].items()
                if each.distance is not None
            ),
            "answers": [
                self._answer(row, number, question.messages)
                for label, number in models.items()
                for row in evidence.rows(at, label, extra=True)
            ],
        }
        return {name: value for name, value in record.items() if value}

    def topics(self) -> list[dict[str, Any]]:
        """Those that any case has. `place` orders them as the tree does, with segments last."""
        tree = self._evidence.tree
        places = {node.id: place for place, node in enumerate(tree.nodes)}
        return [
            {
                "id": id,
                "title": titled(tree.name(id), id) if id in tree else id,
                "parent": self._topics.get(next(iter(tree.ancestors(id)), ""))
                if id in tree
                else None,
                "place": places.get(id, len(places)),
            }
            for id in self._topics
        ]

    def _answer(self, row: int, model: int, question: Sequence[Message]) -> dict[str, Any]:
        episode, text = self._evidence.episode(row), self._evidence.replies[row].answer.text
        record: dict[str, Any] = {"model": model, "text": text}
        unit = _in_units_of_javascript(text)
        if marks := self._marks.get(row):
            record["marks"] = {
                name: [(unit(start), unit(end)) for start, end in spans]
                for name, spans in marks.items()
            }
        if episode.places and (prompt := episode.prompt(0).messages) != question:
            record["prompt"] = self._numbered(prompt)
        steps = self._evidence.reader.steps_of(row)
        if len(steps) == 1:
            return record | _about(steps[0], episode.steps[0])
        starts = accumulate(
            (len(s.text) + len(STEP_BREAK) * bool(s.text) for s in steps), initial=0
        )
        record["steps"] = [
            {"start": unit(start), "end": unit(start + len(step.text))}
            | {"before": self._numbered(_heard_before(episode, number))}
            | _about(step, episode.steps[number])
            for number, (step, start) in enumerate(zip(steps, starts, strict=False))
        ]
        return record | {"isReplay": episode.is_replay}

    def _numbered(self, messages: Sequence[Message]) -> list[int]:
        turns = self.turns
        return [turns.setdefault((each.role, each.in_words), len(turns)) for each in messages]


def _about(shown: Answer, given: Answer) -> dict[str, Any]:
    """A step's tools, and a remark if its text is not all that there is to say."""
    remarks = []
    if given.unanswered:
        said = given.unanswered.replace("_", " ")
        remarks.append("No answer is on record." if given.is_missing else f"Unanswered: {said}.")
    if given.cut_off:
        remarks.append("It was cut off at the token limit.")
    if shown.length > len(shown.text):
        remarks.append(f"Only the start and the end of its {given.length:,} characters are here.")
    about: dict[str, Any] = {"remark": " ".join(remarks)} if remarks else {}
    return about | {"tools": [call["name"] for call in shown.tool_calls]} if shown.calls else about


def _heard_before(episode: Episode, step: int) -> Sequence[Message]:
    """The user's turns and the tools' results that came since the assistant last spoke."""
    if not (step and episode.places):
        return ()
    which, length = episode.places[step]
    earlier = reversed(episode.conversations[which].messages[:length])
    return [*takewhile(lambda message: message.role != "assistant", earlier)][::-1]


def _in_units_of_javascript(text: str) -> Callable[[int], int]:
    """From a place in a text to the same place in UTF-16, in which an emoji counts twice."""
    if text.isascii() or max(text) <= "\uffff":
        return int
    return lambda place: len(text[:place].encode("utf-16-le", "replace")) // 2
