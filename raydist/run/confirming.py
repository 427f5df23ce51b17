"""Asking each nominee's fresh questions a few at a time, and no more once it looks hopeless.

Dropping one adds no false finding: the others face the test that they would have faced anyway,
corrected for all that started.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from raydist.analysis import promise
from raydist.analysis.answered import Answered
from raydist.analysis.confirmation import ByQuestion, Confirmation
from raydist.dialogue import Question
from raydist.questions.drawing import Nominee
from raydist.run.explaining import explainer_jobs
from raydist.run.lab import Lab
from raydist.settings import Settings
from raydist.topics import TopicTree

Fresh = Mapping[Nominee, Sequence[Question]]

_FEWEST_TO_JUDGE, _FEWEST_IN_A_THEME = 6, 15
_HEAD_START = 1.0  # In z.
_SURE = 2.5  # The z at which a nominee gets all of its other questions at once.


@dataclass(frozen=True)
class _Look:
    share: float
    """Of `--confirm`, after which it comes."""
    bar: float
    """The z that a nominee must be above to go on."""
    passing: float
    """About the share of all nominees that do, for the forecast."""


_LOOKS = (_Look(0.2, 0.1, 0.6), _Look(0.5, 1.2, 0.15))


def _looks(most: int) -> dict[int, _Look]:
    """By the questions after which they come. A small `--confirm` has fewer, or none."""
    counts = {max(_FEWEST_TO_JUDGE, round(most * look.share)): look for look in reversed(_LOOKS)}
    return {count: counts[count] for count in sorted(counts) if count <= most * 0.6}


def likely_questions(most: int) -> float:
    """What a nominee takes on average, if it may take `most`."""
    looks = _looks(most)
    steps = zip([0, *looks], [*looks, most], [1, *(x.passing for x in looks.values())], strict=True)
    return sum((end - start) * share for start, end, share in steps)


def halved_within(theme: str | None, fresh: Fresh, tree: TopicTree) -> Fresh:
    """A tuple inside the theme that explains the search is only an example of it, and gets half."""

    def size(nominee: Nominee) -> int | None:
        if isinstance(nominee, str) or theme not in tree.sum_encoding(nominee):
            return None
        return max(_FEWEST_IN_A_THEME, len(fresh[nominee]) // 2)

    return {n: own[: size(n)] for n, own in fresh.items()} if theme in fresh else fresh


def confirm(lab: Lab, fresh: Fresh, baseline: ByQuestion, settings: Settings) -> Confirmation:
    """Measure the nominees. The first is the search's favourite, and has a head start."""
    plan, most = lab.plan, max(map(len, fresh.values()), default=0)
    (pair,) = pairs = plan.comparable_pairs()
    looks, z_of = _looks(most) if plan.sparing else {}, _promise(lab, baseline, settings.seek)
    found: dict[Nominee, ByQuestion] = {nominee: {} for nominee in fresh}
    hopes = dict.fromkeys(fresh, 0.0)
    """The z of each nominee that is still in."""
    ends, favourite = [*looks, most], [*fresh][:1]
    for end in ends:
        rest = {n: fresh[n][len(found[n]) :] for n in hopes}
        due = {n: rest[n][: None if hopes[n] > _SURE else end - len(found[n])] for n in rest}
        testable = len(baseline) + sum(map(len, fresh.values()))
        lab.expect([plan.job(_once(rest), pairs), *explainer_jobs(plan, testable)])
        lab.stage("Confirmation")
        measured = lab.measure([plan.job(_once(due), pairs)])[pair]
        for nominee, questions in due.items():
            found[nominee] = {**found[nominee], **{q: measured[q] for q in questions}}
        hopes = {n: z_of(n, found[n]) for n in hopes if len(found[n]) < len(fresh[n])}
        bars = {n: looks[end].bar - _HEAD_START * (n in favourite) for n in hopes}
        hopes = {n: z for n, z in hopes.items() if z > bars[n]}
        if not hopes:
            break
    dropped = {n: len(own) for n, own in fresh.items() if len(found[n]) < len(own)}
    return Confirmation(found, dropped, ends[0])


def _once(questions: Fresh) -> list[Question]:
    """Themes that overlap may share the user's questions."""
    return list(dict.fromkeys(question for own in questions.values() for question in own))


def _promise(
    lab: Lab, baseline: ByQuestion, sought: str | None
) -> Callable[[Nominee, ByQuestion], float]:
    traits = {name: trait for name, trait in lab.plan.traits.items() if not trait.of_pairs}
    usual = Answered(map(lab.exchange, baseline if traits else ()))

    def z_of(nominee: Nominee, own: ByQuestion) -> float:
        answered = Answered(map(lab.exchange, own if traits else ()))
        by_traits = promise.by_traits(answered, usual, traits, sought)
        return max(promise.by_distance(lab.plan.tree, nominee, own, baseline), by_traits)

    return z_of
