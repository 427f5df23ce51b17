"""The result of `--dry-run`: what a study would ask, of whom, and at what cost."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from statistics import fmean
from typing import Any
from urllib.parse import urlsplit

from raydist.dialogue import Question
from raydist.models.model import Model
from raydist.models.proxy import proxy_for
from raydist.models.request import Request
from raydist.models.spec import OPENAI_URL
from raydist.models.tokens import Tokens
from raydist.plan.plan import Job, Plan, Workload
from raydist.plan.sources import LiveSource
from raydist.results.forecast import Expected, Forecast
from raydist.store import RunFolder
from raydist.store.s3 import S3Folder
from raydist.traits.explainer import PAIRS_IN_A_READING

_CHARACTERS_PER_TOKEN = 4
_MOST_WEIGHED = 20_000  # The prompts from which their mean length is taken.
_WRITTEN_TOKENS = 100  # In a question, unless the writer's limit is lower.


def cost_sentence(plan: Plan, work: Workload) -> str:
    """The most that the study may cost, and what is likely if that is clearly less."""
    most, likely = plan.cost(work.most).calls, plan.cost(work.likely or work.most).calls
    sentence = work.sentence.format(calls=f"{most:,}")
    if likely > 0.95 * most:
        return sentence
    rounded = int(float(f"{likely:.2g}"))
    return f"{sentence} It stops where more would not help, so about {rounded:,} is likely."


def forecast(
    plan: Plan, work: Workload, folder: RunFolder, cluster: str | None, max_calls: int | None
) -> Forecast:
    """The calls, tokens, prompts and hosts to expect. `cluster` is the address of any to join."""
    if not plan.models:
        said = "This is a dry run. The study would call no model."
        return Forecast(summary=said, models=[], hosts=_hosts(plan, [], folder, None))
    usual = plan.cost(work.likely or work.most)
    counts = [*([usual.written] if plan.writer else []), *usual.answers.values()]
    found = [
        (model, each.model_copy(update={"likely_calls": count}))
        for (model, each), count in zip(_expected(plan, work.most), counts, strict=True)
    ]
    coupled, notes = plan.noise.coupled if len(plan.sources) > 1 and plan.is_live else None, []
    if coupled is not None:
        reason = "can be coupled" if coupled else f"can't be coupled, since {plan.noise.uncoupled}"
        notes.append(f"The models {reason}.")
    notes += plan.notes if plan.joined else []
    notes.append(
        "Probes of an endpoint, retries and rewritten questions add calls. Work that the run's "
        "folder holds saves them."
    )
    if plan.noise.greedy and not all(model.checkpoint for model in plan.models.values()):
        notes.append(
            "If a model's answers vary even at temperature 0, every question is asked twice."
        )
    if max_calls is not None and max_calls < sum(e.calls for _, e in found):
        notes.append(f"Warning: --max-calls {max_calls:,} may stop it before the end.")
    return Forecast(
        summary=f"This is a dry run, and nothing was called. {cost_sentence(plan, work)}",
        models=[source.info for source in plan.live.values()],
        expected=[each for _, each in found],
        coupled=coupled,
        hosts=_hosts(plan, found, folder, cluster),
        notes=notes,
        out=folder.location,
    )


def _expected(plan: Plan, jobs: Sequence[Job]) -> Iterator[tuple[Model, Expected]]:
    """What the writer and each live source would be asked."""
    cost, questions, unseen = plan.cost(jobs), [*islice(plan.prompts(), _MOST_WEIGHED)], 0
    if writer := plan.writer:
        firsts = islice((question for job in jobs for question in job.questions), 2)
        yield _calls(
            writer.model, "writes", cost.written, [writer.request(q, 0) for q in firsts], 0
        )
        questions = [Question("[the written question]")]
        unseen = min(_WRITTEN_TOKENS, writer.max_tokens)
    for label, source in plan.live.items():
        role, asked, hidden = "answers", questions, unseen
        if label not in plan.sources:
            asked = [q for job in jobs if label in job.labels for q in job.questions]
            role, answers = _role(plan, source)
            hidden = answers * plan.sampling.max_tokens
        requests = [source.request(question) for question in asked]
        yield _calls(source.model, role, cost.answers[label], requests, hidden)


def _role(plan: Plan, source: LiveSource) -> tuple[str, int]:
    """What a model that reads answers does, and about how many whole ones are in each prompt."""
    if source is plan.namer:
        return "writes", 0
    if source is plan.judge or not plan.explainer:
        return "judges", 2
    return ("explains", PAIRS_IN_A_READING) if source is plan.explainer.proposer else ("marks", 1)


def _calls(
    model: Model, role: Any, calls: int, like: Sequence[Request], unseen: int
) -> tuple[Model, Expected]:
    """So many calls `like` these, whose prompts leave out `unseen` tokens that are yet to come."""
    prompts, sizes = _rendered(model, like[:2]), [len(request.question.in_full) for request in like]
    framing = fmean(len(prompt) - size for prompt, size in zip(prompts, sizes, strict=False))
    tokens_in = round(calls * ((fmean(sizes) + framing) / _CHARACTERS_PER_TOKEN + unseen))
    longest = 1 if like[0].choices and model.checkpoint else like[0].sampling.max_tokens
    figures = {"calls": calls, "prompt_tokens": tokens_in, "completion_tokens": calls * longest}
    return model, Expected(model=model.label, role=role, prompts=prompts, **figures)


def _rendered(model: Model, requests: Sequence[Request]) -> list[str]:
    """The prompts as the model would get them."""
    if not model.checkpoint:
        return [
            "\n".join(
                [f"{m.role}: {m.in_words}" for m in r.messages] + [r.question.options]
            ).rstrip()
            for r in requests
        ]
    seq2seq = bool((model.checkpoint.read_json("config.json") or {}).get("is_encoder_decoder"))
    return list(map(Tokens(model.chat.tokenizer(), encoder_decoder=seq2seq).render, requests))


def _hosts(
    plan: Plan, found: Sequence[tuple[Model, Expected]], folder: RunFolder, cluster: str | None
) -> dict[str, str]:
    """Each host that would receive text, and what it would get."""
    gets = {
        "writes": "topics and examples" if plan.writer else "questions",
        "answers": "questions",
    } | dict.fromkeys(["judges", "explains", "marks"], "questions and answers")
    hosts = defaultdict(list)
    for model, each in found:
        if not (model.checkpoint or model.spec.function):
            url, text = model.spec.base_url or OPENAI_URL, f"{gets[each.role]}, for {model.label}"
            hosts[urlsplit(url).netloc].append(text)
            if proxy := proxy_for(url):
                hosts[proxy].append(f"as a proxy, {text}")
    if cluster:
        hosts[f"the Ray cluster at {cluster}"].append("all questions and answers")
    if isinstance(folder, S3Folder):
        hosts[folder.host].append(f"the whole run, as {folder.location}")
    return {host: "; ".join(texts) for host, texts in hosts.items()}
