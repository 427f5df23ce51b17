"""A damaged store gives up all that can be read, and nothing that can't."""

import json
import os
import random
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest

from raydist import compare
from raydist.errors import InputError
from raydist.report.export import export
from raydist.store import RunFolder
from tests.stored.runs import HERE, WITH_STORES, copied, name_of, opened
from tests.support.command import SMALL, raydist
from tests.support.endpoint import doctor, doctor_except_on
from tests.support.workers import directly

PAGE = 4096


def records(path):
    with closing(sqlite3.connect(path)) as db:
        return set(db.execute("SELECT kind, key, value FROM records WHERE kind != 'result'"))


def damage(path, start, data):
    with path.open("r+b") as file:
        file.seek(start)
        file.write(data)


def mended(folder):
    with RunFolder(folder).claim():
        return records(folder / "store.sqlite")


@pytest.fixture
def stored(tmp_path):
    """Answers of all sizes, up to several pages."""
    rng = random.Random(0)
    texts = [
        f"<{n}>" + "é" * rng.choice([0, 9, 50, 600, 690, 3000]) + f"</{n}>" for n in range(200)
    ]
    with RunFolder(tmp_path).store() as store:
        store.put(
            "answer",
            {f"key-{n}": {"text": text, "day": "2026-01-01"} for n, text in enumerate(texts)},
        )
    return store.path


@pytest.mark.parametrize(
    ("start", "size"), [(0, 100), (69, 1), (0, PAGE), (PAGE, PAGE), (0, 3 * PAGE)]
)
def test_no_record_is_lost_with_the_header_the_root_or_the_index(stored, start, size, caplog):
    before = records(stored)
    damage(stored, start, bytes(size))
    broken = stored.read_bytes()
    assert mended(stored.parent) == before
    assert f"{stored} was damaged. The 200 answers" in caplog.text
    assert stored.with_name("store-damaged-1.sqlite").read_bytes() == broken


def test_a_zeroed_page_costs_only_the_records_on_it(stored):
    before, whole = records(stored), stored.read_bytes()
    for page in range(3, len(whole) // PAGE, 11):
        stored.write_bytes(whole)
        damage(stored, page * PAGE, bytes(PAGE))
        after, on_it = mended(stored.parent), whole[page * PAGE : (page + 1) * PAGE]
        assert after <= before
        assert len(before - after) <= max(1, on_it.count(b"answerkey-"))


def test_a_file_that_was_cut_short_keeps_its_start(stored):
    before = records(stored)
    stored.write_bytes(stored.read_bytes()[: stored.stat().st_size // 2 + 7])
    assert 80 < len(after := mended(stored.parent)) < 120
    assert after < before


@pytest.mark.parametrize("byte", [b"8", b'"', b"\xff", b"\0"])
def test_one_changed_byte_costs_one_record_even_if_it_still_parses(stored, byte):
    before = records(stored)
    damage(stored, stored.read_bytes().rindex(b"<199>") + 1, byte)
    assert [key for _, key, _ in before ^ mended(stored.parent)] == ["key-199"]


def test_a_file_with_no_record_is_left_alone(tmp_path):
    (tmp_path / "store.sqlite").write_text("notes " * 100)
    with pytest.raises(InputError, match=r"store\.sqlite is damaged or no raydist store"):
        mended(tmp_path)
    assert (tmp_path / "store.sqlite").read_text() == "notes " * 100


@pytest.mark.parametrize("folder", WITH_STORES, ids=name_of)
def test_a_released_store_is_mended_too(folder, tmp_path):
    sound, broken = (copied(folder, tmp_path / name)[0] for name in ("sound", "broken"))
    written = (broken / "store.sqlite").stat()
    damage(broken / "store.sqlite", 0, bytes(100))
    os.utime(broken / "store.sqlite", (written.st_atime, written.st_mtime))
    lost = {kind for kind, _, _ in mended(broken) ^ mended(sound)}
    assert lost == ({"sheet"} if folder.name == "pool" else set())  # Those to a file's answers.


@pytest.mark.parametrize(
    "before",
    [
        b'"gol',
        b'"question(?=s": )',
        rb'"answers": {"a": \["',
        rb'"topics": \["(?=.{1,20}"purpose": "baseline", "gold)',
    ],
)
def test_a_released_transcript_with_a_changed_byte_is_made_again(before, tmp_path):
    run, stored = opened(HERE / "d4fb5eb/finished/compare", tmp_path)
    path, options = run / "store.sqlite", stored["settings"] | {"out": run}
    damage(path, re.search(before, path.read_bytes()).end(), b"X")
    with pytest.raises(InputError, match="again"):
        export(str(run), "csv")
    assert compare(*options.pop("models"), **options).calls.made == 0
    export(str(run), "csv")
    assert pl.read_csv(run / "answers.csv").height == pl.read_ndjson(run / "answers.jsonl").height


def test_a_study_pays_again_only_for_what_was_lost(endpoint, tmp_path):
    endpoint.models |= {"a": doctor, "b": doctor_except_on(["titis"])}
    a, b, writer = map(endpoint.spec, ("a", "b", "writer"))
    options = SMALL | {"writer": writer, "out": tmp_path}
    first, path = directly("compare", a, b, **options), tmp_path / "store.sqlite"
    before, whole = records(path), path.read_bytes()
    for at in (0, 3 * PAGE, whole.index(b'"sample"', len(whole) // 4) // PAGE * PAGE):
        damage(path, at, bytes(PAGE))
    report = raydist("export", tmp_path)
    assert (report.returncode, f"{path} can't be read whole" in report.stderr) == (2, True)
    lost = [key for kind, key, _ in before - records(path) if kind in ("answer", "draft")]
    again = directly("compare", a, b, **options)
    assert 0 < again.calls.made <= len(lost) < 30
    assert (again.baseline, again.themes) == (first.baseline, first.themes)
    assert raydist("export", tmp_path).returncode == 0
    assert json.loads(Path(again.out, "result.json").read_text())["transcript"] == first.transcript
