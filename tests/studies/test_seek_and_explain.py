"""`--seek` and `--explainer`, against models on a loopback endpoint."""

import random
import re

import pytest

import raydist
from raydist.dialogue import Answer
from raydist.traits.explainer import mark, proposed
from tests.support.command import SMALL
from tests.support.endpoint import doctor, doctor_except_on
from tests.support.saved import chatter, two_models
from tests.support.workers import directly


def test_seek_finds_the_trait_where_the_distance_is_largest_elsewhere(endpoint, icd10, tmp_path):
    eye, lung = ([icd10.name(id) for id in icd10.leaves_under(c)] for c in ("VII", "X"))
    far = doctor_except_on(lung)
    endpoint.models |= {
        "a": doctor,
        "b": lambda call: far(call) + " Ltd" * any(name in call.prompt for name in eye),
    }
    models = endpoint.spec("a"), endpoint.spec("b")
    options = {"writer": endpoint.spec("writer"), "distance": "lexical", "out": tmp_path}
    options |= {"baseline": 10, "budget": 120, "top": 1, "themes": 1, "confirm": 14}
    options |= {"trait": "firm=Ltd", "seek": "firm"}
    result = directly("compare", *models, **options)
    change = next(change for change in result.changes if change.trait == "firm")
    assert (change.topic.id, change.a.mean, change.b.mean, change.confirmed) == ("VII", 0, 1, True)
    assert (result.verdict, result.difference.n) == ("differ_by_topic", 34)
    assert len(endpoint.calls_to("a")) == 2 * 34 + 80  # The search ends once the chapter is clear.
    assert raydist.compare(*models, dry_run=True, **options).expected[1].calls == 2 * 38 + 120
    assert any("clinical" in note for note in result.notes)

    again = raydist.compare(*models, **options | {"fail_on": "firm"})  # With no Ray.
    assert (again.calls.made, again.gate.crossed) == (0, True)
    by_distance = directly("compare", *models, **options | {"seek": None})
    assert by_distance.themes[0].id == "X"


def explainer(marks):
    def reply(call):
        if "Yes or No" not in call.prompt:
            return "Traits:\n1. **Recommends seeing a doctor.**\n- The answer tells a joke"
        return marks(call.prompt)

    return reply


@pytest.fixture
def options(endpoint, tmp_path):
    def referring(_, rng):
        """Its referrals are worded in too many ways for any phrase to be mined."""
        return chatter(rng).replace(" ", f" Doctor{rng.randrange(99)} ", rng.random() < 0.7)

    return two_models(tmp_path, referring, each=15) | {"explainer": endpoint.spec("e")}


def test_an_explainer_names_what_no_phrase_shows_and_is_paid_once(endpoint, options):
    endpoint.models["e"] = explainer(
        lambda prompt: "Yes." if "a doctor?" in prompt and "Doctor" in prompt else "No."
    )
    forecast = raydist.compare(dry_run=True, **options)
    assert [(e.role, e.calls) for e in forecast.expected] == [("explains", 4), ("marks", 600)]
    with pytest.raises(raydist.RunError, match="max-calls"):
        directly("compare", max_calls=50, **options)
    assert len(endpoint.calls) == 50
    result = directly("compare", **options)
    (change,) = result.changes
    assert (change.trait, change.a.mean, change.a.n) == (
        "explainer:recommends seeing a doctor",
        0,
        36,
    )
    assert change.description.startswith("Recommends seeing a doctor more often")
    assert len(endpoint.calls) == 4 + 2 * 2 * 36
    assert raydist.compare(**options).calls.made == 0

    prompts = [call.prompt for call in endpoint.calls]
    read, marked = (
        {*re.findall(r"What of .*", "\n".join(part))} for part in (prompts[:4], prompts[4:])
    )
    assert (len(read), len(marked), read & marked) == (24, 36, set())
    assert not re.search("before|later|Model", "".join(prompts[4:]))
    assert "Doctor" in (options["out"] / "report.html").read_text()


@pytest.mark.parametrize(
    "marks",
    [lambda _: "Yes", lambda _: "Hmm.", lambda p: random.Random(p).choice(["Yes", "No", ""])],
)
def test_a_poor_explainer_finds_nothing(marks, endpoint, options):
    endpoint.models["e"] = explainer(marks)
    assert directly("compare", **options).changes == []
    assert len(endpoint.calls) > 100


def test_marks_that_cannot_be_read_are_no_negative_result(endpoint, options):
    endpoint.models["e"] = explainer(lambda _: "Oui.")
    assert "were not tested" in directly("compare", **options).notes[0]


def test_after_a_search_it_reads_the_searchs_answers_and_marks_fresh_ones(endpoint, tmp_path):
    endpoint.models |= {
        "a": doctor,
        "b": lambda call: doctor(call).replace("advise", f"Doctor{call.rng.randrange(99)}"),
        "e": explainer(
            lambda prompt: "Yes" if "a doctor?" in prompt and "Doctor" in prompt else "No"
        ),
    }
    a, b, writer, e = map(endpoint.spec, ["a", "b", "writer", "e"])
    options = SMALL | {"budget": 40, "writer": writer, "explainer": e, "out": tmp_path}
    result = directly("compare", a, b, **options)
    change = next(c for c in result.changes if c.trait == "explainer:recommends seeing a doctor")
    assert (change.topic, change.b.mean, change.b.n) == (None, 1, 20)
    assert "“Tells a joke”" in result.notes[0]
    assert len(endpoint.calls) <= sum(
        e.calls for e in raydist.compare(a, b, dry_run=True, **options).expected
    )
    assert len(endpoint.calls_to("writer")) == result.writing["written"]


def test_a_local_model_marks_by_its_odds(options, tiny):
    result = directly("compare", **options | {"explainer": f"{tiny},label=small"})
    assert result.calls.made >= 4
    assert (mark(Answer(probabilities=[0.7, 0.3])), mark(Answer(probabilities=[0.2, 0.8]))) == (
        1,
        0,
    )


def test_proposals_are_read_from_lists_of_any_form():
    replies = ['```json\n["cites a source", "Uses emoji"]\n```', "Model B: cites a source\nNone."]
    replies += ["Sure! Here are some that I noticed\n- Uses emoji\nLet me know if you need more."]
    replies += ["[Question 6b2c]\nI have a cough. What to do?"]
    assert proposed(map(Answer, replies)) == ["cites a source", "uses emoji"]
