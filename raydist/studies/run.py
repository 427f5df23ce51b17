"""Running a study: check what can be checked, start Ray, and keep the result."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from importlib.metadata import version
from importlib.util import find_spec
from multiprocessing.pool import ThreadPool
from typing import TypeVar

import huggingface_hub
from pydantic import SecretStr

from raydist.cluster import startup
from raydist.cluster.gpus import local_gpus
from raydist.cluster.placement import Capacity, Node
from raydist.cluster.plan import Plan
from raydist.cluster.progress import Progress
from raydist.errors import InputError
from raydist.imports import bulk_load
from raydist.keys import digest
from raydist.models.engine import Allowance
from raydist.results import Calls, Result
from raydist.store import RunFolder, open_folder
from raydist.store.transcript import Entry
from raydist.studies.forecast import Cost, dry_run
from raydist.studies.lab import Lab
from raydist.studies.publishing import publish, with_transcript
from raydist.studies.settings import ClusterSettings

R = TypeVar("R", bound=Result)


def run_study(
    kind: type[R],
    method: Callable[[Lab], R],
    settings: ClusterSettings,
    plan: Plan,
    progress: Progress,
    cost: Cost,
    saved: Sequence[Entry] = (),
) -> R:
    """`saved` is the transcript, where the answers came from a file."""
    if settings.dry_run:
        return dry_run(kind, settings, plan, cost)
    with (folder := open_folder(plan.location)).claim():
        result = conduct(kind, method, settings, plan, progress, cost.text, folder)
        return publish(
            with_transcript(result, folder, saved) if saved else result, folder, settings
        )


def conduct(
    kind: type[R],
    method: Callable[[Lab], R],
    settings: ClusterSettings,
    plan: Plan,
    progress: Progress,
    cost: str,
    folder: RunFolder,
) -> R:
    """A study that this folder has already finished needs no Ray, no model and no endpoint.

    `cost` is said once the checks have passed, before anything is paid for.
    """
    key = digest(kind.__name__, version("raydist"), settings.described(), plan.identity)
    with folder.store() as store:
        stored = store.get("result", key)
    if stored:
        progress.say(f"{folder.location} holds this run, finished. No model is called.")
        result = kind.model_validate(stored)
        calls = Calls(reused=result.calls.made + result.calls.reused)
    else:
        address, gpus = _check_cluster(plan, settings.cluster)
        allowance = Allowance(settings.max_calls)
        keys, probes = _check_endpoints(plan, allowance)
        folder.save(always=True)  # Shows that it can be written, and stops an earlier run.
        progress.say(f"{cost} The run is kept in {folder.location}.")
        try:
            with _lab(
                replace(plan, keys=keys, max_calls=allowance.left), folder, address, gpus, progress
            ) as lab:
                result = method(lab).model_copy(update={"transcript": key})
                lab.keep(key)
            with folder.store() as store:
                store.put("result", {key: result.to_dict()})
        finally:
            folder.save()
        calls = Calls(made=result.calls.made + probes, reused=result.calls.reused)
    return result.model_copy(update={"calls": calls})


def _check_endpoints(plan: Plan, allowance: Allowance) -> tuple[dict[str, SecretStr], int]:
    """The API keys, and the generations that it took to check the endpoints."""
    remote = [model for model in plan.deployed.values() if not (model.checkpoint or model.served)]
    if not remote:
        return {}, 0
    from raydist.models.openai import OpenAiEngine, api_key

    keys = {model.identity: key for model in remote if (key := api_key(model.spec))}

    async def check() -> int:
        probes = 0
        for model in remote:
            engine = OpenAiEngine(model, keys.get(model.identity))
            try:
                probes += await engine.check(allowance.permit)
            finally:
                await engine.close()
        return probes

    # A notebook's own event loop is already running on this thread. A ThreadPool's threads don't
    # hold up Ctrl-C.
    with closing(ThreadPool(1)) as thread:
        return keys, thread.apply(asyncio.run, (check(),))


def _check_cluster(plan: Plan, given_address: str | None) -> tuple[str | None, int]:
    """The cluster to join; or None, and the GPUs for a local Ray."""
    address, gpus = startup.cluster_address(given_address), 0
    if address:
        startup.check_address(address)
    elif local := [model for model in plan.deployed.values() if model.checkpoint]:
        gpus = local_gpus()
        for model in local:
            Capacity((Node(cpus=1, gpus=gpus),)).demand(model, 1)
            if model.spec.engine == "vllm" and not (model.served or find_spec("vllm")):
                raise InputError(
                    f"""{model.label} needs vLLM. Run `pip install ".[vllm]"` in raydist's clone."""
                )
    return address, gpus


@contextmanager
def _lab(
    plan: Plan, folder: RunFolder, address: str | None, gpus: int, progress: Progress
) -> Iterator[Lab]:
    if not address:  # On a cluster, each node downloads what it runs.
        progress.stage("Fetching the models")
        for checkpoint in plan.checkpoints:
            checkpoint.folder()
    huggingface_hub.close_session()
    progress.stage("Joining Ray" if address else "Starting Ray")
    with startup.ray_session(address, gpus):
        with bulk_load():
            from raydist.cluster.lab import open_lab  # Ray reads its switches on import.

        with open_lab(plan, folder, progress, own_ray=address is None) as lab:
            yield lab
        progress.stage("Finishing")
