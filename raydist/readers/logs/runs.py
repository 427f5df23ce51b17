"""A finished run of raydist's, as a log."""

from dataclasses import replace
from pathlib import Path

from raydist.errors import InputError
from raydist.readers.log import Entry, Log
from raydist.readers.text import at_home
from raydist.store import open_folder
from raydist.store.records import TEMPLATE_DAY
from raydist.store.results import stored_result, transcript_of
from raydist.topics.tree import cell_for


def is_run(location: str) -> bool:
    return "://" in location or (at_home(location) / "store.sqlite").is_file()


def read_run(location: str) -> Log:
    result = stored_result(folder := open_folder(location))
    with folder.visit():
        transcript = transcript_of(result, folder)
        with folder.store() as store:
            day = store.get("round", TEMPLATE_DAY)
    if not transcript:
        raise InputError(f"{location} holds a result with no answers. Name another run.")
    log = Log(Path(folder.location), unit="question", knows_ends=True)
    log.noises = {result.shared_noise or ""}
    for number, (case, episodes) in enumerate(
        zip(transcript.cases, transcript.episodes, strict=True), 1
    ):
        question = case.question
        topic = cell_for(transcript.tree, question.topics) or None
        given = replace(question, topics=(), topic=topic, purpose="given", choices=None)
        for model, samples in episodes.items():
            for n, each in enumerate(samples):
                if not each.answer.is_missing:
                    whole = replace(each, columns={**case.columns, **each.columns})
                    entry = Entry(number, model, given, each.steps[-1], f"{n:>6}")
                    log.entries.append(entry._replace(columns=whole.columns, episode=whole))
    for model in result.usage:  # Those that were live.
        log.sampled_with(model, result.settings)
        log.days[model].update(result.answered_on.get(model) or filter(None, [day]))
    return log
