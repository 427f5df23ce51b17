"""promptfoo's `--output`: a JSON document of format 2 or 3, or a result on each line.

A model here is a provider under one prompt, and a question is a test's `vars`. A result's own
`error` may only be an assertion that failed, so it is the `response` that says if a call did.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from raydist.dialogue import FAILED, Answer, to_json
from raydist.hashing import digest
from raydist.readers.chat import conversation, has_speakers, is_chat
from raydist.readers.log import Entry, Log, columns_in, topic_in
from raydist.readers.logs.scores import scores_in
from raydist.readers.logs.thinking import without_thinking
from raydist.readers.replies import answer_in, ended, loaded
from raydist.readers.usage import number_in, usage_in, with_usage

_KIND = "a result of promptfoo"
_FILTERED = "Content filtered by provider"


class _Column(NamedTuple):
    """One column of promptfoo's table. A provider that is listed twice has two."""

    place: int
    provider: str
    prompt: str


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
    providers, is_tested = _listed_providers(config), False
    lone = providers[0] if len(providers) == 1 else None
    found: dict[_Column, list[tuple[int, dict[str, Any]]]] = defaultdict(list)
    for line, result in records:
        with log.record(line, _KIND):
            prompt = str(result["prompt"].get("label") or result["prompt"]["display"])
            provider = _name(result.get("provider") or lone) or log.name
            place = int(number_in(result.get("promptIdx")) or 0)
            found[_Column(place, provider, prompt)].append((line, result))
            is_tested |= _was_tested(result)
    columns = sorted(found, key=lambda column: column.place)
    prompts = list(dict.fromkeys(column.prompt for column in columns))
    named: dict[_Column, tuple[str, dict[str, Any]]] = {}
    for column in columns:
        copy = sum((c.provider, c.prompt) == (column.provider, column.prompt) for c in named)
        named[column] = _told_apart(column.provider, copy, providers)
    has_several = len({name for name, _ in named.values()}) > 1
    for column, (model, settings) in named.items():
        if len(prompts) > 1:
            model = f"{model} / " * has_several + f"prompt {prompts.index(column.prompt) + 1}"
        for line, result in found[column]:
            with log.record(line, _KIND):
                entry = _entry(log, line, result, settings, is_tested=is_tested)
                log.entries.append(entry._replace(model=model))
                log.sampled_with(model, settings)
    if len(prompts) > 1:
        starts = (f"{n} starts {' '.join(p.split())[:60]!r}" for n, p in enumerate(prompts[:10], 1))
        log.note(f"In {log.path.name}, prompt {'; prompt '.join(starts)}.")


def _listed_providers(config: Any) -> list[Any]:
    """Early logs name the provider only in their config, which alone has its settings."""
    listed = config.get("providers") if isinstance(config, dict) else None
    return listed if isinstance(listed, list) else [listed] if listed else []


def _name(provider: Any) -> str:
    if isinstance(provider, dict):
        return str(provider.get("label") or provider.get("id") or "")
    return provider if isinstance(provider, str) else ""


def _told_apart(name: str, copy: int, providers: Sequence[Any]) -> tuple[str, dict[str, Any]]:
    """A provider's name and settings. One that is listed again gets a number."""
    given = [
        p.get("config") if isinstance(p, dict) else None for p in providers if _name(p) == name
    ]
    settings = given[copy] if copy < len(given) else None
    return f"{name} #{copy + 1}" if copy else name, settings if isinstance(settings, dict) else {}


def _lacks_assertions(result: dict[str, Any]) -> bool:
    return bool((result.get("gradingResult") or {}).get("reason") == "No assertions")


def _was_tested(result: dict[str, Any]) -> bool:
    """Whether its `success` says anything. With no assertion, every reply has it."""
    has_failed = result.get("success") is False and bool(
        (result.get("response") or {}).get("output")
    )
    is_graded = bool(result.get("gradingResult")) and not _lacks_assertions(result)
    return has_failed or is_graded or bool((result.get("testCase") or {}).get("assert"))


def _entry(
    log: Log, line: int, result: dict[str, Any], settings: dict[str, Any], *, is_tested: bool
) -> Entry:
    """If its log `is_tested`, its `success` is its mark, unless it has no assertion itself."""
    turns = loaded(raw := result["prompt"]["raw"])
    question, _ = conversation(turns if is_chat(turns) and has_speakers(turns) else raw, {})
    response = result.get("response") or {}
    output, ending = response.get("output"), response.get("finishReason")
    log.knows_ends |= bool(ending)
    if output == _FILTERED or (response.get("isRefusal") and str(output).startswith("API error")):
        ending = "content_filter"
    elif isinstance(output, str) and settings.get("showThinking") is not False:
        try:
            output = without_thinking(output, str(raw), response.get("raw"))
        except ValueError as error:
            raise log.error(line, str(error)) from None
    answer = ended(FAILED if output is None or response.get("error") else answer_in(output), ending)
    has_mark = (
        is_tested and isinstance(result.get("success"), bool) and not _lacks_assertions(result)
    )
    if has_mark and answer != FAILED:
        answer = replace(answer, mark=result["success"], marked_by="success")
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
