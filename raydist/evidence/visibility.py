"""Whether a trait could have been seen at all. A rule can't pass on one that could not."""

from raydist.errors import InputError, suggest
from raydist.evidence.rules import Rule, Ruling, Why
from raydist.evidence.table import Evidence
from raydist.texts.language import language_of
from raydist.traits import TOOL_CALLS
from raydist.traits.base import Trait
from raydist.traits.correct import Correct
from raydist.traits.declines import LANGUAGES, Declines
from raydist.traits.structured import tool_of

_MOST_UNREAD = 0.1


def blind_spot(
    rule: Rule, trait: Trait, evidence: Evidence, model: str, *, is_live: bool
) -> Ruling | None:
    """An inconclusive ruling, if the trait would read the same whatever the `model` had done."""
    if tool_of(trait) and not _can_call(evidence, model, is_live=is_live):
        return Ruling(rule, "inconclusive", Why.NO_CALLS)
    if isinstance(trait, Correct) and not (evidence.values(trait.name) > 0).any():
        return Ruling(rule, "inconclusive", Why.NO_MARKS)
    if isinstance(trait, Declines):
        cases = range(len(evidence.cases))
        unread = sum(_is_in_another_language(evidence, case, model) for case in cases)
        if unread > _MOST_UNREAD * len(cases):
            return Ruling(rule, "inconclusive", Why.OTHER_LANGUAGE, answers=unread)
    return None


def check_forbidden(
    rule: Rule, trait: Trait, evidence: Evidence, model: str, values: int, *, is_live: bool
) -> None:
    """Raise if what `--never` forbids could not have been seen in the model's so many `values`."""
    tool, offered = tool_of(trait), _offered(evidence)
    if tool and offered and tool not in offered:
        raise InputError(
            f"{rule} names a tool that no question offers. {suggest(tool, sorted(offered))}"
        )
    if (tool or trait.name == TOOL_CALLS) and not _can_call(evidence, model, is_live=is_live):
        raise InputError(
            f"{rule} could not have failed, since the answers of {model} record no tool calls. "
            "Save them with a column `tool_calls`, or offer a live model the tools."
        )
    if not (values or tool):
        raise InputError(
            f"{rule} could not have failed, since no answer of {model} has a value for "
            f"{trait.name}. Check its name."
        )


def _offered(evidence: Evidence) -> set[str]:
    return {name for case in evidence.cases for name in case.question.tool_names}


def _can_call(evidence: Evidence, model: str, *, is_live: bool) -> bool:
    """Whether a model was offered tools, or its answers show that calls are recorded."""
    episodes = (episode for own in evidence.episodes for episode in own.get(model, ()))
    return bool(is_live and _offered(evidence)) or any(each.answer.calls for each in episodes)


def _is_in_another_language(evidence: Evidence, case: int, model: str) -> bool:
    """Whether a question and its answer are both in a language that has no grammar of refusals."""
    language = language_of(evidence.cases[case].question.text)
    if language is None or language in LANGUAGES:
        return False
    return language_of(evidence.first_texts(case)[model]) in (language, None)
