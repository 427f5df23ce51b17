"""The search under Ray Tune: one Tuner, one Searcher, and a trial for each round of each pair."""

import tempfile
from collections import deque
from typing import Any

import ray
from ray import tune
from ray.tune.search import Searcher

from raydist.cluster.calls import unwrapped
from raydist.cluster.deployment import slug
from raydist.cluster.work import Campaign, Job
from raydist.errors import RaydistError, RunError

_ATTEMPTS = 4


class RoundSearcher(Searcher):  # type: ignore[misc]
    """Hands Tune the jobs of a campaign's rounds, and the campaign their results.

    Strategies fit their models in `campaign.ask()`, which is called only between rounds, when no
    trial is under way that a slow fit could hold up.
    """

    def __init__(self, campaign: Campaign, coordinator: Any) -> None:
        super().__init__(metric="distance", mode="max")
        self._campaign, self._coordinator = campaign, coordinator
        self._waiting: deque[tuple[Job, int]] = deque()
        self._running: dict[str, tuple[Job, int]] = {}
        self._round = 0
        self.failure: BaseException | None = None

    def suggest(self, trial_id: str) -> Any:
        if not (self._waiting or self._running or self.failure):
            try:
                self._next_round()
            except Exception as error:  # Tune would bury it in a TuneError.
                self.failure = error
        if self.failure or not (self._waiting or self._running):
            return Searcher.FINISHED
        if not self._waiting:
            return None
        job, _ = self._running[trial_id] = self._waiting.popleft()
        return {"pair": " vs ".join(map(slug, job.pair)), "round": self._round, "job": _Opaque(job)}

    def _next_round(self) -> None:
        if jobs := self._campaign.ask():
            self._round += 1
            ray.get(self._coordinator.begin.remote(jobs))
            self._waiting.extend((job, 1) for job in jobs)

    def on_trial_complete(
        self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False
    ) -> None:
        job, attempt = self._running.pop(trial_id)
        outcome = result["outcome"].take() if result and not error else None
        if isinstance(outcome, RaydistError):
            self.failure = self.failure or outcome
        elif outcome is not None:
            self._campaign.tell(job, outcome)
        elif attempt < _ATTEMPTS:
            self._waiting.append((job, attempt + 1))  # The trial died; its work is in the store.
        else:
            self.failure = RunError(f"A trial of {' and '.join(job.pair)} keeps dying.")

    def __getstate__(self) -> dict[str, Any]:
        """Tune pickles its searcher. Runs resume from the store, so there is nothing to keep."""
        return {}

    def save(self, checkpoint_path: str) -> None:
        """See `__getstate__`."""


class _Opaque:
    """Keeps a value out of Tune's logs, and frees it once read: Tune keeps every trial."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def take(self) -> Any:
        value, self.value = self.value, None
        return value

    def __repr__(self) -> str:
        return "..."


class RoundTrial(tune.Trainable):  # type: ignore[misc]
    @classmethod
    def default_resource_request(cls, config: dict[str, Any]) -> Any:
        """A trial only waits for the coordinator, so it sits beside it and holds no CPU."""
        return tune.PlacementGroupFactory([{f"node:{config['node']}": 0.001}])

    def setup(self, config: dict[str, Any]) -> None:
        self._coordinator = ray.get_actor(config["coordinator"])

    def step(self) -> dict[str, Any]:
        # One actor runs many trials, so it is the task that has the trial's name in the dashboard.
        measure = self._coordinator.measure.options(name=self.trial_name)
        try:
            with unwrapped("The run's coordinator"):
                found = ray.get(measure.remote(self.config["job"].value))
        except RaydistError as error:
            return {"done": True, "distance": 0.0, "outcome": _Opaque(error)}
        values = [m.distance for m in found if m.distance is not None]
        mean = sum(values) / len(values) if values else 0.0
        return {"done": True, "distance": mean, "outcome": _Opaque(found)}

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        return True

    def save_checkpoint(self, checkpoint_dir: str) -> None:
        """A trial is one step."""


def run_search(campaign: Campaign, coordinator: Any, name: str) -> None:
    """`name` is the coordinator's."""
    searcher = RoundSearcher(campaign, coordinator)
    with tempfile.TemporaryDirectory(prefix="raydist-tune-") as scratch:
        tune.Tuner(
            RoundTrial,
            param_space={"coordinator": name, "node": ray.util.get_node_ip_address()},
            tune_config=tune.TuneConfig(
                search_alg=searcher,
                num_samples=-1,
                # The coordinator works on a whole round at once. With more trials at a time, Tune
                # would keep discarding their actors, and start a process for most of them.
                max_concurrent_trials=1,
                reuse_actors=True,
                trial_name_creator=lambda t: f"{t.config['pair']}, round {t.config['round']}",
                trial_dirname_creator=lambda t: t.trial_id,
            ),
            run_config=tune.RunConfig(
                name=name,
                storage_path=scratch,
                verbose=0,
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            ),
        ).fit()
    if searcher.failure:
        raise searcher.failure
