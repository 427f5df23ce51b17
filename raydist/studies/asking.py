"""What `score` and `winrate` share: putting some or all of a file's questions to models."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from raydist.cluster.plan import Plan
from raydist.cluster.work import Ask
from raydist.keys import digest, seed_of
from raydist.models.engine import Sampling
from raydist.models.spec import ModelSpec, labels_for
from raydist.stats.looks import looks
from raydist.stats.significance import ALPHA
from raydist.store.transcript import Entry
from raydist.studies.coupling import couple
from raydist.studies.lab import Lab
from raydist.studies.publishing import folder_for
from raydist.studies.saved import Replies
from raydist.studies.settings import EvaluationSettings
from raydist.studies.setup import resolve_all

T = TypeVar("T")


@dataclass(frozen=True)
class Panel:
    plan: Plan
    labels: list[str]
    """The models under study, which the judge is not."""
    obstacle: str | None
    """Why they aren't coupled."""
    judge: str | None


def convene(
    study: str,
    settings: EvaluationSettings,
    questions: Sequence[Entry],
    inputs: object,
    judge: ModelSpec | None = None,
) -> Panel:
    """`inputs` is the content of the study's files, so that an edited file is a new study."""
    labels = labels_for(settings.models)
    named = list(zip(settings.models, labels, strict=True))
    title = f"{judge.label or judge.name} (judge)" if judge else None
    everyone = resolve_all(named + ([(judge, title)] if judge and title else []), settings.cluster)
    coupling = couple(everyone[: len(labels)], settings)
    subject = Path(settings.questions or settings.answers or "").stem
    plan = Plan(
        location=folder_for(study, settings, subject).location,
        models={model.label: model for model in everyone},
        streams=coupling.streams | ({title: "judge"} if title else {}),
        sampling=Sampling(settings.temperature, settings.top_p, settings.max_tokens),
        seed=settings.seed,
        questions=questions,
        max_loaded=settings.max_loaded,
        inputs=digest(inputs),
    )
    return Panel(plan, labels, coupling.obstacle, title)


def installments(items: Sequence[T], settings: EvaluationSettings) -> tuple[list[list[T]], float]:
    """The questions in a seeded random order, cut at the looks; and each look's error rate."""
    order = random.Random(seed_of("order", settings.seed)).sample(items, len(items))
    ends = looks(len(order)) if settings.stop_early else [len(order)]
    return [order[a:b] for a, b in zip([0, *ends], ends, strict=False)], ALPHA / len(ends)


def ask_all(lab: Lab, labels: Sequence[str], prompts: Sequence[tuple[str, int]]) -> list[Replies]:
    """Each prompt comes with the number of samples wanted."""
    asks = [
        Ask(label, text, n) for text, count in prompts for label in labels for n in range(count)
    ]
    replies = iter(lab.answer(asks))
    return [
        {label: [next(replies) for _ in range(count)] for label in labels} for _, count in prompts
    ]
