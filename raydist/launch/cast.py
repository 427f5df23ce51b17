"""Who takes part in a study that has saved answers: which models of which files, and the labels."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from raydist.errors import InputError, suggest
from raydist.models.spec import ModelSpec, labels_for
from raydist.readers.log import Log
from raydist.readers.logs import read_log
from raydist.settings import Settings, as_terms


class Part(NamedTuple):
    """One model of a log."""

    log: Log
    model: str
    spec: ModelSpec | None = None
    """Its `saved:`, unless it came by `--answers`."""


def cast_of(settings: Settings) -> dict[str, Part | ModelSpec]:
    """Each model by its label, in order. A live one is its spec."""
    members = _of_answers(settings) if settings.answers else _of_specs(settings)
    cast = dict(zip(_labels(members), members, strict=True))
    fewest, saved = (
        1 if settings.study == "score" else 2,
        [m for m in members if isinstance(m, Part)],
    )
    files = ", ".join(dict.fromkeys(str(part.log.path) for part in saved))
    held = list(dict.fromkeys(model for part in saved for model in part.log.models))
    if len(cast) < fewest and len(held) < fewest:
        raise InputError(
            f"{files} has answers from {len(held)} model. It takes at least two: add another model "
            "or file, or name this one's column of models with --column model=NAME."
        )
    if len(cast) < fewest or (settings.study == "compare" and len(cast) != 2):
        how = "Name two of those" if settings.answers else "Add ,model=NAME for one of those"
        raise InputError(
            f"{settings.study} takes two models. {how} in {files} ({', '.join(held[:10])}), or use "
            "`raydist rank`. If those are columns, and one has the answers, give --column "
            "answer=NAME."
        )
    return cast


def _of_answers(settings: Settings) -> Sequence[Part]:
    names = [model.name for model in settings.models]
    files = dict.fromkeys(as_terms(settings.answers))
    parts = _parts([read_log(file, settings.readings[0], names) for file in files])
    labelled = dict(zip(_labels(parts), parts, strict=True))
    chosen = [_meant(name, list(labelled), settings.named("answers")) for name in names]
    return [labelled[label] for label in dict.fromkeys(chosen)] or parts


def _of_specs(settings: Settings) -> Sequence[Part | ModelSpec]:
    logs, members = {}, list[Part | ModelSpec]()
    for spec in settings.models:
        if not spec.kind.saved:
            members.append(spec)
            continue
        if spec.name not in logs:
            names = [other.model for other in settings.saved if other.name == spec.name]
            wanted = [name for name in names if name] if all(names) else []
            logs[spec.name] = read_log(spec.name, settings.readings[0], wanted, is_traffic=True)
        log = logs[spec.name]
        models = [part.model for part in _parts([log])]
        models = [_meant(spec.model, models, spec.name)] if spec.model else models
        if spec.label and len(models) > 1:
            raise InputError(
                f"{spec.name} has several models ({', '.join(models[:10])}), and one label. Add "
                ",model=NAME."
            )
        members += [Part(log, model, spec) for model in models]
    return members


def _parts(logs: Sequence[Log]) -> list[Part]:
    if empty := [log.path for log in logs if not log.models]:
        raise InputError(
            f"{empty[0]} has no answers. If it holds questions, give it as --questions."
        )
    return [Part(log, model) for log in logs for model in log.models]


def _meant(name: str, models: Sequence[str], files: str) -> str:
    if name not in models:
        raise InputError(f"{files} has no model {name!r}. {suggest(name, models)}")
    return name


def _labels(members: Sequence[Part | ModelSpec]) -> list[str]:
    """A saved model goes by its name in its file. Namesakes are told apart by their files."""
    live = iter(labels_for([member for member in members if isinstance(member, ModelSpec)]))
    given = [m.spec.label if isinstance(m, Part) and m.spec else None for m in members]
    names = [
        label or (member.model if isinstance(member, Part) else next(live))
        for member, label in zip(members, given, strict=True)
    ]
    if repeated := [label for label, count in Counter(filter(None, given)).items() if count > 1]:
        raise InputError(f"Two models have the label {repeated[0]!r}. Give each its own.")
    labels: list[str] = []
    for member, name, label in zip(members, names, given, strict=True):
        if isinstance(member, Part) and names.count(name) > 1 and not label:
            rivals = (m for m, n in zip(members, names, strict=True) if n == name)
            stems = [rival.log.name for rival in rivals if isinstance(rival, Part)]
            mark = member.log.name if len(set(stems)) == len(stems) else member.log.path.parent.name
            name = f"{name} ({mark if len(stems) > 1 else 'saved'})"
        labels.append(f"{name} #{len(labels) + 1}" if name in labels else name)
    return labels
