import pytest

from raydist.errors import InputError
from raydist.store import open_folder


def put(folder, key):
    with folder.store() as store:
        store.put("answer", {key: "text"})
    folder.save()


def test_segments_rebuild_the_store_and_of_two_writers_one_stops(s3):
    first, second, third = (open_folder(f"{s3}/run/") for _ in range(3))
    with first.claim():
        put(first, "a")
        put(first, "b")
        with second.claim():
            second.save(always=True)
            with pytest.raises(InputError, match="Another run"):
                put(first, "lost")
            put(second, "c")
    with third.claim(), third.store() as store:
        assert [key for key, _ in store.items("answer")] == ["a", "b", "c"]

    with pytest.raises(InputError, match="bucket"), open_folder("s3://missing/run").claim():
        pass


def test_a_put_whose_reply_was_lost_is_not_taken_for_another_run(s3, monkeypatch):
    folder = open_folder(f"{s3}/run")
    with folder.claim():
        real = folder._put_new
        with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):  # noqa: PT012
            patch.setattr(folder, "_put_new", lambda *args: real(*args) or 1 / 0)
            put(folder, "a")
        put(folder, "b")
    with (again := open_folder(f"{s3}/run")).claim(), again.store() as store:
        assert store.size == 2
