"""lm-evaluation-harness's `samples_TASK_TIME.jsonl`, as `--log_samples` writes it.

A document has a line for each of its task's filters, all with the same `resps`. The model is named
only in the `results_TIME.json` beside the file.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from raydist.dialogue import Answer, Question, to_json
from raydist.errors import InputError
from raydist.readers.chat import conversation, has_speakers, is_chat
from raydist.readers.log import Entry, Log, topic_in
from raydist.readers.logs.scores import scores_in
from raydist.readers.records import first_values
from raydist.readers.replies import RecordError, loaded
from raydist.readers.text import decode, read_bytes

_NAME = re.compile(r"samples_(.+)_((\d{4}-\d\d-\d\d)T[\d.-]+)\.jsonl?(?:\.gz)?")


def fits(record: Any) -> bool:
    return isinstance(record, dict) and {"doc_id", "resps", "arguments"} <= record.keys()


def read(log: Log, records: Sequence[tuple[int, Any]]) -> None:
    named, model = _NAME.fullmatch(log.path.name), log.name
    task = named[1] if named else None
    if named:
        model = _model(log, named[2])
        log.days[model].add(named[3])
    seen, first_filter = dict[str, dict[str, str]](), None
    for line, record in records:
        with log.record(line, "a sample of lm-evaluation-harness"):
            if (id := f"{task or 'doc'}/{record['doc_id']}") in seen:
                log.left_out[model]["repeat"] += 1
                seen[id] |= _scores(log, record, first_filter)
                continue
            if not seen:
                first_filter = record.get("filter")
            seen[id] = scores = _scores(log, record, first_filter)
            requests = _requests(record["arguments"])
            answers, gold = _answers(record, requests)
            question = replace(
                _question(requests[0][0]), id=id, gold=gold, topic=topic_in(record["doc"]) or task
            )
            subject = to_json(record["doc"], sort_keys=True)
            log.entries += [
                Entry(
                    line, model, question, Answer(a), None, subject, scores, len(question.messages)
                )
                for a in answers
            ]
            if isinstance(options := requests[0][-1], dict):
                log.sampled_with(model, {"max_tokens": options.get("max_gen_toks"), **options})


def _scores(log: Log, record: dict[str, Any], first_filter: Any) -> dict[str, str]:
    """A line's metrics. Early logs do not list them, so theirs are all of its other numbers."""
    names = record.get("metrics") or [name for name in record if name not in ("doc_id", "target")]
    suffix = "" if (own := record.get("filter")) == first_filter else f",{own}"
    numbers = {f"{n}{suffix}": record[n] for n in names if isinstance(record.get(n), int | float)}
    return scores_in(log, numbers)


def _model(log: Log, time: str) -> str:
    with suppress(InputError, LookupError, TypeError):
        path = log.path.with_name(f"results_{time}.json")
        if name := first_values(decode(read_bytes(path), path), path)[0]["model_name"]:
            return str(name)
    return log.path.absolute().parent.name


def _requests(arguments: Any) -> list[list[Any]]:
    """Each request's prompt, and then its settings or the continuation that it scores."""
    if isinstance(arguments, dict):
        requests = (arguments[f"gen_args_{number}"] for number in range(len(arguments)))
        return [[request[key] for key in sorted(request)] for request in requests]
    return list(arguments)


def _question(prompt: Any) -> Question:
    """For a chat API, the prompt is its messages as JSON, in a list of one."""
    prompt = prompt[0] if isinstance(prompt, list) and len(prompt) == 1 else prompt
    turns = loaded(prompt)
    return conversation(turns if is_chat(turns) and has_speakers(turns) else prompt, {})[0]


def _answers(record: Any, requests: Sequence[Sequence[Any]]) -> tuple[list[str], str]:
    """The generations; or, in a task that scores each choice, the likeliest choice."""
    first, target = record["resps"][0], str(record["target"])
    if not isinstance(requests[0][-1], str):
        if not all(isinstance(text, str) for text in first):
            raise RecordError("its resps are not texts")
        return list(first), target
    if len(requests) < 2:
        raise RecordError("its task only scores a given text, so it has no answer")
    choices = [request[-1].strip() for request in requests]
    try:
        likelihoods = [float(scored[0][0]) for scored in record["resps"]]
    except ValueError:
        raise RecordError("its resps are not log-likelihoods") from None
    if target.isdecimal() and int(target) < len(choices):
        target = choices[int(target)]
    return [choices[likelihoods.index(max(likelihoods))]], target
