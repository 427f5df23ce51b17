"""lm-evaluation-harness's `samples_TASK_TIME.jsonl`, as `--log_samples` writes it.

A document has a line for each of its task's filters, all with the same `resps`. The model is named
only in the `results_TIME.json` beside the file.
"""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from raydist.dialogue import Answer, Question, to_json
from raydist.errors import InputError
from raydist.readers.chat import conversation, has_speakers, is_chat
from raydist.readers.log import Entry, Log, topic_in
from raydist.readers.logs.likelihoods import likeliest
from raydist.readers.logs.scores import scores_in
from raydist.readers.records import first_values
from raydist.readers.replies import RecordError, loaded
from raydist.readers.text import decode, read_bytes

_NAME = re.compile(r"samples_(.+)_((\d{4}-\d\d-\d\d)T[\d.-]+)\.jsonl?(?:\.gz)?")
_MARKS = "math_verify acc exact_match em pass@1 pass_at_1 prompt_level_strict_acc".split()
"""The metrics that say whether an answer is right, the most telling first."""
_SPECIAL_TOKEN = re.compile(r"<[|\uff5c][^<>\s]{2,40}>|\[INST\]|<start_of_turn>|<\|turn>")


def fits(record: Any) -> bool:
    return isinstance(record, dict) and {"doc_id", "resps", "arguments"} <= record.keys()


def read(log: Log, records: Sequence[tuple[int, Any]]) -> None:
    named, model, about = _NAME.fullmatch(log.path.name), log.name, {}
    task = named[1] if named else None
    if named:
        about = _results(log, named[2])
        model = str(about.get("model_name") or log.path.absolute().parent.name)
        log.days[model].add(named[3])
    seen, first_filter = dict[str, dict[str, str]](), None
    documents: list[list[Entry]] = []
    for line, record in records:
        with log.record(line, "a sample of lm-evaluation-harness"):
            if (id := f"{task or 'doc'}/{record['doc_id']}") in seen:
                log.left_out[model]["repeat"] += 1
                seen[id] |= _scores(log, record, first_filter)
                continue
            if not seen:
                first_filter = record.get("filter")
            seen[id] = scores = _scores(log, record, first_filter)
            question, answers = _exchange(record, requests := _requests(record["arguments"]))
            question = replace(question, id=id, topic=topic_in(record["doc"]) or task)
            subject = to_json(record["doc"], sort_keys=True)
            entry = Entry(
                line, model, question, None, None, subject, scores, len(question.messages)
            )
            documents.append([entry._replace(answer=Answer(text)) for text in answers])
            if isinstance(options := requests[0][-1], dict):
                log.sampled_with(model, {**options, "temperature": _temperature(options)})
    log.entries += [entry for samples in documents for entry in _marked(samples)]
    texts = (entry.question.text for entry in log.entries if entry.question.is_plain)
    is_templated = about.get("chat_template")
    if any(is_templated or _SPECIAL_TOKEN.search(text) for text in texts):
        log.unaskable = (
            f"{log.path.name} was made with --apply_chat_template, so its prompts hold one model's "
            "special tokens, which another would get as the user's text. Run the harness on the "
            "other model too, and compare the two logs."
        )


def _temperature(options: Mapping[str, Any]) -> Any:
    """The harness is greedy unless it is told to sample, or given a temperature."""
    if options.get("do_sample") is False:
        return 0
    return options.get("temperature", None if options.get("do_sample") else 0)


def _scores(log: Log, record: dict[str, Any], first_filter: Any) -> dict[str, str]:
    """A line's metrics. Early logs do not list them, so theirs are all of its other numbers."""
    numbers = [name for name, value in record.items() if isinstance(value, int | float)]
    names = record.get("metrics") or [name for name in numbers if name not in ("doc_id", "target")]
    suffix = "" if (own := record.get("filter")) == first_filter else f",{own}"
    return scores_in(log, {f"{name}{suffix}": record.get(name) for name in names})


def _marked(samples: list[Entry]) -> list[Entry]:
    """A document's lone answer with its mark. A flexible filter's is about more than its format."""
    match samples:
        case [Entry(answer=Answer() as answer, columns=scores) as entry]:
            for name in (metric + end for metric in _MARKS for end in (",flexible-extract", "")):
                if name in scores and (score := float(scores[name])) in (0, 1):
                    return [
                        entry._replace(answer=replace(answer, mark=bool(score), marked_by=name))
                    ]
    return samples


def _results(log: Log, time: str) -> dict[str, Any]:
    with suppress(InputError, LookupError, TypeError, ValueError):
        path = log.path.with_name(f"results_{time}.json")
        return dict(first_values(decode(read_bytes(path), path), path)[0])
    return {}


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


def _exchange(record: Any, requests: Sequence[Sequence[Any]]) -> tuple[Question, list[str]]:
    """The question with its gold; and the generations, or else the likeliest choice."""
    if isinstance(requests[0][-1], str):
        prompt, choice, gold = likeliest(record, requests)
        return replace(_question(prompt), gold=gold), [choice]
    if not all(isinstance(text, str) for text in record["resps"][0]):
        raise RecordError("its resps are not texts")
    return replace(_question(requests[0][0]), gold=str(record["target"])), [*record["resps"][0]]
