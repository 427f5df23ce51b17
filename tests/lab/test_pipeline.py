"""Questions move on one by one, and the order in which replies come decides nothing."""

import random
import re
import threading
import time
from contextlib import closing
from itertools import count

import pytest

import raydist
from raydist.store import Store
from tests.support.command import until

SEARCH = {"include": ["IX", "X"], "baseline": 20, "budget": 160, "top": 2, "themes": 2}
SEARCH |= {"confirm": 12, "distance": "lexical", "samples": 1}
APART = {"command", "out", "models", "writer", "transcript", "answered_on", "measures"}


def topics_in(messages):
    return re.findall("Conditions: (.*)", messages[-1]["content"])[-1]


def threaded(function, label):
    return {"name": function, "label": label, "concurrency": 8}


def stored(folder, kind):
    with closing(Store(folder / "store.sqlite")) as store:
        return dict(store.items(kind))


@pytest.mark.parametrize("slow", ["writer", "b"])
def test_while_one_reply_hangs_the_baseline_and_two_rounds_are_answered_and_stored(slow, tmp_path):
    numbers, calls = count(), count()
    done = threading.Event()

    def hang_once(role):
        if role == slow and next(calls) == 3:
            lost = 2 if slow == "writer" else 1
            until(lambda: len(stored(tmp_path, "answer")) >= 4 * 20 + 2 * 80 - 2 * lost, 60)
            done.set()

    def writer(messages):
        hang_once("writer")
        return f"Patient {next(numbers)} has {topics_in(messages)}. What is the plan?"

    def b(messages):
        hang_once("b")
        return "Rest."

    models = threaded(lambda messages: "Rest.", "a"), threaded(b, "b")
    raydist.compare(*models, writer=threaded(writer, "w"), out=tmp_path, **SEARCH)
    assert done.is_set()


def test_the_result_and_the_calls_are_the_same_whichever_reply_comes_first(tmp_path):
    """The writer repeats itself, so that drafts race for the same words."""

    def run(seed):
        delays = random.Random(seed)

        def late(reply):
            time.sleep(delays.choice([0, 0, 0.002, 0.03]) if seed else 0)
            return reply

        def writer(messages):
            number = random.Random(str(messages)).randrange(4)
            topics = "; ".join(sorted(topics_in(messages).split("; ")))
            return late(f"Patient {number} has {topics}. What is the plan?")

        def a(messages):
            return late(f"Take {random.Random(str(messages)).randrange(3)} days of rest.")

        def b(messages):
            return late("Call a surgeon.") if "heart" in messages[-1]["content"] else a(messages)

        models, out = [threaded(a, "a"), threaded(b, "b")], tmp_path / str(seed)
        result = raydist.compare(*models, writer=threaded(writer, "w"), out=out, **SEARCH)
        return result.model_dump(exclude=APART), [
            q["text"] for q in stored(out, "question").values()
        ]

    (first, questions), *others = map(run, range(3))
    assert first["writing"]["duplicate"] > 10
    assert others == [(first, questions)] * 2
