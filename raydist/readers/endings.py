"""Telling a run that broke off from one that ended with the user's turn, or with a tool's."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from raydist.cases import Episode, Episodes
from raydist.dialogue import Answer

ByModel = TypeVar("ByModel", bound=Episodes)


def with_blank_endings(cases: Sequence[ByModel]) -> list[ByModel]:
    """The cases, with a blank step at the end of each episode that still owes a reply.

    It owes one to a turn of the user's that another episode of its case answers, and to the result
    of a tool after which some model usually goes on. A handover to a person owes none.
    """
    awaited = {_waits_after(each) for case in cases for own in case.values() for each in own}
    if awaited <= {None}:
        return [*cases]
    passing = _passing_tools(cases) if "tool" in awaited else set()
    marked: list[Any] = []
    for case in cases:
        known = (each for own in case.values() for each in own if each.places)
        answered = {_last_turn(each) for each in known if _waits_after(each) != "user"}
        marked.append(
            {m: [_marked(each, answered, passing) for each in own] for m, own in case.items()}
        )
    return marked


def _marked(
    episode: Episode, answered: Collection[tuple[int, str]], passing: Collection[str]
) -> Episode:
    match _waits_after(episode):
        case "user" if _last_turn(episode) in answered:
            pass
        case "tool" if (tools := _tools(episode.steps[-1])) and tools <= {*passing}:
            pass
        case _:
            return episode
    which = episode.places[-1][0]
    place = which, len(episode.conversations[which].messages)
    steps = (*episode.steps, Answer(unanswered="empty"))
    return replace(episode, steps=steps, places=(*episode.places, place))


def _waits_after(episode: Episode) -> str | None:
    """The role of its conversation's last message, if that comes after its last step."""
    if not episode.places:
        return None
    which, length = episode.places[-1]
    messages = episode.conversations[which].messages
    return messages[-1].role if len(messages) > length else None


def _last_turn(episode: Episode) -> tuple[int, str]:
    return episode.user_turns, " ".join(episode.conversations[episode.places[-1][0]].text.split())


def _tools(step: Answer) -> set[str]:
    return {call["name"] for call in step.tool_calls}


def _passing_tools(cases: Sequence[Episodes]) -> set[str]:
    """The tools after most of whose calls some model takes another step."""
    balance = Counter[tuple[str, str]]()
    for model, own in (item for case in cases for item in case.items()):
        for *earlier, last in (episode.steps for episode in own):
            balance.update((model, tool) for step in earlier for tool in _tools(step))
            balance.subtract((model, tool) for tool in _tools(last))
    return {tool for (_, tool), count in balance.items() if count > 0}
