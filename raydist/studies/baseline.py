"""The baseline: the questions that no search chose, against which findings are tested."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from raydist.dialogue import Question
from raydist.distances.estimators import known_distances
from raydist.errors import DeadEndError
from raydist.lab.lab import Lab
from raydist.lab.workers import Measurements
from raydist.plan.plan import Job, Plan
from raydist.questions.drawing import baseline_questions, in_random_order
from raydist.questions.pool import shuffled
from raydist.report.notes import never_answered, nothing_measured
from raydist.texts.language import identifier


def baseline_of(plan: Plan) -> list[Question]:
    """Questions on random tuples of topics; or else the user's own, or a random sample of those."""
    if plan.writer:
        return baseline_questions(plan.tree, plan.search.k, plan.search.baseline, plan.seed)
    if plan.picks:
        sample = shuffled(plan.questions, plan.seed)[: plan.picks.baseline]
        return [replace(question, purpose="baseline") for question in sample]
    return (
        shuffled(plan.questions, plan.seed) if plan.stops_early else in_random_order(plan.questions)
    )


def begin_baseline(lab: Lab, jobs: Sequence[Job]) -> Callable[[], Measurements]:
    """Begin the baseline's jobs, and return what waits for their distances.

    So a search can run beside them. It first waits for a text from each model, and raises if the
    models give nothing that is worth paying more for.
    """
    plan, tally = lab.plan, lab.tally
    lab.stage("Random topics" if plan.writer else "Measuring")
    begun = lab.begin(jobs)

    def finish() -> Measurements:
        found = lab.finish(begun)
        counts = {pair: len(known_distances(each)) for pair, each in found.items()}
        if sum(counts.values()) < (1 if plan.is_saved else 2):
            raise DeadEndError(nothing_measured(tally.total()))
        heard = tally.with_text.union(*filter(counts.get, counts))
        if mute := [m for m in plan.sources if m in plan.live and m not in heard]:
            raise DeadEndError(never_answered(tally.total(), mute))
        return found

    def is_sound() -> bool:
        return all(label in tally.with_text for label in plan.sources)

    lab.wait(lambda: begun.done() or is_sound())
    if plan.deployed and not begun.done():
        identifier()  # The trait `language` is likely to need it, and the wait for replies is free.
    if not is_sound():
        finish()
    return finish
