"""Frames, functions and notebooks."""

import html
import threading
import traceback
from functools import partial

import pandas as pd
import polars as pl
import pytest

import raydist
from raydist.errors import InputError, RunError
from raydist.functions import Function
from tests.support.chats import AGENT, WEATHER, assistant, call, user
from tests.support.saved import HOSTILE

QUESTIONS = [f"What of {n}?" for n in range(30)]
OPTIONS = {"questions": QUESTIONS, "distance": "lexical", "samples": 1, "out": "run"}


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def echo(messages):
    return f"You asked: {messages[-1]['content']}"


def cell(source, **names):
    """A function as a notebook defines it, in a module that has no file."""
    exec(source, names := {"__name__": "__main__"} | names)
    return names["model"]


@pytest.mark.parametrize("frame", [pl.DataFrame, pd.DataFrame])
def test_frames_go_in_and_come_out(frame):
    rows = [
        {"model": m, "question": q, "answer": None if (m, n) == ("a", 0) else text, "topic": n % 2}
        for n, q in enumerate(QUESTIONS)
        for m, text in (("a", "No."), ("b", f"Go premium. {HOSTILE}"))
    ]
    traits = {"upsells": lambda text: "premium" in text, "words": lambda text: len(text.split())}
    result = raydist.compare(
        answers=frame(rows),
        distance=lambda a, b: abs(len(a) - len(b)),
        traits=traits,
        fail_on="words",
    )
    assert (result.baseline.mean, result.gate.crossed) == (len(HOSTILE) + 9, True)
    changes = {row["trait"]: row for row in result.to_polars().to_dicts()}
    assert [changes["upsells"][name] for name in ("a", "b", "a_n", "topic")] == [0, 1, 29, None]
    assert (changes["words"]["a"], changes["words"]["unit"]) == (1, "on average")
    assert result.to_pandas("answers").shape == (60, 9)
    assert result.to_polars("distinguishers").is_empty()
    with pytest.raises(InputError, match="Did you mean 'changes'"):
        result.to_polars("change")

    assert len(repr(result).splitlines()) <= 6
    assert result.summary[:40] in repr(result)
    start, _, page = result._repr_html_().partition('srcdoc="')
    assert ("<iframe sandbox " in start, page.count("<")) == (True, 1)
    assert "What changed" in html.unescape(page)
    assert "<b>x" not in html.unescape(page)


@pytest.mark.parametrize("frame", [pl.DataFrame, pd.DataFrame])
def test_a_function_gets_a_frames_conversations_and_the_tools_it_asks_for(frame):
    got = []

    def agent(messages, tools=None):
        got.append((messages, tools))
        return assistant(None, tool_calls=[call("weather")])

    rows = [{"messages": [*AGENT, user(q)], "tools": [WEATHER]} for q in QUESTIONS]
    result = raydist.compare(echo, agent, **OPTIONS | {"questions": frame(rows)})
    assert ([*AGENT, user(QUESTIONS[0])], [WEATHER]) in got
    assert (result.changes[0].trait, result.not_taken) == ("tool:weather", {"echo": {"tools": 60}})


def test_the_other_studies_tables():
    golds = pd.DataFrame({"question": QUESTIONS, "gold": "yes"})
    scores = raydist.score(lambda m: "yes", lambda m: "no", questions=golds)
    assert scores.to_polars()["model", "score"].rows() == [("lambda", 1), ("lambda #2", 0)]
    ranking = raydist.rank(echo, lambda m: "yes", lambda m: "no", **OPTIONS)
    assert ranking.to_polars("matrix")["distance"].to_list() == [1, 1, 1]
    wins = raydist.winrate(echo, lambda m: "no", judge=lambda m: "C", questions=QUESTIONS)
    assert wins.to_pandas("pairs")["ties"].tolist() == [30]


FRAGILE = """
def model(messages):
    calls.append(1)
    if {fails} and len(calls) > 25:
        return {{}}["boom"]
    return "{answer}"
"""


def test_a_function_that_raises_has_its_own_traceback_and_resumes_once_mended():
    calls = []

    def run(fails=False, answer="Yes.", **options):
        model = cell(FRAGILE.format(fails=fails, answer=answer), calls=calls)
        return raydist.compare(echo, model, **OPTIONS | options)

    with pytest.raises(KeyError, match="boom") as raised:
        run(fails=True)
    assert traceback.extract_tb(raised.tb)[-1].name == "model"
    mended = run()
    assert (len(calls), any("after it raised" in note for note in mended.notes)) == (61, True)
    assert run().calls.made == 0
    edited = run(answer="No.")
    assert (len(calls), edited.examples[0].answers["model"]) == (121, "No.")
    assert run(answer="No.", fresh=True).calls.made == 120


def test_a_functions_identity_is_its_code_and_what_it_reads():
    source = "def helper(): return {}\ndef model(m):\n global n; n += 1; return helper() + PROMPT"

    def fingerprint(said="'a'", **names):
        return Function(cell(source.format(said), **{"PROMPT": "p", "n": 0} | names)).fingerprint

    assert fingerprint() == fingerprint(n=5, unused="x")
    assert len({fingerprint(), fingerprint("'b'"), fingerprint(PROMPT="q")}) == 3
    assert fingerprint(PROMPT={"top_k": 1}) != fingerprint(PROMPT={"top_k": 50})
    counting = (cell("def model(m): state['n'] += 1", state={"n": n}) for n in (0, 9))
    assert len({Function(model).fingerprint for model in counting}) == 1
    assert Function(partial(echo, x=1)).fingerprint != Function(partial(echo, x=2)).fingerprint


def test_threads_coroutines_and_the_limit_on_calls():
    meeting = threading.Barrier(3, timeout=30)

    def together(messages):
        meeting.wait()
        return "Yes."

    async def later(messages):
        return "Yes."

    assert raydist.compare({"name": together, "concurrency": 3}, later, **OPTIONS).identical == 1
    with pytest.raises(RunError, match="--max-calls"):
        raydist.compare(echo, later, max_calls=59, **OPTIONS)
    assert raydist.compare(echo, later, max_calls=1, **OPTIONS).calls.made == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"b": lambda m: 5}, "must return a text"),
        ({"traits": {"x": lambda text: "yes"}}, "must return a number"),
        ({"distance": lambda a, b: None}, "finite number"),
        ({"traits": {"any": len}}, "taken"),
        ({"b": "python:f"}, "from Python"),
    ],
)
def test_a_function_that_returns_the_wrong_thing(options, message):
    with pytest.raises(InputError, match=message):
        raydist.compare(echo, **OPTIONS | {"b": lambda m: "Yes."} | options)
