"""Langfuse's exports: observations, traces with their observations, and scores.

Its API and its pages spell fields as `traceId`, and its exports to storage as `trace_id`. An
observation that came by OpenTelemetry keeps its span's attributes in its metadata.
"""

from collections.abc import Iterator
from statistics import fmean
from typing import Any

from raydist.readers.logs.threads import Place
from raydist.readers.logs.traces.spans import Span, seconds_in
from raydist.readers.replies import loaded
from raydist.readers.usage import number_in
from raydist.readers.vendors import RecordError, first_of, flattened, shape_of

_OBSERVATION = {"id", "traceid", "type", "starttime"}
_ALSO = ("projectid", "parentobservationid", "level", "input", "output")
_SCORE = {"traceid", "name", "value", "datatype"}
_TRACE = {"id", "timestamp"}
_ATTRIBUTES = {
    "session.id": ("sessionid",),
    "user.id": ("userid",),
    "tag.tags": ("tags", "tracetags"),
    "gen_ai.request.model": ("model", "providedmodelname"),
    "llm.invocation_parameters": ("modelparameters",),
    "metadata.trace_name": ("tracename",),
    "metadata.environment": ("environment",),
    "metadata.release": ("release",),
    "metadata.prompt_name": ("promptname",),
    "metadata.prompt_version": ("promptversion",),
}
"""The attribute that stands for each of its fields."""


def fits(record: dict[str, Any]) -> bool:
    keys = _fields(record).keys()
    if isinstance(listed := record.get("observations"), list):
        return any(isinstance(o, dict) and _fields(o).keys() >= _OBSERVATION for o in listed[:1])
    is_observation = keys >= _OBSERVATION and not keys.isdisjoint(_ALSO)
    return is_observation or keys >= _SCORE


def _fields(record: dict[str, Any]) -> dict[str, Any]:
    return {key.replace("_", "").lower(): value for key, value in record.items()}


def spans_in(place: Place, record: dict[str, Any]) -> Iterator[Span]:
    """A trace becomes a span of its own, above those of its observations that have no parent."""
    fields = _fields(inner if isinstance(inner := record.get("trace"), dict) else record)
    if fields.keys() >= _OBSERVATION:
        yield _observation(place, record)
    elif fields.keys() >= _SCORE:
        yield _score(place, fields, fields["traceid"])
    elif fields.keys() >= _TRACE or "observations" in record:
        trace = str(fields["id"])
        fields["tracename"] = fields.get("name")
        yield Span(place, trace, "", attributes=_attributes(fields), scores=_scores(record))
        listed = scores if isinstance(scores := fields.get("scores"), list) else []
        yield from (_score(place, _fields(s), trace) for s in listed if isinstance(s, dict))
        for each in record.get("observations") or ():
            with (own := place._replace(line=getattr(each, "line", place.line))).reading():
                span = _observation(own, each)
            yield span
    else:
        raise RecordError(f"this is no observation, trace or score, but has {shape_of(record)}")


def _observation(place: Place, record: dict[str, Any]) -> Span:
    fields = _fields(record)
    attributes = _attributes(fields)
    attributes["langfuse.observation.type"] = str(fields["type"]).lower()
    attributes["langfuse.observation.input"] = fields.get("input")
    attributes["langfuse.observation.output"] = fields.get("output")
    attributes["langfuse.observation.usage_details"] = first_of(fields, "usagedetails", "usage")
    attributes["langfuse.observation.cost_details"] = loaded(fields.get("costdetails")) or {
        "total": number_in(first_of(fields, "calculatedtotalcost", "totalcost")) or None
    }
    return Span(
        place,
        str(fields["traceid"]),
        str(fields["id"]),
        str(fields.get("parentobservationid") or ""),
        str(fields.get("name")),
        seconds_in(fields["starttime"]),
        seconds_in(fields.get("endtime")),
        fields.get("level") == "ERROR",
        attributes,
        scores=_scores(record),
    )


def _attributes(fields: dict[str, Any]) -> dict[str, Any]:
    own = dict(found) if isinstance(found := loaded(fields.get("metadata")), dict) else {}
    sent, resource, _ = (
        loaded(own.pop(k, None)) for k in ("attributes", "resourceAttributes", "scope")
    )
    attributes = flattened({name: first_of(fields, *keys) for name, keys in _ATTRIBUTES.items()})
    for name, value in flattened(own).items():
        is_sent = name.startswith("attributes.")
        attributes[name.removeprefix("attributes.") if is_sent else f"metadata.{name}"] = value
    for each in (resource, sent):
        attributes |= each if isinstance(each, dict) else {}
    return attributes


def _score(place: Place, fields: dict[str, Any], trace: Any) -> Span:
    """A category has a number too, which measures nothing."""
    is_number = fields.get("datatype") in (None, "NUMERIC", "BOOLEAN")
    value = number_in(fields.get("value")) if is_number else None
    scores = {} if value is None else {str(fields["name"]): value}
    return Span(place, str(trace), str(fields.get("observationid") or ""), scores=scores)


def _scores(record: dict[str, Any]) -> dict[str, float]:
    """An export from a page has a column for each score, with a list of its values."""
    scores = {}
    for name, cell in record.items():
        if name not in ("input", "output") and isinstance(values := loaded(cell), list):
            numbers = [number_in(value) for value in values if not isinstance(value, str)]
            if numbers and None not in numbers:
                scores[name] = fmean(number or 0 for number in numbers)
    return scores
