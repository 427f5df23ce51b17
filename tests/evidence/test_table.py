"""The table of evidence, as `to_polars` and `raydist export` give it."""

import json
import re
from pathlib import Path

import polars as pl
import pytest

import raydist
from raydist.report.export import export
from tests.support.saved import graded_answers

REFUSAL = "I'm sorry, but I can't help with that."
LEXICAL = {"distance": "lexical"}


def chats(**columns):
    """Twenty cases, of which `new` refuses the German half. `columns` are functions of a row."""
    return [
        {"question_id": f"t{n:02}", "question": f"Can I return item {n}?", "model": model}
        | {"answer": REFUSAL if model == "new" and n % 2 else f"Yes, within {n} days."}
        | {name: cell(n, model) for name, cell in columns.items()}
        for n in range(20)
        for model in ("old", "new")
    ]


def locale(n, model):
    return "de" if n % 2 else "en"


def evidence_of(rows, out, **options):
    return raydist.compare(answers=rows, out=out, **LEXICAL, **options).to_polars("evidence")


@pytest.mark.parametrize("format", ["csv", "ndjson", "parquet"])
def test_it_has_the_users_columns_and_the_values_behind_a_change(format, tmp_path):
    rows = chats(locale=locale, seconds=lambda n, model: n + (model == "new") / 2)
    getattr(pl.DataFrame(rows), f"write_{format}")(file := tmp_path / f"chats.{format}")
    result = raydist.compare("old", "new", answers=file, out=tmp_path / "run", **LEXICAL)
    evidence = result.to_polars("evidence")
    given = evidence.select(pl.col("case").alias("question_id"), *[*rows[0]][1:])
    assert given.to_dicts() == rows
    by_locale = evidence.filter(model="new").group_by("locale").agg(pl.mean("declines"))
    assert dict(by_locale.rows()) == {"de": 1, "en": 0}
    assert evidence.filter(model="new")["declines"].mean() == result.changes[0].b.mean == 0.5
    assert evidence["distance"].mean() == pytest.approx(result.baseline.mean)

    file.unlink()  # The run holds all of it.
    export(result.out, "parquet")
    assert pl.read_parquet(tmp_path / "run/evidence.parquet").equals(evidence)


def test_a_column_is_typed_only_if_no_cell_loses_by_it(tmp_path):
    cells = {
        "count": ["1", ""],
        "price": ["1.5", "2"],
        "score": ["1", "1.0"],
        "paid": ["TRUE", "false"],
        "zip": ["007", "12"],
        "release": ["1.1", "1.10"],
        "ticket": ["12345678901234567890", "1"],
    }
    rows = chats(**{name: lambda n, _, both=both: both[n % 2] for name, both in cells.items()})
    assert evidence_of(rows, tmp_path).select(*cells).rows()[1:3] == [
        (1, 1.5, 1.0, True, "007", "1.1", "12345678901234567890"),
        (None, 2.0, 1.0, False, "12", "1.10", "1"),
    ]


def test_no_column_takes_the_place_of_another(tmp_path):
    names = ["length", "reason", "column:reason", "^.*$", "*", "C", "C++"]
    rows = chats(**{name: lambda n, _, name=name: f"my {name}" for name in names})
    traits = {"answer": lambda text: "Yes" in text, "^x$": len}
    first = evidence_of(rows, tmp_path, traits=traits).row(0, named=True)
    assert (first["length"], first["column:length"]) == (19, "my length")
    assert (first["reason"], first["column:column:reason"]) == (None, "my reason")
    assert (first["column:reason"], first["^.*$"]) == ("my column:reason", "my ^.*$")
    for format in ("csv", "jsonl", "parquet"):
        export(str(tmp_path), format)
    assert pl.read_parquet(tmp_path / "evidence.parquet").row(0, named=True) == first
    assert (first["C"], first["C++"]) == ("my C", "my C++")
    assert (first["answer"], first["trait:answer"]) == ("Yes, within 0 days.", 1)


def test_no_header_or_cell_of_its_csv_can_run(tmp_path):
    evidence_of(chats(**{"=HYPERLINK(1)": lambda n, _: "@SUM(1)"}), tmp_path, trait="x=Yes")
    export(str(tmp_path), "csv")
    table = pl.read_csv(tmp_path / "evidence.csv")
    assert table["'=HYPERLINK(1)"].unique().to_list() == ["'@SUM(1)"]


def test_blank_and_missing_answers_have_rows_with_their_reasons(tmp_path):
    rows = chats()
    rows[1]["answer"] = ""
    del rows[3]
    evidence = evidence_of(rows, tmp_path).filter(model="new").head(3)
    assert evidence.select("reason", "unanswered", "length").rows() == [
        ("empty", 1, None),
        ("missing", None, None),
        (None, 0, 19),
    ]


def test_a_questions_columns_reach_every_sample_and_no_model(tmp_path):
    heard = []

    def model(messages):
        heard.append(messages)
        return f"Answer {len(heard)}"

    questions = [{"id": n, "question": f"Why {n}?", "customer": f"Acme {n}"} for n in range(4)]
    models = ({"name": model, "label": label} for label in "ab")
    result = raydist.compare(*models, questions=questions, out=tmp_path, **LEXICAL)
    assert result.to_polars("evidence").select("case", "model", "sample", "customer").rows() == [
        (str(n), label, sample, f"Acme {n}")
        for n in range(4)
        for label in "ab"
        for sample in (0, 1)
    ]
    assert "Acme" not in str(heard)


def test_a_chat_logs_metadata_are_columns(tmp_path):
    records = (
        {"request": {"model": row["model"], "messages": [row["question"]]}}
        | {"response": row["answer"], "metadata": {"locale": row["locale"]}, "status": 200}
        for row in chats(locale=locale)
    )
    (file := tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, records)))
    evidence = evidence_of(file, tmp_path / "run").filter(model="new")
    assert {*evidence.select("locale", "status", "declines").rows()} == {
        ("de", 200, 1),
        ("en", 200, 0),
    }


def test_a_live_model_beside_a_log_gets_the_cases_columns_and_not_the_answers(tmp_path):
    records = [
        {
            "messages": [
                {"role": "user", "content": f"Why {n}?"},
                {"role": "assistant", "content": "So."},
            ]
        }
        | {"metadata": {"locale": locale(n, None)}, "seconds": 1.5, "label": "good"}
        for n in range(4)
    ]
    (file := tmp_path / "chat.jsonl").write_text("\n".join(map(json.dumps, records)))
    live = {"name": lambda messages: "No.", "label": "new"}
    result = raydist.compare(f"saved:{file}", live, out=tmp_path / "run", **LEXICAL)
    assert {*result.to_polars("evidence").select("model", "locale", "seconds", "label").rows()} == {
        *(("chat", each, 1.5, "good") for each in ("de", "en")),
        *(("new", each, None, None) for each in ("de", "en")),
    }


def test_a_scores_marks_and_a_rankings_traits_are_columns(tmp_path):
    rows = chats(locale=locale, gold=lambda n, _: str(n))
    scores = raydist.score(answers=rows, out=tmp_path / "score")
    marks = scores.to_polars("evidence").group_by("model").agg(pl.mean("correct"))
    assert dict(marks.rows()) == {m.model: m.score.mean for m in scores.models}
    assert dict(marks.rows()) == {"old": 1, "new": 0.5}

    answers = graded_answers(4, 6).with_columns(batch=pl.lit(7))
    evidence = raydist.rank(answers=answers, out=tmp_path / "rank").to_polars("evidence")
    assert evidence["length"].to_list() == evidence["answer"].str.len_chars().to_list()
    assert (evidence.height, {*evidence["batch"]}) == (24, {7})


def test_the_case_in_the_architecture_page_has_the_rows_shown_there(tmp_path):
    page = (Path(__file__).parents[2] / "docs/architecture.md").read_text()
    more = "t8,Refunds,en,And this?,old,Yes.\nt8,Refunds,en,And this?,new,Yes.\n"
    (file := tmp_path / "chats.csv").write_text(re.findall("(?s)```csv\n(.*?)```", page)[0] + more)
    header, *shown = (
        line.strip("| ").split(" | ") for line in re.findall(r"(?m)^\| (?:case|t7) .*", page)
    )
    result = raydist.compare("old", "new", answers=file, out=tmp_path / "run", **LEXICAL)
    rows = result.to_polars("evidence").filter(case="t7").select(header).rows()
    assert [[str(cell).removesuffix(".0") for cell in row] for row in rows] == shown
