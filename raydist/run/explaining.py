"""Having an explainer propose traits, and mark answers for them."""

from collections.abc import Sequence

import numpy as np

from raydist.analysis.answered import Answered
from raydist.analysis.fresh import FreshAnswers
from raydist.dialogue import Answer, Question
from raydist.run.lab import Lab
from raydist.run.plan import Job, Plan
from raydist.run.sources import LiveSource
from raydist.traits import explainer
from raydist.traits.base import Reply
from raydist.traits.explainer import MOST_MARKED, PAIRS_IN_A_READING, READINGS, Marked


def explained_traits(lab: Lab, fresh: FreshAnswers, distances: Sequence[float]) -> list[Marked]:
    """The explainer's traits, if there is one. `distances` are the nominating questions'."""
    if not lab.plan.explainer:
        return []
    proposer, marker = lab.plan.explainer
    lab.stage("Explaining")
    traits = explainer.proposed(_ask(lab, proposer, _readings(fresh.nominating, distances)))
    exchanges = [fresh.answered.exchanges[row] for row in _rows_to_mark(fresh)]
    replies = [Reply(question, side[0]) for question, *sides in exchanges for side in sides]
    prompts = [explainer.marking_prompt(trait, reply) for trait in traits for reply in replies]
    marks = map(explainer.mark, _ask(lab, marker, prompts, last=True))
    return [Marked(t, {(q.text, a.text): next(marks) for q, a in replies}) for t in traits]


def explainer_jobs(plan: Plan, questions: int) -> list[Job]:
    """The most that it may be asked in a study of so many fresh questions, with stand-ins."""
    if not plan.explainer:
        return []
    proposer, marker = (source.model.label for source in plan.explainer)
    pairs = [("[a question]", "[one answer]", "[the other]")] * PAIRS_IN_A_READING
    reply = Reply(Question("[a question]"), Answer("[an answer]"))
    marking = explainer.marking_prompt("[a trait]", reply)
    marks = 2 * explainer.MOST_TRAITS * min(questions, MOST_MARKED)
    return [
        Job([proposer], [Question(explainer.proposal_prompt(pairs))], READINGS),
        Job([marker], [Question(marking)], marks),
    ]


def _ask(lab: Lab, source: LiveSource, prompts: Sequence[str], last: bool = False) -> list[Answer]:
    # In sorted order, so that not even the order of the calls tells the models apart.
    job = Job([source.model.label], [Question(prompt) for prompt in sorted(set(prompts))])
    if last:
        lab.expect([job])
        lab.stage("Marking")
    replies = lab.answer([job])
    return [replies[Question(prompt)][source.model.label][0] for prompt in prompts]


def _readings(nominating: Answered, distances: Sequence[float]) -> list[str]:
    """Prompts of pairs. The first have the furthest apart, and the last an even spread."""
    pairs = [
        (question.text, a[0].text, b[0].text)
        for question, a, b in (nominating.exchanges[at] for at in np.argsort(distances)[::-1])
        if a and a[0].text and b[0].text and a[0].text != b[0].text
    ]
    half = READINGS // 2 * PAIRS_IN_A_READING
    pairs = pairs[:half] + pairs[half :: max(1, len(pairs) // half - 1)][:half]
    starts = range(0, len(pairs), PAIRS_IN_A_READING)
    return [explainer.proposal_prompt(pairs[at : at + PAIRS_IN_A_READING]) for at in starts]


def _rows_to_mark(fresh: FreshAnswers) -> list[int]:
    """Held-out questions that both answered. After a search, up to half are the nominees' own."""
    rows = [
        row
        for row, (_, a, b) in enumerate(fresh.answered.exchanges)
        if fresh.held_out[row] and a and a[0].text and b[0].text
    ]
    baseline = [row for row in rows if row < len(fresh.places.everywhere.rows)]
    others = rows[len(baseline) :][: max(MOST_MARKED // 2, MOST_MARKED - len(baseline))]
    return baseline[: MOST_MARKED - len(others)] + others
