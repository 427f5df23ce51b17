"""What object storage holds while a run is under way."""

from contextlib import suppress
from functools import cache
from threading import Lock

import raydist
from raydist.store import open_folder
from tests.support.command import until
from tests.support.endpoint import PROBE, doctor


def test_a_long_round_is_saved_before_it_ends(endpoint, s3, monkeypatch):
    monkeypatch.setattr("raydist.lab.lab._SECONDS_BETWEEN_SAVES", 0)
    out, held, one_at_a_time = f"{s3}/run", [], Lock()

    def saved_answers():
        folder = open_folder(out)
        with folder.visit(), folder.store() as store:
            return {record["label"] for _, record in store.items("answer")}

    @cache
    def hold_the_round():
        with suppress(AssertionError):
            until(saved_answers, 40)
        held.append(saved_answers())

    def slow(call):
        if call.prompt != PROBE:
            with one_at_a_time:
                hold_the_round()
        return doctor(call)

    endpoint.models |= {"a": doctor, "b": slow}
    options = {"questions": [f"Day {n}?" for n in range(20)], "distance": "lexical", "out": out}
    raydist.compare(endpoint.spec("a"), endpoint.spec("b"), **options)
    assert held == [{"a"}]
    assert saved_answers() == {"a", "b"}
