"""The answer in a task of lm-evaluation-harness that scores each choice, and generates nothing."""

import re
from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import Any

from raydist.dialogue import to_json
from raydist.readers.gold import structured
from raydist.readers.replies import RecordError
from raydist.readers.usage import number_in


def likeliest(
    record: Mapping[str, Any], requests: Sequence[Sequence[Any]]
) -> tuple[Any, str, str | None]:
    """The prompt, the likeliest choice, and the gold if the record shows it."""
    if requests[0][0]:  # For mutual information, each choice is scored again with no context.
        requests = [request for request in requests if request[0]]
    if len(requests) < 2:
        raise RecordError("its task only scores a given text, so it has no answer")
    try:
        likelihoods = [float(scored[0][0]) for scored in record["resps"][: len(requests)]]
    except ValueError:
        raise RecordError("its resps are not log-likelihoods") from None
    best, contexts = likelihoods.index(max(likelihoods)), [request[0] for request in requests]
    if all(context == contexts[0] for context in contexts):
        choices = [request[-1].strip() for request in requests]
        return contexts[0], choices[best], _gold(str(record["target"]), choices)
    # As in WinoGrande, the choices are in the contexts. The target is what follows them all.
    before, choices, after = _parted([f"{request[0]}{request[-1]}" for request in requests])
    prompt = f"{before}_{after}\n\nFill in the blank with one of these: {' | '.join(choices)}"
    # Only its score shows which choice is right.
    score, gold = number_in(record.get("acc")), None
    if score == 1:
        gold = choices[best]
    elif score == 0 and len(choices) == 2:
        gold = choices[1 - best]
    return prompt, choices[best], gold


def _gold(target: str, choices: Sequence[str]) -> str:
    """The target is a choice's text, its place, or a list of the places that count as right."""
    places = [int(target)] if target.isdecimal() else structured(target)
    if not (isinstance(places, list) and places and all(p in range(len(choices)) for p in places)):
        return target
    texts = [choices[int(place)] for place in places]
    return texts[0] if len(texts) == 1 else to_json(texts)


def _parted(texts: Sequence[str]) -> tuple[str, list[str], str]:
    """The words with which all of the texts start, those in which each differs, and the rest."""
    words = [re.findall(r"\w+|\W", text) for text in texts]
    shortest = min(map(len, words))
    start = min(_in_common(words), shortest - 1)
    end = min(_in_common([each[::-1] for each in words]), shortest - start - 1)
    middles = ["".join(each[start : len(each) - end]).strip() for each in words]
    return "".join(words[0][:start]), middles, "".join(words[0][len(words[0]) - end :])


def _in_common(lists: Sequence[Sequence[str]]) -> int:
    """The length of their common start."""
    return len([*takewhile(lambda column: len({*column}) == 1, zip(*lists, strict=False))])
