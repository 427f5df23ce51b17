import pytest
from rich.console import Console

from raydist.evidence.roles import Proof
from raydist.report import verdict
from raydist.report.examples import pieces
from raydist.report.html import render_html
from raydist.report.notes import nothing_measured, tally_notes
from raydist.report.terminal import render_terminal
from raydist.results.common import Tally, Usage
from raydist.results.comparison import Comparison, Illustration

HOSTILE = "eGFR <30 </script><b>x [red]y[/bold] \x1b[2J {{ 7 * 7 }}"
ESTIMATE = {"mean": 0.5, "low": 0.4, "high": 0.6, "n": 30}


@pytest.fixture
def result():
    topic = {"id": "E11", "name": HOSTILE}
    finding = {"distance": ESTIMATE, "confirmed": True, "p_value": 0.01}
    example = {"topics": [topic], "question": HOSTILE, "answers": {HOSTILE: HOSTILE}}
    change = {"trait": f"phrase:{HOSTILE}", "description": HOSTILE, "topic": topic, "p_value": 0.01}
    change |= {"a": ESTIMATE, "b": ESTIMATE, "confirmed": True}
    return Comparison(
        difference={"p_value": 0.01, "n": 30},
        changes=[change | {"examples": [example | {"marks": {HOSTILE: [(0, 4)]}}]}],
        trait_grid=[{"topic": topic, "n": 30, "values": {change["trait"]: (0.1, 0.5)}}],
        summary=HOSTILE,
        models=[{"label": HOSTILE + n, "spec": HOSTILE, "revision": None} for n in "ab"],
        verdict="differ_by_topic",
        measure={"distance": "lexical", "estimator": "coupled", "embedder": None},
        baseline=ESTIMATE,
        self_distance=None,
        identical=0,
        detectable_effect=0.1,
        themes=[topic | finding],
        distinguishers=[{"topics": [topic]} | finding],
        examples=[example | {"distance": 1}],
        notes=[HOSTILE],
    )


def test_text_stays_text_in_html(result):
    page = render_html(result)
    assert "eGFR &lt;30 &lt;/script&gt;&lt;b&gt;x [red]y[/bold] \\x1b[2J {{ 7 * 7 }}" in page
    assert not any(piece in page for piece in ("<b>", "</script>", "\x1b"))


def test_text_stays_text_in_the_terminal(result):
    shown = render_terminal(result, Console(width=400))
    assert shown.count("[red]y[/bold] \\x1b[2J") == 10
    assert "\x1b" not in shown


@pytest.mark.parametrize(("height", "most"), [(24, 22), (36, 34), (200, 38)])
def test_the_terminal_fits_one_screen_and_keeps_every_warning(result, height, most):
    first = result.changes[0].model_copy(update={"topic": None})
    changes = [first.model_copy(update={"description": f"Change {n}"}) for n in range(50)]
    notes = ["Only a remark.", "Warning: mend the server."]
    result = result.model_copy(update={"changes": changes, "notes": notes})
    console = Console(width=80, height=height, force_terminal=True, color_system=None)
    shown = render_terminal(result, console)
    assert len(shown.splitlines()) == most
    listed = sum(line.startswith("Overall") for line in shown.splitlines())
    assert f"The report has {50 - listed} more." in shown
    assert [part in shown for part in ("Example:", *notes)] == [True, False, True]


def test_the_terminal_warns_of_many_gaps_and_not_of_a_few(result):
    gaps = {"unanswered": {"a": {"empty": 9}, "b": {"empty": 1}}, "cut_off": {"b": 20}}
    shown = render_terminal(result.model_copy(update=gaps), Console(width=200))
    assert "answers are blank: 9 of a. " in shown
    assert "answers were cut off: 20 of b. " in shown


def test_an_even_difference_is_said_plainly(result):
    theme = result.themes[0].model_copy(update={"confirmed": False})
    even = {"verdict": "differ_evenly", "themes": [theme], "distinguishers": [], "changes": []}
    even["difference"] = result.difference.model_copy(update={"verdict_p_value": 0.02})
    assert "(p = 0.020, 30 questions). No one topic" in verdict.summary(
        result.model_copy(update=even), "", Proof.DISTANCE
    )


@pytest.mark.parametrize(
    ("share", "shown"),
    [(0, "0%"), (0.0004, "0.1%"), (0.884, "88%"), (0.9996, "99.9%"), (1, "100%")],
)
def test_only_none_and_all_are_shown_as_none_and_all(share, shown):
    assert verdict.value("of answers", share) == shown


def test_a_mark_deep_in_an_answer_is_shown():
    text = "x" * 5000 + "MARK" + "y" * 5000
    example = Illustration(topics=[], question="", answers={"m": text}, marks={"m": [(5000, 5004)]})
    shown = list(pieces(example, "m", 300, "the export"))
    assert [piece for piece, marked in shown if marked] == ["MARK"]
    assert sum(len(piece) for piece, _ in shown) < 350


def test_answers_of_two_dtypes_are_warned_of():
    usage = Usage(prompt_tokens=1, completion_tokens=1, versions={"bfloat16": 3, "float32": 5})
    (note,) = tally_notes(Tally(usage={"m": usage}), {}, None)
    assert note.endswith("bfloat16 (3), float32 (5). Set its dtype=.")


def test_no_writer_is_blamed_for_the_users_own_questions():
    said = nothing_measured(Tally(unanswered={"a": {"prompt_too_long": 3}}))
    assert "Shorten the questions" in said
    assert "writer" in nothing_measured(Tally(writing={"lost": 3}))
