"""promptfoo's `--output`: a JSON document of format 2 or 3, or a result on each line.

A model here is a provider under one prompt, and a question is a test's `vars`. A result's own
`error` may only be an assertion that failed, so it is the `response` that says if a call did.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from raydist.dialogue import FAILED, Answer, to_json
from raydist.hashing import digest
from raydist.readers.chat import conversation, has_speakers, is_chat
from raydist.readers.log import Entry, Log, columns_in, topic_in
from raydist.readers.logs.scores import scores_in
from raydist.readers.replies import BROKEN_OFF, CUT_OFF, answer_in, loaded
from raydist.readers.usage import number_in, usage_in, with_usage

_KIND = "a result of promptfoo"


def fits(record: Any) -> bool:
    if not isinstance(record, dict):
        return False
    results = _results(record) or [record]
    return any(
        isinstance(r, dict) and isinstance(r.get("prompt"), dict) and "vars" in r for r in results
    )


def _results(document: dict[str, Any]) -> list[Any] | None:
    results = document.get("results")
    results = results.get("results") if isinstance(results, dict) else results
    return results if isinstance(results, list) else None


def read(log: Log, records: Sequence[tuple[int, Any]]) -> None:
    config: Any = {}
    if (results := _results(first := records[0][1]) if fits(records[0][1]) else None) is not None:
        records, config = [(getattr(r, "line", 1), r) for r in results], first.get("config")
    columns: dict[tuple[str, str], int] = {}
    found = []
    for line, result in records:
        with log.record(line, _KIND):
            prompt = result["prompt"]
            column = (
                _provider(result, config) or log.name,
                str(prompt.get("label") or prompt["display"]),
            )
            columns.setdefault(column, int(result.get("promptIdx", len(columns))))
            found.append((column, _entry(log, line, result)))
    prompts = list(dict.fromkeys(prompt for _, prompt in sorted(columns, key=columns.__getitem__)))
    providers = {provider for provider, _ in columns}
    for (provider, prompt), entry in sorted(found, key=lambda each: columns[each[0]]):
        model = f"prompt {prompts.index(prompt) + 1}" if len(prompts) > 1 else provider
        if len(prompts) > 1 and len(providers) > 1:
            model = f"{provider} / {model}"
        log.entries.append(entry._replace(model=model))
    if len(prompts) > 1:
        starts = (f"{n} starts {' '.join(p.split())[:60]!r}" for n, p in enumerate(prompts[:10], 1))
        log.note(f"In {log.path.name}, prompt {'; prompt '.join(starts)}.")


def _provider(result: dict[str, Any], config: Any) -> str:
    """Early logs name the provider only in their config."""
    listed = (config or {}).get("providers")
    lone = listed[0] if isinstance(listed, list) and len(listed) == 1 else listed
    provider = result.get("provider") or lone
    if isinstance(provider, dict):
        return str(provider.get("label") or provider["id"])
    return provider if isinstance(provider, str) else ""


def _entry(log: Log, line: int, result: dict[str, Any]) -> Entry:
    turns = loaded(raw := result["prompt"]["raw"])
    question, _ = conversation(turns if is_chat(turns) and has_speakers(turns) else raw, {})
    response = result.get("response") or {}
    answer = answer_in(response.get("output"))
    if ending := response.get("finishReason"):
        answer, log.knows_ends = replace(answer, cut_off=ending in CUT_OFF), True
    if ending in BROKEN_OFF or response.get("output") is None or response.get("error"):
        answer = FAILED
    subject = to_json(result["vars"], sort_keys=True)
    metadata = (result.get("testCase") or {}).get("metadata")
    question = replace(question, id=f"test {digest(subject)[:8]}", topic=topic_in(metadata))
    named = {name: result.get(name) for name in ("score", "success")}
    scores = scores_in(log, (result.get("namedScores") or {}) | named)
    own, answer = columns_in(result["vars"], metadata, scores), _with_usage(answer, result)
    return Entry(line, "", question, answer, None, subject, own, len(question.messages))


def _with_usage(answer: Answer, result: dict[str, Any]) -> Answer:
    """The time and cost of a reply from promptfoo's cache say nothing of the model."""
    response = result.get("response") or {}
    usage = usage_in(response.get("tokenUsage"))
    if not response.get("cached"):
        # A result's cost is 0 where its provider gives none.
        cost = response.get("cost", result.get("cost") or None)
        milliseconds = number_in(result.get("latencyMs"))
        usage |= {"cost": cost, "latency": milliseconds / 1000 if milliseconds else None}
    return with_usage(answer, **usage)
