"""A run's evidence as tables, its blinded sheet, and writing those into its folder."""

import io
import random
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import polars as pl

from raydist.cases import Episode
from raydist.dialogue import OPTIONS, Question, to_json
from raydist.errors import InputError
from raydist.evidence.stored import stored_evidence
from raydist.evidence.table import Evidence
from raydist.hashing import file_digest, seed_of
from raydist.readers.blinding import seal
from raydist.readers.delimited import FORMULA
from raydist.store import RunFolder, open_folder
from raydist.store.results import stored_result
from raydist.topics.tree import cell_for
from raydist.traits import COSTS, VERSION

FORMATS = {".csv": "csv", ".jsonl": "jsonl", ".parquet": "parquet"}
TABLES = ("questions", "answers", "distances", "evidence")
"""The tables that any run with answers has."""
_ANSWERS = "question_id topic question gold model sample answer unanswered cut_off"
_ALL_PAIRS_UP_TO = 6  # Models.
_IF_ANY = ("tool_calls", "whole_episode")
_TYPES = {
    **dict.fromkeys(["sample", "tokens", "retries"], pl.Int64),
    **dict.fromkeys(["distance", "latency", "cost"], pl.Float64),
    "cut_off": pl.Boolean,
}


def frame_of(columns: str, rows: Iterable[Sequence[object]]) -> pl.DataFrame:
    schema = {name: _TYPES.get(name, pl.String) for name in columns.split()}
    return pl.DataFrame(list(rows), schema=schema, orient="row")


def encoded(frame: pl.DataFrame, format: str) -> bytes:
    """A CSV file is for spreadsheets: it says that it is UTF-8, and none of its text can run."""
    file = io.BytesIO()
    if format == "parquet":
        frame.write_parquet(file)
    elif format == "jsonl":
        frame.write_ndjson(file)
    else:
        header = pl.DataFrame([frame.columns], orient="row")  # It may hold the user's text too.
        for part in (header, frame):
            inert = [_inert(column.alias(str(at))) for at, column in enumerate(part)]
            pl.DataFrame(inert).write_csv(file, include_bom=part is header, include_header=False)
    return file.getvalue()


def _inert(column: pl.Series) -> pl.Series:
    """The column, with an apostrophe before any text that a spreadsheet would run."""
    is_text = column.dtype == pl.String
    return column.str.replace(f"^({FORMULA.pattern})", "'$1") if is_text else column


def tables(evidence: Evidence, shared_noise: str | None) -> dict[str, pl.DataFrame]:
    """Each of `TABLES`. `shared_noise` names a coupled run's noise, for `--answers` to read."""
    questions = [case.question for case in evidence.cases]
    topics = [cell_for(evidence.tree, question.topics) or None for question in questions]
    sent = [*map(_sent, questions)]
    more = [name for name in ("messages", *OPTIONS) if any(name in each for each in sent)]
    cases = [
        *zip(questions, topics, ([each.get(name) for name in more] for each in sent), strict=True)
    ]
    answers = frame_of(
        " ".join([_ANSWERS, *_IF_ANY, *more]),
        (
            (q.id, topic, q.text, q.gold, model, sample, *_given(episode), *own)
            for (q, topic, own), episodes in zip(cases, evidence.episodes, strict=True)
            for model, samples in episodes.items()
            for sample, episode in enumerate(samples)
        ),
    )
    needed = ["tool_calls"] if "tools" in more else []
    answers = answers.drop(n for n in _IF_ANY if n not in needed and answers[n].is_null().all())
    if shared_noise:
        answers = answers.with_columns(shared_noise=pl.lit(shared_noise))
    return {
        "questions": frame_of(
            " ".join(["question_id topic purpose question gold", *more]),
            ((q.id, topic, q.purpose, q.text, q.gold, *own) for q, topic, own in cases),
        ),
        "answers": answers,
        "distances": frame_of(
            "question_id model_a model_b distance",
            (
                (question.id, *pair, measurement.distance)
                for question, own in zip(questions, evidence.measurements, strict=True)
                for pair, measurement in own.items()
            ),
        ),
        "evidence": evidence.table,
    }


def _sent(question: Question) -> dict[str, str]:
    """The cells that a question needs beside its text."""
    if question.is_plain:
        return {}
    options = {name: value for name in OPTIONS if (value := question.option(name)) is not None}
    parts = {"messages": [message.to_dict() for message in question.messages]} | options
    return {name: part if isinstance(part, str) else to_json(part) for name, part in parts.items()}


def _given(episode: Episode) -> tuple[object, ...]:
    """An episode's cells: its last step, and all of its steps if it has more."""
    last, is_plain = episode.steps[-1], len(episode.steps) == 1 and not episode.is_replay
    calls = to_json(last.tool_calls) if last.calls else None
    whole = None if is_plain else to_json(replace(episode, columns={}).to_record())
    return last.prose, last.unanswered, last.cut_off, calls, whole


def costs_of(evidence: Evidence) -> list[pl.Series]:
    """For the rows of `answers`: a column for each kind of cost that any has, and the versions."""
    episodes = [each for own in evidence.episodes for samples in own.values() for each in samples]
    rows = (
        (
            *map(each.total, COSTS),
            next(iter(each.versions), None),
            sum(s.retries for s in each.steps) or None,
        )
        for each in episodes
    )
    frame = frame_of(" ".join([*COSTS, VERSION, "retries"]), rows)
    return [column for column in frame if not column.is_null().all()]


def blinded_sheet(evidence: Evidence, key: str) -> pl.DataFrame:
    """Pairs of answers for people to judge, shuffled so that any first few are a fair sample."""
    rng, rows = random.Random(seed_of("sheet", key)), []
    for case, episodes in zip(evidence.cases, evidence.episodes, strict=True):
        question = case.question
        # A spreadsheet would turn 007 into 7, and 3-1 into a date.
        id = (
            question.id
            if re.fullmatch(r"[qQ]\d+|[1-9]\d{0,9}", question.id)
            else f"id {question.id}"
        )
        texts = {m: each[0].answer.text for m, each in episodes.items() if each[0].answer.text}
        models = rng.sample(list(texts), len(texts))
        few = len(models) <= _ALL_PAIRS_UP_TO
        for a, b in (
            combinations(models, 2) if few else zip(models[::2], models[1::2], strict=False)
        ):
            rows.append((id, question.in_full, texts[a], texts[b], None, seal(id, a, b)))
    rng.shuffle(rows)
    return frame_of("question_id question answer_a answer_b winner seal", rows)


def export(location: str, format: str) -> list[str]:
    """Write a run's tables and its blinded sheet. Returns a line to print for each file."""
    result = stored_result(folder := open_folder(location))
    if not result.transcript:
        raise InputError(
            f"{location} holds a result with no answers. Run the study that has them again: "
            "that costs nothing."
        )
    with folder.claim():
        if not (evidence := stored_evidence(result, folder, traits=True)):
            raise InputError(
                f"{location} lacks its store.sqlite, or this study's records in it. Copy the run's "
                "whole folder, or run the study's command again."
            )
        noise = result.shared_noise
        files = {f"{name}.{format}": frame for name, frame in tables(evidence, noise).items()}
        files["blinded.csv"] = blinded_sheet(evidence, result.transcript)
        said = []
        for name, frame in files.items():
            if frame.height:
                used = write_beside(folder, name, encoded(frame, Path(name).suffix[1:]))
                said.append(f"{folder.location}/{used}: {frame.height:,} rows")
        return said


def write_beside(
    folder: RunFolder, name: str, content: bytes, home: RunFolder | None = None
) -> str:
    """Write a file, and return its name: a new one, if someone has edited the file or put it there.

    `home` is the claimed run whose store knows which files are raydist's, if that is not `folder`.
    """
    wanted, number = Path(name), 1
    with (home or folder).store() as store:
        while (old := folder.read_if_there(name)) not in (b"", content) and not store.get(
            "file", file_digest(old)
        ):
            number += 1
            name = f"{wanted.stem}-{number}{wanted.suffix}"
        folder.write(name, content)
        store.put("file", {file_digest(content): name})
    (home or folder).save()
    return name
