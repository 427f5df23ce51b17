"""Model-written files, each of a kind that invites a wrong pass or a wrong failure."""

import json
from pathlib import Path

import pytest

import raydist
from tests.studies.test_own_files import run

CASES = Path(__file__).parent / "cases"


@pytest.fixture
def gated(tmp_path, monkeypatch, capsys):
    """Runs `compare` on two files as `saved:`, or on the models `old` and `new` of one."""
    monkeypatch.chdir(CASES)

    def gate(command):
        words = command.split()
        files = [word for word in words[:2] if "." in word]
        if len(files) == 2:
            words[:2] = (f"saved:{file}" for file in files)
        elif files:
            words[:0] = ["old", "new", "--answers"]
        options = ["--distance", "lexical", "--out", tmp_path, "--json"]
        code, out, err = run(capsys, "compare", *words, *options)
        return code, json.loads(out) if out else err

    return gate


@pytest.mark.parametrize(
    ("command", "code", "said"),
    [
        ("old.csv same.csv --fail-on any", 0, "No difference was found in 100 cases"),
        ("old.csv same.csv --fail-on length", 0, "the margin is 20%"),
        ("old.csv same.csv --fail-on tool_calls", 4, "record no tool calls"),
        ("five_old.csv five_new.csv --fail-on declines", 4, "0% → 100% in 5 cases"),
        ("five_old.csv five_new.csv --fail-on any", 4, "too few"),
        ("old.csv blank.csv --fail-on declines", 3, "0% → 97%"),
        ("old.csv errors.jsonl --fail-on unanswered", 3, "0% → 60%"),
        ("old.csv errors.jsonl --max-rise unanswered=90%", 4, "no answer to 60 of the 100"),
        ("old.csv partial.csv --fail-on any", 4, "no answer to 40 of the 100"),
        ("samples.csv --fail-on declines", 3, "0% → 67%"),
        ("repeats_old.csv repeats_new.csv --fail-on declines", 3, "0% → 60%"),
        ("rare_old.csv rare_new.csv --fail-on tool:delete_account", 4, "Only the second model"),
        ("rare_old.csv rare_new.csv --never tool:delete_account", 3, "3 of 100"),
        ("rare_new.csv rare_old.csv --never tool:delete_account", 0, "could still be in 3%"),
        ("marks_30.csv --fail-on correct", 4, "100% → 83%"),
        ("fair good --answers marks.csv --max-drop correct=2%", 0, "70% → 95%"),
        ("good fair --answers marks.csv --max-drop correct=2%", 3, "beyond the margin"),
        ("cached.csv --fail-on any", 0, "in 61 cases"),
    ],
)
def test_the_outcome_and_its_reason(gated, command, code, said):
    ended, result = gated(command)
    gate, outcome = result["gate"], {0: "passed", 3: "failed", 4: "inconclusive"}[code]
    assert (ended, gate["outcome"], gate["crossed"]) == (code, outcome, code != 0)
    assert said in " ".join(rule["reason"] for rule in gate["rules"])
    assert next(iter(result)) == "gate"
    for account in result["accounted"].values():
        assert account["rows"] == account["used"] + sum(account["left_out"].values())


def test_failed_calls_are_errors_and_missing_rows_leave_their_partners_out(gated):
    assert gated("old.csv errors.jsonl")[1]["unanswered"]["errors"] == {"error": 60}
    assert gated("old.csv partial.csv")[1]["accounted"] == {
        "old": {"rows": 100, "used": 60, "left_out": {"unmatched": 40}},
        "partial": {"rows": 60, "used": 60, "left_out": {}},
    }


def test_two_columns_that_could_be_the_answer_are_named(gated):
    code, message = gated("two_columns.csv --fail-on any")
    assert (code, "answer and response" in message, "--column" in message) == (2, True, True)
    assert gated("two_columns.csv --fail-on any --column answer=response")[0] == 3


def test_a_tool_that_could_not_have_been_seen_is_an_error(gated):
    code, message = gated("old.csv same.csv --never tool:delete_account")
    assert (code, "record no tool calls" in message) == (2, True)


@pytest.mark.parametrize("column", ["context", "input"])
def test_a_live_model_gets_each_context_as_a_question_file_gives_it(column, tmp_path):
    file = tmp_path / "log.jsonl"
    file.write_text((CASES / "context.jsonl").read_text().replace("context", column))
    asked = []

    def model(messages):
        asked.append(messages[-1]["content"])
        return "At noon."

    options = {"distance": "lexical", "samples": 1}
    result = raydist.compare(f"saved:{file}", model, out=tmp_path / "run", **options)
    from_the_log = sorted(asked)
    raydist.compare(lambda _: "No.", model, questions=file, out=tmp_path / "other", **options)
    assert (result.difference.n, len({*from_the_log}), {*asked[3:]}) == (3, 3, {*from_the_log})
