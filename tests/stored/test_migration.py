"""The stores of format 1 become format 2, on disk and in a bucket, and lose nothing on the way."""

import gzip
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path

import boto3
import pytest

import raydist
from raydist.progress import Progress
from raydist.report.export import export
from raydist.settings.gathering import gather
from raydist.store import RunFolder, migrate, open_folder
from raydist.store.records import Store
from raydist.studies.compare import prepare
from raydist.studies.preflight import Preflight
from tests.stored.runs import HERE, MODELS, copied, generations, opened, run
from tests.support.workers import without_ray

RELEASES = ["d4fb5eb", "c93081e"]


def rows(store, columns="kind, key, value"):
    with closing(sqlite3.connect(store)) as db:
        return db.execute(f"SELECT {columns} FROM records ORDER BY id").fetchall()


def format_of(store):
    with closing(sqlite3.connect(store)) as db:
        return db.execute("PRAGMA user_version").fetchone()[0]


@pytest.mark.parametrize("release", RELEASES)
def test_every_record_stays_and_gets_a_checksum_and_a_second_migration_changes_none(
    release, tmp_path
):
    folder, _ = copied(HERE / release / "finished/rank", tmp_path)
    before = rows(store := folder / "store.sqlite")
    with RunFolder(folder).claim():
        after = rows(store)
    assert format_of(store) == 2
    assert [key for _, key, _ in after[: len(before)]] == [key for _, key, _ in before]
    for (kind, _, old), (_, _, new) in zip(before, after, strict=False):
        if kind in ("answer", "draft", "question"):
            assert json.loads(old).items() <= json.loads(new).items()
    assert None not in {checksum for (checksum,) in rows(store, "checksum")}
    migrate.upgrade_records(store, date(2000, 1, 1))
    assert rows(store) == after


@pytest.mark.parametrize("release", RELEASES)
def test_reading_an_earlier_run_leaves_its_store_as_it_is(release, tmp_path):
    folder, result = opened(HERE / release / "finished/compare", tmp_path)
    before = (folder / "store.sqlite").read_bytes()
    again = raydist.compare(f"saved:{folder}", distance="lexical", out=tmp_path / "again")
    assert again.baseline.n == result["writing"]["written"]
    assert (folder / "store.sqlite").read_bytes() == before


KILLED = """
import os, signal, sqlite3, sys
from pathlib import Path
from raydist.store import RunFolder

left, connect = int(sys.argv[2]), sqlite3.connect

def count(statement):
    global left
    left -= statement.startswith(("ALTER", "UPDATE", "INSERT", "COMMIT"))
    if left < 0:
        os.kill(os.getpid(), signal.SIGKILL)

def connected(*args, **options):
    db = connect(*args, **options)
    db.execute("PRAGMA cache_size = 1")  # So that changed pages reach the file before the commit.
    db.set_trace_callback(count)
    return db

sqlite3.connect = connected
with RunFolder(Path(sys.argv[1])).claim():
    pass
"""


@pytest.mark.parametrize(
    ("release", "statements"), [("d4fb5eb", 0), ("d4fb5eb", 90), ("c93081e", 25)]
)
def test_a_migration_that_is_killed_loses_nothing(release, statements, tmp_path):
    whole, killed = (copied(HERE / release / "finished/rank", tmp_path / n)[0] for n in "ab")
    before = rows(store := killed / "store.sqlite")
    assert subprocess.run([sys.executable, "-c", KILLED, killed, str(statements)]).returncode == -9
    assert (killed / "store.sqlite-journal").exists() == bool(statements)
    assert (
        rows(shutil.copytree(killed, tmp_path / "c") / store.name),
        format_of(tmp_path / "c" / store.name),
    ) == (before, 1)
    for folder in (whole, killed):
        export(str(folder), "csv")
    for name in ("answers.csv", "distances.csv", "evidence.csv"):
        assert (killed / name).read_bytes() == (whole / name).read_bytes()


def test_answers_with_no_date_are_no_newer_than_their_store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder, call = copied(HERE / "d4fb5eb/finished/compare", tmp_path)
    os.utime(folder / "store.sqlite", (time.time() - 9 * 86400,) * 2)
    then = date.today() - timedelta(9)
    for _ in range(2):
        result = run(call["study"], call["models"], call["options"], "compare")
        assert result.answered_on["a"] == {f"{then} or earlier": 20}
        assert any("are at least 9 days old" in note for note in result.notes)


def test_a_model_that_answered_in_an_earlier_release_gets_no_first_question(tmp_path):
    folder, call = copied(HERE / "d4fb5eb/unfinished/compare", tmp_path)
    study = prepare(gather("compare", call["models"], None, call["options"] | {"out": folder}))
    with study.opened(Progress()) as opened, study.folder.store() as store:
        assert Preflight(opened.plan, store, None, 0)._probes == []
        assert len(Preflight(opened.plan, Store(Path(":memory:")), None, 0)._probes) == 3


def uploaded(folder, name):
    """Put a stored run in the bucket, as format 1 kept one: in three segments."""
    client, records = boto3.client("s3"), rows(folder / "store.sqlite")
    size, objects = len(records) // 3 + 1, {}
    for number in range(3):
        segment = {"format": 1, "records": records[number * size : (number + 1) * size]}
        objects[f"segments/{number:08}.json.gz"] = gzip.compress(json.dumps(segment).encode())
    objects |= {file.name: file.read_bytes() for file in folder.glob("result.json")}
    for key, body in objects.items():
        client.put_object(Bucket="runs", Key=f"{name}/{key}", Body=body)
    return objects


def test_runs_in_a_bucket_open_whole_and_resume(s3, endpoint, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    endpoint.models |= MODELS
    without_ray(monkeypatch, endpoint.url)
    for release in RELEASES:
        finished, unfinished = (
            HERE / release / kind / "compare" for kind in ("finished", "unfinished")
        )
        uploaded(finished, f"{release}-finished")
        export(url := f"{s3}/{release}-finished", "jsonl")
        for name in ("answers.jsonl", "questions.jsonl", "distances.jsonl"):
            assert open_folder(url).read(name) == (finished / name).read_bytes()

        objects, call = (
            uploaded(unfinished, release),
            json.loads((unfinished / "call.json").read_text()),
        )
        arguments = call["study"], call["models"], call["options"], f"{s3}/{release}"
        endpoint.calls.clear()
        first, again = run(*arguments), run(*arguments)
        assert (
            first.calls.made == len(endpoint.calls) == call["generations"] - generations(unfinished)
        )
        assert (again.calls.made, again.baseline) == (0, first.baseline)
        assert again.to_polars("evidence").height == again.to_polars("answers").height > 0
        assert all(open_folder(first.out).read(key) == body for key, body in objects.items())
