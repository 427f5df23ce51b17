"""Each format, in model-written files of the form that its maker's source gives."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import raydist
from raydist.dialogue import FAILED
from raydist.errors import InputError
from raydist.readers.layout import Reading
from raydist.readers.logs import FORMATS, read_log
from raydist.readers.logs.inspect_ai import zipfile
from raydist.readers.sheets import tabulate
from tests.support.chats import WEATHER, assistant, call, system, tool, user, write_lines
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


def exports(model, answers):
    return [
        {
            "id": "g",
            "traceId": f"{model}{n}",
            "type": "GENERATION",
            "startTime": f"2026-01-02T03:04:0{n}Z",
            "model": model,
            "input": [user(q)],
            "output": assistant(answer),
        }
        for n, (q, answer) in enumerate(zip(ASKED, answers, strict=False))
    ]


MAKERS = {
    f.__name__: f for f in (inspect_ai, promptfoo, lm_eval, openai_batch, openai_chat, exports)
}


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


def read(folder, records):
    return read_log(str(write_lines(folder / "log.jsonl", records)), Reading())


def usage_of(answer):
    counts = (answer.prompt_tokens, answer.tokens, answer.reasoning_tokens)
    return (*counts, answer.latency, answer.cost, answer.version)


def test_a_completion_gives_its_usage_unless_it_has_several_choices(tmp_path):
    one, several, _ = records = openai_chat("m", "483")
    details = {"completion_tokens_details": {"reasoning_tokens": 5}}
    for record in records:
        usage = {"prompt_tokens": 9, "completion_tokens": 7, "cost": 0.25, **details}
        record["response"] |= {"model": "m-0613", "usage": usage}
    several["response"]["choices"] *= 2
    log = read(tmp_path, [one, several])
    assert [usage_of(entry.answer) for entry in log.entries] == [
        (9, 7, 5, None, 0.25, "m-0613"),
        *[(0, 0, 0, None, None, "m-0613")] * 2,
    ]
    assert (log.models, log.knows_calls) == (["m"], True)


def test_a_bare_list_of_messages_is_whole(tmp_path):
    log = read(tmp_path, [[user("Hi"), assistant("Hello"), user("Bye")]] * 2)
    assert [(entry.is_whole, entry.answer) for entry in log.entries] == [(True, None)] * 2


def test_inspects_scores_and_totals(tmp_path):
    (header,) = inspect_ai("m", "4")
    (sample,) = header["samples"]
    values = {"a": "C", "b": "I", "c": "P", "d": "N", "e": True, "f": "No", "g": "0.25"}
    values |= {"h": {"x": "C", "y": 3}, "words": "fine", "list": [1]}
    sample["scores"] = {name: {"value": value} for name, value in values.items()}
    used = {"input_tokens": 10, "input_tokens_cache_read": 90, "output_tokens": 7}
    sample["model_usage"] = {"m": used | {"reasoning_tokens": 2, "total_cost": 0.5}, "judge": used}
    event = sample["events"][0] | {"working_time": 1.5, "retries": 1}
    sample["events"] = [event, event, event | {"model": "judge"}]
    sample["output"]["model"] = "m-1"
    (entry,) = (log := read(tmp_path, [header])).entries
    scores = {"a": "1", "b": "0", "c": "0.5", "d": "0", "e": "1", "f": "0", "g": "0.25"}
    assert entry.columns == scores | {"h.x": "1", "h.y": "3"}
    assert log.scores == {*entry.columns}
    assert (*usage_of(entry.answer), entry.answer.retries) == (100, 7, 2, 3.0, 0.5, "m-1", 2)


@pytest.mark.parametrize("source", [{"source": "generate"}, {}])
def test_an_agents_steps_in_inspect_are_its_own_and_count_once(tmp_path, source):
    (header,) = inspect_ai("m", "4")
    (sample,) = header["samples"]
    sample["input"] = [user("One and one?"), assistant("2"), user("Two and two?")]
    add, submit = (assistant("", tool_calls=[call(name)], **source) for name in ("add", "submit"))
    sample["messages"] = [system("Add."), *sample["input"], add, tool("4"), submit, tool("Done")]
    sample["output"]["choices"][0]["message"] = submit
    (entry,) = read(tmp_path, [header]).entries
    assert [message.in_words for message in entry.question.messages[entry.given :]] == [
        "add({})",
        "4",
    ]
    assert entry.answer.tool_calls == [{"name": "submit", "arguments": {}}]


def test_lm_evals_metrics_go_by_filter_and_its_examples_are_given(tmp_path):
    strict, flexible = records = lm_eval("m", "4")
    shots = [user("One and one?"), assistant("2"), user("Two and two?")]
    strict["arguments"]["gen_args_0"]["arg_0"] = [json.dumps(shots)]
    strict |= {"metrics": ["exact_match", "bleu"], "exact_match": 0.0, "bleu": ["4", "4"]}
    flexible |= {"metrics": ["exact_match"], "exact_match": 1.0}
    write_lines(tmp_path / "samples.jsonl", records)
    (entry,) = (log := read_log(str(tmp_path), Reading())).entries
    assert entry.columns == {"exact_match": "0", "exact_match,flexible": "1"}
    assert (log.scores, entry.given) == ({*entry.columns}, 3)


def test_promptfoos_scores_and_the_cost_of_what_was_not_cached(tmp_path):
    (document,) = promptfoo("m", "483")
    fresh, cached, failed = results = document["results"]["results"]
    for result in results:
        result |= {"score": 0.5, "success": False, "namedScores": {"tone": 1}, "latencyMs": 1500}
        result["response"] |= {"cost": 0.25, "tokenUsage": {"prompt": 9, "completion": 7}}
    cached["response"]["cached"], failed["response"]["error"] = True, "Rate limit"
    fresh, cached, failed = (log := read(tmp_path, [document])).entries
    assert usage_of(fresh.answer) == (9, 7, 0, 1.5, 0.25, "")
    assert usage_of(cached.answer) == (9, 7, 0, None, None, "")
    assert vars(failed.answer) == vars(FAILED)
    assert fresh.columns == {"q": "Two and two?", "tone": "1", "score": "0.5", "success": "0"}
    assert (log.scores, fresh.given) == ({"tone", "score", "success"}, 1)


def said(text):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    return {"type": "message", "id": "msg_1", "role": "assistant", "content": content}


def response(id, *output, **more):
    thought = {"type": "reasoning", "id": "rs_1", "summary": []}
    fields = {"id": id, "object": "response", "status": "completed", "model": "m-1", "error": None}
    return fields | {"output": [thought, *output], **more}


def pair(id, given, *output, **more):
    return {"request": {"model": "m", "input": given, **more}, "response": response(id, *output)}


CALLED = {"type": "function_call", "call_id": "c1", "name": "weather", "arguments": '{"days": 2}'}
RETURNED = {"type": "function_call_output", "call_id": "c1", "output": "Wet"}


def test_the_responses_api_gives_what_chat_completions_do(tmp_path):
    schema = {"name": "x", "schema": {"type": "object"}}
    asked = {
        "instructions": "Be brief.",
        "tools": [{"type": "function", **WEATHER["function"], "description": None}],
        "tool_choice": {"type": "function", "name": "weather"},
        "text": {"format": {"type": "json_schema", **schema}},
        "max_output_tokens": 50,
    }
    new = pair("resp_1", [user("Rain?"), CALLED, RETURNED], said("Yes."), **asked)
    usage = {"input_tokens": 9, "output_tokens": 7}
    new["response"]["usage"] = usage | {"output_tokens_details": {"reasoning_tokens": 5}}
    messages = [system("Be brief."), user("Rain?")]
    messages += [
        assistant(None, tool_calls=[call("weather", days=2)]),
        tool("Wet", tool_call_id="c1"),
    ]
    request = {
        "messages": messages,
        "tools": [WEATHER],
        "tool_choice": {"type": "function", "function": {"name": "weather"}},
        "response_format": {"type": "json_schema", "json_schema": schema},
    }
    log = read(tmp_path, [new, {"request": request, "response": completion("m", "Yes.")}])
    new, old = log.entries
    assert (new.question, new.answer.text, new.thread) == (old.question, "Yes.", "")
    assert usage_of(new.answer) == (9, 7, 5, None, None, "m-1")
    assert log.settings["m"] == {("max_tokens", 50): 1}


@pytest.mark.parametrize(
    ("fields", "unanswered", "cut_off"),
    [
        (
            {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}},
            None,
            True,
        ),
        ({"incomplete_details": {"reason": "content_filter"}}, "filtered", False),
        ({"status": "failed"}, "error", False),
        ({"status": "cancelled"}, "error", False),
        (
            {"output": [said("") | {"content": [{"type": "refusal", "refusal": "No"}]}]},
            "refused",
            False,
        ),
    ],
)
def test_how_a_response_ends(tmp_path, fields, unanswered, cut_off):
    record = pair("resp_1", "Rain?", said("It"))
    record["response"] |= fields
    (entry,) = read(tmp_path, [record]).entries
    assert (entry.answer.unanswered, entry.answer.cut_off) == (unanswered, cut_off)


def test_a_chain_of_responses_is_one_thread_in_any_order(tmp_path):
    search = {"type": "web_search_call", "id": "ws_1", "action": {"query": "rain"}}
    records = [
        pair("resp_1", "Rain?", CALLED, instructions="Be brief."),
        pair("resp_2", [RETURNED], search, said("Yes."), previous_response_id="resp_1"),
        pair("resp_3", "Sure?", said("Quite."), previous_response_id="resp_2", model="other"),
        pair("resp_5", "And then?", said("Sun."), previous_response_id="resp_4"),
    ]
    log = read(tmp_path, records[::-1])
    lone, *chain = log.entries
    assert [(e.line, e.thread, e.model) for e in chain] == [
        (n, "resp_1", "other") for n in (4, 3, 2)
    ]
    assert [message.in_words for message in chain[2].question.messages] == [
        "Rain?",  # The API does not carry instructions over.
        'weather({"days": 2})',
        "Wet",
        'Yes.\nweb_search({"query": "rain"})',
        "",
        "Sure?",
    ]
    assert (chain[1].answer.prose, chain[1].answer.tool_calls[0]["name"]) == ("Yes.", "web_search")
    assert (lone.thread, "previous_response_id of 1 of its calls" in log.notes[0]) == ("", True)
    records[0]["request"]["previous_response_id"] = "resp_3"
    with pytest.raises(InputError, match="line 1: its previous_response_id leads back"):
        read(tmp_path, records)


def test_a_conversation_that_openai_keeps(tmp_path):
    turns = [("Hi", "Hello", "a"), ("Rain?", "Yes.", "b"), ("Bye", "Bye!", {"id": "a"})]
    records = [pair("resp_1", q, said(a), conversation=kept) for q, a, kept in turns]
    _, other, last = read(tmp_path, records).entries
    assert [message.content for message in last.question.messages] == ["Hi", "Hello", "Bye"]
    assert (last.thread, other.thread, other.question.is_plain) == ("a", "b", True)


def test_a_stored_response_needs_its_input(tmp_path):
    stored = response("resp_1", said("Yes."), instructions="Be brief.", metadata={"task_id": "7"})
    (entry,) = read(tmp_path, [stored | {"input_items": {"data": [user("Rain?")]}}]).entries
    assert [message.content for message in entry.question.messages] == ["Be brief.", "Rain?"]
    assert (entry.model, entry.answer.text, entry.columns) == ("m-1", "Yes.", {"task_id": "7"})
    with pytest.raises(InputError, match="line 1: this Response has no input"):
        read(tmp_path, [stored])


def test_an_unknown_item_is_named(tmp_path):
    odd = {"type": "item_reference", "id": "msg_0"}
    for record in (pair("resp_1", [odd, user("Hi")]), pair("resp_1", "Hi", odd)):
        with pytest.raises(InputError, match=r"line 1: .* the unknown type 'item_reference'"):
            read(tmp_path, [record])


def test_a_batch_of_responses(tmp_path):
    body = {"model": "m", "input": [user("Hi"), said("Hello"), user("Rain?")]}
    request = {"custom_id": "a", "url": "/v1/responses", "body": body}
    result = {"custom_id": "a", "response": {"status_code": 200, "body": response("r", CALLED)}}
    asked, answered = read(tmp_path, [request, result]).entries
    assert (asked.question.text, asked.given, answered.model) == ("Rain?", 3, "m-1")
    assert answered.answer.tool_calls == [{"name": "weather", "arguments": {"days": 2}}]
    with pytest.raises(InputError, match="line 1: it asks /v1/embeddings for something other"):
        read(tmp_path, [request | {"url": "/v1/embeddings"}])
