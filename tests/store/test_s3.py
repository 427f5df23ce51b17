from types import SimpleNamespace

import boto3
import pytest
from botocore.awsrequest import AWSResponse

from raydist.errors import InputError, RunError
from raydist.store import open_folder


def put(folder, key):
    with folder.store() as store:
        store.put("answer", {key: "text"})
    folder.save()


def keys_in(url):
    with (folder := open_folder(url)).claim(), folder.store() as store:
        return [key for key, _ in store.items("answer")]


def conflicts(folder, count):
    """S3 answers its next puts with 409, which MinIO can't be made to."""
    body = b"<Error><Code>ConditionalRequestConflict</Code></Error>"
    replies = [AWSResponse("", 409, {}, SimpleNamespace(stream=lambda: [body]))] * count
    folder._client.meta.events.register(
        "before-send.s3.PutObject", lambda **_: replies.pop() if replies else None
    )


def test_segments_rebuild_the_store_and_of_two_writers_one_stops(s3):
    first, second = (open_folder(f"{s3}/run/") for _ in range(2))
    with first.claim():
        put(first, "a")
        put(first, "b")
        with second.claim():
            second.save(always=True)
            with pytest.raises(InputError, match="Another run"):
                put(first, "lost")
            put(second, "c")
    assert keys_in(f"{s3}/run") == ["a", "b", "c"]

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


def test_a_put_that_conflicts_is_tried_again_ever_later(s3, monkeypatch):
    pauses = []
    monkeypatch.setattr("raydist.store.s3.time", SimpleNamespace(sleep=pauses.append))
    folder, other = (open_folder(f"{s3}/run") for _ in range(2))
    with folder.claim():
        conflicts(folder, 3)
        put(folder, "a")
        assert pauses == [0.1, 0.2, 0.5]

        conflicts(folder, 9)
        with pytest.raises(RunError, match="ConditionalRequestConflict"):
            put(folder, "b")
        put(folder, "c")

        with other.claim():
            put(other, "d")
        conflicts(folder, 1)
        with pytest.raises(InputError, match="Another run"):
            put(folder, "lost")
    assert keys_in(f"{s3}/run") == ["a", "b", "c", "d"]


def test_folder_markers_and_other_stray_keys_are_ignored(s3):
    def leave(*names):
        for name in names:
            boto3.client("s3").put_object(Bucket="runs", Key=f"run/{name}")

    leave("", "segments/")
    for key, stray in zip("abc", [".keep", "00000000.json.gz.bak", "old/"], strict=True):
        with (folder := open_folder(f"{s3}/run")).claim():
            put(folder, key)
        leave(f"segments/{stray}")
    leave("segments/segments/00000000.json.gz")
    assert keys_in(f"{s3}/run") == ["a", "b", "c"]


def test_a_damaged_or_missing_segment_costs_its_own_records_alone(s3, caplog):
    with (folder := open_folder(f"{s3}/run")).claim():
        for key in "abcd":
            put(folder, key)
    client, name = boto3.client("s3"), "run/segments/0000000{}.json.gz".format
    client.put_object(Bucket="runs", Key=name(0), Body=b"\x1f\x8b half")
    client.delete_object(Bucket="runs", Key=name(2))
    with (folder := open_folder(f"{s3}/run")).claim():
        put(folder, "e")
    assert keys_in(f"{s3}/run") == ["b", "d", "e"]
    assert f"{name(2)} is damaged or missing" in caplog.text
