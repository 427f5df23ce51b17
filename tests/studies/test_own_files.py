"""Comparing saved answers, the gate, `report` and `export`: all that needs no Ray."""

import csv
import json
import random
import shlex
from dataclasses import replace

import polars as pl
import pytest

import raydist
from benchmarks.simulated import SimulatedLab, findings
from raydist.cases import Case
from raydist.cli import main
from raydist.dialogue import Question
from raydist.distances.estimators import Measurement
from raydist.evidence.roles import Proof
from raydist.evidence.table import Evidence
from raydist.stats.intervals import floor_of, span_of
from raydist.studies.compare.roles import split_roles
from raydist.topics.tree import Node, TopicTree
from tests.support.saved import HOSTILE, help_desk


def run(capsys, *arguments):
    with pytest.raises(SystemExit) as ended:
        main(list(map(str, arguments)))
    return ended.value.code, *capsys.readouterr()


@pytest.fixture
def options(tmp_path):
    return {"answers": help_desk(tmp_path), "distance": "lexical", "out": tmp_path / "run"}


def test_a_theme_is_confirmed_on_questions_that_did_not_nominate_it(options):
    result = raydist.compare(**options)
    theme = result.themes[0]
    assert (result.verdict, theme.name, theme.confirmed) == ("differ_by_topic", "Refunds", True)
    assert (theme.distance.n, result.baseline.n, result.measure.estimator) == (12, 80, "raw")
    assert "on Refunds" in result.summary


def test_nothing_stands_out_of_noise():
    tree, rng = TopicTree(Node(name, name, None) for name in "abcdefgh"), random.Random(0)
    cases = [Case(Question(topics=(topic,))) for topic in "abcdefgh" * 10]

    def alarm(seed):
        measured = [{("a", "b"): Measurement(rng.random())} for _ in cases]
        evidence = Evidence(tree, "ab", cases, [{}] * len(cases), measured)
        roles = replace(split_roles(SimulatedLab(None, seed).plan, evidence), proof=Proof.DISTANCE)
        return any(theme.confirmed for theme in findings(evidence, roles, seed))

    assert sum(map(alarm, range(150))) <= 8


def test_a_taxonomy_adds_parents_and_include_keeps_a_part(options, tmp_path):
    (tree := tmp_path / "tree.txt").write_text("Money\n  Refunds\n  Plans\n  Tax\nAccess\n  login")
    result = raydist.compare(topics=tree, **options)
    assert result.themes[0].id == "Refunds"
    assert any("stand by themselves: " in note for note in result.notes)
    assert raydist.compare(topics=tree, include="Money", **options).baseline.n == 40


@pytest.mark.model
def test_questions_with_no_topic_go_under_the_nearest(tmp_path):
    asked = ["How do I bake rye bread?", "Who won the tennis final?", "How long do I boil an egg?"]
    rows = [{"model": m, "question": q, "answer": m} for q in asked for m in "ab"]
    pl.DataFrame(rows).write_csv(tmp_path / "a.csv")
    (tmp_path / "t.txt").write_text("Cooking\nSport")
    result = raydist.compare(
        answers=tmp_path / "a.csv", topics=tmp_path / "t.txt", distance="lexical", out=tmp_path
    )
    found = {example.question: example.topics[0].name for example in result.examples}
    assert [found[q] for q in asked] == ["Cooking", "Sport", "Cooking"]


def test_samples_give_the_excess_and_two_models_are_picked_by_name(tmp_path):
    rng = random.Random(0)
    rows = [
        {"model": m, "question_id": q, "sample": s, "answer": " ".join(rng.sample("abcdef", 3))}
        for m in ("llama3:8b", "x,y", "other")
        for q in range(60)
        for s in range(2)
    ]
    pl.DataFrame(rows).write_csv(file := tmp_path / "a.csv")
    with pytest.raises(raydist.InputError, match="Name two"):
        raydist.compare(answers=file, out=tmp_path)
    result = raydist.compare("llama3:8b", "x,y", answers=file, distance="lexical", out=tmp_path)
    assert (result.measure.estimator, result.verdict) == ("excess", "no_difference_found")


def test_a_question_under_many_ids_is_one_question(options):
    rows = pl.read_csv(options["answers"]).with_columns(question_id=pl.int_range(160) // 2)
    one = pl.when(pl.col("topic") == "Refunds").then(pl.lit("Why?")).otherwise("question")
    rows.with_columns(question=one).write_csv(options["answers"])
    result = raydist.compare(**options)
    assert (result.baseline.n, result.verdict) == (61, "differ_evenly")


@pytest.mark.parametrize(("questions", "zeros"), [(10, 0.1), (40, 0.03), (200, 0.5)])
def test_the_gate_seldom_fails_at_the_true_mean(questions, zeros):
    rng = random.Random(0)

    def fails():
        values = [rng.gauss(0.8, 0.04) * (rng.random() > zeros) for _ in range(questions)]
        return floor_of({"": values}, span_of(values), 1).value > 0.8 * (1 - zeros)

    assert sum(fails() for _ in range(400)) <= 28


def test_another_study_in_the_folder_keeps_the_earlier_report(options):
    raydist.compare(**options)
    page = (options["out"] / "report.html").read_text()
    raydist.rank(**options)
    assert (options["out"] / "report-compare.html").read_text() == page


def test_the_gate_and_the_command_that_runs_it_again(options, capsys):
    result = raydist.compare(fail_above=0.99, **options)
    theme, floor = result.themes[0], result.floor.value
    assert result.baseline.high < floor < theme.distance.mean
    command = shlex.split(result.command)[1:]
    assert run(capsys, *command)[0] == 0
    code, out, err = run(capsys, *command, "--fail-above", floor - 0.01, "--json")
    assert (code, json.loads(out)["gate"]["crossed"], "Refunds" in err) == (3, True, True)
    assert run(capsys, *command, "--fail-above", floor + 0.01)[0] == 0
    assert raydist.rank(fail_above=0, **options).gate.crossed


@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet"])
def test_an_export_reads_back_as_the_same_study(options, capsys, format):
    first, out = raydist.compare(**options), options["out"]
    options["answers"].unlink()
    assert run(capsys, "export", out, "--format", format)[0] == 0
    read = {"csv": pl.read_csv, "jsonl": pl.read_ndjson, "parquet": pl.read_parquet}[format]
    assert read(out / f"distances.{format}")["distance"].mean() == pytest.approx(
        first.baseline.mean
    )
    assert read(out / f"questions.{format}").height == 80
    again = raydist.compare(**options | {"answers": out / f"answers.{format}"})
    assert (again.baseline, again.themes, again.examples) == (
        first.baseline,
        first.themes,
        first.examples,
    )


def test_the_blinded_sheet_names_no_model_runs_no_formula_and_reads_back(options, capsys, tmp_path):
    raydist.compare(**options)
    run(capsys, "export", out := options["out"])
    text = (out / "blinded.csv").read_text("utf-8-sig")
    assert "full-size" not in text
    rows = list(csv.DictReader(text.splitlines(keepends=True)))
    assert not any(cell.startswith(tuple("=+-@")) for row in rows for cell in row.values())
    sides = [side for row in rows for side in "ab" if "almanac" in row[f"answer_{side}"]]
    assert 4 < sides.count("a") < 16
    for row in rows:
        lost = [side for side in "ab" if "almanac" in row[f"answer_{side}"]]
        row["winner"] = {"a": "B", "b": "A"}[lost[0]] if lost else "tie"
    pl.DataFrame(rows[::-1]).write_csv(out / "blinded.csv", separator=";")

    assert "blinded-2.csv" in run(capsys, "export", out)[1]
    mailed = (out / "blinded.csv").rename(tmp_path / "from a colleague.csv")
    (pair,) = raydist.winrate(verdicts=mailed, out=tmp_path / "verdicts").pairs
    assert (pair.b, pair.wins, pair.ties, pair.losses) == ("full-size", 0, 60, 20)
    mailed.write_text(mailed.read_text().replace(rows[0]["seal"], rows[1]["seal"]))
    with pytest.raises(raydist.InputError, match="seal is damaged"):
        raydist.winrate(verdicts=mailed, out=tmp_path / "verdicts")


def test_a_stored_run_is_rendered_again(options, capsys):
    result, page = raydist.compare(**options), options["out"] / "report.html"
    before = page.read_text()
    page.unlink()
    assert run(capsys, "report", options["out"], "--format", "html")[1].strip() == before.strip()
    assert page.read_text() == before
    assert json.loads(run(capsys, "report", options["out"], "--json")[1]) == result.to_dict()
    code, _, err = run(capsys, "report", options["out"] / "nowhere")
    assert (code, "finished run" in err) == (2, True)


@pytest.mark.parametrize("study", [raydist.compare, raydist.rank])
def test_text_stays_text_in_markdown(options, capsys, study):
    from markdown_it import MarkdownIt

    study(**options)
    markdown = run(capsys, "report", options["out"], "--format", "md")[1]
    page = MarkdownIt("commonmark").enable("table").render(markdown)
    assert len(markdown) < 10_000
    assert "<table>" in page
    assert not any(piece in page for piece in ("<b>", "</script>", "<a ", "<img", "<em>", "\x1b"))
    assert "cheap &lt;b&gt;|*x* [a](b) @\u2060all" in page
    assert study is raydist.rank or HOSTILE[:8].replace("<", "&lt;") in page
