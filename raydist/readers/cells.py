"""The cells of a table's row that make a conversation of its question."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from raydist.dialogue import OPTIONS, Answer, Question
from raydist.readers import gold
from raydist.readers.chat import conversation, has_speakers, is_chat
from raydist.readers.replies import RecordError, loaded
from raydist.readers.table import Table, tidy_name

COLUMNS = {
    "messages": ("conversation", "conversations", "turns", "traj", "trajectory"),
    "system": ("system_prompt",),
    "history": (),
    "tools": ("functions",),
    "tool_choice": (),
    "parallel_tool_calls": (),
    "response_format": (),
}
_ASKING = ("user", "human", "question", "prompt", "input", "query")
_WORDS = {
    "tool_choice": ("auto", "none", "required"),
    "response_format": ("text", "json_object"),
}


def asked_in(table: Table, row: Mapping[str, Any], *texts: str) -> tuple[Question, Answer | None]:
    """The row's question, and the answer with which its conversation ends, if any.

    `texts` are the cells of its question and of its input. Any context comes before them.
    """
    context = row.get("context", "")
    if not (context and row.get("messages")) or any(texts):
        return _conversation(table, row, "\n\n".join(filter(None, [context, *texts])))
    question, ending = _conversation(table, row, "")
    if question.is_known:
        question = replace(question, text=f"{context}\n\n{question.text}")
    return question, ending


def _conversation(
    table: Table, row: Mapping[str, Any], text: str
) -> tuple[Question, Answer | None]:
    """As `asked_in`. The `text` may come after the row's messages, or repeat one of them."""
    messages = row.get("messages", "")
    if turns := _turns(messages, table, is_meant=True):
        if text and not _is_among(text, turns):  # The messages lead up to the question.
            turns = [*_as_messages(turns), {"role": "user", "content": text}]
    else:
        said = text or (messages if turns is None else "")
        turns = _turns(said, table, is_meant=False)
        if turns is None and not any(row.get(column) for column in COLUMNS):
            return Question(said), None
        turns = [{"role": "user", "content": said}] if turns is None else turns
    if has_speakers(turns) and row.get("history"):
        turns = [*_history(table, row["history"]), *turns]
    request = {name: _option(table, name, row[name]) for name in OPTIONS if row.get(name)}
    return conversation(turns, request | {"system": row.get("system")})


def _turns(cell: str, table: Table, *, is_meant: bool) -> list[Any] | None:
    """The conversation in a cell. One that `is_meant` to hold one may not be broken."""
    if not cell.startswith("["):
        return None
    turns: Any = gold.structured(cell)
    if not is_chat(turns):
        if is_meant and cell[1:].lstrip().startswith("{"):
            raise RecordError("its messages are no list of objects with a role and a content")
        return None
    if len(turns) > 1 and not has_speakers(turns):
        table.note(
            f"Where {table.path.name} has a user's turns with no answers between them, only the "
            "first turn is asked."
        )
    return list(turns)


def _is_among(text: str, turns: list[Any]) -> bool:
    """Whether a question only repeats what the user says in the conversation beside it."""
    said = conversation(turns, {})[0].messages if has_speakers(turns) else ()
    texts = [m.content for m in said if m.role == "user"] or [str(turn) for turn in turns]
    return any(tidy_name(text) in tidy_name(each) for each in texts)


def _as_messages(turns: list[Any]) -> list[Any]:
    """Messages; or texts, pairs or records of the user's turns and the assistant's, in turn."""
    if has_speakers(turns):
        return turns
    texts: list[Any] = []
    for turn in turns:
        if isinstance(turn, dict):
            turn = [
                turn[key] for key in sorted(turn, key=lambda key: str(key).lower() not in _ASKING)
            ]
        texts += turn if isinstance(turn, list | tuple) else [turn]
    return [{"role": ("user", "assistant")[n % 2], "content": said} for n, said in enumerate(texts)]


def _history(table: Table, cell: str) -> list[Any]:
    if isinstance(earlier := gold.structured(cell), list):
        return _as_messages(earlier)
    table.note(f"Where history in {table.path.name} is no list of turns, it is not sent.")
    return []


def _option(table: Table, name: str, cell: str) -> Any:
    """A column of the same name may be about something else, such as a workshop's tools."""
    value = loaded(cell.lower()) if name == "parallel_tool_calls" else gold.structured(cell)
    if name == "tools" and isinstance(value, dict):
        value = [value]
    if isinstance(value, str) and value.lstrip("[ \n").startswith("{"):
        raise RecordError(f"its {name} can't be read as JSON")
    is_listed = isinstance(value, list) and not any(isinstance(item, str) for item in value)
    if is_listed or isinstance(value, dict | bool) or value in _WORDS.get(name, ()):
        return value
    table.note(
        f"Where {name} in {table.path.name} is not as OpenAI's API takes it, it is not sent."
    )
    return None
