"""The writers and the scorers. They keep nothing, so Serve may add or replace one at any time."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from raydist.cluster.calls import Errand, Meter, deploy
from raydist.cluster.loopback import confine_replica
from raydist.cluster.supplies import Supplies
from raydist.dialogue import Question
from raydist.distances import DistanceSpec
from raydist.distances.estimators import Scoring
from raydist.distances.scorer import Scorer, Task
from raydist.errors import RaydistError
from raydist.imports import bulk_load
from raydist.lab.placement import Capacity
from raydist.lab.scheduler import slug
from raydist.models.engine import Update
from raydist.models.gpus import has_driver
from raydist.questions.writer import Writer

_MOST_SCORERS, _MOST_THREADS = 32, 4
_SECONDS_IDLE = 90
_BATCHES_A_SCORER = 2  # One is ready when the other ends.
_NEARLY_A_CORE = 0.8  # The rest is room for what reserves next to nothing.
_SEEING_GPUS = {"env_vars": {"RAY_EXPERIMENTAL_NOSET_CUDA_VISIBLE_DEVICES": "1"}}
"""Ray hides them from an actor that reserves none. A scorer takes only room that models leave."""


class WriterActor:
    """Prompts the writer's model, and cleans what it writes."""

    def __init__(self, writer: Writer) -> None:
        confine_replica()
        self._writer = writer

    async def stream(
        self, wanted: Sequence[tuple[Question, int]], meter: Meter, app: str
    ) -> AsyncIterator[Update[int]]:
        """The drafts for some attempts at questions, by the model in `app`."""
        writer, model = self._writer, self._writer.model
        requests = {str(at): writer.request(*each) for at, each in enumerate(wanted)}
        async for update in Errand(app, model.label, requests, (meter, model.identity)).run():
            replies = {int(at): reply for at, reply in update.outcomes.items()}
            drafts = {
                at: reply if isinstance(reply, RaydistError) else writer.read(*wanted[at], reply)
                for at, reply in replies.items()
            }
            yield Update(drafts, update.late, update.trouble)


class ScorerActor:
    """Measures batches of answers with one distance. It takes none until that has loaded."""

    def __init__(self, spec: DistanceSpec, threads: int, supplies: Supplies) -> None:
        confine_replica()
        self._thread = ThreadPoolExecutor(1)  # The loop stays free to say how busy it is.
        self._scorer: Scorer | RaydistError
        try:
            supplies.receive(spec.encoders)
            if spec.kind.needs_embedder:
                with bulk_load():
                    import torch

                self._thread.submit(torch.set_num_threads, threads)
            self._scorer = spec.load()
            self._thread.submit(self._scorer.measure, [], Scoring("raw", 1)).result()
        except RaydistError as error:
            self._scorer = error

    async def stream(self, tasks: Sequence[Task]) -> AsyncIterator[Update[int]]:
        if isinstance(scorer := self._scorer, RaydistError):
            raise scorer
        for at, task in enumerate(tasks):
            yield Update({at: await asyncio.wrap_future(self._thread.submit(task, scorer))})


async def deploy_writers(run: str, writer: Writer, capacity: Capacity) -> str:
    spec, label = writer.model.spec, slug(writer.model.label)
    return await deploy(
        f"{run}-writer-{label}",
        WriterActor,
        (writer,),
        {"max_replicas": spec.replicas, "target_ongoing_requests": spec.calls_at_once},
        title="writer",
        max_ongoing_requests=spec.calls_at_once * spec.replicas,
        ray_actor_options={"num_cpus": capacity.light_cpus},
    )


async def deploy_scorers(
    run: str, spec: DistanceSpec, capacity: Capacity, held_cores: float, supplies: Supplies
) -> tuple[str, int]:
    """Returns their application, and the batches that it can have in hand.

    There may be one for each core that has no GPU to pay for, and is not among the models'
    `held_cores`. Each reserves its core, which makes an autoscaler add nodes. But beside models on
    CPUs, the rest may be in pieces so small that even the first would wait for ever.
    """
    cores = sum(int(node.cpus) for node in capacity.nodes if not node.gpus)
    threads, most, patience = 1, max(1, int(cores - held_cores)), 2
    reserves = cores and not held_cores
    options: dict[str, Any] = {"num_cpus": _NEARLY_A_CORE if reserves else capacity.light_cpus}
    if capacity.one_machine:
        # Another scorer would first spend seconds on loading the same models.
        threads = min(capacity.cores, _MOST_THREADS) if spec.kind.needs_embedder else 1
        most, patience, options = capacity.cores // threads, 10, {"num_cpus": 0}
        if spec.kind.needs_embedder and has_driver():
            most, options["runtime_env"] = 1, _SEEING_GPUS
    scaling = {
        "max_replicas": (most := min(most, _MOST_SCORERS)),
        "target_ongoing_requests": 1.5,
        "metrics_interval_s": 2,  # At Serve's 10, the second scorer would come after half a minute.
        "look_back_period_s": 4,
        "upscale_delay_s": patience,
        "downscale_delay_s": _SECONDS_IDLE,
        "downscale_to_zero_delay_s": 600,
    }
    app = await deploy(
        f"{run}-scorer-{slug(spec.name)}",
        ScorerActor,
        (spec, threads, supplies),
        scaling,
        title="scorer",
        max_ongoing_requests=_BATCHES_A_SCORER,
        ray_actor_options=options,
    )
    return app, most * _BATCHES_A_SCORER
