"""What is learnt before a run spends anything, or from its first answers."""

import pytest

from raydist.errors import DeadEndError, InputError, RunError
from raydist.lab.apis import ApiWorkers
from raydist.progress import Progress
from raydist.settings.gathering import gather
from raydist.studies.compare import prepare
from raydist.studies.preflight import Preflight
from tests.support.command import SMALL
from tests.support.endpoint import PROBE, completion, doctor, error
from tests.support.workers import directly

THINKING = completion("<think>Let me", "length")


@pytest.fixture
def check(endpoint, tmp_path):
    def run(b, name="b", **options):
        endpoint.models |= {"a": doctor, "b": b}
        models, writer = [endpoint.spec("a"), endpoint.spec(name)], endpoint.spec("writer")
        study = prepare(gather("compare", models, None, SMALL | {"writer": writer} | options))
        with type(study.folder)(tmp_path).store() as store:
            preflight = Preflight(
                plan := study.planner.preview(), store, options.get("max_calls"), 1000
            )
            with (apis := ApiWorkers(plan, preflight.secrets, preflight.budget)):
                preflight.ask_apis(apis, Progress())
        return preflight.calls

    return run


def test_each_model_gets_one_short_question_with_the_runs_settings(endpoint, check):
    assert check(doctor, max_tokens=77) == 3
    sent = sorted((c.model, c.prompt, c.body["max_tokens"]) for c in endpoint.calls)
    assert sent == [("a", "Say OK.", 77), ("b", "Say OK.", 77), ("writer", "Say OK.", 256)]


@pytest.mark.parametrize(
    ("reply", "kind", "said"),
    [
        (error(401, "Bad key"), InputError, "refused the API key"),
        (error(400, "Not a chat model"), InputError, "Not a chat model"),
        (error(429, "No credit", type="insufficient_quota"), RunError, "quota"),
        (completion(""), DeadEndError, r"no answer \(empty\)"),
        (THINKING, DeadEndError, "256 tokens.*Raise --max-tokens"),
    ],
)
def test_a_listed_model_that_cannot_answer_stops_the_run(endpoint, check, reply, kind, said):
    with pytest.raises(kind, match=said):
        check(lambda call: reply)
    assert not endpoint.calls_to("a")


def test_a_wrong_name_gets_the_right_one(check):
    with pytest.raises(InputError, match="Did you mean 'writer'"):
        check(doctor, "writter")


def test_a_model_that_answers_only_its_own_questions_passes(endpoint, check, tmp_path):
    (tmp_path / "q.txt").write_text("Is my card blocked?\nWhere is my card?")

    def narrow(call):
        return "Call us." if "card" in call.prompt else completion(None, "content_filter")

    assert check(narrow, questions=tmp_path / "q.txt") == 3


def test_a_model_is_asked_once_for_a_folder(check):
    with pytest.raises(RunError, match="--max-calls"):
        check(doctor, max_calls=2)
    assert [check(doctor, max_calls=2), check(doctor)] == [1, 0]


def test_blanks_stop_only_the_first_run_and_an_error_every_one(check):
    for _ in range(2):
        with pytest.raises(InputError, match="API key"):
            check(lambda call: error(401, "Bad key"))
    with pytest.raises(DeadEndError, match="run the same command again"):
        check(lambda call: THINKING)
    assert check(lambda call: THINKING) == 0


def test_a_limit_that_just_covers_the_run_is_left_to_it(check):
    assert [check(doctor, max_calls=limit) for limit in (1000, 1002, 1003)] == [0, 0, 3]


@pytest.fixture
def reasoner(endpoint, tmp_path):
    def run(is_too_hard):
        (tmp_path / "q.txt").write_text("\n".join(f"Case {n}" for n in range(400)))
        endpoint.models["a"] = doctor
        endpoint.models["b"] = lambda call: THINKING if is_too_hard(call) else doctor(call)
        options = {"questions": tmp_path / "q.txt", "distance": "lexical", "temperature": 0}
        models = map(endpoint.spec, "ba")
        directly("compare", *models, out=tmp_path / "run", progress=Heard(), **options)
        return warnings

    class Heard(Progress):
        def warn(self, message):
            warnings.append((len(endpoint.calls_to("b")), message))

    warnings = []
    return run


def test_reasoning_that_uses_up_most_answers_is_told_at_the_start(reasoner):
    ((calls, message),) = reasoner(lambda call: call.rng.random() < 0.8)
    assert calls < 400
    assert message.startswith("b used up its tokens")
    assert "Raise --max-tokens" in message


def test_a_few_such_answers_are_no_reason_to_warn(reasoner):
    assert reasoner(lambda call: call.rng.random() < 0.1) == []


def test_if_it_uses_up_all_the_run_stops(endpoint, reasoner):
    with pytest.raises(DeadEndError, match="Raise --max-tokens"):
        reasoner(lambda call: True)
    assert len(endpoint.calls) < 400


def test_a_ranking_names_a_model_that_answers_nothing_before_any_search(endpoint, tmp_path):
    endpoint.models |= {"a": doctor, "b": doctor, "mute": lambda call: THINKING}
    a, b, mute, writer = map(endpoint.spec, ["a", "b", "mute", "writer"])
    options = {"baseline": 6, "budget": 8, "top": 1, "confirm": 2, "distance": "lexical"}
    options |= {"writer": writer, "samples": 1, "out": tmp_path}
    with pytest.raises(DeadEndError, match=r"\(mute: 6 unfinished reasoning\). Raise its own"):
        directly("rank", a, b, mute, **options)
    assert len(endpoint.calls) == 4 * 6
    assert directly("rank", a, b, **options).calls.reused == 3 * 6
    endpoint.models["mute"] = doctor
    assert len(directly("rank", a, b, f"{mute},max_tokens=999", **options).ranking) == 3
    assert len({str(call.body) for call in endpoint.calls}) == len(endpoint.calls)


@pytest.mark.parametrize("others", ["a", "ab"])
@pytest.mark.parametrize(
    ("reply", "fix"),
    [(error(400, "This is over the maximum context length"), "or lower"), ("", "Check that")],
)
def test_the_advice_on_a_mute_model_fits_its_blanks(endpoint, tmp_path, others, reply, fix):
    endpoint.models |= dict.fromkeys(others, doctor)
    endpoint.models["mute"] = lambda call: "OK." if call.prompt == PROBE else reply
    (file := tmp_path / "q.txt").write_text("What helps?\nWhat else?\nAnd then?")
    with pytest.raises(DeadEndError, match=f"{fix}.*--fresh"):
        directly(
            "rank",
            *map(endpoint.spec, [*others, "mute"]),
            questions=file,
            distance="lexical",
            out=tmp_path,
        )
