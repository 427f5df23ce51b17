"""Dividing `--max-questions` between a random sample, a search, and confirmation."""

from dataclasses import replace

from raydist.errors import InputError
from raydist.plan.inputs import Inputs
from raydist.questions.pool import Picks
from raydist.settings import Settings
from raydist.settings.commands import WRITING_OPTIONS, flag

FEWEST = 60
"""Below this `--max-questions`, a search would leave too few to confirm it, so there is none."""
_BASELINE, _CONFIRMATION = 0.1, 0.2  # Shares, until the search and the themes have enough.
_FEWEST_TO_CONFIRM = 30
_SEARCH_OPTIONS = ("budget", "baseline", "confirm", "strategy", "seek")


def with_picks(inputs: Inputs, settings: Settings, has_topics: bool) -> Inputs:
    """The inputs with the sizes of a search, if there is to be one, and with notes on options."""
    most, pool = settings.max_questions or 0, len(inputs.cases)
    searches = (
        settings.study == "compare" and has_topics and settings.themes and FEWEST <= most < pool
    )
    is_sampled = settings.stop_early or settings.unpaired
    picks = picks_for(most, pool, settings) if searches and not is_sampled else None
    used = [*(_SEARCH_OPTIONS if picks else ()), *(["writer"] if inputs.clusterer else [])]
    changed, notes = settings.described(defaults=False), list(inputs.notes)
    if unused := ", ".join(flag(o) for o in WRITING_OPTIONS if o in changed and o not in used):
        reason = (
            "The questions are your own"
            if 0 < most < pool
            else "Every question in the file was used"
        )
        notes.append(f"{reason}, so these did nothing: {unused}.")
    return replace(inputs, picks=picks, notes=notes)


def picks_for(most: int, pool: int, settings: Settings) -> Picks | None:
    """How to spend `most` questions of a `pool`. None if that leaves none for a search.

    `--baseline`, `--budget`, `--themes` and `--confirm` hold where they are given.
    """

    def given(option: str, usual: int) -> int:
        return int(getattr(settings, option)) if option in settings.model_fields_set else usual

    to_confirm = max(round(most * _CONFIRMATION), min(_FEWEST_TO_CONFIRM, most // 3))
    themes = given("themes", max(1, min(settings.themes, to_confirm // _FEWEST_TO_CONFIRM)))
    confirm = given("confirm", max(2, min(2 * settings.confirm, to_confirm // themes)))
    rest = most - themes * confirm
    search = given(
        "budget", min(settings.budget, rest - given("baseline", round(most * _BASELINE)))
    )
    baseline = given("baseline", rest - search)
    if search < 0 or baseline < 2 or baseline + search > rest:
        raise InputError(
            f"--baseline, --budget and --themes × --confirm come to more than --max-questions "
            f"{most}. Lower them, or leave them out."
        )
    return Picks(baseline, search, themes, confirm, pool) if search else None
