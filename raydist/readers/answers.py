"""A table of saved answers: a row an answer, a row a conversation, or a column a model."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from raydist.cases import Columns, Episode
from raydist.dialogue import FAILED, Answer, failed_after
from raydist.errors import InputError
from raydist.readers import gold
from raydist.readers.cells import COLUMNS as CHAT_COLUMNS
from raydist.readers.cells import asked_in
from raydist.readers.layout import Layout, NoHeaderError, Reading, squashed
from raydist.readers.log import Entry, Log
from raydist.readers.replies import (
    RecordError,
    answer_in,
    ended,
    has_failed,
    reply_in,
)
from raydist.readers.table import Table, read_table

_QUESTION = ["question_id", "question", "messages", "id", "input"]
_NESTED = ("question", "input", "answer", "gold", "tool_calls", "whole_episode", *CHAT_COLUMNS)
LAYOUT = Layout(
    columns={
        "model": ("model_name", "model_id", "generator", "llm"),
        "question_id": ("qid", "prompt_id"),
        "id": (),
        "question": ("prompt", "instruction", "question_text"),
        "input": (),
        "context": ("passage",),
        "answer": ("response", "output", "completion", "answer_text", "model_answer"),
        "tool_calls": (),
        "whole_episode": (),
        "sample": ("sample_id", "sample_index"),
        "gold": ("gold_answer", "correct_answer", "target", "reference", "expected"),
        "topic": ("topics", "category", "subject", "theme", "topic_name"),
        "cut_off": ("finish_reason", "stop_reason"),
        **dict.fromkeys("unanswered shared_noise answered_on temperature top_p".split(), ()),
        "max_tokens": ("max_completion_tokens",),
        **CHAT_COLUMNS,
    },
    required=(["model"], _QUESTION, ["answer", "messages", "tool_calls"]),
    free_text=("context", *_NESTED),
    nested=_NESTED,
    keeps_others=True,
)
_UNNAMED = replace(LAYOUT, required=[_QUESTION])
_EPISODE = TypeAdapter(Episode)
_DAY = re.compile(r"\A\d{4}-\d\d-\d\d")
_YES = ("true", "yes", "1", "1.0")
_NO_ERROR = ("", "false", "0", "no", "none", "null", "nan")
_A_FAILURE = re.compile(
    r"\w(?:Error|Exception)\b|(?i:timed? ?out|rate.?limit|connection|overloaded|unavailable|quota"
    r"|server error|too many requests|(?:http|status|code|error)\W+[45]\d\d\b)"
)
_AN_ANSWER = re.compile(
    "(?:model|llm|ai|assistant|actual|generated|predicted|raw)?"
    "(?:answer|response|output|completion|reply|prediction|pred|generation)(?:text)?|generatedtext"
)
_REASONS = (
    "empty out_of_tokens unfinished_reasoning prompt_too_long filtered refused rejected "
    "unsupported missing error"
).split()


def read_answers(
    path: Path,
    reading: Reading,
    names: Sequence[str] = (),
    is_traffic: bool = False,
    data: bytes | None = None,
) -> Log:
    """`names` are the models that are wanted, which may be columns.

    In a file that `is_traffic`, a question with no id may come again, as one more sample.
    """
    columns: Mapping[str, Sequence[str]]
    try:
        table, columns = read_table(path, LAYOUT, reading, data), {}
    except NoHeaderError as error:
        table, columns = _with_no_models(path, reading, names, data, error)
    if not columns and "answer" not in reading.columns:
        _check_one_answer(table)
    if "question" in reading.columns and "messages" not in reading.columns:
        table.frame = table.frame.drop("messages", strict=False)
    has = {name for name in table.frame.columns if (table.frame[name].cast(str) != "").any()}
    log = Log(path, unit=table.unit, notes=table.notes, in_order=bool(columns))
    log.knows_ends, log.headings = "cut_off" in table.frame.columns, table.headings
    # In a snapshot or an export, and beside a column a model, all models got the same messages.
    log.is_wide, is_prompt = bool(columns), bool(columns) or "unanswered" in table.frame.columns
    is_whole = has.isdisjoint(["answer", "tool_calls"]) and not is_prompt
    is_worded = bool(has & {"question", "input", "messages"})
    ids = "question_id" if "question_id" in has or is_worded else "id"
    repeats = (is_traffic or "messages" in has) and has.isdisjoint([ids, "sample"])
    remarks, silent, wanted = [], [], {*map(squashed, columns)}
    model_columns = {name for name in table.others if squashed(name) in wanted}
    log.knows_calls = "tool_calls" in table.frame.columns
    has_settings = not has.isdisjoint(["temperature", "top_p", "max_tokens"])
    for place, row in enumerate(table.frame.iter_rows(named=True)):
        line, id, model = row.pop("line"), row.get(ids, ""), row.get("model", log.name)
        given = {name: texts[place] for name, texts in columns.items()}
        with log.record(line, "a row"):
            question, ending = asked_in(log, row, row.get("question", ""), row.get("input", ""))
            wide = {name: answer_in(text) for name, text in given.items()}
            own = table.own_columns(place, without=model_columns)
            answers: Mapping[str, Answer | None] = wide or {model: _answer(row, ending, own)}
            episode = _episode(cell, own) if (cell := row.get("whole_episode")) else None
        filled = sum(map(bool, [*row.values(), *given.values()]))
        # A lone cell is a question that got no answer, unless rows have both an id and a question.
        is_lone = filled == 1 and not row.get("messages") and "model" not in row
        if not (id or question.is_known) and row.get("messages"):
            silent.append(line)
            for name in answers:
                log.left_out[name]["no_question"] += 1
        elif not (model and (id if ids in has else question.is_known)) or (
            is_lone and (line in table.lone_cells or (ids in has and is_worded))
        ):
            if filled > 1:
                what = "model" if not model else ids if ids in has else "question"
                raise log.error(line, f"no {what}. Fill it in, or delete the row.")
            remarks.append(line)
            for name in answers:
                log.left_out[name]["remark"] += 1
        else:
            question = replace(question, id=id, gold=row.get("gold"), topic=row.get("topic"))
            sample = None if repeats else row.get("sample", "")
            own = ({"id": row["id"]} if "id" in row and ids != "id" else {}) | own
            # Each model may have retrieved a context of its own for one question.
            bare = question.text.removeprefix(row.get("context", ""))
            subject = " ".join(bare.split()) if question.is_plain else ""
            seen = len(question.messages) if is_prompt else None
            ends_freely = is_whole or bool(ending and ending == answers.get(model))
            log.entries += [
                Entry(
                    line,
                    name,
                    question,
                    answer,
                    sample,
                    subject,
                    own,
                    seen,
                    "",
                    ends_freely,
                    episode,
                )
                for name, answer in answers.items()
            ]
            log.noises.add(row.get("shared_noise", ""))
            if has_settings:
                log.sampled_with(model, row)
            log.days[model].update(_DAY.findall(row.get("answered_on", "")))
    log.skipped("remarks with a single cell", remarks)
    log.skipped("conversations in which the user says nothing", silent)
    if not reading.join:
        _check_wordings(log)
    return log


def _check_one_answer(table: Table) -> None:
    """Raise if another column could be the answer. A benchmark's `answer` is often its gold."""
    if not (name := table.headings.get("answer")):
        return
    ours = table.frame["answer"].to_list()
    for other, cells in table.others.items():
        if _AN_ANSWER.fullmatch(squashed(other)) and any(cells) and cells != ours:
            raise InputError(
                f"{table.path} has two columns that could be the model's answer: {name} and "
                f"{other}. Pick one: --column answer={other} or --column answer={name}. If {name} "
                f"is the right answer, add --column gold={name}."
            )


def _with_no_models(
    path: Path, reading: Reading, names: Sequence[str], data: bytes | None, error: InputError
) -> tuple[Table, Mapping[str, Sequence[str]]]:
    """A file of one model's answers; or one with a column a model, and those columns."""
    try:
        table = read_table(path, _UNNAMED, reading, data)
    except NoHeaderError:
        raise error from None
    has, wanted = set(table.frame.columns), {squashed(name): name for name in names}
    named = {
        wanted[squashed(n)]: cells for n, cells in table.others.items() if squashed(n) in wanted
    }
    if "model" in has:
        raise error
    if named and len(named) == len(wanted):
        return table, named
    if not has.isdisjoint(["answer", "tool_calls"]) or ("messages" in has and not named):
        return table, {}
    keys = table.frame.drop("line").select(c for c in (*_QUESTION, "sample") if c in has)
    # Counts, scores and flags are about the answers, and are not a model's.
    columns = {name: cells for name, cells in table.others.items() if _are_texts(cells)}
    if (
        len(columns := columns if len(columns) > 1 else table.others) < 2
        or keys.is_duplicated().any()
    ):
        raise error
    table.note(f"These columns of {path.name} were read as models: {', '.join(columns)}.")
    return table, columns


def _are_texts(cells: Sequence[str]) -> bool:
    return not all(re.fullmatch(r"(?i)[-+.,:/\d TZ]*|true|false", cell) for cell in cells)


def _answer(row: Mapping[str, Any], ending: Answer | None, own: Columns) -> Answer | None:
    """None if the row is a conversation that still waits for its answer."""
    text, calls = row.get("answer"), gold.structured(row.get("tool_calls", ""))
    if not (text or calls) and (ending or (text is None and "tool_calls" not in row)):
        answer = ending
    elif "tool_calls" in row and (not calls or isinstance(calls, list | dict)):
        answer = reply_in({"content": text, "tool_calls": calls})
    else:
        answer = answer_in(text)
    if answer and not answer.text and (reason := row.get("unanswered")) in _REASONS:
        answer = Answer(unanswered=reason)
    elif answer and answer.calls and row.get("unanswered") == FAILED.unanswered:
        answer = failed_after(answer)
    if not (own or row.get("cut_off")):
        return answer
    own, end = (
        {name.casefold(): cell for name, cell in own.items()},
        row.get("cut_off", "").casefold(),
    )
    # Beside an answer, a column `error` may be a person's label, so it must read like a call's.
    error = own.get("error", "")
    is_error = (
        _A_FAILURE.search(error) if answer and answer.text else error.casefold() not in _NO_ERROR
    )
    if is_error or has_failed(own) or (blank := ended(Answer(), end)) == FAILED:
        return failed_after(answer)
    if blank.unanswered:
        return blank
    return replace(answer, cut_off=True) if answer and (blank.cut_off or end in _YES) else answer


def _episode(cell: str, own: Columns) -> Episode:
    """The steps that a snapshot or an export keeps beside an episode's last answer."""
    try:
        episode = _EPISODE.validate_json(cell)
        lengths = [len(episode.conversations[which].messages) for which, _ in episode.places]
        if episode.steps and len(lengths) in (0, len(episode.steps)):
            for step in range(len(lengths)):
                episode.prompt(step)
            return replace(episode, columns=own)
    except (ValueError, StopIteration):
        pass
    raise RecordError("its whole_episode is not as raydist wrote it")


def _check_wordings(log: Log) -> None:
    """Models may have had other earlier turns, prompts or contexts, but not another question.

    The rows of one conversation may share an id.
    """
    firsts: dict[str, list[str]] = {}
    for entry in (entry for entry in log.entries if entry.question.id):
        question = entry.question
        turns = [" ".join(m.content.split()) for m in question.history if m.role == "user"]
        turns.append(entry.subject or " ".join(question.text.split()))
        first = firsts.setdefault(question.id, turns) if turns[-1] else turns
        if first[-1] != turns[-1] and any(a != b for a, b in zip(first, turns, strict=False)):
            raise log.error(
                entry.line,
                f"question_id {question.id!r} already stands for another question. Make the ids "
                "unique, or remove one of the two columns. To pair by the ids whatever the texts, "
                f"give --join {log.headings.get('question_id', 'id')}.",
            )
