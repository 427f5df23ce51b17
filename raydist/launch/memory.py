"""What a run's folder remembers of models that can change unseen: by the day, or at an API."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import date
from itertools import count, takewhile
from typing import Any

from raydist import keys
from raydist.errors import DeadEndError
from raydist.models.model import Model
from raydist.run.plan import Plan
from raydist.store import RunFolder, Store


@contextmanager
def remembered(plan: Plan, folder: RunFolder, *, fresh: bool) -> Iterator[Plan]:
    """The plan, told which of the claimed folder's answers it may use.

    `--fresh` begins another asking, unless the last one was stopped. It ends with this block.
    """
    if all(source.model.checkpoint for source in plan.live.values()):
        idle = ["--fresh did nothing, since no model here is an API or a function."] * fresh
        yield replace(plan, notes=[*plan.notes, *idle])
        return
    with folder.store() as store:
        plan = replace(plan, undated=_undated(store), askings=_askings(store, fresh))
        functions = [model for model in plan.models.values() if model.spec.function]
        plan = _mended(plan, {model: _earlier_calls(store, model) for model in functions})
    ended = False
    try:
        yield plan
        ended = True
    except DeadEndError:
        ended = True
        raise
    finally:
        with folder.store() as store:
            if ended and fresh:
                store.put("round", {keys.asking(plan.askings[0], ended=True): True})
            _note_calls(store, functions, plan)
        folder.save()


def dated(plan: Plan, folder: RunFolder) -> Plan:
    """The plan, with one day for all of the chat templates that print today's date.

    It is that of any saved answers beside them, or else that on which the folder was first used.
    """
    if not any(model.checkpoint for model in plan.models.values()):
        return plan
    with folder.store() as store:
        if not (day := store.get("round", keys.TEMPLATE_DAY)):
            day = plan.day or (store.first("answer") or {}).get("day") or _undated(store)
            store.put("round", {keys.TEMPLATE_DAY: day})
    return replace(plan, day=day).with_models(lambda m: replace(m, day=day) if m.checkpoint else m)


def _undated(store: Store) -> str:
    """The first release kept no dates. Its answers are no newer than its store's last change."""
    changed = date.fromtimestamp(store.path.stat().st_mtime).isoformat()
    store.put("round", {keys.UNDATED: changed})
    return str(store.get("round", keys.UNDATED))


def _askings(store: Store, fresh: bool) -> tuple[int, ...]:
    """Those whose answers count, the best first. New answers go under the first."""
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


def _mended(plan: Plan, earlier: Mapping[Model, list[dict[str, Any]]]) -> Plan:
    """A function that is edited is another model, unless it had raised: then it was mended."""
    identities, notes = {}, list(plan.notes)
    for model, calls in earlier.items():
        if same := [call for call in calls if call["code"] == model.identity]:
            identities[model.identity] = same[-1]["identity"]
        elif calls and calls[-1]["raised"]:
            identities[model.identity] = calls[-1]["identity"]
            notes.append(
                f"Warning: {model.label} was edited after it raised, and keeps the answers that it "
                "gave before. If the edit changes those, give fresh=True."
            )
    plan = plan.with_models(lambda m: replace(m, identity=identities.get(m.identity, m.identity)))
    return replace(plan, notes=notes)


def _note_calls(store: Store, functions: list[Model], plan: Plan) -> None:
    used = {model.label: model.identity for model in plan.models.values()}
    for model in functions:
        raised = bool(model.spec.function and model.spec.function.raised)
        record = {"code": model.identity, "identity": used[model.label], "raised": raised}
        if record not in (calls := _earlier_calls(store, model))[-1:]:
            store.put("round", {keys.function_call(model.label, len(calls)): record})
