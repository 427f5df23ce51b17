import pytest

import raydist
from tests.stored.runs import FOLDERS, opened


@pytest.mark.parametrize("folder", [f for f in FOLDERS if f.name == "compare"])
def test_a_later_release_pays_for_nothing_that_is_stored(folder, tmp_path, monkeypatch):
    run, stored = opened(folder, tmp_path)
    monkeypatch.setattr("raydist.studies.run.version", lambda _: "later")
    monkeypatch.setattr("raydist.studies.run._check_endpoints", lambda *_: ({}, 0))  # It is gone.
    options = stored["settings"] | {"out": run, "max_calls": 1}
    result = raydist.compare(*options.pop("models"), **options)
    assert (result.calls.made, result.baseline.mean) == (0, stored["baseline"]["mean"])
