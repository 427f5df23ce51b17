"""What a study would ask, of whom, and at what cost."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple, TypeVar, cast
from urllib.parse import urlsplit

from raydist.cluster.plan import Plan
from raydist.cluster.startup import cluster_address
from raydist.grading.judging import JUDGING, judge_prompt
from raydist.models.engine import Request
from raydist.models.model import Model
from raydist.models.proxy import proxy_for
from raydist.models.spec import OPENAI_URL
from raydist.questions.slot import Slot
from raydist.results import Result
from raydist.results.forecast import Expected, Forecast
from raydist.store.s3 import S3Folder
from raydist.store.transcript import Entry
from raydist.studies.settings import ClusterSettings

R = TypeVar("R", bound=Result)
_CHARACTERS_PER_TOKEN = 4
_WRITTEN_TOKENS = 100  # In a question, unless the writer's limit is lower.


class Cost(NamedTuple):
    text: str
    calls: Mapping[str, int]
    """By label."""
    written: int = 0
    obstacle: str | None = None
    """Why the models aren't coupled."""
    slots: Sequence[Slot] = ()
    """The first that the writer would get."""
    judge: str | None = None
    judged: Sequence[Entry] = ()


def dry_run(
    kind: type[R], settings: ClusterSettings, plan: Plan | None = None, cost: Cost | None = None
) -> R:
    """A `Forecast`, in the place of the study's own kind of result."""
    if not (plan and cost):
        said = "This is a dry run. The study would call no model."
        return cast(R, Forecast(summary=said, models=[], hosts=_hosts(settings, [])))
    found = list(_expected(plan, cost))
    total, notes = sum(each.calls for _, each in found), []
    if several := len(cost.calls) - bool(cost.judge) > 1:
        reason = f"can't be coupled, since {cost.obstacle}" if cost.obstacle else "can be coupled"
        notes.append(f"The models {reason}.")
    notes.append(
        "Probes of an endpoint, retries and rewritten questions add calls. Work that the run's "
        "folder holds saves them."
    )
    if settings.max_calls is not None and settings.max_calls < total:
        notes.append(f"Warning: --max-calls {settings.max_calls:,} would stop it before the end.")
    forecast = Forecast(
        summary=f"This is a dry run, and nothing was called. {cost.text}",
        models=[model.info for model in plan.models.values()],
        expected=[each for _, each in found],
        coupled=not cost.obstacle if several else None,
        hosts=_hosts(settings, found),
        notes=notes,
        out=plan.location,
        settings=settings.described(),
    )
    return cast(R, forecast)


def _expected(plan: Plan, cost: Cost) -> Iterator[tuple[Model, Expected]]:
    def one(model: Model, role: Any, calls: int, asked: Sequence[Request], unseen: int = 0) -> Any:
        """`unseen` is the tokens that the prompts' stand-ins leave out."""
        prompts = _rendered(model, asked[:2])
        framing = fmean(len(p) - len(r.prompt) for p, r in zip(prompts, asked, strict=False))
        size = (fmean(len(r.prompt) for r in asked) + framing) / _CHARACTERS_PER_TOKEN + unseen
        longest = 1 if role == "judges" and model.checkpoint else asked[0].sampling.max_tokens
        figures = {
            "calls": calls,
            "prompt_tokens": round(calls * size),
            "completion_tokens": calls * longest,
        }
        return model, Expected(model=model.label, role=role, prompts=prompts, **figures)

    texts, unseen = [entry.text for entry in plan.questions], 0
    if writer := plan.writer:
        yield one(writer.model, "writes", cost.written, [writer.request(s, 0) for s in cost.slots])
        texts, unseen = ["[the written question]"], min(_WRITTEN_TOKENS, writer.max_tokens)
    for label, calls in cost.calls.items():
        model = plan.models[label]
        if label == cost.judge:
            cases = [judge_prompt(e.text, "[one answer]", "[the other]") for e in cost.judged]
            asked = [Request(case, 0, JUDGING, model.spec.system) for case in cases]
            yield one(model, "judges", calls, asked, 2 * plan.sampling.max_tokens)
        else:
            asked = [Request(text, 0, plan.sampling, model.spec.system) for text in texts]
            yield one(model, "answers", calls, asked, unseen)


def _rendered(model: Model, requests: Sequence[Request]) -> list[str]:
    if not model.checkpoint:
        return [f"system: {r.system}\n" * bool(r.system) + f"user: {r.prompt}" for r in requests]
    from transformers import AutoTokenizer  # Seconds to import.

    from raydist.models.tokens import Tokens

    where = model.checkpoint  # Not its folder, for which the weights would be downloaded.
    revision = None if where.is_folder else where.revision
    seq2seq = bool((where.read_json("config.json") or {}).get("is_encoder_decoder"))
    tokens = Tokens(
        AutoTokenizer.from_pretrained(where.location, revision=revision), encoder_decoder=seq2seq
    )
    return list(map(tokens.render, requests))


def _hosts(settings: ClusterSettings, found: Sequence[tuple[Model, Expected]]) -> dict[str, str]:
    gets = {
        "writes": "topics and examples",
        "answers": "questions",
        "judges": "questions and answers",
    }
    hosts = defaultdict(list)
    for model, each in found:
        if not model.checkpoint:
            url, text = model.spec.base_url or OPENAI_URL, f"{gets[each.role]}, for {model.label}"
            hosts[urlsplit(url).netloc].append(text)
            if proxy := proxy_for(url):
                hosts[proxy].append(f"as a proxy, {text}")
    if found and (address := cluster_address(settings.cluster)):
        hosts[f"the Ray cluster at {address}"].append("all questions and answers")
    if str(settings.out).startswith("s3://"):
        hosts[S3Folder(str(settings.out)).host].append(f"the whole run, as {settings.out}")
    return {host: "; ".join(texts) for host, texts in hosts.items()}
