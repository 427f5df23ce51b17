"""The most that a comparison may ask, and what it is likely to."""

from raydist.plan.plan import Job, Plan, Search, Workload
from raydist.questions.drawing import stand_ins
from raydist.studies.compare.baseline import MOST_ASKED_AGAIN, asks_again, baseline_jobs
from raydist.studies.compare.confirmation import likely_questions
from raydist.studies.compare.explainer import explainer_jobs
from raydist.studies.compare.judge import judge_jobs
from raydist.studies.compare.search import search_job
from raydist.studies.rounds import pooled_budget


def workload(plan: Plan) -> Workload:
    sizes = plan.search
    if plan.writer:
        searched = pooled_budget(sizes.budget, 2)
        nominees = sizes.top + sizes.themes if searched else 0
        fresh, likely_fresh = nominees * sizes.confirm, nominees * likely_questions(sizes.confirm)
        likely_searched = _likely_budget(searched, sizes)
        rest = f", and up to {searched} to search and {fresh} to confirm" if searched else ""
        sentence = (
            f"{sizes.baseline} questions on random topics{rest}: at most about {{calls}} "
            "generations, the writer's included."
        )
    elif picks := plan.picks:
        searched = likely_searched = picks.search
        fresh = picks.themes * picks.confirm
        likely_fresh = picks.confirm + round((picks.themes - 1) * likely_questions(picks.confirm))
        sentence = (
            f"Of {picks.pool:,} questions, {picks.baseline} at random, and up to {searched} to "
            f"search and {fresh} to confirm: at most about {{calls}} generations."
        )
    else:
        how = "until the gate is settled, at most" if plan.stops_early else "about"
        what = f"{len(plan.cases):,} questions"
        if plan.replay:
            steps = sum(map(plan.replay.calls, plan.questions))
            what = f"{len(plan.cases):,} conversations, whose {steps:,} steps are asked again"
        sentence = f"{what}: {how} {{calls}} generations."
        return Workload(_jobs(plan, 0, 0), sentence)
    likely = _jobs(plan, likely_searched, round(likely_fresh))
    return Workload(_jobs(plan, searched, fresh), sentence, likely)


def _likely_budget(budget: int, sizes: Search) -> int:
    """About how much of its `budget` a search takes, since it may stop early."""
    if not (sizes.top or sizes.themes):
        return min(budget, max(40, budget // 4))
    return min(budget, max(400, int(0.72 * budget))) if sizes.strategy == "emd" else budget


def _jobs(plan: Plan, searched: int, fresh: int) -> list[Job]:
    """A comparison's jobs, with stand-ins for so many questions to search and to confirm."""
    jobs = baseline_jobs(plan)
    testable = [question for job in jobs for question in job.questions]
    if plan.searches:
        pool = plan.questions or stand_ins(max(searched, fresh))
        pool = sorted(pool, key=plan.replay.calls, reverse=True) if plan.replay else pool
        jobs += [search_job(plan, pool[:searched]), plan.job(pool[:fresh], jobs[0].pairs)]
        testable += pool[:fresh]
    if asks_again(plan):
        again = plan.questions[:MOST_ASKED_AGAIN]
        jobs.append(plan.job([*map(plan.replay.opening, again)] if plan.replay else again))
    return [*jobs, *explainer_jobs(plan, len(testable)), *judge_jobs(plan, testable)]
