"""Where a comparison stops asking, and what its result then says."""

import random
from dataclasses import replace

import numpy as np
import pytest

import raydist
from benchmarks.confirmation import equal, planted
from benchmarks.simulated import SimulatedLab, findings
from raydist.evidence.roles import Proof, Roles
from raydist.evidence.themes import _p_values
from raydist.settings.gathering import gather
from raydist.stats.permutation import PermutationTest
from raydist.studies.compare import searched_evidence
from tests.support.endpoint import doctor
from tests.support.workers import directly


def simulated(world, **options):
    evidence, roles = searched_evidence(SimulatedLab(world, 0, **options))
    return roles, findings(evidence, roles, 0)


def test_a_plain_chapter_ends_the_search_and_only_three_of_its_tuples_are_measured():
    roles, (chapter, *others) = simulated(planted(0, "VIII", 3))
    assert (chapter.id, chapter.confirmed, chapter.distance.n) == ("VIII", True, 30)
    assert (roles.baseline, len(roles.search_scores)) == (100, 190)
    assert [(t.distance.n, t.confirmed) for t in others if hasattr(t, "topics")] == [(10, True)] * 3


def test_two_plain_chapters_are_both_confirmed():
    eye, skin = planted(0, "VII", 3), planted(0, "XII", 3)
    _, tested = simulated(lambda *asked: eye(*asked) + skin(*asked))
    assert {each.id for each in tested[:2] if each.confirmed} == {"VII", "XII"}


def test_hopeless_nominees_stay_listed_with_a_p_value_of_1():
    roles, tested = simulated(equal(0))
    dropped = [found for found in tested if found.dropped]
    assert len(tested) == 15 >= len(dropped) >= 10
    assert {(found.p_value, found.confirmed) for found in dropped} == {(1, False)}
    assert {found.distance.n for found in dropped} == {6, 15}
    assert 400 < len(roles.search_scores) < 500


def test_where_all_answers_are_the_same_the_search_covers_all_it_may():
    roles, _ = simulated(lambda *_: 0.0)
    assert len(roles.search_scores) == 600


def test_with_nothing_to_nominate_one_round_is_asked():
    assert len(simulated(equal(0), top=0, themes=0)[0].search_scores) == 150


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


def test_a_search_of_one_round_goes_on_once_there_is_something_to_nominate(study, tmp_path):
    models, options = study
    options |= {"baseline": 4, "budget": 120, "top": 0, "confirm": 2, "out": tmp_path}
    first, later = (directly("compare", *models, **options | {"themes": n}) for n in (0, 1))
    assert (first.writing["written"], later.writing["written"]) == (4 + 40, 4 + 120 + 2)


def test_a_baseline_that_is_given_holds(study):
    models, options = study
    default, given = (
        raydist.compare(*models, dry_run=True, **options | more) for more in ({}, {"baseline": 200})
    )
    assert (default.settings["baseline"], given.settings["baseline"]) == (100, 200)
    assert given.expected[0].calls - default.expected[0].calls == 100
    settings = gather("compare", models, None, options | {"baseline": 200})
    assert "--baseline 200" in settings.command()


def test_the_forecast_gives_the_likely_cost_beside_the_most(study):
    models, options = study
    forecast = raydist.compare(*models, dry_run=True, writer=options["writer"], distance="lexical")
    assert sum(each.calls for each in forecast.expected) == 5750
    assert 3300 < sum(each.likely_calls for each in forecast.expected) < 3900
    assert "5,750 generations" in forecast.summary
    assert "is likely" in forecast.summary


def test_a_dropped_nominee_counts_in_the_correction_however_few_its_cases():
    names = [f"theme {n}" for n in range(10)]
    gaps = np.zeros((12, 10))
    gaps[:, 0] = [1] * 10 + [-1] * 2
    roles = Roles(0, 0, dict.fromkeys(names), {}, np.array([]), Proof.EXCESS, True)
    roles = replace(roles, dropped=dict.fromkeys(names[1:], 30))
    (own, *_), (corrected, *_) = _p_values(PermutationTest.of_gaps(gaps), roles, names, 0, 0.05)
    assert own == pytest.approx(79 / 4096, abs=0.005)
    assert corrected == pytest.approx(1 - (1 - own) ** 10, abs=0.02)
