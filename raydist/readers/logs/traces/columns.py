"""The user's own metadata, tags and ids among a span's attributes."""

from raydist.readers.log import columns_in
from raydist.readers.logs.traces.spans import Span
from raydist.readers.replies import loaded
from raydist.readers.vendors import flattened

SESSIONS = ("gen_ai.conversation.id", "session.id", "langfuse.session.id")
_NAMES = dict.fromkeys(SESSIONS, "session_id") | {
    "user.id": "user_id",
    "langfuse.user.id": "user_id",
    "tag.tags": "tags",
    "langfuse.trace.tags": "tags",
}
_METADATA = (
    "metadata.",
    "langfuse.trace.metadata.",
    "langfuse.observation.metadata.",
    "traceloop.association.properties.",
)
_NOT_THE_USERS = set(
    "gen_ai llm input output openinference langfuse traceloop logfire telemetry gcp openai tool "
    "graph embedding retrieval http url net network server client rpc db code thread process host "
    "os k8s container otel exception error events operation model_request_parameters "
    "all_messages_events pydantic_ai final_result user_agent metadata".split()
)
"""How the attributes start that an instrumentation sets for itself."""
_LONGEST_COLUMN = 1000


def columns_of(span: Span) -> dict[str, str]:
    attributes, own = span.attributes, {}
    if isinstance(metadata := loaded(attributes.get("metadata")), dict):
        attributes = attributes | flattened(metadata, "metadata.")
    for name, value in attributes.items():
        prefix = next((prefix for prefix in _METADATA if name.startswith(prefix)), "")
        if prefix or name in _NAMES or name.partition(".")[0] not in _NOT_THE_USERS:
            own[_NAMES.get(name) or name.removeprefix(prefix)] = value
    cells = columns_in(own).items()
    return {
        name: cell
        for name, cell in cells
        if cell not in ("", "[]") and len(cell) <= _LONGEST_COLUMN
    }
