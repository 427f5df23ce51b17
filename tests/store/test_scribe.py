import threading

import pytest

from raydist.errors import RunError
from raydist.store import Store
from raydist.store.scribe import Scribe


def test_records_can_be_put_and_read_while_a_save_hangs_and_are_then_written_in_order(tmp_path):
    scribe, bucket = Scribe(store := Store(tmp_path / "store.sqlite")), threading.Event()
    scribe.then(bucket.wait)
    for number in range(700):
        scribe.put("answer", {f"k{700 - number}": number})
    assert (scribe.get("answer", "k700"), store.size) == (0, 0)
    bucket.set()
    scribe.flush()
    assert [value for _, value in store.items("answer")] == [*range(700)]


def test_a_write_that_fails_stops_the_study(tmp_path):
    scribe = Scribe(store := Store(tmp_path / "store.sqlite"))
    store.close()
    with pytest.raises(RunError, match="Check the disk"):  # noqa: PT012
        scribe.put("answer", {"key": 1})
        scribe.flush()
