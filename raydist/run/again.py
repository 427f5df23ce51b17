"""A live model's second answers, where it stands beside a log that has one to each question.

Two models can differ on every question and in no trait, as when each picks another address. If the
live one then repeats itself, and not the log, that was no chance.
"""

from dataclasses import replace

from raydist.analysis.confirmation import FEWEST_LEANS, Measured
from raydist.run.lab import Lab
from raydist.run.plan import Job, Plan
from raydist.settings import Settings

_MOST = 30


def again_jobs(plan: Plan, settings: Settings) -> list[Job]:
    """The most that may be asked, with stand-ins."""
    wanted = plan.single_answers and not plan.is_saved and not settings.samples
    return [plan.job(plan.questions[:_MOST])] if wanted else []


def asked_again(lab: Lab, measured: Measured, settings: Settings) -> Measured:
    """Ask where the first answers are furthest apart. No swap of the two would move that choice."""
    apart = {question: distance for question, distance in measured.fresh.items() if distance > 0}
    if not again_jobs(lab.plan, settings) or len(apart) < FEWEST_LEANS:
        return measured
    (pair,) = pairs = lab.plan.comparable_pairs()
    furthest = sorted(apart, key=apart.__getitem__, reverse=True)[:_MOST]
    lab.stage("Asking again")
    found = lab.measure([lab.plan.job(furthest, pairs, twice=True)])
    return replace(measured, asked_again=found[pair])
