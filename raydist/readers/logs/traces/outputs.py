"""What a span says that its model answered, and what that took."""

from contextlib import suppress
from typing import Any

from raydist.dialogue import FAILED, Answer, failed_after, to_json
from raydist.readers.logs.traces.attributes import (
    RAW_OUTPUTS,
    REDACTED,
    message_events,
    parsed,
    with_parts,
)
from raydist.readers.logs.traces.spans import Span
from raydist.readers.replies import (
    answer_in,
    ended,
    envelope_in,
    is_message,
    is_response,
    loaded,
    message_in,
    reply_of,
)
from raydist.readers.usage import number_in, usage_in, with_usage
from raydist.readers.vendors import RecordError, are_parts, has_speaker, shape_of

_OUTPUTS = ("gen_ai.output.messages", "llm.output_messages", "gen_ai.completion")
_ENVELOPE_KEYS = set(
    "choices candidates generations toolCalls finishReason finish_reason usage_metadata".split()
)
"""An output with one of these keys is some library's wrapping, and not the model's own JSON."""


def reply_in_span(span: Span) -> tuple[Answer | None, list[Any]]:
    """The call's answer, or None if it was not recorded; and the turns in which it was given."""
    if not (span.has_failed or span.attributes.get("error.type")):
        return _reply_in(span)
    with suppress(RecordError):  # The output of a call that failed may be its error, in any form.
        return failed_after(_reply_in(span)[0]), []
    return FAILED, []


def _reply_in(span: Span) -> tuple[Answer | None, list[Any]]:
    raw = span.get(*RAW_OUTPUTS)
    turns = whole["output"] if is_response(whole := parsed(raw)) else _output_turns(span, whole)
    if answer := envelope_in(whole):
        return _with_usage(answer, span), turns
    if turns and REDACTED not in str(turns):
        answer = message_in(turns[0]) if _is_lone_message(turns) else reply_of(turns)
    elif isinstance(whole, dict) and whole.keys() & _ENVELOPE_KEYS:
        raise RecordError(f"the model's output is no text or message, but has {shape_of(whole)}")
    elif whole is not None and not turns:
        answer = answer_in(raw if isinstance(raw, str) else to_json(raw))
    else:
        return None, []
    return _with_usage(ended(answer, ending_in(span, turns)), span), turns


def _is_lone_message(turns: list[Any]) -> bool:
    return len(turns) == 1 and isinstance(turns[0], dict) and "role" in turns[0]


def _output_turns(span: Span, raw: Any) -> list[Any]:
    """The messages of the call's first choice."""
    choices = [fields for name, fields in message_events(span) if name == "gen_ai.choice"]
    found = parsed(span.get(*_OUTPUTS)) or choices[:1] or _turns_in(raw)
    turns = [with_parts(_as_message(t)) for t in (found if isinstance(found, list) else [found])]
    if len(turns) > 1 and any(isinstance(t, dict) and t.get("role") == "user" for t in turns):
        raise RecordError("the model's output is a whole conversation, and not its reply alone")
    given = parsed(span.get("llm.invocation_parameters"))
    count = span.get("gen_ai.request.choice.count") or (isinstance(given, dict) and given.get("n"))
    return turns[:1] if (number_in(count) or 1) > 1 else turns


def _turns_in(raw: Any) -> list[Any]:
    """The messages in what a library returned. There are none in a text, or in the model's JSON."""
    match raw:
        case {"generations": [[{"message": message}, *_], *_]}:  # LangChain's.
            return [message]
        case {"content": {"role": "model"} as message}:  # The Agent Development Kit's.
            return [{**message, "finish_reason": raw.get("finish_reason")}]
        case {"message": {"role": _}} | {"tool_calls": list()}:
            return [raw]
    turns = raw if isinstance(raw, list) else [raw]
    if any(map(is_message, turns)):
        return turns
    return [{"role": "assistant", "content": raw}] if are_parts(raw) else []


def _as_message(output: Any) -> Any:
    """An output may be a text, a choice with a message inside, or a message with no role."""
    if not isinstance(output, dict):
        return {"role": "assistant", "content": output}
    keys = {"message", "content", "tool_calls", "function_call", "finish_reason"}
    if has_speaker(output) or keys.isdisjoint(output):
        return output
    inner = output.get("message", {})
    inner = message if is_message(message := loaded(inner)) else inner
    said = inner if isinstance(inner, dict) else {"content": inner}
    return {"role": "assistant"} | output | said


def ending_in(span: Span, turns: list[Any]) -> Any:
    """The API's reason for the reply's end, if the span has it."""
    last = turns[-1] if turns and isinstance(turns[-1], dict) else {}
    reasons = parsed(span.get("gen_ai.response.finish_reasons", "llm.finish_reason"))
    return last.get("finish_reason") or (
        reasons[0] if reasons and isinstance(reasons, list) else reasons
    )


def _with_usage(answer: Answer, span: Span) -> Answer:
    counts, costs = (
        parsed(span.get(f"langfuse.observation.{n}_details")) for n in ("usage", "cost")
    )
    answer = with_usage(
        answer,
        span.get("gen_ai.response.model", "llm.response.model_name", "llm.model_name"),
        prompt_tokens=span.get(
            "gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt"
        ),
        tokens=span.get(
            "gen_ai.usage.output_tokens",
            "gen_ai.usage.completion_tokens",
            "llm.token_count.completion",
        ),
        reasoning_tokens=span.get(
            "gen_ai.usage.reasoning.output_tokens",
            "gen_ai.usage.reasoning_tokens",
            "llm.usage.reasoning_tokens",
            "llm.token_count.completion_details.reasoning",
        ),
        latency=round(span.end - span.start, 6) if span.start and span.end else None,
        cost=costs.get("total") if isinstance(costs, dict) else None,
    )
    answer = with_usage(
        answer, cost=span.get("llm.cost.total", "gen_ai.usage.cost", "operation.cost")
    )
    if not isinstance(counts, dict):
        return answer

    # Langfuse counts each token under one name alone, such as `input` or `input_cached_tokens`.
    tokens = {name: number_in(n) or 0 for name, n in counts.items() if "cost" not in name.lower()}
    words = {"prompt_tokens": "input", "tokens": "output", "reasoning_tokens": "reasoning"}
    sums = {to: sum(n for name, n in tokens.items() if word in name) for to, word in words.items()}
    return with_usage(with_usage(answer, **sums), **usage_in(counts))
