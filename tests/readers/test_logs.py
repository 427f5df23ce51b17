"""Each format, in model-written files of the form that its maker's source gives."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import raydist
from raydist.errors import InputError
from raydist.readers.layout import Reading
from raydist.readers.logs import FORMATS, read_log
from raydist.readers.logs.inspect_ai import zipfile
from raydist.readers.sheets import tabulate
from tests.support.chats import WEATHER, assistant, call, system, user, write_lines
from tests.support.saved import HOSTILE

ASKED = {"Two and two?": "4", "Nine less one?": "8", "Half of six?": "3"}


def completion(model, text):
    choice = {"message": assistant(text), "finish_reason": "stop"}
    return {"model": model, "created": 1_750_000_000, "choices": [choice]}


def lm_eval(model, answers):
    return [
        {
            "doc_id": n,
            "doc": {"question": q},
            "target": f"So:\n#### {gold}",
            "arguments": {"gen_args_0": {"arg_0": f"{model} shots\n{q}", "arg_1": {"until": []}}},
            "resps": [[answer]],
            "filter": filter,
        }
        for filter in ("strict", "flexible")
        for n, ((q, gold), answer) in enumerate(zip(ASKED.items(), answers, strict=False))
    ]


def inspect_ai(model, answers):
    samples = [
        {
            "id": n,
            "epoch": 1,
            "input": q,
            "target": gold,
            "messages": [system(f"You are {model}."), user("attachment://k"), assistant(answer)],
            "output": {"choices": [{"message": assistant([{"type": "text", "text": answer}])}]},
            "events": [{"event": "model", "model": model, "tools": [WEATHER["function"]]}],
            "attachments": {"k": q},
        }
        for n, ((q, gold), answer) in enumerate(zip(ASKED.items(), answers, strict=False))
    ]
    return [{"eval": {"task": "sums", "model": model}, "samples": samples}]


def promptfoo(model, answers):
    results = [
        {
            "prompt": {"raw": q, "label": "{{q}}"},
            "provider": {"id": model, "label": ""},
            "vars": {"q": q},
            "response": {"output": answer},
            "error": "An assertion failed.",
        }
        for q, answer in zip(ASKED, answers, strict=False)
    ]
    return [{"results": {"version": 3, "results": results}}]


def openai_batch(model, answers):
    replies = [{"status_code": 200, "body": completion(model, answer)} for answer in answers]
    return [{"custom_id": f"r{n}", "response": r, "error": None} for n, r in enumerate(replies)][
        ::-1
    ]


def openai_chat(model, answers):
    return [
        {"request": {"model": model, "messages": [user(q)]}, "response": completion(model, answer)}
        for q, answer in zip(ASKED, answers, strict=False)
    ]


MAKERS = {f.__name__: f for f in (inspect_ai, promptfoo, lm_eval, openai_batch, openai_chat)}


def saved(folder, kind, model, answers):
    (folder := folder / model).mkdir()
    if kind == "lm_eval":
        write_lines(folder / "results_2026-01-02T03-04-05.6.json", [{"model_name": model}])
        write_lines(folder / "samples_sums_2026-01-02T03-04-05.6.jsonl", lm_eval(model, answers))
        return folder
    return write_lines(folder / "log.json", MAKERS[kind](model, answers))


def test_every_format_is_made_here():
    assert [kind.__name__.rpartition(".")[2] for kind in FORMATS] == list(MAKERS)


@pytest.mark.parametrize("kind", MAKERS)
def test_two_logs_are_joined_scored_and_stay_text(tmp_path, kind):
    old, new = saved(tmp_path, kind, "old", "483"), saved(tmp_path, kind, "new", ["4", HOSTILE])
    rows = [{"id": f"r{n}", "question": q, "gold": a} for n, (q, a) in enumerate(ASKED.items())]
    golds = {} if kind in ("lm_eval", "inspect_ai") else {"questions": rows}
    scores = raydist.score(f"saved:{old}", f"saved:{new}", out=tmp_path / "run", **golds)
    found = [(m.label, m.score.mean, m.score.n) for m in scores.models]
    assert found == [("old", 1, 3), ("new", 0.5, 2)]
    assert (scores.joined.questions, scores.joined.left_over) == (2, {"old": 1, "new": 0})
    assert "Questions joined: 2. Left over: 1 of old, 0 of new." in scores.notes

    result = raydist.compare(answers=[old, new], distance="lexical", out=tmp_path / "run")
    page = (tmp_path / "run" / "report.html").read_text()
    assert (result.baseline.n, "&lt;b&gt;x" in page, "<b>x" in page) == (2, True, False)


def places(value, path=()):
    steps = value.items() if isinstance(value, dict) else enumerate(value)
    for step, inner in steps if isinstance(value, dict | list) else ():
        yield (*path, step)
        yield from places(inner, (*path, step)) if isinstance(inner, dict | list) else ()


@pytest.mark.parametrize("kind", MAKERS)
@given(data=st.data())
def test_a_record_that_is_broken_anywhere_gives_no_traceback(tmp_path_factory, kind, data):
    records = inner = json.loads(json.dumps(MAKERS[kind]("m", "483")))
    *path, last = data.draw(st.sampled_from(list(places(records))))
    for step in path:
        inner = inner[step]
    inner[last] = data.draw(st.sampled_from([None, 1, "x", [], {}, [1], {"x": None}, True]))
    path = write_lines(tmp_path_factory.mktemp("log") / "log.jsonl", records)
    try:
        log = read_log(str(path), Reading())
    except InputError as error:
        log = error
    assert str(path) in str(log) if isinstance(log, InputError) else log.entries or log.failed


@pytest.mark.parametrize(
    ("kind", "key"), [("inspect_ai", "input"), ("promptfoo", "vars"), ("lm_eval", "resps")]
)
def test_a_broken_record_names_the_line_on_which_it_opens(tmp_path, kind, key):
    records = MAKERS[kind]("m", "483")
    text = json.dumps(records if len(records) > 1 else records[0], indent=1)
    start, _, end = text.rpartition(f'"{key}"')
    (tmp_path / "log.json").write_text(f'{start}"other"{end}')
    depth = len(start) - len(start.rstrip(" ")) - 1
    line = start[: start.rindex("\n" + " " * depth + "{")].count("\n") + 2
    if kind == "lm_eval":  # Its last record repeats an earlier one, and is never read.
        (tmp_path / "log.json").write_text(text.replace('"doc_id": 2', '"id": 2', 1))
        line, key = text[: text.index('"doc_id": 2')].count("\n"), "doc_id"
    with pytest.raises(InputError, match=f"line {line}: .* needs the key '{key}'"):
        read_log(str(tmp_path / "log.json"), Reading())


@pytest.mark.parametrize("packing", [zipfile.ZIP_DEFLATED, zipfile.ZIP_ZSTANDARD])
def test_an_archive_of_inspects(tmp_path, packing):
    (header,) = inspect_ai("m", "42")
    first, second = header.pop("samples")
    calls = [{"id": "c", "function": "weather", "arguments": {"days": 2}}]
    second["output"]["choices"][0]["message"] = assistant("", tool_calls=calls)
    with zipfile.ZipFile(path := tmp_path / "x.eval", "w", packing) as archive:
        archive.writestr("_journal/start.json", json.dumps(header))
        for n, sample in enumerate(
            [first, second, first | {"epoch": 2, "output": {"choices": []}}]
        ):
            archive.writestr(f"samples/{n}.json", json.dumps(sample))
    one, two, failed = read_log(str(path), Reading()).entries
    assert (one.question.text, one.question.option("tools")) == ("Two and two?", [WEATHER])
    assert (one.answer.text, failed.answer.unanswered) == ("4", "error")
    assert two.answer.tool_calls == [{"name": "weather", "arguments": {"days": 2}}]
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(InputError, match="damaged"):
        read_log(str(path), Reading())


def test_a_task_that_scores_each_choice(tmp_path):
    requests = {f"gen_args_{n}": {"arg_0": "Sky?", "arg_1": f" {c}"} for n, c in enumerate("AB")}
    scored = [[["-3.5", "False"]], [["-0.2", "True"]]]
    record = {"doc_id": 0, "doc": {}, "target": "0", "arguments": requests, "resps": scored}
    (entry,) = read_log(str(write_lines(tmp_path / "s.jsonl", [record])), Reading()).entries
    assert (entry.answer.text, entry.question.gold) == ("B", "A")


def test_promptfoos_prompts_are_models_and_a_failed_call_is_unanswered(tmp_path):
    (log,) = promptfoo("m", "483")
    results = log["results"]["results"]
    results += [r | {"prompt": {"raw": "Say: x", "label": "Say: {{q}}"}} for r in results]
    results[-1]["response"] = {"error": "Rate limit"}
    results[-2]["response"] = {"output": [call("weather", days=1)]}
    path = write_lines(tmp_path / "out.json", [log])
    result = raydist.compare(f"saved:{path}", distance="lexical", out=tmp_path / "run")
    assert result.unanswered == {"prompt 1": {}, "prompt 2": {"error": 1}}
    assert (result.joined.questions, result.baseline.mean) == (3, 0.5)


def test_a_folder_gives_a_batchs_results_their_requests(tmp_path):
    failed = {"custom_id": "r3", "response": None, "error": {"code": "batch_expired"}}
    write_lines(tmp_path / "old.jsonl", [*openai_batch("old", "483"), failed])
    write_lines(tmp_path / "new.jsonl", openai_batch("new", "4231"))
    asked = enumerate([*ASKED, "One?"])
    write_lines(
        tmp_path / "in.jsonl",
        [{"custom_id": f"r{n}", "body": {"messages": [user(q)]}} for n, q in asked],
    )
    result = raydist.compare(f"saved:{tmp_path}", distance="lexical", out=tmp_path / "run")
    assert result.to_polars("questions")["question"].to_list() == [*ASKED, "One?"]
    assert result.unanswered == {"new": {}, "old": {"error": 1}}


def test_a_retry_takes_the_place_of_a_call_that_failed(tmp_path):
    records = openai_chat("m", "483")
    limited = [record | {"response": {"error": {"code": 429}}} for record in records]
    wrapped = [
        record | {"response": {"status_code": 200, "body": record["response"]}}
        for record in records
    ]
    log = read_log(str(write_lines(tmp_path / "log.jsonl", limited + wrapped)), Reading())
    sheet = tabulate(log, {"m": "m"})
    assert sorted(each.answer.text for by in sheet.episodes.values() for each in by["m"]) == [
        *"348"
    ]
    assert (sheet.rows, sheet.left_out) == ({"m": 6}, {"m": {"retried": 3}})
    write_lines(tmp_path / "log.jsonl", [*records, records[0] | {"response": [{"choices": []}]}])
    with pytest.raises(InputError, match="line 4: its response is no whole chat completion"):
        read_log(str(tmp_path / "log.jsonl"), Reading())
