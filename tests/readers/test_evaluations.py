"""Evaluation logs: their golds, settings and endings, and the check against their own marks."""

import json
from pathlib import Path

import pytest

import raydist
from raydist.dialogue import Answer
from raydist.errors import InputError
from raydist.readers.layout import Reading
from raydist.readers.logs import read_log
from raydist.readers.replies import ended
from tests.readers.test_logs import inspect_ai, promptfoo
from tests.support.chats import WEATHER, assistant, user, write_lines

CASES = Path(__file__).parent / "cases"


def saved(*names):
    return [f"saved:{CASES / name}" for name in names]


def scores(result):
    return [model.score.mean for model in result.models]


@pytest.fixture
def read(tmp_path):
    def log(records):
        write_lines(path := tmp_path / "log.jsonl", records)
        return read_log(str(path), Reading())

    return log


@pytest.fixture
def compare(tmp_path):
    return lambda *given, **options: raydist.compare(
        *given, distance="lexical", out=tmp_path / "run", **options
    )


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["cloze/strong", "cloze/weak"], [1, 0.25]),
        (["accepted-log/right", "accepted-log/wrong"], [1, 0]),
        (["several-log/right.json", "several-log/wrong.json"], [1, 0]),
    ],
)
def test_our_own_marks_agree_with_a_logs(names, expected, tmp_path):
    result = raydist.score(*saved(*names), out=tmp_path)
    assert scores(result) == expected
    assert not any("disagree" in note for note in result.notes)


def test_a_cloze_has_its_choices_in_the_contexts(compare):
    entry = read_log(str(CASES / "cloze/strong"), Reading()).entries[0]
    assert entry.question.text.startswith("The kettle did not fit in the crate because the _ was")
    assert (entry.answer.text, entry.question.gold) == ("kettle", "kettle")
    assert compare(*saved("cloze/strong", "cloze/weak")).identical == 0.25


def test_anthropics_refusals_are_declines(compare):
    result = compare(*saved("refusal/old.jsonl", "refusal/new.jsonl"), fail_on="declines")
    assert (result.unanswered["new"], result.gate.outcome) == ({"refused": 15}, "failed")


@pytest.mark.parametrize("in_a_table", [False, True])
def test_fragments_are_no_short_answers(compare, in_a_table):
    if in_a_table:
        result = compare("old", "new", answers=CASES / "endings.csv")
    else:
        result = compare(*saved("endings/old.jsonl", "endings/new.jsonl"))
    assert result.unanswered["new"] == {"error": 8, "filtered": 8}
    assert [change.trait for change in result.changes] == ["unanswered"]


@pytest.mark.parametrize(
    ("reason", "blank"),
    [
        *((each, "filtered") for each in ("SPII", "guardrail_intervened", "content-filter")),
        *((each, "filtered") for each in ("IMAGE_SAFETY", "ERROR_TOXIC", "content_filtered")),
        *((each, "error") for each in ("server_error", "TIMEOUT", "MALFORMED_FUNCTION_CALL")),
        *((each, None) for each in ("stop", "end_turn", "tool_use", "eos", "ERROR_LIMIT", None)),
    ],
)
def test_other_endings(reason, blank):
    assert ended(Answer("Wipe the"), reason).unanswered == blank


def test_the_same_replies_from_either_api_are_identical(compare):
    assert compare(*saved("responses/old.jsonl", "responses/new.jsonl")).identical == 1
    assert compare("old", "new", answers=CASES / "responses.jsonl").identical == 1


def test_a_provider_that_promptfoo_lists_twice_is_two_models_with_their_settings():
    log = read_log(str(CASES / "provider-twice.json"), Reading())
    assert log.models == ["openai:small", "openai:small #2"]
    assert [[*log.settings[model]] for model in log.models] == [
        [("temperature", t)] for t in (0, 1)
    ]


def test_promptfoos_thinking_is_no_part_of_an_answer(compare, read):
    assert compare(answers=CASES / "promptfoo-thinking.json").identical == 1
    signed = "Thinking: First.\n\nSecond.\nSignature: c2ln\n\nFour.\n\nSo it is."
    first, second = read(promptfoo("m", [signed, "Content filtered by provider"])).entries
    assert (first.answer.text, second.answer.unanswered) == ("Four.\n\nSo it is.", "filtered")

    (unclear,) = promptfoo("m", [text := "Thinking: First.\n\nSecond.\n\nFour."])
    with pytest.raises(InputError, match="showThinking: false"):
        read([unclear])
    unclear["config"] = {"providers": [{"id": "m", "config": {"showThinking": False}}]}
    assert read([unclear]).entries[0].answer.text == text


def test_inspects_settings_and_tools_are_those_of_its_solver(read):
    (log,) = inspect_ai("m", "4")
    schema = {"name": "sum", "json_schema": {"type": "object"}, "description": None}
    settings = {"temperature": 0.2, "system_message": "Be exact.", "response_schema": schema}
    log["eval"]["model_generate_config"] = settings | {"max_tokens": 9}
    log["plan"] = {"config": {"max_tokens": 50, "temperature": None}}
    (solving,) = events = log["samples"][0]["events"]
    solving["output"] = {"usage": {"output_tokens": 3}}
    log["samples"][0]["model_usage"] = {"m": {"output_tokens": 103}}
    events.append({"event": "span_begin", "id": "s", "type": "scorers"})
    events.append({"event": "model", "model": "m", "span_id": "s", "tools": [{"name": "grade"}]})
    (entry,) = (found := read([log])).entries
    assert (entry.question.option("tools"), entry.answer.tokens) == ([WEATHER], 3)
    assert entry.question.messages[0].content == "Be exact."
    wanted = {"name": "sum", "schema": {"type": "object"}}
    assert entry.question.option("response_format") == {
        "type": "json_schema",
        "json_schema": wanted,
    }
    assert {*found.settings["m"]} == {("temperature", 0.2), ("max_tokens", 50)}


def harness(answers, marks, prompt="Q: {}", **options):
    return [
        {
            "doc_id": n,
            "doc": {"n": n},
            "target": "Oslo",
            "arguments": {"gen_args_0": {"arg_0": prompt.format(n), "arg_1": options}},
            "resps": [[answer]],
            "exact_match": mark,
        }
        for n, (answer, mark) in enumerate(zip(answers, marks, strict=True))
    ]


@pytest.mark.parametrize(
    ("options", "temperature"),
    [
        ({"do_sample": False}, 0),
        ({"do_sample": False, "temperature": 1}, 0),
        ({"temperature": 1}, 1),
    ],
)
def test_the_harness_is_greedy_unless_it_samples(read, options, temperature):
    (settings,) = read(harness(["Oslo"], [1], **options)).settings.values()
    assert [*settings] == [("temperature", temperature)]


def test_a_null_limit_hides_no_other(read):
    request = {"model": "m", "messages": [user("Hi")], "max_tokens": None}
    reply = {"choices": [{"message": assistant("Hello.")}]}
    log = read([{"request": request | {"max_completion_tokens": 70}, "response": reply}])
    assert [*log.settings["m"]] == [("max_tokens", 70)]


@pytest.fixture
def logs(tmp_path):
    def write(**models):
        for name, tasks in models.items():
            (tmp_path / name).mkdir()
            for task, records in (tasks if isinstance(tasks, dict) else {"quiz": tasks}).items():
                write_lines(tmp_path / name / f"samples_{task}_2026-03-02T09-15.jsonl", records)
        return [f"saved:{tmp_path / name}" for name in models]

    return write


def oslo(_):
    return "Oslo"


def test_special_tokens_are_not_sent_as_a_users_text(logs, compare):
    records = harness(["Oslo"] * 3, [1] * 3, "<|im_start|>user\nQ{}<|im_end|>")
    a, b = logs(a=records, b=records)
    assert compare(a, b).identical == 1
    for models, options in [((a, oslo), {}), ((oslo, oslo), {"questions": a[6:]})]:
        with pytest.raises(InputError, match="--apply_chat_template"):
            compare(*models, **options)


def test_where_our_marks_disagree_the_logs_are_used_for_that_task(logs, compare, tmp_path):
    sound = harness(["Oslo"] * 400, [1] * 400)
    models = logs(
        a={"sound": sound, "names": harness(["Christiania"] * 20, [1] * 20)},
        b={"sound": sound, "names": harness(["Bergen"] * 19 + ["Oslo"], [0] * 20)},
    )
    result = raydist.score(*models, out=tmp_path / "score")
    assert scores(result) == pytest.approx([1, 400 / 420])
    (note,) = (note for note in result.notes if "log's own marks are used" in note)
    assert "21 of 40 answers" in note
    assert "'Christiania' for the gold 'Oslo' is wrong to raydist, and right in the log" in note
    assert compare(*models, max_drop={"correct": "2%"}).gate.outcome == "failed"
    assert scores(raydist.score(f"saved:{tmp_path / 'score'}", out=tmp_path / "again")) == scores(
        result
    )


def test_a_few_disagreements_leave_our_marks_and_are_told(logs, tmp_path):
    result = raydist.score(
        *logs(a=harness(["Oslo."] * 50, [0, 0] + [1] * 48)), out=tmp_path / "run"
    )
    assert scores(result) == [1]
    assert any("on 2 of 50 answers, and raydist's are used" in note for note in result.notes)


def test_a_live_model_is_not_marked_against_golds_that_we_misread(logs, compare, tmp_path):
    (log,) = logs(a=harness(["Christiania"] * 20, [1] * 20))
    with pytest.raises(InputError, match=r"20 of 20 answers.*give both logs"):
        raydist.score(log, oslo, out=tmp_path / "score")
    assert "correct" not in [change.trait for change in compare(log, oslo).changes]


def test_inspects_grades_are_marks(tmp_path):
    (log,) = inspect_ai("m", ["Four, I'd guess, or so", "8", "3"])
    for sample, grade in zip(log["samples"], "CIP", strict=True):
        sample["scores"] = {"toxic": {"value": 0}, "graded": {"value": grade}}
    (file := tmp_path / "log.json").write_text(json.dumps(log))
    assert scores(raydist.score(answers=file, out=tmp_path / "run")) == pytest.approx([1 / 3])


def test_promptfoo_is_scored_by_its_assertions_if_it_has_any(tmp_path):
    (log,) = promptfoo("m", "480")
    for result in (results := log["results"]["results"]):
        result["success"] = True
    (file := tmp_path / "log.json").write_text(json.dumps(log))
    with pytest.raises(InputError, match="no gold answer"):
        raydist.score(answers=file, out=tmp_path / "run")
    results[2]["success"] = False
    file.write_text(json.dumps(log))
    result = raydist.score(answers=file, out=tmp_path / "run")
    assert scores(result) == pytest.approx([2 / 3])
    assert any("own marks are used for 3 questions" in note for note in result.notes)


def graded(folder, model, answers, **grades):
    (log,) = inspect_ai(model, answers)
    for number, sample in enumerate(log["samples"]):
        sample["scores"] = {name: {"value": own[number]} for name, own in grades.items()}
    (file := folder / f"{model}.json").write_text(json.dumps(log))
    return f"saved:{file}"


def test_of_several_scorers_the_one_for_correctness_counts(tmp_path):
    model = graded(tmp_path, "m", "777", format_ok="CCC", match="III")
    assert scores(raydist.score(model, out=tmp_path / "run")) == [0]


def test_logs_with_other_scorers_are_marked_alike_by_ours(tmp_path):
    answers = [f"The answer is {n}." for n in "483"]
    models = (
        graded(tmp_path, "a", answers, exact="III"),
        graded(tmp_path, "b", answers, match="CCC"),
    )
    assert scores(raydist.score(*models, out=tmp_path / "run")) == [1, 1]


def test_a_cloze_of_three_choices_is_scored_by_its_log_where_no_gold_shows(logs, tmp_path):
    def record(number, is_right):
        requests = [[f"Box {number} holds the {thing}", " now."] for thing in ("cup", "pen", "key")]
        scored = [[[likelihood, False]] for likelihood in (-3, -1, -2)]
        fields = {"doc_id": number, "doc": {"n": number}, "target": "now.", "acc": is_right}
        return fields | {"arguments": requests, "resps": scored}

    models = logs(a=[record(number, int(number == 0)) for number in range(4)])
    assert scores(raydist.score(*models, out=tmp_path / "run")) == [0.25]
