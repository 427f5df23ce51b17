"""What a lab pays for, keeps and reports, with no Ray."""

import pytest

import raydist
from raydist.progress import Progress
from tests.support.endpoint import doctor, doctor_except_on
from tests.support.tiny import save_tiny, tiny_network
from tests.support.workers import directly

SEARCH = {"include": ["IX", "X"], "baseline": 12, "budget": 21, "top": 2, "confirm": 3}
SEARCH |= {"distance": "lexical", "strategy": "random"}


@pytest.fixture
def studies(endpoint, tmp_path):
    """Each study's models and options, chosen so that it does all of the work that it may."""
    endpoint.models |= {
        "a": doctor,
        "b": doctor_except_on(["heart", "Heart"]),
        "c": lambda call: f"Rest {call.body['seed']}.",
        "d": lambda call: f"Sleep {call.body['seed']}.",
        "j": lambda call: call.rng.choice("AB"),
    }
    a, b, c, d, judge, writer = map(endpoint.spec, [*"abcdj", "writer"])
    (file := tmp_path / "q.csv").write_text(
        "question,gold\n" + "".join(f"Q{n}?,x\n" for n in range(18))
    )
    return {
        "compare": ("compare", [a, b], SEARCH | {"writer": writer, "themes": 1}),
        "compare, raw": (
            "compare",
            [a, a],
            {"questions": file, "distance": "lexical", "samples": 1},
        ),
        "rank": ("rank", [a, b], SEARCH | {"writer": writer}),
        "rank, given": (
            "rank",
            [a, b, c, d],
            {"questions": file, "distance": "lexical", "pairs": 0.7},
        ),
        "score": ("score", [a, b], {"questions": file, "samples": 3}),
        "winrate": ("winrate", [a, c, d], {"questions": file, "judge": judge}),
    }


CASES = ["compare", "compare, raw", "rank", "rank, given", "score", "winrate"]


class Watch(Progress):
    def stage(self, name, total=None):
        self.total = total

    def update(self, status):
        self.done = status.done


@pytest.mark.parametrize("case", CASES)
def test_the_forecast_is_the_calls_that_are_made(case, studies, endpoint, tmp_path):
    name, models, options = studies[case]
    forecast = getattr(raydist, name)(*models, dry_run=True, **options)
    result = directly(name, *models, out=tmp_path, progress=(watch := Watch()), **options)
    expected = {each.model: each.calls for each in forecast.expected}
    # The endpoint bills five tokens a reply, so these are each label's calls.
    assert expected == {label: usage.completion_tokens / 5 for label, usage in result.usage.items()}
    assert (
        sum(expected.values())
        == len(endpoint.calls)
        == result.calls.made
        == watch.total
        == watch.done
    )
    assert f" {len(endpoint.calls):,} generations" in forecast.summary


@pytest.mark.parametrize("name", ["compare", "rank", "score"])
def test_the_forecast_for_coupled_models_of_which_two_are_one(name, tiny, tmp_path):
    (file := tmp_path / "q.csv").write_text(
        "question,gold\n" + "".join(f"Q{n}?,1\n" for n in range(60))
    )
    models = [tiny, save_tiny(tmp_path / "other", tiny_network(seed=1)), f"{tiny},label=again"]
    models, options = {
        "compare": (models[::2], {"distance": "lexical"}),
        "rank": (models, {"distance": "token"}),
        "score": (models, {}),
    }[name]
    options |= {"questions": file, "max_tokens": 6, "temperature": 0.01 if name == "rank" else 0.7}
    forecast = getattr(raydist, name)(*models, dry_run=True, **options)
    result = directly(name, *models, out=tmp_path, **options)
    # Where either answer is blank, neither model reads the other's: two calls fewer.
    blanks = sum(n for m in result.models[:2] for n in result.unanswered[m.label].values())
    spared = 2 * blanks if name == "rank" else 0
    assert sum(each.calls for each in forecast.expected) == result.calls.made + spared


@pytest.mark.parametrize("case", CASES)
def test_a_stopped_study_resumes_and_a_finished_one_needs_no_endpoint(
    case, studies, endpoint, tmp_path, monkeypatch
):
    name, models, options = studies[case]
    apart = {"calls", "command", "out", "measures"}  # Each call takes its own time.
    whole = directly(name, *models, out=tmp_path / "whole", **options)
    endpoint.calls.clear()
    with pytest.raises(raydist.RunError, match="--max-calls"):
        directly(name, *models, out=tmp_path, max_calls=whole.calls.made * 2 // 3, **options)
    resumed = directly(name, *models, out=tmp_path, **options)
    assert resumed.model_dump(exclude=apart) == whole.model_dump(exclude=apart)
    assert len(endpoint.calls) == whole.calls.made

    endpoint.close()
    for revision in (1, 2):  # From the stored result, and after a correction from the stored work.
        monkeypatch.setattr("raydist.studies.study._REVISION", revision)
        again = getattr(raydist, name)(*models, out=tmp_path, **options)
        assert again.model_dump(exclude=apart) == whole.model_dump(exclude=apart)
        assert (again.calls.made, again.calls.reused) == (0, whole.calls.made)


def test_a_corrected_method_is_not_served_its_old_result(studies, tmp_path, monkeypatch):
    name, models, options = studies["score"]
    first = directly(name, *models, out=tmp_path, **options)
    monkeypatch.setattr("raydist.grading.marking.mark", lambda *_: True)
    assert raydist.score(*models, out=tmp_path, **options).models == first.models
    monkeypatch.setattr("raydist.studies.study._REVISION", -1)
    assert [m.score.mean for m in raydist.score(*models, out=tmp_path, **options).models] == [1, 1]
    assert first.models[0].score.mean == 0


def test_one_writer_and_seed_give_compare_and_rank_the_same_baseline(studies, tmp_path):
    compared, ranked = (
        directly(name, *models, out=tmp_path, **options)
        for name, models, options in (studies["compare"], studies["rank"])
    )
    assert ranked.pairs[0].baseline == compared.baseline
