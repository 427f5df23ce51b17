"""What a run's folder remembers of models that can change unseen: APIs, functions and dates."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import count, islice, product, takewhile
from typing import Any

from raydist.errors import DeadEndError
from raydist.models.model import Model
from raydist.plan import keys
from raydist.plan.pinning import PinnedModels
from raydist.plan.plan import Plan
from raydist.plan.sampling import DEFAULT_LIMITS
from raydist.store import RunFolder
from raydist.store.migrate import was_begun_trusting_temperature
from raydist.store.records import OWN_LIMIT, TEMPLATE_DAY, WRITTEN_LIMIT, Store

_ANSWERS_TO_TRY = 20


@dataclass(frozen=True)
class History:
    """The part of a plan that depends on what the run's folder holds. By default, nothing."""

    askings: tuple[int, ...] = (0,)
    """An asking is the first run, or a `--fresh`. Answers are looked for in these, in order."""
    day: str | None = None
    """The date that all of the folder's chat templates take for today's."""
    identities: Mapping[str, str] = field(default_factory=dict)
    """For a function that was edited after it raised: the identity that its answers have."""
    notes: Sequence[str] = ()
    token_limit: int | None = None
    """The default of `--max-tokens` with which the run was begun."""
    finished_on: str | None = None
    """The last day before today on which a run finished whose answers may be reused."""
    trusts_temperature: bool = False
    """The run was begun with one answer at temperature 0, unchecked, and so goes on."""

    def is_repaired(self, model: Model) -> bool:
        """Whether a function has answers from before its last edit. `--fresh` ends that."""
        return self.applied_to(model).identity != model.identity and self.askings == (0,)

    def applied_to(self, model: Model) -> Model:
        identity = self.identities.get(model.identity, model.identity)
        return replace(model, identity=identity, day=self.day if model.checkpoint else None)


@contextmanager
def recalled(
    folder: RunFolder, models: PinnedModels, saved_day: str | None, token_limit: int, *, fresh: bool
) -> Iterator[History]:
    """The history of a claimed folder, to which this run is added when the block ends.

    `--fresh` begins another asking, unless the last one was stopped. `saved_day` is the date of any
    saved answers beside the models, and `token_limit` is the default for a run that begins now.
    """
    functions = [*{m.identity: m for m in models.all if m.spec.function}.values()]
    can_change = not all(model.checkpoint for model in models.answering)
    with folder.store() as store:
        has_templates = any(model.checkpoint for model in models.all)
        day = _template_day(store, saved_day) if has_templates else saved_day
        askings = _askings(store, fresh) if can_change else (0,)
        identities, notes = _repaired(store, functions)
        trusts = can_change and askings == (0,) and was_begun_trusting_temperature(store)
        if models.compared:
            key = WRITTEN_LIMIT if models.writer else OWN_LIMIT
            store.put("round", {key: token_limit})
            token_limit = store.get("round", key)
        days = (
            {answer["day"] for answer in store.last_answers()} if can_change and not fresh else ()
        )
    finished_on = max((day for day in days if day != date.today().isoformat()), default=None)
    if fresh and not can_change:
        notes.append("--fresh asked nothing again, since no model here is an API or a function.")
    history = History(askings, day, identities, notes, token_limit, finished_on, trusts)
    has_ended = False
    try:
        yield history
        has_ended = True
    except DeadEndError:
        has_ended = True
        raise
    finally:
        if can_change:
            with folder.store() as store:
                if has_ended and fresh:
                    store.put("round", {keys.asking(askings[0], ended=True): True})
                _note_calls(store, functions, history)
            folder.save()


def _template_day(store: Store, saved_day: str | None) -> str:
    """The day of the saved answers, or else that on which the folder was first used."""
    store.put("round", {TEMPLATE_DAY: saved_day or date.today().isoformat()})
    return str(store.get("round", TEMPLATE_DAY))


def _askings(store: Store, fresh: bool) -> tuple[int, ...]:
    """The askings whose answers count, the best first. New answers go under the first."""
    begun = [*takewhile(lambda n: store.get("round", keys.asking(n)), count(1))]
    stopped = [n for n in begun[-1:] if not store.get("round", keys.asking(n, ended=True))]
    if not fresh:
        return (*(n for n in reversed(begun) if n not in stopped), 0, *stopped)
    number = stopped[0] if stopped else len(begun) + 1
    store.put("round", {keys.asking(number): date.today().isoformat()})
    return (number,)


def _earlier_calls(store: Store, model: Model) -> list[dict[str, Any]]:
    """A record of each study that called a function of this label."""
    records = (store.get("round", keys.function_call(model.label, n)) for n in count())
    return [*takewhile(bool, records)]


def _repaired(store: Store, functions: Sequence[Model]) -> tuple[dict[str, str], list[str]]:
    """The identities that functions keep, and warnings on those.

    A function that is edited is another model, unless it had raised: then the edit was a repair.
    """
    identities, notes = {}, []
    for model in functions:
        calls = _earlier_calls(store, model)
        if same := [call for call in calls if call["code"] == model.identity]:
            identities[model.identity] = same[-1]["identity"]
        elif calls and calls[-1]["raised"]:
            identities[model.identity] = calls[-1]["identity"]
            notes.append(
                f"Warning: {model.label} was edited after it raised, and keeps the answers that it "
                "gave before. If the edit changes those, give fresh=True."
            )
    return identities, notes


def _note_calls(store: Store, functions: Sequence[Model], history: History) -> None:
    """Record each function's code, the identity under which it ran, and whether it raised."""
    for model in functions:
        raised = bool(model.spec.function and model.spec.function.raised)
        used = history.applied_to(model).identity
        record = {"code": model.identity, "identity": used, "raised": raised}
        if record not in (calls := _earlier_calls(store, model))[-1:]:
            store.put("round", {keys.function_call(model.label, len(calls)): record})


def limit_in_use(store: Store, plan: Plan) -> int | None:
    """The token limit under which the store has a live model's answers to the plan's questions.

    Beside a log, the default follows the log's answers, so it could move when the log grows.
    """
    sources = {s.model.identity: s for label, s in plan.live.items() if label in plan.sources}
    stored = (answer for _, answer in store.items("answer") if answer.get("model") in sources)
    tried = [*islice(stored, _ANSWERS_TO_TRY)]
    texts, by_text = {answer.get("question") for answer in tried}, defaultdict(list)
    for question in plan.prompts() if tried else ():
        if question.text in texts:
            by_text[question.text].append(question)
    for answer in tried:
        source, alike = sources[answer["model"]], by_text[answer.get("question")]
        for question, limit, asking in product(alike, DEFAULT_LIMITS, plan.askings):
            limited = replace(source, sampling=replace(source.sampling, max_tokens=limit))
            if store.get("answer", keys.answer(answer["model"], limited.request(question), asking)):
                return limit
    return None
