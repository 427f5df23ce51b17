"""What `score` and `compare` make of answers with golds."""

import pytest

import raydist
from raydist.errors import InputError
from raydist.report.markdown import render_markdown
from tests.support.saved import HOSTILE


def rows(old, new, gold="yes"):
    return [
        {"model": model, "question": f"Is {n} so?", "topic": "AB"[n % 2], "gold": gold, "answer": a}
        for n, both in enumerate(zip(old, new, strict=True))
        for model, a in zip(("old", "new"), both, strict=True)
    ]


def compared(tmp_path, answers, **options):
    options |= {"answers": answers, "distance": "lexical", "out": tmp_path}
    return raydist.compare("old", "new", **options)


def test_answers_that_went_wrong_are_a_change_with_both_counts(tmp_path):
    answers = rows(["Yes."] * 30 + ["No."] * 2, ["No."] * 20 + ["Yes."] * 11 + ["Hm."])
    result = compared(tmp_path, answers, fail_on="correct")
    (change,) = [change for change in result.changes if change.trait == "correct"]
    assert (change.a.mean, change.b.mean, result.gate.crossed) == (30 / 32, 11 / 32, True)
    assert "less often (20 went from right to wrong, and 1 from wrong" in change.description
    assert result.turns.unparsed == {"new": 1}
    assert result.to_polars("turns")["now_right"].to_list() == [False] * 20 + [True]
    assert "From wrong to right" in (tmp_path / "report.html").read_text()


def test_as_many_each_way_are_listed_and_not_confirmed(tmp_path):
    result = compared(
        tmp_path, rows(["Yes.", "Yes.", "No.", "No."] * 4, ["No.", "No.", "Yes.", "Yes."] * 4)
    )
    assert [(c.trait, c.confirmed) for c in result.changes] == [("correct", False)]
    assert (result.turns.right_to_wrong, result.verdict) == (8, "no_difference_found")


def test_a_file_of_questions_brings_its_golds_and_faulty_ones_stop_nothing(tmp_path):
    asked = [
        {"question": f"Which is {n}?", "choices": ["0", "1", "2"], "gold": 1} for n in range(9)
    ]
    models = [lambda messages: "B", {"name": lambda messages: "A", "label": "new"}]
    options = {"questions": asked, "distance": "lexical", "out": tmp_path}
    unclear = raydist.compare(*models, **options)
    assert unclear.turns is None
    assert any("--gold-as" in note for note in unclear.notes)
    clear = raydist.compare(*models, gold_as="from0", **options)
    assert (clear.turns.right_to_wrong, clear.calls.made) == (9, 0)


def test_without_golds_it_is_refused_as_a_gate_and_free_as_a_name(tmp_path):
    answers = rows(["Yes."] * 12, ["No."] * 12, gold=None)
    with pytest.raises(InputError, match="no question has a gold"):
        compared(tmp_path, answers, fail_on="correct")
    assert compared(tmp_path, answers, trait="correct=Yes", fail_on="correct").gate.crossed


def test_a_score_shows_its_topics_and_what_it_could_not_read(tmp_path):
    answers = rows(["Yes."] * 4, ["Yes.", HOSTILE, "Yes.", "No."])
    answers += [{"model": m, "question": "Why?", "answer": "So."} for m in ("old", "new")]
    result = raydist.score(answers=answers, out=tmp_path)
    assert [(t.topic, t.scores["new"].mean) for t in result.topics] == [("A", 1), ("B", 0)]
    assert [(u.model, u.answer) for u in result.unparsed_answers] == [("new", HOSTILE)]
    assert any("1 of the 5 questions have no gold" in note for note in result.notes)
    for page in ((tmp_path / "report.html").read_text(), render_markdown(result)):
        assert "eGFR &lt;30" in page
        assert "<b>x" not in page
