"""`score --answers` and `winrate --verdicts`, which need no Ray."""

import json

import polars as pl
import pytest

import raydist
from tests.support.command import raydist as command


@pytest.fixture
def run(tmp_path):
    def study(name, option, columns, rows, **options):
        pl.DataFrame(rows, columns.split(), orient="row").write_csv(tmp_path / "table.csv")
        return getattr(raydist, name)(**{option: tmp_path / "table.csv"}, out=tmp_path, **options)

    return study


@pytest.fixture
def score(run):
    return lambda rows, **o: run(
        "score", "answers", "model question_id sample answer gold", rows, **o
    )


@pytest.fixture
def winrate(run):
    return lambda rows, **o: run(
        "winrate", "verdicts", "question_id model_a model_b winner", rows, **o
    )


def answers(right, questions=20, samples=1):
    return [
        (model, q, n, "The answer is B" if q % 20 < count else "?" if q == 19 else "A", "B")
        for model, count in right.items()
        for q in range(questions)
        for n in range(samples)
    ]


def test_scores_differences_and_unparsed_answers(score):
    result = score(answers({"a": 18, "b": 6}))
    assert [(m.model, m.score.mean, m.unparsed) for m in result.models] == [
        ("a", 0.9, 1),
        ("b", 0.3, 1),
    ]
    assert (result.pairs[0].difference.mean, result.pairs[0].samples_saved) == (0.6, None)
    assert "ahead of b" in result.summary


def test_repeats_narrow_no_interval_and_none_has_zero_width(score, winrate):
    once, often = (score(answers({"a": 20, "b": 20}, samples=n)) for n in (1, 10))
    assert once.models == often.models
    assert once.models[0].score.low < 0.85
    assert once.pairs[0].difference.low < 0 < once.pairs[0].difference.high

    for winner in ("a", "tie"):
        rows = [(q, "x", "y", winner) for q in range(10)]
        once, often = winrate(rows), winrate(rows * 10)
        assert once.ranking == often.ranking
        assert all(row.win_rate.high - row.win_rate.low > 0.3 for row in once.ranking)


def test_saved_answers_find_their_questions_by_text_and_their_partners_by_number(run, tmp_path):
    (tmp_path / "q.csv").write_text("question,gold\n" + "".join(f"Q{n}?,{n}\n" for n in range(9)))
    rows = [(m, n, f"Q{n}?", s, n + s % 2) for m in "ab" for n in range(9) for s in range(3)]
    rows = [row for row in rows if (row[0], row[3]) != ("b", 0)]
    columns = "model question_id question sample answer"
    result = run("score", "answers", columns, rows, questions=tmp_path / "q.csv")
    assert [m.score.mean for m in result.models] == pytest.approx([2 / 3, 1 / 2])
    assert result.pairs[0].samples_saved == 1


def test_stopping_early_needs_a_settled_order(score):
    clear, level = (score(answers({"a": 18, "b": b}, 400), stop_early=True) for b in (4, 18))
    assert (clear.stopped_early, level.stopped_early) == (True, False)
    assert clear.questions == clear.models[0].score.n <= 64
    assert score(answers({"a": 18, "b": 4}, 400), stop_early=True) == clear


def test_ties_win_for_neither_and_close_models_share_a_rank(winrate):
    rows = [(q, "x", "y", ["a", "B", "tie", "Tie"][q % 4]) for q in range(80)]
    rows += [(q, *sides) for q in range(80) for sides in (("x", "z", "a"), ("z", "y", "model_b"))]
    result = winrate([*rows, (99, "x", "y", "")])
    assert [(r.model, r.win_rate.mean, r.rank) for r in result.ranking] == [
        ("x", 0.625, 1),
        ("y", 0.625, 1),
        ("z", 0, 3),
    ]
    assert [(p.wins, p.ties, p.losses) for p in result.pairs] == [
        (20, 40, 20),
        (80, 0, 0),
        (80, 0, 0),
    ]
    assert "line 242" in result.notes[-1]
    with pytest.raises(raydist.InputError, match="line 2: the winner 'maybe'"):
        winrate([(1, "x", "y", "maybe")])


def test_the_commands_and_their_reports_keep_text_as_text(tmp_path):
    name = "[red]<b>x"
    (tmp_path / "q.csv").write_text("id,question,A,B,gold\n7,Which?,yes,no,B\n")
    (tmp_path / "a.csv").write_text(f"model,question_id,answer\n{name},7,No.\ny,7,A\n")
    (tmp_path / "v.csv").write_text(f"question_id,model_a,model_b,winner\n7,{name},y,a\n")
    listed = json.loads(command("questions", "q.csv", "--json", cwd=tmp_path).stdout)["questions"]
    known = {"id": "7", "text": "Which?", "choices": ["yes", "no"], "gold": "B", "topic": None}
    messages = [{"role": "user", "content": "Which?"}]
    assert listed == [known | {"messages": messages, "tools": None, "response_format": None}]
    for args in ("score --answers a.csv --questions q.csv", "winrate --verdicts v.csv"):
        done = command(*args.split(), "--out", "run", cwd=tmp_path)
        assert name in done.stdout, done.stderr
        assert "1.000 [0.025, 1.000]" in done.stdout
        assert "[red]&lt;b&gt;x" in (tmp_path / "run/report.html").read_text()


def test_models_that_differ_only_in_case_get_a_warning(winrate):
    result = winrate([("q1", "alpha", "beta", "a"), ("q2", "ALPHA", "beta", "b")])
    assert "Warning: 'ALPHA' and 'alpha' count as two models." in result.notes
