"""The search under Ray Tune: one Tuner, one Searcher, and a trial for each round of each pair."""

import tempfile
from collections import deque
from collections.abc import Mapping
from concurrent.futures import Executor, Future
from statistics import fmean
from typing import Any

import ray
from ray import tune
from ray.tune.search import Searcher

from raydist.dialogue import Question
from raydist.distances.estimators import Measurement
from raydist.ranking.pairs import Pair
from raydist.run.plan import Job
from raydist.run.scheduler import slug
from raydist.run.workers import Rounds

Found = Mapping[Pair, Mapping[Question, Measurement]]


class RoundSearcher(Searcher):  # type: ignore[misc]
    """Starts each round, hands Tune a trial for each pair in it, and tells the strategies.

    Strategies fit their models in `rounds.ask()`, which is called only between rounds, when no
    trial is under way that a slow fit could hold up. The round is measured on `thread`.
    """

    def __init__(self, rounds: Rounds, coordinator: Any, thread: Executor) -> None:
        super().__init__(metric="distance", mode="max")
        self._rounds, self._coordinator, self._thread = rounds, coordinator, thread
        self._waiting: deque[Pair] = deque()
        self._running: dict[str, Pair] = {}
        self._number = 0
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
        pair = self._running[trial_id] = self._waiting.popleft()
        return {"pair": pair, "round": self._number}

    def _next_round(self) -> None:
        if job := self._rounds.ask():
            self._number += 1
            ray.get(self._coordinator.begin_round.remote())
            self._found: Future[Found] = self._thread.submit(self._measure, job)
            self._waiting.extend(job.pairs)

    def _measure(self, job: Job) -> Found:
        found: Found = {}
        try:
            return (found := self._rounds.measure(job))
        finally:  # After a failure too, so that no trial waits for ever.
            known = {
                p: [m.distance for m in found[p].values() if m.distance is not None] for p in found
            }
            ray.get(self._coordinator.end_round.remote({p: fmean(known[p] or [0]) for p in known}))

    def on_trial_complete(
        self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False
    ) -> None:
        """Tell the pair's strategy. A trial that died loses nothing: the lab has the distances."""
        pair = self._running.pop(trial_id)
        self.failure = self.failure or self._found.exception()
        if not self.failure:
            self._rounds.tell(pair, self._found.result()[pair])

    def __getstate__(self) -> dict[str, Any]:
        """Tune pickles its searcher. Runs resume from the store, so there is nothing to keep."""
        return {}

    def save(self, checkpoint_path: str) -> None:
        """See `__getstate__`."""


class RoundTrial(tune.Trainable):  # type: ignore[misc]
    """One pair's part in a round. It waits for the round, and reports the pair's mean distance."""

    @classmethod
    def default_resource_request(cls, config: dict[str, Any]) -> Any:
        """It sits beside the coordinator, and holds no CPU."""
        return tune.PlacementGroupFactory([{f"node:{config['node']}": 0.001}])

    def setup(self, config: dict[str, Any]) -> None:
        self._coordinator = ray.get_actor(config["coordinator"])

    def step(self) -> dict[str, Any]:
        # One actor runs many trials, so it is the task that has the trial's name in the dashboard.
        wait = self._coordinator.round_distance.options(name=self.trial_name)
        return {"done": True, "distance": ray.get(wait.remote(tuple(self.config["pair"])))}

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        return True

    def save_checkpoint(self, checkpoint_dir: str) -> None:
        """A trial is one step, so there is nothing to save."""


def run_search(rounds: Rounds, coordinator: Any, name: str, thread: Executor) -> None:
    """Run the rounds under Tune. `name` is the coordinator's, by which trials find it."""

    def title(trial: Any) -> str:
        return f"{' vs '.join(map(slug, trial.config['pair']))}, round {trial.config['round']}"

    searcher = RoundSearcher(rounds, coordinator, thread)
    with tempfile.TemporaryDirectory(prefix="raydist-tune-") as scratch:
        tune.Tuner(
            RoundTrial,
            param_space={"coordinator": name, "node": ray.util.get_node_ip_address()},
            tune_config=tune.TuneConfig(
                search_alg=searcher,
                num_samples=-1,
                # The lab works on a whole round at once. With more trials at a time, Tune would
                # keep discarding their actors, and start a process for most of them.
                max_concurrent_trials=1,
                reuse_actors=True,
                trial_name_creator=title,
                trial_dirname_creator=lambda trial: trial.trial_id,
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
