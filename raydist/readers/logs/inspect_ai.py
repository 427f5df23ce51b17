"""inspect_ai's logs: one JSON document, or a `.eval`, which is a zip of a header and the samples.

A sample's `messages` end with its `output`. Long texts may be `attachment://KEY`, and the tools on
offer are only in its model events. So is a system message that was given as a setting.
"""

import io
import json
import re
import sys
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from raydist.dialogue import FAILED, Answer, to_json
from raydist.errors import InputError, gist
from raydist.readers.chat import conversation, messages_in
from raydist.readers.limits import TABLE_BYTES, check_bytes
from raydist.readers.log import Entry, Log, columns_in, topic_in
from raydist.readers.logs.scores import scores_in
from raydist.readers.replies import choice_in
from raydist.readers.usage import number_in, usage_in, with_usage
from raydist.readers.vendors import flattened

if sys.version_info >= (3, 14):  # Archives are now packed with Zstandard.
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

_HEADERS = ("header.json", "_journal/start.json")  # A run that did not finish has only the second.
_GRADES = {"C": 1, "P": 0.5, "I": 0, "N": 0, "yes": 1, "true": 1, "no": 0, "false": 0}
_OF_CORRECTNESS = re.compile(
    r"(?i)(?<!in)correct|accura|match|exact|choice|answer$|includes|pattern|verif|graded_(qa|fact)"
)


def fits(record: Any) -> bool:
    about = record.get("eval") if isinstance(record, dict) else None
    return isinstance(about, dict) and {"task", "model"} <= about.keys()


def read(log: Log, records: Sequence[tuple[int, Any]]) -> None:
    for line, header in records:
        with log.record(line, "a log of inspect_ai"):
            samples = [(getattr(s, "line", line), s) for s in header.get("samples") or ()]
        _read_samples(log, line, header, samples)


def is_archive(data: bytes) -> bool:
    with suppress(zipfile.BadZipFile, NotImplementedError, ValueError):
        names = zipfile.ZipFile(io.BytesIO(data)).namelist() if data.startswith(b"PK") else []
        return any(name in _HEADERS for name in names)
    return b"_journal/start.json" in data[:100]


def read_archive(log: Log, data: bytes) -> None:
    log.unit, name = "sample", ""
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
        check_bytes(sum(part.file_size for part in archive.infolist()), TABLE_BYTES, log.path)
        names = dict.fromkeys(archive.namelist())  # A sample that was tried again is there twice.
        header = json.loads(archive.read(name := next(n for n in _HEADERS if n in names)))
        samples = [
            json.loads(archive.read(name := each))
            for each in names
            if each.startswith("samples/") and each.endswith(".json")
        ]
    except InputError:
        raise
    except (zipfile.BadZipFile, ValueError, RuntimeError, EOFError, zlib.error, ZstdError) as error:
        where = f" in {name}" if name else ""
        raise InputError(
            f"{log.path} is damaged{where} ({gist(error, 100)}). Copy it again."
        ) from None
    _read_samples(log, 1, header, list(enumerate(samples, 1)))


def _read_samples(log: Log, line: int, header: Any, samples: Sequence[tuple[int, Any]]) -> None:
    if not samples:
        raise InputError(f"{log.path} has no samples. Run inspect without --no-log-samples.")
    with log.record(line, "a log of inspect_ai"):
        about, log.knows_ends, log.knows_calls = header["eval"], True, True
        model, task = str(about["model"]), str(about["task"]).rpartition("/")[2]
        config = _given(
            about.get("model_generate_config"), (header.get("plan") or {}).get("config")
        )
        log.days[model].update(filter(None, [str(about.get("created", ""))[:10]]))
    for line, sample in samples:
        with log.record(line, "a sample of inspect_ai"):
            log.entries.append(_entry(log, line, sample, model, task, config))


def _entry(log: Log, line: int, sample: Any, model: str, task: str, config: Any) -> Entry:
    calls = _solvers_calls(sample, model)
    last = next((call for call in reversed(calls) if call.get("tools")), calls[-1] if calls else {})
    config = _given(config, last.get("config"))
    offered = {key: last.get(key) for key in ("tools", "tool_choice")}
    used = [sample["messages"], sample["input"], sample.get("output") or {}, offered, config]
    messages, given, output, offered, config = _attached(used, sample.get("attachments") or {})
    log.sampled_with(model, config)
    choices = output.get("choices")
    messages = _up_to(messages, choices[0].get("message")) if choices else messages
    if system := config.get("system_message"):
        messages = [{"role": "system", "content": system}, *(messages or _as_turns(given))]
    question, _ = conversation(messages or given, _options(offered, config))
    topic = topic_in(sample.get("metadata")) or task
    question = replace(question, id=f"{task}/{sample['id']}", gold=_gold(sample), topic=topic)
    answer = choice_in(choices[0]) if choices else FAILED
    answer = with_usage(answer, output.get("model"), **_totals(sample, model, calls))
    return Entry(
        line,
        model,
        question,
        _marked(answer, sample),
        f"{sample.get('epoch', 1):>6}",
        conversation(given, {})[0].text,
        columns_in(sample.get("metadata"), scores_in(log, _scores(sample))),
        min(_prompt_length(messages, given), len(question.messages)),
    )


def _given(*configs: Any) -> dict[str, Any]:
    """The settings that these set. A later one's replace an earlier one's."""
    return {k: v for config in configs for k, v in (config or {}).items() if v is not None}


def _as_turns(given: Any) -> list[Any]:
    return [{"role": "user", "content": given}] if isinstance(given, str) else list(given)


def _solvers_calls(sample: dict[str, Any], model: str) -> list[dict[str, Any]]:
    """The model's calls, without those in which it grades. A solver may have a step graded."""
    calls, scoring = [], set()
    for event in sample.get("events") or ():
        if event["event"] == "step" and event.get("type") == "scorer":  # Early logs have no spans.
            break
        if event["event"] == "span_begin":
            if event.get("type") in ("scorer", "scorers") or event.get("parent_id") in scoring:
                scoring.add(event.get("id"))
        elif event["event"] == "model" and event["model"] == model:
            is_grading = event.get("role") == "grader" or event.get("span_id") in scoring
            calls += [] if is_grading else [event]
    return calls


def _options(offered: dict[str, Any], config: dict[str, Any]) -> dict[str, Any]:
    """The tools and the format, as a chat completion's request has them."""
    options = {
        "tools": [*map(_tool, offered["tools"] or ())],
        "parallel_tool_calls": config.get("parallel_tool_calls"),
    }
    if isinstance(choice := offered["tool_choice"], dict):
        options["tool_choice"] = {"type": "tool", "name": choice["name"]}
    elif choice in ("any", "none"):
        options["tool_choice"] = {"type": choice}
    if schema := config.get("response_schema"):
        named = {"schema" if k == "json_schema" else k: v for k, v in _given(schema).items()}
        options["response_format"] = {"type": "json_schema", "json_schema": named}
    return options


def _gold(sample: dict[str, Any]) -> str | None:
    """Of several targets, any is right; but where there are choices, all are needed."""
    target = sample.get("target") or ""
    targets = [str(each).strip() for each in (target if isinstance(target, list) else [target])]
    if sample.get("choices") and re.fullmatch(r"[A-Z, ]+", letters := "".join(targets)):
        return ", ".join(re.findall("[A-Z]", letters))
    return to_json(targets) if len(targets) > 1 else targets[0] or None


def _marked(answer: Answer, sample: dict[str, Any]) -> Answer:
    """The answer with the grade of a scorer that is named for correctness, or else with any grade.

    A bare 0 or 1 from another scorer may be about anything, and is none.
    """
    values = _values(sample)
    for name in sorted(values, key=lambda name: not _OF_CORRECTNESS.search(name)):
        number, is_graded = number_in(_graded(values[name])), values[name] in ("C", "P", "I", "N")
        if is_graded or (_OF_CORRECTNESS.search(name) and number in (0, 1)):
            return replace(answer, mark=number == 1, marked_by=name)
    return answer


def _up_to(messages: list[Any], output: Any) -> list[Any]:
    """An agent's run may end with the results of its output's calls, which it never saw."""
    turns = [at for at, message in enumerate(messages) if message["role"] == "assistant"]
    if turns and output and output.get("tool_calls"):
        is_last = messages[turns[-1]].get("tool_calls") == output["tool_calls"]
        return messages[: turns[-1] + 1] if is_last else messages
    return messages


def _prompt_length(messages: Sequence[Any], given: Any) -> int:
    """The number of messages before the first that the model generated.

    Where none is marked, the examples are the assistant's turns in the sample's input.
    """
    turns = [at for at, message in enumerate(messages) if message["role"] == "assistant"]
    own = [at for at in turns if messages[at].get("source") == "generate"]
    if not own:
        examples = sum(message.role == "assistant" for message in messages_in(given))
        own = [at for at in turns[examples:] if messages[at].get("source") != "input"]
    return len(messages_in(messages[: own[0]] if own else messages or given))


def _totals(sample: dict[str, Any], model: str, calls: Sequence[Any]) -> dict[str, Any]:
    """What the model took over the whole sample, without what it took to grade that."""
    output, outputs = sample.get("output") or {}, [call.get("output") or {} for call in calls]
    usage = usage_in((sample.get("model_usage") or {}).get(model) or output.get("usage"))
    if calls and all(counts := [usage_in(each.get("usage")) for each in outputs]):
        known = {name: [own[name] for own in counts if own[name] is not None] for name in counts[0]}
        usage = {name: sum(filter(None, each)) if each else None for name, each in known.items()}
    times = [number_in(c.get("working_time") or (c.get("output") or {}).get("time")) for c in calls]
    return usage | {
        "latency": sum(filter(None, times)) or output.get("time") or sample.get("working_time"),
        "retries": sum(number_in(call.get("retries")) or 0 for call in calls),
    }


def _values(sample: dict[str, Any]) -> dict[str, Any]:
    """Each scorer's value. A mapping gives `SCORER.KEY` for each key."""
    return flattened({name: s["value"] for name, s in (sample.get("scores") or {}).items()})


def _scores(sample: dict[str, Any]) -> dict[str, Any]:
    return {name: _graded(value) for name, value in _values(sample).items()}


def _graded(value: Any) -> Any:
    """The number for a grade, by inspect_ai's own rule."""
    return (
        _GRADES.get(value, _GRADES.get(value.lower(), value)) if isinstance(value, str) else value
    )


def _attached(value: Any, attachments: dict[str, str]) -> Any:
    """The value with its attachments in place, and with a tool's error as its result."""
    if isinstance(value, str) and value.startswith("attachment://"):
        return attachments[value.removeprefix("attachment://")]
    if isinstance(value, list):
        return [_attached(item, attachments) for item in value]
    if not isinstance(value, dict):
        return value
    value = {key: _attached(item, attachments) for key, item in value.items()}
    if value.get("role") == "tool" and value.get("error"):
        return value | {"content": value["content"] or to_json(value["error"]["message"])}
    return value


def _tool(info: dict[str, Any]) -> dict[str, Any]:
    return {key: info[key] for key in ("name", "description", "parameters") if key in info}
