import sqlite3
from contextlib import closing

import pytest

from raydist.errors import InputError
from raydist.hashing import digest, seed_of
from raydist.store import RunFolder, Store


def test_the_first_value_stays_and_survives_reopening(tmp_path):
    for value in ("first", "second"):
        with RunFolder(tmp_path).store() as store:
            store.put("answer", {"key": {"text": value}})
            assert [store.get("answer", key) for key in ("key", "other")] == [
                {"text": "first"},
                None,
            ]
            assert store.get("question", "key") is None


def test_a_newer_format_is_refused(tmp_path):
    Store(tmp_path / "s").close()
    with closing(sqlite3.connect(tmp_path / "s")) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="Upgrade"):
        Store(tmp_path / "s")


def test_someone_elses_file_is_left_alone(tmp_path):
    (tmp_path / "s").write_text("notes " * 100)
    with pytest.raises(InputError, match="not a database"):
        Store(tmp_path / "s")
    assert (tmp_path / "s").read_text() == "notes " * 100


def test_keys_never_change():
    assert digest("é", 1, {"b": None, "a": [0.5]}) == "46f01324fcd4cf15a785a38e9b156b01"
    assert seed_of("x") == 2439623273497792091
