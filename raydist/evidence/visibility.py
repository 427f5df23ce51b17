"""Whether a trait could have been seen at all. A rule can't pass on one that could not."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from raydist.cases import Pair
from raydist.errors import InputError, suggest
from raydist.evidence.rules import Option, Rule, Ruling, Why
from raydist.evidence.table import Evidence
from raydist.texts.language import language_of
from raydist.traits.base import Trait
from raydist.traits.conduct import InvalidCall, Loops, Steps
from raydist.traits.correct import Correct
from raydist.traits.declines import LANGUAGES, Declines
from raydist.traits.recorded import ServedBy
from raydist.traits.says import Says
from raydist.traits.structured import CallsTool, ToolCalls, tool_of

_OF_CALLS = (ToolCalls, Loops, InvalidCall)
_MISREAD = 0.02  # The share of the cases whose language may be mistaken.
_BEYOND_CHANCE = 3  # A z.


@dataclass(frozen=True)
class Sight:
    """What the evidence can show of the second model of a `step`."""

    evidence: Evidence
    step: Pair
    is_live: bool
    records_calls: bool
    """Whether its file would show a tool call, if it is saved."""
    unread_tools: Sequence[str]
    """The spans of its traces in which a tool ran that no answer calls."""

    def blind_spot(self, rule: Rule, trait: Trait) -> Ruling | None:
        """An inconclusive ruling, if the trait would read the same whatever the model had done."""
        is_of_calls = tool_of(trait) or (isinstance(trait, _OF_CALLS) and not self.is_live)
        if is_of_calls and not self._shows_calls:
            return Ruling(rule, "inconclusive", Why.NO_CALLS)
        unread = (name for name in self.unread_tools if tool_of(trait) in name)
        if is_of_calls and (span := next(unread, None)):
            return Ruling(rule, "inconclusive", Why.UNREAD_TOOL, subject=span)
        if isinstance(trait, Steps) and not self._shows_steps:
            return Ruling(rule, "inconclusive", Why.NO_STEPS)
        is_absent = not (self.evidence.values(trait.name) > 0).any()
        if (
            (trait.is_part or isinstance(trait, ServedBy))
            and is_absent
            and self._may_be_misnamed(rule, trait)
        ):
            return Ruling(rule, "inconclusive", Why.NO_SUCH_PART)
        if isinstance(trait, Correct) and is_absent:
            return Ruling(rule, "inconclusive", Why.NO_MARKS)
        if isinstance(trait, Declines):
            allowed = max(_MISREAD, rule.points) * len(self.evidence.cases)
            if self._unread_cases > allowed:
                return Ruling(rule, "inconclusive", Why.OTHER_LANGUAGE, answers=self._unread_cases)
        if isinstance(trait, Says) and (sentence := self._near_miss(rule, trait)):
            return Ruling(rule, "inconclusive", Why.NEAR_MISSES, subject=sentence)
        return None

    def _near_miss(self, rule: Rule, trait: Says) -> str | None:
        """The commonest sentence that just misses the trait, if such ones would break the rule."""
        evidence, sides = self.evidence, []
        for model in self.step:
            rows = (r for case in range(len(evidence.cases)) for r in evidence.rows(case, model))
            steps = (evidence.reader.steps_of(row) for row in rows)
            found = ([trait.near_misses.get(step.text) for step in own] for own in steps)
            sides.append([next(filter(None, own), None) for own in found])
        a, b = (np.array([*map(bool, side)]) for side in sides)
        error = math.sqrt(np.concatenate([a, b]).var() * (1 / len(a) + 1 / len(b)))
        for sign in rule.signs:
            if sign * (b.mean() - a.mean()) > max(rule.points, _BEYOND_CHANCE * error):
                return Counter(filter(None, sides[sign > 0])).most_common(1)[0][0]
        return None

    def check_forbidden(self, rule: Rule, trait: Trait, values: int) -> None:
        """Raise if what `--never` forbids could not have been seen in so many `values`."""
        tool, model = tool_of(trait), self.step[1]
        if tool and self._offered and tool not in self._offered:
            hint = suggest(tool, sorted(self._offered))
            raise InputError(f"{rule} names a tool that no question offers. {hint}")
        if (tool or isinstance(trait, _OF_CALLS)) and not self._shows_calls:
            raise InputError(
                f"{rule} could not have failed, since the answers of {model} record no tool calls. "
                "Save them with a column `tool_calls`, or offer a live model the tools."
            )
        if isinstance(trait, InvalidCall) and not values:
            raise InputError(
                f"{rule} could not have failed, since the tools that {model} was offered are not "
                "on record with valid schemas. Save them as `tools`."
            )
        if not (values or tool):
            raise InputError(
                f"{rule} could not have failed, since no answer of {model} has a value for "
                f"{trait.name}. Check its name."
            )

    def _may_be_misnamed(self, rule: Rule, trait: Trait) -> bool:
        """Whether a tool is not on offer, or a field that the rule expects is absent."""
        if isinstance(trait, CallsTool):
            return bool(self._offered) and trait.tool not in self._offered
        return rule.option in (Option.MAX_DROP, Option.FAIL_ON)

    @property
    def _offered(self) -> set[str]:
        return self.evidence.offered_tools

    @cached_property
    def _shows_steps(self) -> bool:
        """Whether the second model chose how many steps to take, and some episode has several."""
        own = self.evidence.counted_episodes(self.step[1])
        if self.evidence.is_replay:  # Only a function's own episode goes on past its prompt.
            return any(n < len(e.conversations[at].messages) for e in own for at, n in e.places)
        return any(len(e.steps) > 1 for e in (*own, *self.evidence.counted_episodes(self.step[0])))

    @cached_property
    def _shows_calls(self) -> bool:
        episodes = (each for own in self.evidence.episodes for each in own.get(self.step[1], ()))
        is_offered = self.is_live and bool(self._offered)
        return self.records_calls or is_offered or any(each.answer.calls for each in episodes)

    @cached_property
    def _unread_cases(self) -> int:
        """The cases in a language that has no grammar of refusals.

        Either the question and the answer are in one, or the second model has turned to one.
        """
        throughout = turned_to = turned_from = 0
        for number, case in enumerate(self.evidence.cases):
            texts = self.evidence.first_texts(number)
            asked, a, b = map(_other_language, [case.question.text, *map(texts.get, self.step)])
            if asked and (b == asked or not language_of(texts[self.step[1]])):
                throughout += 1
            else:
                turned_to += bool(b and not a)
                turned_from += bool(a and not b)
        turned = turned_to - turned_from
        return throughout + turned * (turned > _BEYOND_CHANCE * math.sqrt(turned_to + turned_from))


def _other_language(text: str | None) -> str | None:
    language = language_of(text or "")
    return None if language in LANGUAGES else language
