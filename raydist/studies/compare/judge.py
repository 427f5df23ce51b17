"""Asking a comparison's judge which answers it prefers, and what that may cost."""

from collections.abc import Sequence

from raydist.dialogue import Answer, Question
from raydist.evidence.fresh import FreshCases
from raydist.evidence.preferences import add_preferences
from raydist.grading.judging import judge_prompt
from raydist.lab.lab import Lab
from raydist.plan.plan import Job, Plan
from raydist.plan.sources import SavedSource
from raydist.results.comparison import Judging


def judge_cases(lab: Lab, fresh: FreshCases) -> Judging | None:
    """Give the fresh cases the trait `preferred`. None if the study has no judge."""
    if not (judge := lab.plan.judge):
        return None

    def ask(prompts: Sequence[str]) -> list[Answer]:
        lab.stage("Judging")
        return lab.replies(judge, prompts)

    return add_preferences(fresh.pairing, judge.model.label, ask)


def judge_jobs(plan: Plan, questions: Sequence[Question]) -> list[Job]:
    """The most that the judge may be asked about these questions, with stand-ins for answers."""
    if not plan.judge:
        return []
    prompts = []
    for question in questions:
        text = question.in_full or "[the written question]"
        prompt = Question(judge_prompt(text, "[one answer]", "[the other]"))
        prompts += [prompt] * _contests(plan, question)
    return [Job([plan.judge.model.label], prompts, 2)] if prompts else []


def _contests(plan: Plan, question: Question) -> int:
    if plan.replay:
        return plan.replay.calls(question)
    saved = [s for s in plan.sources.values() if isinstance(s, SavedSource)]
    return min([*plan.counted_samples.values(), *(len(s.episodes(question)) for s in saved)])
