"""Where a comparison stops asking, and what its result then says."""

import random
import sqlite3
from contextlib import closing

import pytest

import raydist
from benchmarks.confirmation import TREE, equal, planted
from benchmarks.simulated import SimulatedLab
from raydist.launch.publishing import folder_for
from raydist.settings.gathering import gather
from raydist.store import Store
from raydist.studies.compare import find_differences
from tests.support.endpoint import doctor
from tests.support.workers import directly


def simulated(world, **options):
    measured = find_differences(SimulatedLab(world, 0), gather("compare", [], None, options))
    themes, tuples = measured.findings(TREE, 0, measured.error_rate(1.0, 0))
    return measured, [*themes, *tuples]


def test_a_plain_chapter_ends_the_search_and_its_tuples_get_half():
    measured, (chapter, *others) = simulated(planted(0.9, "XIX"))
    assert (chapter.id, chapter.confirmed, chapter.distance.n) == ("XIX", True, 30)
    assert (len(measured.baseline), len(measured.searched) < 450) == (100, True)
    assert max(found.distance.n for found in others if hasattr(found, "topics")) == 15


def test_hopeless_nominees_stay_listed_with_a_p_value_of_1():
    measured, findings = simulated(equal(0))
    dropped = [found for found in findings if found.dropped]
    assert len(findings) == 15 >= len(dropped) >= 10
    assert {(found.p_value, found.confirmed) for found in dropped} == {(1, False)}
    assert {found.distance.n for found in dropped} == {6, 15}
    assert 400 < len(measured.searched) < 500


def test_where_all_answers_are_the_same_the_search_covers_all_it_may():
    measured, _ = simulated(lambda *_: 0.0)
    assert len(measured.searched) == 600


def test_with_nothing_to_nominate_one_round_is_asked():
    assert len(simulated(equal(0), top=0, themes=0)[0].searched) == 150


def test_a_nominee_whose_trait_has_changed_goes_on_though_its_distance_has_not(icd10, tmp_path):
    names, rng = [icd10.name(leaf) for leaf in icd10.leaves_under("X")], random.Random(0)

    def writer(messages):
        topics = messages[-1]["content"].rpartition("Conditions: ")[2].splitlines()[0]
        return f"Patient {rng.random()} has {topics}. What is the plan?"

    def b(messages):
        return "**Rest**" if any(name in messages[-1]["content"] for name in names) else "Rest"

    options = {"include": "IX-XIV", "k": 1, "budget": 120, "top": 0, "distance": "lexical"}
    result = raydist.compare(
        lambda messages: "Rest", b, writer=writer, seek="bold", out=tmp_path, **options
    )
    (theme,) = [theme for theme in result.themes if theme.id == "X"]
    assert (theme.distance.mean, theme.distance.n, theme.dropped) == (0, 30, False)
    assert (result.changes[0].trait, result.changes[0].topic.id) == ("bold", "X")


@pytest.fixture
def study(endpoint):
    endpoint.models |= {"a": doctor, "b": doctor}
    options = {"writer": endpoint.spec("writer"), "distance": "lexical", "samples": 1}
    return [*map(endpoint.spec, "ab")], options | {"budget": 40, "top": 3, "themes": 0}


def undate(folder):
    with closing(sqlite3.connect(folder / "store.sqlite")) as db, db:
        db.execute("UPDATE records SET value = json_remove(value, '$.day') WHERE kind = 'answer'")


def test_a_run_that_an_earlier_release_began_keeps_all_of_its_questions(
    study, tmp_path, monkeypatch
):
    models, options = study
    with monkeypatch.context() as earlier:
        earlier.setattr("raydist.launch.study.began_unsparing", lambda *_: True)
        earlier.setattr("raydist.launch.study._REVISION", 0)
        first = directly("compare", *models, out=tmp_path, **options)
    undate(tmp_path)
    with closing(Store(tmp_path / "store.sqlite")) as store:
        assert not [key for key, _ in store.items("round") if key.endswith("sparing")]
    again = raydist.compare(*models, out=tmp_path, **options)
    assert (again.calls.made, again.calls.reused) == (0, first.calls.made)
    assert (again.settings["baseline"], again.baseline.n) == (200, 200)
    assert [found.distance.n for found in again.findings] == [30] * 3


@pytest.mark.parametrize(("others", "baseline"), [({"max_tokens": 7}, 100), ({}, 200)])
def test_with_no_search_only_earlier_answers_keep_the_larger_baseline(
    study, tmp_path, monkeypatch, others, baseline
):
    models, options = study
    options |= {"budget": 0, "out": tmp_path}
    with monkeypatch.context() as earlier:
        earlier.setattr("raydist.launch.study.began_unsparing", lambda *_: True)
        earlier.setattr("raydist.launch.study._REVISION", 0)
        directly("compare", *models, **options | others)
    undate(tmp_path)
    assert directly("compare", *models, **options).baseline.n == baseline


def test_a_search_of_one_round_goes_on_once_there_is_something_to_nominate(study, tmp_path):
    models, options = study
    options |= {"baseline": 4, "budget": 120, "top": 0, "confirm": 2, "out": tmp_path}
    first, later = (directly("compare", *models, **options | {"themes": n}) for n in (0, 1))
    assert (first.writing["written"], later.writing["written"]) == (4 + 40, 4 + 120 + 2)


def test_a_baseline_that_is_given_holds_and_finds_the_folder_that_it_always_did(study):
    models, options = study
    default, given = (
        raydist.compare(*models, dry_run=True, **options | more) for more in ({}, {"baseline": 200})
    )
    assert (default.settings["baseline"], given.settings["baseline"]) == (100, 200)
    assert given.expected[0].calls - default.expected[0].calls == 100
    settings = gather("compare", models, None, options | {"baseline": 200})
    assert folder_for(settings).location == default.out
    assert "--baseline 200" in settings.command()


def test_the_forecast_gives_the_likely_cost_beside_the_most(study):
    models, options = study
    forecast = raydist.compare(*models, dry_run=True, writer=options["writer"], distance="lexical")
    assert sum(each.calls for each in forecast.expected) == 5750
    assert 3300 < sum(each.likely_calls for each in forecast.expected) < 3900
    assert "5,750 generations" in forecast.summary
    assert "is likely" in forecast.summary
