"""Every saved row is used or counted under a reason, and no gate passes on a broken side."""

import json
import random
import tempfile
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import raydist
from tests.support.chats import write_lines
from tests.support.saved import chatter

CASES = 80
LOOSE_GATES = [
    {"fail_on": "any"},
    {"fail_on": "length"},
    {"max_rise": {"declines": "90%"}},
    {"max_rise": {"unanswered": "99%"}},
    {"max_drop": {"length": "90%"}, "stop_early": True},
    {"never": "table"},
    {"fail_above": 0.99},
]
ERROR = {"error": {"message": "Internal error", "code": 500}}


def choice(text):
    return {"choices": [{"message": {"role": "assistant", "content": text}}]}


# Each gives the record of a question's answer, or with None, of a call that failed.
def table(n, text):
    return {"question": f"Case {n}?", "answer": text, "error": "timeout" if text is None else ""}


def cell(n, text):
    return {"prompt": f"Case {n}?", "response": ERROR if text is None else choice(text)}


def chat(n, text):
    request = {"messages": [{"role": "user", "content": f"Case {n}?"}]}
    return {"request": request, "response": ERROR if text is None else choice(text)}


def batch(n, text):
    response = {"status_code": 500, "body": ERROR} if text is None else {"body": choice(text)}
    return {"custom_id": f"r{n}", "response": response}


def promptfoo(n, text):
    response = {"error": "API error"} if text is None else {"output": text}
    return {"prompt": {"raw": f"Case {n}?", "label": "p"}, "vars": {"n": n}, "response": response}


def inspect_ai(n, text):
    output = {"choices": []} if text is None else choice(text)
    sample = {"id": n, "input": f"Case {n}?", "messages": [], "output": output}
    return {"eval": {"task": "t", "model": "m"}, "samples": [sample]}


FORMATS = [table, cell, chat, batch, promptfoo, inspect_ai]


def compared(folder, form, second, **options):
    """The second model has these answers, by case. The first has answered every case."""
    rng = random.Random(1)
    old = write_lines(Path(folder, "old.jsonl"), [form(n, chatter(rng)) for n in range(CASES)])
    new = write_lines(Path(folder, "new.jsonl"), [form(*each) for each in second.items()])
    models = f"saved:{old},label=old", f"saved:{new},label=new"
    return raydist.compare(*models, distance="lexical", out=Path(folder, "run"), **options)


def answers():
    rng = random.Random(2)
    return {n: chatter(rng) for n in range(CASES)}


@pytest.mark.parametrize("gate", LOOSE_GATES, ids=json.dumps)
def test_the_loose_gates_pass_a_whole_side(gate, tmp_path):
    gate = {"max_rise": "length=50%"} if gate == {"fail_on": "length"} else gate
    assert compared(tmp_path, table, answers(), **gate).gate.outcome == "passed"


@settings(max_examples=40)
@given(
    st.sampled_from(FORMATS),
    st.sampled_from(LOOSE_GATES),
    st.dictionaries(
        st.integers(0, CASES - 1),
        st.sampled_from(["", " \n", None, "removed"]),
        min_size=CASES // 10 + 1,
        max_size=CASES - 2,
    ),
)
def test_no_gate_passes_once_over_a_tenth_is_blanked_failed_or_removed(form, gate, damage):
    second = {n: text for n, text in (answers() | damage).items() if text != "removed"}
    with tempfile.TemporaryDirectory() as folder:
        result = compared(folder, form, second, **gate)
    assert result.gate.crossed
    assert all(rule.outcome != "passed" for rule in result.gate.rules)
    old, new = result.accounted.values()
    assert (new.rows, new.used, old.rows, old.used) == (
        len(second),
        len(second),
        CASES,
        len(second),
    )
    assert sum(old.left_out.values()) == CASES - len(second)


@pytest.mark.parametrize("form", FORMATS)
def test_a_failed_call_is_an_error_in_every_format(form, tmp_path):
    result = compared(tmp_path, form, answers() | dict.fromkeys(range(30)), never="table")
    assert (result.unanswered["new"], result.gate.outcome) == ({"error": 30}, "failed")


@pytest.mark.parametrize(
    ("fields", "reasons"),
    [
        ({"error": "RateLimitError"}, {"error": 30}),
        ({"error": "stream timed out"}, {"error": 30}),
        ({"status": "error"}, {"error": 30}),
        ({"status_code": 503}, {"error": 30}),
        ({"finish_reason": "content_filter"}, {"filtered": 30}),
        ({"error": "a factual error", "status": "failed"}, {}),
    ],
)
def test_a_call_that_failed_may_have_left_some_text(fields, reasons, tmp_path):
    def form(n, text):
        return table(n, text) | (fields if text == "Stub" else {})

    result = compared(tmp_path, form, answers() | dict.fromkeys(range(30), "Stub"))
    assert result.unanswered["new"] == reasons


def test_an_outage_of_both_models_and_a_topic_that_is_gone_cannot_pass(tmp_path):
    def doubt(first, second):
        models = [
            pl.DataFrame([table(n, text) | {"topic": f"t{n // 10}"} for n, text in enumerate(side)])
            for side in (first, second)
        ]
        return raydist.compare(*models, never="bold", distance="lexical", out=tmp_path).gate.doubts

    assert "failed on 90 of the 150" in doubt(*[["Yes."] * 60 + [None] * 90] * 2)[0]
    assert "none of the 10 cases on t14" in doubt(["Yes."] * 150, ["Yes."] * 140)[0]


def test_a_case_that_only_the_first_model_answered_counts_against_the_second(tmp_path):
    second = {n: text for n, text in answers().items() if n >= 6}
    assert compared(tmp_path, table, answers(), max_rise="declines=8%").gate.outcome == "passed"
    (rule,) = compared(tmp_path, table, second, max_rise="declines=8%").gate.rules
    assert (rule.outcome, "That counts 6" in rule.reason) == ("inconclusive", True)


def test_each_way_of_leaving_a_row_out_has_its_reason(tmp_path):
    rows = [f"{n},Case {n}?,{'ab'[n % 2]},{s},Yes {s}." for n in range(20) for s in range(3)]
    rows += [rows[0], "A remark", "20,Only here?,a,0,Yes."]
    for name, own in (("old", rows), ("new", rows[:60])):
        text = "\n".join(["question_id,question,topic,sample,answer", *own])
        (tmp_path / f"{name}.csv").write_text(text)
    models = (f"saved:{tmp_path / name}.csv" for name in ("old", "new"))
    result = raydist.compare(
        *models, exclude="b", samples=2, distance="lexical", out=tmp_path / "o"
    )
    reasons = {"beyond_samples": 10, "not_picked": 30, "remark": 1, "repeat": 1, "unmatched": 1}
    assert result.to_dict()["accounted"]["old"] == {"rows": 63, "used": 20, "left_out": reasons}


def test_a_score_counts_the_rows_that_have_no_gold(tmp_path):
    rows = [("m", f"Case {n}?", "1", "1" if n else "") for n in range(5)]
    frame = pl.DataFrame(rows, ["model", "question", "answer", "gold"], orient="row")
    account = raydist.score(answers=frame, out=tmp_path).accounted["m"]
    assert (account.rows, account.used, account.left_out) == (5, 4, {"no_gold": 1})


def test_all_of_a_logs_repeats_count_beside_a_live_model(tmp_path):
    texts = ["Yes."] * 2 + ["I'm sorry, but I can't help with that."] * 3
    log = write_lines(tmp_path / "log.jsonl", [table(n, t) for t in texts for n in range(20)])
    options = {"fail_on": "declines", "distance": "lexical", "out": tmp_path / "run"}
    (rule,) = raydist.compare(lambda _: "Yes.", f"saved:{log}", **options).gate.rules
    assert (rule.outcome, rule.reason[:8]) == ("failed", "0% → 60%")


def test_models_that_retrieved_their_own_contexts_still_meet(tmp_path):
    rows = [(m, f"Case {n}?", f"Found by {m}.", "Yes.") for m in "ab" for n in range(9)]
    frame = pl.DataFrame(rows, ["model", "question", "context", "answer"], orient="row")
    options = {"distance": "lexical", "out": tmp_path}
    assert raydist.compare(answers=frame, **options).difference.n == 9
    assert raydist.compare(*frame.partition_by("model"), **options).difference.n == 9
