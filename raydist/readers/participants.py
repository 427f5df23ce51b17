"""Choosing the models of a study's saved answers from their files, and labelling them."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from raydist.errors import InputError, suggest
from raydist.readers.layout import Reading
from raydist.readers.log import Log
from raydist.readers.logs import read_log


class SavedModel(NamedTuple):
    """A model as `saved:FILE` names it. With no `model`, it stands for all of the file's."""

    file: str
    model: str | None = None
    label: str | None = None


class Participant(NamedTuple):
    """One model of a log."""

    log: Log
    model: str
    given_as: SavedModel | None = None
    """None for one that came by `--answers`."""


Participants = dict[str, Participant | None]
"""A study's models by label, in order. A live one is None."""


def from_answer_files(files: Sequence[str], names: Sequence[str], reading: Reading) -> Participants:
    """The models of `--answers`: those that have these `names`, or else all of them."""
    found = _models_in([read_log(file, reading, names) for file in dict.fromkeys(files)])
    labelled = dict(zip(_labels(found), found, strict=True))
    chosen = [_checked(name, list(labelled), " and ".join(files)) for name in names]
    found = [labelled[label] for label in dict.fromkeys(chosen)] or found
    return dict(zip(_labels(found), found, strict=True))


def from_saved_models(given: Sequence[SavedModel | str], reading: Reading) -> Participants:
    """The models that are `given` as `saved:FILE`, in their places among live ones' labels."""
    saved = [each for each in given if isinstance(each, SavedModel)]
    logs, found = dict[str, Log](), list[Participant | str]()
    for each in given:
        if isinstance(each, str):
            found.append(each)
            continue
        if each.file not in logs:
            names = [other.model for other in saved if other.file == each.file]
            wanted = [name for name in names if name] if all(names) else []
            logs[each.file] = read_log(each.file, reading, wanted, is_traffic=True)
        models = [participant.model for participant in _models_in([logs[each.file]])]
        models = [_checked(each.model, models, each.file)] if each.model else models
        if each.label and len(models) > 1:
            raise InputError(
                f"{each.file} has several models ({', '.join(models[:10])}), and one label. Add "
                ",model=NAME."
            )
        found += [Participant(logs[each.file], model, each) for model in models]
    labelled = zip(_labels(found), found, strict=True)
    return {label: None if isinstance(each, str) else each for label, each in labelled}


def check_number(participants: Participants, study: str) -> None:
    """Raise unless there are as many models as the study takes."""
    saved, fewest = [*filter(None, participants.values())], 1 if study == "score" else 2
    files = ", ".join(dict.fromkeys(str(each.log.path) for each in saved))
    held = list(dict.fromkeys(model for each in saved for model in each.log.models))
    if len(participants) < fewest and len(held) < fewest:
        raise InputError(
            f"{files} has answers from {len(held)} model. It takes at least two: add another model "
            "or file, or name this one's column of models with --column model=NAME."
        )
    if len(participants) < fewest or (study == "compare" and len(participants) != 2):
        how = "Add ,model=NAME for one of those" if saved[0].given_as else "Name two of those"
        raise InputError(
            f"{study} takes two models. {how} in {files} ({', '.join(held[:10])}), or use "
            "`raydist rank`. If those are columns, and one has the answers, give --column "
            "answer=NAME."
        )


def _models_in(logs: Sequence[Log]) -> list[Participant]:
    if empty := [log.path for log in logs if not log.models]:
        raise InputError(
            f"{empty[0]} has no answers. If it holds questions, give it as --questions."
        )
    return [Participant(log, model) for log in logs for model in log.models]


def _checked(name: str, models: Sequence[str], files: str) -> str:
    if name not in models:
        raise InputError(f"{files} has no model {name!r}. {suggest(name, models)}")
    return name


def _labels(members: Sequence[Participant | str]) -> list[str]:
    """Each one's label. A saved model has its name in its file, and namesakes add their files."""
    given = [
        m.given_as.label if isinstance(m, Participant) and m.given_as else None for m in members
    ]
    names = [
        label or (member.model if isinstance(member, Participant) else member)
        for member, label in zip(members, given, strict=True)
    ]
    if repeated := [label for label, count in Counter(filter(None, given)).items() if count > 1]:
        raise InputError(f"Two models have the label {repeated[0]!r}. Give each its own.")
    labels: list[str] = []
    for member, name, label in zip(members, names, given, strict=True):
        if isinstance(member, Participant) and names.count(name) > 1 and not label:
            rivals = (m for m, n in zip(members, names, strict=True) if n == name)
            stems = [rival.log.name for rival in rivals if isinstance(rival, Participant)]
            mark = (
                member.log.name
                if len(set(stems)) == len(stems)
                else member.log.path.absolute().parent.name
            )
            name = f"{name} ({mark if len(stems) > 1 else 'saved'})"
        labels.append(f"{name} #{len(labels) + 1}" if name in labels else name)
    return labels
