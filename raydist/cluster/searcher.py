"""The search under Ray Tune: one Tuner, one Searcher, and a trial for each round."""

import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import ray
from ray import tune
from ray.tune.logger import JsonLoggerCallback
from ray.tune.search import Searcher

from raydist.cluster.client import coordinator_name
from raydist.cluster.trial import RoundTrial, reported, topics_of
from raydist.lab.handover import Handover
from raydist.lab.rounds import Round, Rounds
from raydist.lab.scheduler import slug
from raydist.lab.workers import Measurements
from raydist.store import RunFolder

_MOST_TRIALS, _TOPICS_IN_A_NAME = 2, 3
_HEARTBEAT = 0.2  # Seconds.


class RoundSearcher(Searcher):  # type: ignore[misc]
    """Asks the strategies for rounds, makes a trial of each, and tells them what it measured.

    The driver's lab finishes any round that is partly done, after a resume or a trial's death.
    """

    def __init__(self, rounds: Rounds, coordinator: Any, first: dict[Any, Round]) -> None:
        """The `first` rounds are by the futures of their handovers."""
        super().__init__()
        self._rounds, self._lab, self._coordinator = rounds, rounds.lab, coordinator
        self._background = rounds.lab.workers.background
        self._writing: dict[Future[Handover | None], Round] = first
        self._in_trials: dict[str, Round] = {}
        self._in_the_lab: dict[Future[Any], Round] = {}

    def suggest(self, trial_id: str) -> Any:
        with self._failure_noted():
            while not (self._rounds.is_finished or self._background.failure):
                if config := self._next_trial(trial_id):
                    return config
                if self._in_trials:
                    return None
                # With no trial running, Tune would sleep for a second after each None.
                wait([*self._writing, *self._in_the_lab], _HEARTBEAT, FIRST_COMPLETED)
        return Searcher.FINISHED

    def on_trial_result(self, trial_id: str, result: dict[str, Any]) -> None:
        self._lab.keep(result["records"])

    def on_trial_complete(
        self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False
    ) -> None:
        round = self._in_trials.pop(trial_id)
        if self._background.failure:
            return
        with self._failure_noted():
            begun = self._rounds.begin(round)  # It finds the trial's answers, and counts them.
            if error or not result or "measured" not in result:
                self._in_the_lab[begun] = round
                return
            self._lab.finish(begun)
            self._tell(round, reported(round, result["measured"]), f": {result['distance']:z.3f}")

    def _next_trial(self, trial_id: str) -> dict[str, Any] | None:
        """Ask for any new rounds, and give the config of one whose questions are written."""
        for begun in [each for each in self._in_the_lab if each.done()]:
            self._tell(self._in_the_lab.pop(begun), self._lab.finish(begun))
        self._writing |= self._rounds.handovers()
        for written in [each for each in self._writing if each.done()]:
            round = self._writing.pop(written)
            if handover := written.result():
                self._in_trials[trial_id] = round
                # Tune keeps a config in its files, so that holds only what people read.
                ray.get(self._coordinator.hold.remote(_name(round), [ray.put((round, handover))]))
                return _config(round)
            self._in_the_lab[self._rounds.begin(round)] = round
        return None

    @contextmanager
    def _failure_noted(self) -> Iterator[None]:
        """Tune would end its trials at an exception, and lose the replies on their way to them."""
        try:
            yield
        except BaseException as error:
            self._background.fail(error)

    def _tell(self, round: Round, found: Measurements, shown: str = "") -> None:
        """Tell the strategies. The task's name shows the distance on the dashboard."""
        self._rounds.tell(round, found)
        name = _name(round)
        self._coordinator.forget.options(name=name + shown).remote(name)

    def __getstate__(self) -> dict[str, Any]:
        """Tune pickles its searcher. Runs resume from the store, so there is nothing to keep."""
        return {}

    def save(self, checkpoint_path: str) -> None:
        """See `__getstate__`."""


def _topics(round: Round) -> list[str]:
    return [*dict.fromkeys(map(topics_of, round.job.questions))]


def _name(round: Round) -> str:
    """The pairs that proposed it, its number, and its first topics, which are the likeliest."""
    pairs = "; ".join(" vs ".join(map(slug, share.pair)) for share in round.shares)
    topics = _topics(round)
    more = f" and {len(topics) - _TOPICS_IN_A_NAME} more" if topics[_TOPICS_IN_A_NAME:] else ""
    return f"{pairs}, round {round.number}, on {', '.join(topics[:_TOPICS_IN_A_NAME])}{more}"


def _config(round: Round) -> dict[str, Any]:
    shown = {"pairs": [[*share.pair] for share in round.shares], "topics": _topics(round)}
    return {"name": _name(round), "round": round.number, **shown}


class _LastResults(JsonLoggerCallback):  # type: ignore[misc]
    """A trial's earlier results only carry answers to the store."""

    def log_trial_result(self, iteration: int, trial: Any, result: dict[str, Any]) -> None:
        if result["done"]:
            super().log_trial_result(iteration, trial, result)


class _Stopper(tune.Stopper):  # type: ignore[misc]
    def __init__(self, is_given_up: Callable[[], bool]) -> None:
        self.stop_all = is_given_up

    def __call__(self, trial_id: str, result: dict[str, Any]) -> bool:
        return False

    def __getstate__(self) -> dict[str, Any]:
        return {}


def run_search(
    searcher: RoundSearcher,
    run: str,
    cpus: float,
    folder: RunFolder,
    is_given_up: Callable[[], bool],
) -> None:
    """Run the search with trials of so many `cpus`, and keep Tune's results in the `folder`."""
    # Tune refuses a trial that asks for nothing.
    needs = {"CPU": cpus} if cpus else {f"node:{ray.util.get_node_ip_address()}": 0.001}
    with tempfile.TemporaryDirectory(prefix="raydist-tune-") as scratch:
        trials = tune.Tuner(
            RoundTrial,
            param_space={"coordinator": coordinator_name(run), "needs": [*needs.items()]},
            tune_config=tune.TuneConfig(
                search_alg=searcher,
                num_samples=-1,
                max_concurrent_trials=_MOST_TRIALS,
                reuse_actors=True,
                trial_name_creator=lambda trial: trial.config["name"],
                trial_dirname_creator=lambda trial: trial.trial_id,
            ),
            run_config=tune.RunConfig(
                name=time.strftime("search-%Y%m%d-%H%M%S"),
                storage_path=scratch,
                verbose=0,
                callbacks=[_LastResults()],
                stop=_Stopper(is_given_up),
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            ),
        ).fit()
        for path in Path(scratch).rglob("*.json") if len(trials) else ():
            folder.write(f"tune/{path.relative_to(scratch).as_posix()}", path.read_bytes())
