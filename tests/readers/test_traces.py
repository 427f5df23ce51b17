"""One model-written run of an agent, as each tool would export it."""

import json

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from raydist.dialogue import FAILED
from raydist.errors import InputError
from raydist.readers.layout import Reading
from raydist.readers.logs import read_log
from tests.support.chats import WEATHER, assistant, call, system, tool, user, write_lines

START = 1_750_075_200  # Noon in UTC.
CALLS = [{"name": "weather", "arguments": {"days": 2}}]
CHAT = [
    system("Be brief."),
    user("Rain?"),
    assistant(None, tool_calls=[call("weather", days=2)]),
    tool("Wet", tool_call_id="c1"),
    assistant("Yes."),
]
STEPS = [(CHAT[:2], CHAT[2]), (CHAT[:4], CHAT[4])]
USAGE = {"gen_ai.usage.input_tokens": 9, "gen_ai.usage.output_tokens": 5}
ASKED = {"gen_ai.operation.name": "chat", "gen_ai.request.model": "m", **USAGE}


def any_value(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": pairs(value)}}
    if isinstance(value, list):
        return {"arrayValue": {"values": [*map(any_value, value)]}}
    if isinstance(value, int):
        return {"intValue": str(value)}
    return {"doubleValue" if isinstance(value, float) else "stringValue": value}


def pairs(attributes):
    return [{"key": key, "value": any_value(value)} for key, value in attributes.items()]


def span(id, attributes, parent="root", at=0, trace="t1", **more):
    times = {"startTimeUnixNano": str((START + at) * 10**9)}
    times["endTimeUnixNano"] = str((START + at + 2) * 10**9)
    ids = {"traceId": trace, "spanId": id, "parentSpanId": parent, "name": id}
    return ids | times | {"attributes": pairs(attributes), **more}


def otlp(*spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": list(spans)}]}]}


def dotted(value, name):
    if not isinstance(value, dict | list):
        return {} if value is None else {name: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {k: v for key, inner in items for k, v in dotted(inner, f"{name}.{key}").items()}


def with_parts(message):
    part = {"type": "text", "content": message["content"]}
    if message["role"] == "tool":
        part = {"type": "tool_call_response", "id": "c1", "response": message["content"]}
    if "tool_calls" in message:
        part = {"type": "tool_call", "id": "c1", **CALLS[0]}
    return {"role": message["role"], "parts": [part]}


def current(asked, reply, written=json.dumps):
    content = {
        "gen_ai.system_instructions": with_parts(asked[0])["parts"],
        "gen_ai.input.messages": [*map(with_parts, asked[1:])],
        "gen_ai.output.messages": [with_parts(reply) | {"finish_reason": "stop"}],
        "gen_ai.tool.definitions": [{"type": "function", **WEATHER["function"]}],
    }
    return ASKED | {name: written(value) for name, value in content.items()}


def indexed(asked, reply):
    function = WEATHER["function"] | {"parameters": json.dumps(WEATHER["function"]["parameters"])}
    content = dotted(asked, "gen_ai.prompt") | dotted([reply], "gen_ai.completion")
    return ASKED | content | dotted([function], "llm.request.functions")


def events(asked, reply):
    named = [(f"gen_ai.{m['role']}.message", {k: v for k, v in m.items() if v}) for m in asked]
    named.append(("gen_ai.choice", {"message": json.dumps(reply), "finish_reason": "stop"}))
    return [{"name": name, "attributes": pairs(fields)} for name, fields in named]


def inferred(message):
    calls = [{"tool_call": each} for each in message.get("tool_calls", ())]
    return {"message": message | {"tool_calls": calls} if calls else message}


def openinference(asked, reply):
    llm = {
        "input_messages": [*map(inferred, asked)],
        "output_messages": [inferred(reply)],
        "tools": [{"tool": {"json_schema": json.dumps(WEATHER)}}],
        "invocation_parameters": '{"model": "m"}',
        "token_count": {"prompt": 9, "completion": 5},
    }
    return {"llm": llm, "openinference": {"span": {"kind": "LLM"}}}


def flat(tree):
    return {k: v for name, inner in tree.items() for k, v in dotted(inner, name).items()}


ROOT = span("root", {"task_id": "7", "gen_ai.operation.name": "invoke_agent"}, parent="")
TOOL = span("tool", {"gen_ai.operation.name": "execute_tool", "input.value": '{"days": 2}'})


def run(make, **more):
    return [span(f"s{n}", make(*step), at=3 * n, **more) for n, step in enumerate(STEPS)][::-1]


def in_events():
    offered = ASKED | {"gen_ai.tool.definitions": json.dumps([WEATHER])}
    return [span(f"s{n}", offered, at=3 * n, events=events(*s)) for n, s in enumerate(STEPS)]


def in_log_records():
    spans = in_events()
    records = [
        {"traceId": "t1", "spanId": each["spanId"], "eventName": event["name"]}
        | {"body": {"kvlistValue": {"values": event["attributes"]}}}
        for each in spans
        for event in each.pop("events")
    ]
    return [{"resourceLogs": [{"scopeLogs": [{"logRecords": records}]}]}, otlp(ROOT, *spans)]


def observation(id, kind="GENERATION", at=0, **more):
    times = {"startTime": f"2025-06-16T12:00:0{at}Z", "endTime": f"2025-06-16T12:00:0{at + 2}Z"}
    return {"id": id, "traceId": "t1", "type": kind, "parentObservationId": "root", **times, **more}


def observations():
    root = observation("root", "SPAN", parentObservationId=None, metadata={"task_id": "7"})
    calls = [
        observation(f"s{n}", at=3 * n, model="m", usageDetails={"input": 9, "output": 5})
        | {"input": {"messages": asked, "tools": [WEATHER]}, "output": reply}
        for n, (asked, reply) in enumerate(STEPS)
    ]
    return [observation("tool", "TOOL", input={"days": 2}, output="Wet"), *calls[::-1], root]


def in_storage(record):
    snake = {
        "".join(f"_{c.lower()}" if c.isupper() else c for c in k): v for k, v in record.items()
    }
    return {k: json.dumps(v) if isinstance(v, dict | list) else v for k, v in snake.items()}


def phoenix_objects():
    def each(id, attributes, parent="root", at=0):
        times = {"start_time": (START + at) * 1000, "end_time": (START + at + 2) * 1000}
        context = {"context": {"trace_id": "t1", "span_id": id}, "parent_id": parent}
        return context | times | {"attributes": attributes}

    calls = [each(f"s{n}", openinference(*step), at=3 * n) for n, step in enumerate(STEPS)]
    return [each("root", {"metadata": {"task_id": "7"}}, None), *calls]


def phoenix_rows():
    def cell(value):
        return [*map(flat, value)] if isinstance(value, list) else value

    rows = []
    for each in phoenix_objects():
        llm = (attributes := each.pop("attributes")).pop("llm", {})
        rows.append(
            dotted(each.pop("context"), "context")
            | each
            | {
                "span_kind": "LLM" if llm else "CHAIN",
                "attributes.metadata": attributes.get("metadata"),
            }
            | {f"attributes.llm.{name}": cell(value) for name, value in llm.items()}
        )
    return rows


EXPORTS = {
    "current": lambda: [otlp(ROOT, TOOL, *run(current))],
    "structured": lambda: [otlp(ROOT, *run(lambda *step: current(*step, written=list)))],
    "a span a line": lambda: [otlp(each) for each in (*run(current), ROOT, *run(current))],
    "indexed": lambda: [
        {"batches": [{"instrumentationLibrarySpans": [{"spans": [ROOT, *run(indexed)]}]}]}
    ],
    "events": lambda: [otlp(ROOT, *in_events())],
    "log records": in_log_records,
    "openinference": lambda: [otlp(ROOT, *run(lambda *step: flat(openinference(*step))))],
    "observations": observations,
    "a list": lambda: [observations()],
    "a page": lambda: [{"data": observations(), "meta": {"page": 1}}],
    "a trace": lambda: [
        {"id": "t1", "metadata": '{"task_id": "7"}', "observations": observations()[:3]}
    ],
    "storage": lambda: [*map(in_storage, observations())],
    "phoenix's objects": lambda: [{"data": phoenix_objects()}],
    "phoenix's rows": phoenix_rows,
}


def read(folder, records):
    return read_log(str(write_lines(folder / "run.jsonl", records)), Reading())


def check_the_run(log):
    first, second = log.entries
    assert [message.to_dict() for message in second.question.messages] == CHAT[:4]
    assert first.question.messages == second.question.messages[:2]
    assert (first.answer.tool_calls, second.answer.text) == (CALLS, "Yes.")
    for number, entry in enumerate(log.entries):
        answer = entry.answer
        assert (entry.model, entry.thread, entry.question.id) == ("m", "t1", "")
        assert (answer.prompt_tokens, answer.tokens, answer.latency) == (9, 5, 2)
        assert entry.question.option("tools") == [WEATHER]
        assert entry.columns == {"task_id": "7", "trace_id": "t1", "span_id": f"s{number}"}
    assert (log.knows_calls, log.notes, len(log.days["m"])) == (True, [], 1)


@pytest.mark.parametrize("export", EXPORTS)
def test_every_export_gives_the_same_run(tmp_path, export):
    check_the_run(read(tmp_path, EXPORTS[export]()))


def test_exports_as_tables(tmp_path):
    pl.DataFrame(EXPORTS["storage"]()).write_csv(tmp_path / "langfuse.csv")
    rows = [
        {k: json.dumps(v) if isinstance(v, list) else v for k, v in row.items()}
        for row in phoenix_rows()
    ]
    pl.DataFrame(rows).write_parquet(tmp_path / "phoenix.parquet")
    for path in tmp_path.iterdir():
        check_the_run(read_log(str(path), Reading()))


def test_a_trace_may_lie_in_several_files_of_a_folder(tmp_path):
    for number, each in enumerate([ROOT, TOOL, *run(current)]):
        write_lines(tmp_path / f"{number}.json", [otlp(each)])
    check_the_run(read_log(str(tmp_path), Reading()))


def places(value, path=()):
    for step, inner in value.items() if isinstance(value, dict) else enumerate(value):
        yield (*path, step)
        yield from places(inner, (*path, step)) if isinstance(inner, dict | list) else ()


@pytest.mark.parametrize("export", EXPORTS)
@given(data=st.data())
def test_a_span_that_is_broken_anywhere_gives_no_traceback(tmp_path_factory, export, data):
    records = inner = json.loads(json.dumps(EXPORTS[export]()))
    *path, last = data.draw(st.sampled_from(list(places(records))))
    for step in path:
        inner = inner[step]
    inner[last] = data.draw(st.sampled_from([None, 1, "x", [], {}, [1], {"x": None}, True, 1e99]))
    try:
        found = read(tmp_path_factory.mktemp("trace"), records).entries
    except InputError as error:
        found = "run.jsonl" in str(error)
    assert found


def answers_of(log):
    return [(entry.columns["span_id"], entry.answer.text) for entry in log.entries]


def test_a_call_that_is_recorded_twice_counts_once(tmp_path):
    full = current(*STEPS[1])
    wrapped = [span("outer", full), span("http", {}, "outer"), span("inner", full, "http")]
    assert answers_of(read(tmp_path, [otlp(*wrapped)])) == [("inner", "Yes.")]
    assert answers_of(read(tmp_path, [otlp(wrapped[0], span("inner", ASKED, "outer"))])) == [
        ("outer", "Yes.")
    ]
    assert answers_of(read(tmp_path, [otlp(span("a", full), span("b", full, at=1))])) == [
        ("a", "Yes.")
    ]


def test_calls_that_only_look_alike_all_count(tmp_path):
    full, other = current(*STEPS[1]), current([CHAT[0], user("Sun?")], CHAT[4])
    used = span("tool", {"gen_ai.operation.name": "execute_tool"}, "a")
    spans = [span("a", full), used, span("nested", full, "tool", at=3), span("b", other, at=1)]
    spans.append(span("sample", other, at=1, name="b"))
    assert [id for id, _ in answers_of(read(tmp_path, [otlp(*spans)]))] == [
        "a",
        "b",
        "sample",
        "nested",
    ]


def test_a_thread_is_a_session_with_one_model(tmp_path):
    full, session = current(*STEPS[1]), {"gen_ai.conversation.id": "chat-1"}
    spans = [
        span("router", full | {"gen_ai.request.model": "small"}),
        span("a", full | session | {"gen_ai.request.temperature": 0.5}, at=3),
        span(
            "b", current(*STEPS[0]) | session | {"gen_ai.response.model": "m-1"}, at=6, trace="t2"
        ),
        span("c", {k: v for k, v in full.items() if k != "gen_ai.request.model"}, at=9, trace="t3"),
    ]
    log = read(tmp_path, [otlp(*spans)])
    assert [(e.line, e.thread, e.model, e.columns.get("session_id")) for e in log.entries] == [
        *[(line, "chat-1", "m", "chat-1") for line in (1, 2, 3)],
        (4, "t3", "run", None),
    ]
    assert (log.entries[2].answer.version, log.settings["m"]) == ("m-1", {("temperature", 0.5): 1})


def test_a_failed_call_is_unanswered_and_stays_with_its_model(tmp_path):
    good = observation("a", model="m-2025-04-14", input="Rain?", output="Yes.")
    bad = observation("b", at=3, traceId="t2", model="m", input="Sun?", level="ERROR")
    _, failed = (log := read(tmp_path, [good, bad])).entries
    assert (vars(failed.answer), log.models) == (vars(FAILED), ["m-2025-04-14"])
    (entry,) = read(tmp_path, [otlp(span("a", current(*STEPS[0]), status={"code": 2}))]).entries
    assert (entry.answer.unanswered, entry.answer.calls, entry.question.text) == (
        "error",
        1,
        "Rain?",
    )


def test_a_call_that_is_sent_only_what_is_new_gets_the_earlier_turns(tmp_path):
    for new in (CHAT[2:4], CHAT[3:4]):
        first = observation("a", input=CHAT[:2], output=CHAT[2])
        _, second = read(
            tmp_path, [first, observation("b", at=3, input=new, output="Yes.")]
        ).entries
        assert [message.to_dict() for message in second.question.messages] == CHAT[:4]


def test_an_agent_with_a_system_prompt_alone_shows_its_calls(tmp_path):
    spans = [
        observation("a", input=CHAT[:1], output=CHAT[2]),
        observation("b", at=3, input=[CHAT[0], *CHAT[2:4]], output="Yes."),
    ]
    first, second = read(tmp_path, spans).entries
    assert (first.question.is_known, first.answer.tool_calls) == (True, CALLS)
    assert [m.to_dict() for m in second.question.messages] == [CHAT[0], user(""), *CHAT[2:4]]


def test_a_call_with_no_output_keeps_the_steps_in_its_input(tmp_path):
    spans = [observation("a", input="Hi", output="Hello"), observation("b", at=3, input=CHAT[:4])]
    _, entry = (log := read(tmp_path, spans)).entries
    assert (entry.answer, entry.is_whole, len(entry.question.messages)) == (None, True, 4)
    assert log.notes == ["Warning: run.jsonl lacks the output of 1 of its model calls."]


def test_langfuses_scores_costs_and_ids(tmp_path):
    def score(name, value, kind="NUMERIC", **more):
        return {"traceId": "t1", "name": name, "value": value, "dataType": kind, **more}

    usage = {"input": 2, "input_cached_tokens": 7, "output": 2, "output_reasoning_tokens": 3}
    offered = {"role": "tool", "content": WEATHER}
    generation = observation(
        "g", input=[user("Rain?"), offered], output={"wet": True}, votes=[1, 0]
    )
    generation |= {"usageDetails": usage, "costDetails": {"total": 0.25}}
    trace = {"id": "t1", "userId": "ann", "sessionId": "s", "tags": ["beta"]}
    trace["scores"] = [score("toxicity", 0.5), score("mood", 0, "CATEGORICAL")]
    records = [{"trace": trace, "observations": [generation]}]
    (entry,) = (
        log := read(tmp_path, [*records, score("ok", 1, "BOOLEAN", observationId="g")])
    ).entries
    ids = {
        "user_id": "ann",
        "session_id": "s",
        "tags": '["beta"]',
        "trace_id": "t1",
        "span_id": "g",
    }
    assert entry.columns == ids | {"toxicity": "0.5", "votes": "0.5", "ok": "1"}
    assert (log.scores, entry.question.tool_names) == ({"toxicity", "votes", "ok"}, ["weather"])
    answer = entry.answer
    assert (answer.prompt_tokens, answer.tokens, answer.reasoning_tokens) == (9, 5, 3)
    assert (answer.text, answer.cost, entry.thread) == ('{"wet": true}', 0.25, "s")


HIDDEN = {"openinference.span.kind": "LLM", "input.value": "__REDACTED__"}


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (otlp(ROOT, TOOL), r"no model call among its spans \(execute_tool, invoke_agent\)"),
        (observation("a", "TOOL", input={"days": 2}, output="Wet"), "no model call among"),
        (observation("a", model="text-embedding-3", input="Rain?", output=[1]), "no model call"),
        (otlp(span("a", ASKED)), "not what was asked and answered"),
        (otlp(span("a", HIDDEN | {"output.value": "Yes."})), "not what was asked and answered"),
        (observation("a", input={"args": []}), "line 1: in the span a, .* input .* the keys args"),
        (
            observation("a", input="Rain?", output={"text": "", "toolCalls": []}),
            "in the span a, the model's output .* the keys text, toolCalls",
        ),
        (observation("a", input="Rain?", output=CHAT), "output is a whole conversation"),
        (
            observation("a", input=[{"role": "user", "parts": [{"type": "smell"}]}], output="Yes."),
            "in the span a, a part .* the unknown type 'smell'",
        ),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, record, message):
    with pytest.raises(InputError, match=rf"run\.jsonl.*{message}"):
        read(tmp_path, [record])


def test_spans_that_are_deep_or_in_a_circle(tmp_path):
    deep = [span(f"d{n}", {}, f"d{n - 1}" if n else "root") for n in range(3000)]
    circle = [span("a", {}, "b"), span("b", current(*STEPS[0]), "a", at=3)]
    first, second = read(
        tmp_path, [otlp(ROOT, *deep, span("c", current(*STEPS[1]), "d2999"), *circle)]
    ).entries
    assert (first.columns["task_id"], second.answer.tool_calls) == ("7", CALLS)
