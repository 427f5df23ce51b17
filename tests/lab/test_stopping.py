"""A run that stops while another model's replies are on their way."""

from contextlib import closing

import pytest

import raydist
from raydist.store import Store
from tests.support.command import until
from tests.support.endpoint import PROBE, completion, doctor, error


@pytest.fixture
def stop_beside(endpoint, tmp_path, caplog):
    """Compares `slow` with a model that gives cause to stop, and returns whose answers are kept."""

    def warnings():
        return [said for said in caplog.messages if "The run has stopped" in said]

    def slow(call):
        until(lambda: call.prompt == PROBE or warnings())
        return doctor(call)

    def run(reply, kind, cause):
        def other(call):
            until(lambda: call.prompt == PROBE or endpoint.calls_to("slow"))
            return "OK." if call.prompt == PROBE else reply

        endpoint.models |= {"slow": slow, "other": other}
        (file := tmp_path / "q.txt").write_text("\n".join(f"What helps {n}?" for n in range(300)))
        models = endpoint.spec("slow", ",concurrency=4"), endpoint.spec("other")
        with pytest.raises(kind, match=cause) as raised:
            raydist.compare(*models, questions=file, distance="lexical", out=tmp_path)
        with closing(Store(tmp_path / "store.sqlite")) as store:
            kept = [record["label"] for _, record in store.items("answer")]
        (warning,) = warnings()
        assert warning.endswith(str(raised.value))
        assert 0 < kept.count("slow") == len(endpoint.calls_to("slow")) <= 4
        return kept

    return run


def test_a_stop_for_reasoning_keeps_every_reply(endpoint, stop_beside):
    thinking = completion("<think>Well", "length")
    kept = stop_beside(thinking, raydist.RunError, "other used up its tokens")
    assert len(kept) == len(endpoint.asked) < 1000


def test_a_refused_key_stops_the_other_model_too(endpoint, stop_beside):
    kept = stop_beside(error(401, "The key was revoked"), raydist.InputError, "401")
    assert len(kept) == len(endpoint.calls_to("slow"))
