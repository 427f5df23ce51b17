"""A run that stops while another model's replies are on their way."""

from contextlib import closing

import pytest

import raydist
from raydist.store import Store
from tests.support.command import until
from tests.support.endpoint import PROBE, completion, doctor, error


@pytest.fixture
def stop_beside(endpoint, tmp_path, caplog):
    """Compares `slow` with a model that gives cause to stop, and returns the error and warning."""

    def warnings():
        return [said for said in caplog.messages if "The run has stopped" in said]

    def slow(call):
        until(lambda: call.prompt == PROBE or warnings())
        return doctor(call)

    def run(reply):
        def other(call):
            until(lambda: call.prompt == PROBE or endpoint.calls_to("slow"))
            return "OK." if call.prompt == PROBE else reply

        endpoint.models |= {"slow": slow, "other": other}
        (file := tmp_path / "q.txt").write_text("\n".join(f"What helps {n}?" for n in range(300)))
        models = endpoint.spec("slow", ",concurrency=4"), endpoint.spec("other")
        with pytest.raises(raydist.RaydistError) as raised:
            raydist.compare(*models, questions=file, distance="lexical", out=tmp_path)
        with closing(Store(tmp_path / "store.sqlite")) as store:
            kept = [record for _, record in store.items("answer") if record["label"] == "slow"]
        (warning,) = warnings()
        return str(raised.value), warning, kept

    return run


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (completion("<think>Well", "length"), "other used up its tokens"),
        (error(401, "The key was revoked"), "401"),
    ],
    ids=["reasoning", "key"],
)
def test_it_gives_the_cause_asks_no_more_and_keeps_what_comes(endpoint, stop_beside, reply, cause):
    raised, warning, kept = stop_beside(reply)
    assert cause in raised
    assert warning.endswith(raised)
    assert 0 < len(kept) == len(endpoint.calls_to("slow")) <= 4
