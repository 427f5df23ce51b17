import pytest
from rich.console import Console

from raydist.analysis import summaries
from raydist.analysis.notes import nothing_measured, tally_notes
from raydist.report.html import render_html
from raydist.report.terminal import render_terminal
from raydist.results import Comparison, Tally, Usage

HOSTILE = "eGFR <30 </script><b>x [red]y[/bold] \x1b[2J {{ 7 * 7 }}"
ESTIMATE = {"mean": 0.5, "low": 0.4, "high": 0.6, "n": 30}


@pytest.fixture
def result():
    topic = {"id": "E11", "name": HOSTILE}
    finding = {"distance": ESTIMATE, "confirmed": True, "p_value": 0.01}
    return Comparison(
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
        examples=[
            {"topics": [topic], "question": HOSTILE, "answers": {HOSTILE: HOSTILE}, "distance": 1}
        ],
        notes=[HOSTILE],
    )


def test_text_stays_text_in_html(result):
    page = render_html(result)
    assert "eGFR &lt;30 &lt;/script&gt;&lt;b&gt;x [red]y[/bold] \\x1b[2J {{ 7 * 7 }}" in page
    assert not any(piece in page for piece in ("<b>", "</script>", "\x1b"))


def test_text_stays_text_in_the_terminal(result):
    console = Console(width=300, record=True)
    console.print(render_terminal(result))
    shown = console.export_text()
    assert shown.count("[red]y[/bold] \\x1b[2J") == 7
    assert "0.500 [0.400, 0.600]" in shown


def test_an_even_difference_is_said_plainly_with_what_could_be_missed(result):
    theme = result.themes[0].model_copy(update={"confirmed": False})
    even = result.model_copy(
        update={"verdict": "differ_evenly", "themes": [theme], "distinguishers": []}
    )
    assert "no topic stands out" in summaries.verdict(even)
    assert "0.100 or more" in summaries.comparison_notes(even, 1)[0]


def test_answers_of_two_dtypes_are_warned_of():
    usage = Usage(prompt_tokens=1, completion_tokens=1, versions={"bfloat16": 3, "float32": 5})
    (note,) = tally_notes(Tally(usage={"m": usage}), {}, None)
    assert note.endswith("bfloat16 (3), float32 (5). Set its dtype=.")


def test_no_writer_is_blamed_for_the_users_own_questions():
    said = nothing_measured(Tally(unanswered={"a": {"prompt_too_long": 3}}))
    assert "Shorten the questions" in said
    assert "writer" in nothing_measured(Tally(writing={"lost": 3}))
