"""Reading a gate's rules from a study's options."""

import math
from collections.abc import Container, Mapping
from contextlib import suppress

from raydist.errors import InputError
from raydist.evidence.rules import Option, Rule
from raydist.plan.inputs import Inputs
from raydist.settings import Settings
from raydist.settings.commands import flag
from raydist.traits import PREFERRED
from raydist.traits.base import Trait
from raydist.traits.own import Computed

_FOR_PAIRS = ("fail_above", "seek", "explainer", "judge", "stop_early")


def rules_of(settings: Settings) -> list[Rule]:
    """The rules, each once. Raises if one can't be read, or could never fail."""
    rules = [Rule(Option.NEVER, name, name) for name in settings.never]
    rules += [_with_margin(Option.MAX_RISE, term) for term in settings.max_rise]
    rules += [_with_margin(Option.MAX_DROP, term) for term in settings.max_drop]
    rules += [Rule(Option.FAIL_ON, name, name) for name in settings.fail_on]
    if (limit := settings.fail_above) is not None:
        if not (settings.objects.distance or 0 <= limit < 1):
            meant = f" For {limit:g}%, write {limit / 100:g}." if 1 <= limit < 100 else ""
            raise InputError(
                f"--fail-above can't be {limit:g}: a distance runs from 0 to 1, so give a limit "
                f"below 1.{meant}"
            )
        rules.append(Rule(Option.FAIL_ABOVE, f"{limit:g}", margin=limit))
    return list(dict.fromkeys(rules))


def check_margins(rules: list[Rule], traits: Mapping[str, Trait]) -> None:
    """Raise for a margin that can't suit its trait. A function's range is not known."""
    for rule in rules:
        if (trait := traits.get(rule.trait)) and not isinstance(trait, Computed):
            rule.check_margin(trait)


def check_stopping(settings: Settings, rules: list[Rule]) -> None:
    """Raise if a comparison that is to stop early has nothing to stop for, or to leave unasked."""
    if settings.study != "compare" or not settings.stop_early:
        return
    if not rules:
        raise InputError(
            "--stop-early stops once a gate is settled. Add a rule, such as --max-rise."
        )
    if not (settings.questions or settings.has_saved):
        raise InputError("--stop-early is for your own --questions. A search stops by itself.")
    if settings.explainer:
        raise InputError("--explainer reads all of the answers. Leave out it or --stop-early.")


def check_pairing(settings: Settings) -> None:
    """Raise if `--join` or `--unpaired` has nothing to apply to, or can't go with an option."""
    if settings.join and not settings.has_saved:
        raise InputError("--join pairs saved answers. Name a saved:FILE, or leave it out.")
    if not settings.unpaired:
        return
    if settings.live or not settings.has_saved:
        raise InputError(
            "--unpaired compares the saved answers of both sides of a split. A live model is "
            "asked the other side's prompts, so leave it out."
        )
    if given := [name for name in _FOR_PAIRS if name in settings.model_dump(exclude_defaults=True)]:
        raise InputError(
            f"{flag(given[0])} needs cases that both models answered. Leave out it or --unpaired."
        )


def check_judging(settings: Settings, own_traits: Container[str]) -> None:
    """Raise if a comparison's judge could not give `preferred`, or an option misuses that."""
    if settings.study != "compare" or not settings.judge:
        return
    if PREFERRED in own_traits:
        raise InputError(
            f"--judge gives the trait {PREFERRED}, which is also the name of one of your own. "
            "Rename yours."
        )
    if settings.seek == PREFERRED:
        raise InputError(
            "--seek can't search by a judge's verdicts. Leave it out: the judge still reads the "
            "answers on every topic that is tested."
        )
    if PREFERRED in settings.never:
        raise InputError(
            f"--never {PREFERRED} would fail on one better answer. To catch a worse model, write "
            f"--max-drop {PREFERRED}=5%."
        )


def check_reach(settings: Settings, rules: list[Rule], inputs: Inputs) -> None:
    """Raise if a rule could be read the wrong way round, or would leave saved answers unread."""
    directed = [rule for rule in rules if rule.option not in (Option.FAIL_ON, Option.FAIL_ABOVE)]
    if directed and inputs.is_order_in_doubt:
        a, b = inputs.labels
        raise InputError(
            f"{directed[0]} needs to know which model is the newer. Name the two, the earlier one "
            f"first: `compare {b} {a}` or `compare {a} {b}`."
        )
    if settings.never and settings.max_questions and inputs.saved.keys() & inputs.labels[1:]:
        raise InputError(
            "--never must read all of the second model's saved answers. Leave out --max-questions."
        )


def _with_margin(option: Option, term: str) -> Rule:
    trait, _, given = (part.strip() for part in term.rpartition("="))
    margin, is_percent = math.nan, given.endswith("%")
    with suppress(ValueError):
        margin = float(given.removesuffix("%"))
    if not (trait and 0 <= margin < math.inf):
        raise InputError(
            f"{option} takes TRAIT=MARGIN, with a margin of 0 or more, as in declines=2% or "
            f"length=100. It can't read {term!r}."
        )
    return Rule(option, f"{trait}={given}", trait, margin / (100 if is_percent else 1), is_percent)
