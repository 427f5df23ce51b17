"""The search under Ray Tune: one Tuner, one Searcher, and a few trials for each round."""

import math
import queue
import tempfile
import time
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from pathlib import Path
from statistics import fmean
from typing import Any, Protocol

import ray
from ray import tune
from ray.tune.execution import tune_controller
from ray.tune.logger import JsonLoggerCallback
from ray.tune.search import Searcher

from raydist.cluster.patching import patched
from raydist.cluster.trial import RoundTrial
from raydist.distances.estimators import known_distances
from raydist.lab.scheduler import slug
from raydist.lab.workers import MOST_PROPOSERS, Measurements, Round, Rounds, Share, play
from raydist.store import RunFolder

_CORES_FOR_A_TRIAL = 8


class Host(Protocol):
    """The workers whose search it is."""

    name: str
    coordinator: Any
    folder: RunFolder

    def assign(self, trial: str, shares: Sequence[Share], *, waits: bool) -> None: ...


class RoundSearcher(Searcher):  # type: ignore[misc]
    """Proposes rounds, deals each one's pairs among trials, and tells the strategies the results.

    That goes on in `search`, on a thread of its own, since a fit would stall Tune's loop.
    """

    def __init__(self, host: Host, begun: Sequence[Round]) -> None:
        """The rounds that have `begun` while Tune started go on without waiting for trials."""
        super().__init__(metric="distance", mode="max")
        self._host = host
        self._configs: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._under_way: deque[dict[str, Sequence[Share]]] = deque()
        self._running: dict[str, str] = {}
        self._is_over = False
        for round in begun:
            self._open(round, waits=False)

    def search(self, rounds: Rounds) -> None:
        try:
            play(rounds, self._open, self._conclude)
        finally:
            while self._under_way:  # After a failure, so that no trial waits for ever.
                self._conclude({})
            self._configs.put(Searcher.FINISHED)

    def suggest(self, trial_id: str) -> Any:
        with suppress(queue.Empty):
            # With nothing running, Tune would sleep for a second after each None.
            config = Searcher.FINISHED if self._is_over else self._configs.get(not self._running)
            self._is_over = config == Searcher.FINISHED
            if not self._is_over:
                self._running[trial_id] = config["name"]
            return config
        return None

    def on_trial_complete(
        self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False
    ) -> None:
        """If it died, the coordinator now does what it still owed."""
        name, found = self._running.pop(trial_id), (result or {}).get("distances") or ()
        shown = ", ".join("none" if mean is None else f"{mean:z.3f}" for mean in found) or "died"
        self._host.coordinator.close_desk.options(name=f"{name}: {shown}").remote(name)

    def _open(self, round: Round, *, waits: bool = True) -> None:
        nodes = [node["Resources"].get("CPU", 0) for node in ray.nodes() if node["Alive"]]
        count = min(len(round.shares), sum(-(-int(n) // _CORES_FOR_A_TRIAL) for n in nodes) or 1)
        self._under_way.append(trials := dict[str, Sequence[Share]]())
        for shares in (round.shares[at::count] for at in range(count)):
            pairs = "; ".join(" vs ".join(map(slug, share.pair)) for share in shares)
            name = f"{pairs}, round {round.number}"
            name += f" ({len(trials) + 1})" if name in trials else ""
            trials[name] = shares
            self._host.assign(name, shares, waits=waits)
            topics = dict.fromkeys(" + ".join(q.topics) for s in shares for q in s.questions)
            own = {"pairs": [list(share.pair) for share in shares], "topics": [*topics]}
            self._configs.put({"name": name, "round": round.number, **own})

    def _conclude(self, found: Measurements) -> None:
        for name, shares in self._under_way.popleft().items():
            means = [_mean(share, found) for share in shares]
            known = [mean for mean in means if mean is not None]
            outcome = {"distance": fmean(known or [math.nan]), "distances": means}
            self._host.coordinator.conclude.remote(name, outcome)

    def __getstate__(self) -> dict[str, Any]:
        """Tune pickles its searcher. Runs resume from the store, so there is nothing to keep."""
        return {}

    def save(self, checkpoint_path: str) -> None:
        """See `__getstate__`."""


def _mean(share: Share, found: Measurements) -> float | None:
    """A pair's distance on the questions that it proposed."""
    known = known_distances(found.get(share.pair, {}))
    own = [known[question] for question in share.questions if question in known]
    return fmean(own) if own else None


class _KeptActors(tune_controller._ObjectCache):  # type: ignore[misc]
    """Tune drops an actor unless a trial is already waiting, so each round would start new ones."""

    def cache_object(self, key: Any, obj: Any) -> bool:
        self._cached_objects[key].append(obj)
        self._num_cached_objects += 1
        return True

    def flush_cached_objects(self, force_all: bool = False) -> Iterator[Any]:
        return super().flush_cached_objects(True) if force_all else iter(())


def run_search(
    rounds: Rounds, host: Host, begun: Sequence[Round], cpus: float, thread: Executor
) -> None:
    """Run the rounds under Tune, with trials of so many `cpus`."""
    searcher = RoundSearcher(host, begun)
    searching = thread.submit(searcher.search, rounds)
    # Tune refuses a trial that asks for nothing.
    needs = {"CPU": cpus} if cpus else {f"node:{ray.util.get_node_ip_address()}": 0.001}
    with (
        tempfile.TemporaryDirectory(prefix="raydist-tune-") as scratch,
        patched(tune_controller, "_ObjectCache", _KeptActors),
    ):
        tune.Tuner(
            RoundTrial,
            param_space={"coordinator": f"{host.name}-coordinator", "needs": [*needs.items()]},
            tune_config=tune.TuneConfig(
                search_alg=searcher,
                num_samples=-1,
                max_concurrent_trials=2 * MOST_PROPOSERS,
                reuse_actors=True,
                trial_name_creator=lambda trial: trial.config["name"],
                trial_dirname_creator=lambda trial: trial.trial_id,
            ),
            run_config=tune.RunConfig(
                name=time.strftime("search-%Y%m%d-%H%M%S"),
                storage_path=scratch,
                verbose=0,
                callbacks=[JsonLoggerCallback()],
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            ),
        ).fit()
        searching.result()
        for path in Path(scratch).rglob("*.json"):
            host.folder.write(f"tune/{path.relative_to(scratch).as_posix()}", path.read_bytes())
