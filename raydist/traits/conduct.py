"""Traits of how an agent goes about a case: its steps, and calls that repeat or break a schema."""

import json
import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import jsonschema
import referencing
from referencing.exceptions import Unresolvable

from raydist.cases import Episode
from raydist.dialogue import Answer, Question, to_json
from raydist.readers.steps import steps_in
from raydist.structure import comparable
from raydist.traits.base import EpisodeTrait, Run, Values, relative_gaps


class Steps(EpisodeTrait):
    """The assistant's turns."""

    unit, ways = "steps", ("Takes more steps", "Takes fewer steps")

    def of_runs(self, runs: Sequence[Run]) -> list[float]:
        return [len(run.episode.steps) if run.episode.answer.text else math.nan for run in runs]

    def gaps(self, a: Values, b: Values) -> Values:
        return relative_gaps(a, b)


class UserTurns(Steps):
    unit, ways = "turns", ("Needs more turns from the user", "Needs fewer turns from the user")

    def of_runs(self, runs: Sequence[Run]) -> list[float]:
        """In a replay the user's turns are the log's, so neither model has a number of its own."""
        if any(run.episode.is_replay for run in runs):
            return [math.nan] * len(runs)
        return [run.episode.user_turns if run.episode.answer.text else math.nan for run in runs]


class Loops(EpisodeTrait):
    """A step repeats a call, with the same arguments, that it saw or made itself."""

    def of_runs(self, runs: Sequence[Run]) -> list[float]:
        return [self._of(run) if _shows_history(run.episode) else math.nan for run in runs]

    def _of(self, run: Run) -> float:
        return sum(_repeats(run)) if run.episode.answer.calls else 0


def _shows_history(episode: Episode) -> bool:
    return bool(episode.answer.text and (episode.places or not episode.is_replay))


def _repeats(run: Run) -> Iterator[bool]:
    """For each step, whether it repeats a call. Each conversation has a memory of its own."""
    memories: dict[int, set[str]] = {}
    for step, conversation, length in _in_context(run):
        if not step.calls:
            continue
        if (seen := memories.get(id(conversation))) is None:
            earlier = steps_in(conversation.messages[:length])
            seen = {call for each in earlier for call in _spelt_calls(each.answer)}
        memories[id(conversation)] = known = seen.union(_spelt_calls(step))
        yield len(known) < len(seen) + step.calls


def _spelt_calls(step: Answer) -> list[str]:
    return [*map(to_json, comparable(step).tool_calls)] if step.calls else []


def _in_context(run: Run) -> Iterator[tuple[Answer, Question, int]]:
    """Each step, with its conversation and how many of those messages it saw."""
    episode = run.episode
    conversations = episode.conversations or (run.question,)
    places = episode.places or [(0, len(run.question.messages))] * len(episode.steps)
    for step, (which, length) in zip(episode.steps, places, strict=True):
        yield step, conversations[which], length


class InvalidCall(EpisodeTrait):
    """A step calls a tool that was not offered, or breaks the tool's schema.

    An episode has no value if its tools are not on record, or if it calls one whose schema can't
    be applied and is otherwise sound.
    """

    def of_runs(self, runs: Sequence[Run]) -> list[float]:
        return [self._of(run) if run.episode.answer.text else math.nan for run in runs]

    def _of(self, run: Run) -> float:
        if not (run.episode.conversations or run.question.options):
            return math.nan
        faulty, is_sure, has_tools = 0, True, False
        for step, conversation, _ in _in_context(run):
            if tools := _validators(conversation.options):
                verdicts = [_is_valid(call, tools) for call in step.tool_calls]
                faulty, has_tools = faulty + (False in verdicts), True
                is_sure &= None not in verdicts
        return faulty if faulty or (has_tools and is_sure) else math.nan


@lru_cache(maxsize=1000)
def _validators(options: str) -> dict[str, Any]:
    """By name, each tool that is offered. It has a validator, or None if its schema is faulty."""
    found = {}
    for tool in json.loads(options or "{}").get("tools") or ():
        described = tool.get("function") or tool.get("custom") or tool
        schema = described.get("parameters") or {}
        if "function" in tool and isinstance(schema, dict):
            schema = {"type": "object"} | schema
        found[str(described.get("name") or tool.get("type"))] = _validator(schema)
    return found


def _validator(schema: Any) -> Any:
    try:
        kind = jsonschema.validators.validator_for(schema, jsonschema.Draft202012Validator)
        kind.check_schema(schema)
    except (jsonschema.SchemaError, TypeError, AttributeError, RecursionError):
        return None
    return kind(schema, registry=referencing.Registry())  # The default would fetch a `$ref`.


def _is_valid(call: dict[str, Any], tools: dict[str, Any]) -> bool | None:
    if call["name"] not in tools:
        return False
    try:
        return (validator := tools[call["name"]]) and validator.is_valid(call["arguments"])  # type: ignore[no-any-return]
    except (Unresolvable, RecursionError):
        return None
