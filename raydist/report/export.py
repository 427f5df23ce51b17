"""A run's questions, answers and distances as tables, and its blinded sheet."""

import io
import random
import re
from collections.abc import Iterable, Sequence
from itertools import combinations

import polars as pl

from raydist.dialogue import OPTIONS, Answer, Question, to_json
from raydist.keys import seed_of
from raydist.readers.blinding import seal
from raydist.readers.delimited import FORMULA
from raydist.store.transcript import Transcript
from raydist.topics.labels import cell_for

FORMATS = {".csv": "csv", ".jsonl": "jsonl", ".parquet": "parquet"}
_ANSWERS = "question_id topic question gold model sample answer unanswered cut_off"
_ALL_PAIRS_UP_TO = 6  # Models.
_TYPES = {"sample": pl.Int64, "cut_off": pl.Boolean, "distance": pl.Float64}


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
        text = pl.col(pl.String).str.replace(f"^({FORMULA.pattern})", "'$1")
        frame.with_columns(text).write_csv(file, include_bom=True)
    return file.getvalue()


def tables(transcript: Transcript, shared_noise: str | None) -> dict[str, pl.DataFrame]:
    """`shared_noise` names a coupled run's noise, so that `--answers` reads it as coupled too."""
    tree = transcript.tree
    rows = [(r.question, cell_for(tree, r.question.topics) or None, r) for r in transcript.rows]
    marks = {"shared_noise": pl.lit(shared_noise)} if shared_noise else {}
    sent = [_sent(question) for question, *_ in rows]
    more = [name for name in ("messages", *OPTIONS) if any(name in each for each in sent)]
    cells = [[each.get(name) for name in more] for each in sent]
    called = any(a.calls for *_, r in rows for samples in r.answers.values() for a in samples)
    answers = frame_of(
        " ".join([_ANSWERS, "tool_calls", *more]),
        (
            (q.id, topic, q.text, q.gold, model, sample, *_given(answer), *own)
            for (q, topic, row), own in zip(rows, cells, strict=True)
            for model, samples in row.answers.items()
            for sample, answer in enumerate(samples)
        ),
    )
    return {
        "questions": frame_of(
            " ".join(["question_id topic purpose question gold", *more]),
            (
                (q.id, topic, q.purpose, q.text, q.gold, *own)
                for (q, topic, _), own in zip(rows, cells, strict=True)
            ),
        ),
        "answers": answers.drop([] if called or "tools" in more else "tool_calls").with_columns(
            **marks
        ),
        "distances": frame_of(
            "question_id model_a model_b distance",
            ((q.id, *distance) for q, _, row in rows for distance in row.distances),
        ),
    }


def _sent(question: Question) -> dict[str, str]:
    """The cells that a question needs beside its text."""
    if question.is_plain:
        return {}
    options = {name: value for name in OPTIONS if (value := question.option(name)) is not None}
    parts = {"messages": [message.to_dict() for message in question.messages]} | options
    return {name: part if isinstance(part, str) else to_json(part) for name, part in parts.items()}


def _given(answer: Answer) -> tuple[object, ...]:
    calls = to_json(answer.tool_calls) if answer.calls else None
    return answer.prose, answer.unanswered, answer.cut_off, calls


def blinded_sheet(transcript: Transcript, key: str) -> pl.DataFrame:
    """Pairs of answers for people to judge, shuffled so that any first few are a fair sample."""
    rng, rows = random.Random(seed_of("sheet", key)), []
    for question, answers, _ in transcript.rows:
        # A spreadsheet would turn 007 into 7, and 3-1 into a date.
        id = (
            question.id
            if re.fullmatch(r"[qQ]\d+|[1-9]\d{0,9}", question.id)
            else f"id {question.id}"
        )
        texts = {model: each[0].text for model, each in answers.items() if each[0].text}
        models = rng.sample(list(texts), len(texts))
        few = len(models) <= _ALL_PAIRS_UP_TO
        for a, b in (
            combinations(models, 2) if few else zip(models[::2], models[1::2], strict=False)
        ):
            rows.append((id, question.in_full, texts[a], texts[b], None, seal(id, a, b)))
    rng.shuffle(rows)
    return frame_of("question_id question answer_a answer_b winner seal", rows)
