"""inspect_ai's logs: one JSON document, or a `.eval`, which is a zip of a header and the samples.

A sample's `messages` end with its `output`. Long texts may be `attachment://KEY`, and the tools on
offer are only in its model events.
"""

import io
import json
import sys
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from raydist.dialogue import FAILED, to_json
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
        log.sampled_with(model, (header.get("plan") or {}).get("config") or {})
        log.days[model].update(filter(None, [str(about.get("created", ""))[:10]]))
    for line, sample in samples:
        with log.record(line, "a sample of inspect_ai"):
            calls = [e for e in sample.get("events") or () if e["event"] == "model"]
            tools: Any = next((e["tools"] for e in reversed(calls) if e["model"] == model), [])
            used = [sample["messages"], sample["input"], sample.get("output") or {}, tools]
            messages, given, output, tools = _attached(used, sample.get("attachments") or {})
            choices, target = output.get("choices"), sample.get("target")
            messages = _up_to(messages, choices[0].get("message")) if choices else messages
            question, _ = conversation(messages or given, {"tools": [*map(_tool, tools)]})
            question = replace(
                question,
                id=f"{task}/{sample['id']}",
                gold=str(target[0] if isinstance(target, list) else target).strip()
                if target
                else None,
                topic=topic_in(sample.get("metadata")) or task,
            )
            subject = conversation(given, {})[0].text
            epoch = f"{sample.get('epoch', 1):>6}"
            answer = with_usage(
                choice_in(choices[0]) if choices else FAILED,
                output.get("model"),
                **_totals(sample, model),
            )
            own = columns_in(sample.get("metadata"), scores_in(log, _scores(sample)))
            prompt = min(_prompt_length(messages, given), len(question.messages))
            log.entries.append(Entry(line, model, question, answer, epoch, subject, own, prompt))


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


def _totals(sample: dict[str, Any], model: str) -> dict[str, Any]:
    """What the model took over the whole sample, without what any other took to grade it."""
    output = sample.get("output") or {}
    calls = [e for e in sample.get("events") or () if e["event"] == "model" and e["model"] == model]
    calls = [call for call in calls if call.get("role") != "grader"]
    times = [number_in(c.get("working_time") or (c.get("output") or {}).get("time")) for c in calls]
    return usage_in((sample.get("model_usage") or {}).get(model) or output.get("usage")) | {
        "latency": sum(filter(None, times)) or output.get("time") or sample.get("working_time"),
        "retries": sum(number_in(call.get("retries")) or 0 for call in calls),
    }


def _scores(sample: dict[str, Any]) -> dict[str, Any]:
    """Each scorer's value, by inspect_ai's own rule. A mapping gives `SCORER.KEY` for each key."""
    values = flattened({name: s["value"] for name, s in (sample.get("scores") or {}).items()})
    return {
        name: _GRADES.get(value, _GRADES.get(value.lower(), value))
        if isinstance(value, str)
        else value
        for name, value in values.items()
    }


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
