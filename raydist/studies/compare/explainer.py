"""Having an explainer propose traits, and mark answers for them."""

from collections.abc import Sequence

import numpy as np

from raydist.dialogue import Answer, Question
from raydist.evidence.fresh import FreshCases
from raydist.evidence.pairing import Pairing
from raydist.lab.lab import Lab
from raydist.plan.plan import Job, Plan
from raydist.plan.sources import LiveSource
from raydist.traits import explainer
from raydist.traits.base import Reply
from raydist.traits.explainer import MOST_MARKED, PAIRS_IN_A_READING, READINGS, Marked


def explained_traits(lab: Lab, fresh: FreshCases) -> list[Marked]:
    """The traits that the explainer proposes, with its marks. There are none without one."""
    if not lab.plan.explainer:
        return []
    proposer, marker = lab.plan.explainer
    lab.stage("Explaining")
    distances = [*fresh.roles.nominating.values()]
    traits = explainer.proposed(_ask(lab, proposer, _readings(fresh.nominating, distances)))
    firsts = (side[0] for case in _rows_to_mark(fresh) for side in fresh.pairing.rows[case])
    replies = [fresh.evidence.reader.for_a_model[row] for row in firsts]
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
    """The reply to each prompt. They go out sorted, so that no order tells the models apart."""
    distinct = sorted(set(prompts))
    if last:
        lab.expect([Job([source.model.label], [*map(Question, distinct)])])
        lab.stage("Marking")
    replies = dict(zip(distinct, lab.replies(source, distinct), strict=True))
    return [replies[prompt] for prompt in prompts]


def _readings(nominating: Pairing, distances: Sequence[float]) -> list[str]:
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


def _rows_to_mark(fresh: FreshCases) -> list[int]:
    """Held-out questions that both answered. After a search, up to half are the nominees' own."""
    rows = [
        row
        for row, (_, a, b) in enumerate(fresh.pairing.exchanges)
        if fresh.held_out[row] and a and a[0].text and b[0].text
    ]
    baseline = [row for row in rows if row < len(fresh.places.everywhere.rows)]
    others = rows[len(baseline) :][: max(MOST_MARKED // 2, MOST_MARKED - len(baseline))]
    return baseline[: MOST_MARKED - len(others)] + others
