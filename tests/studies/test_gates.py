"""`--fail-on`, blanks under `--fail-above`, and traits that can't be used."""

import json
import shlex

import pytest

import raydist
from raydist.settings.gathering import gather
from raydist.studies.publishing import folder_for
from tests.studies.test_own_files import run
from tests.support.command import flags
from tests.support.saved import chatter, two_models


@pytest.mark.parametrize(
    ("watched", "code"), [(["bold"], 3), (["any"], 3), (["table"], 0), (["table", "mine"], 3)]
)
def test_fail_on(watched, code, tmp_path, capsys):
    options = two_models(tmp_path, lambda _, rng: f"{chatter(rng)} **Mind**")
    arguments = [part for name in watched for part in ("--fail-on", name)]
    ended, out, err = run(
        capsys, "compare", *flags(**options, trait="mine=Mi.d"), *arguments, "--json"
    )
    gate = json.loads(out)["gate"]
    assert (ended, gate["limit"], gate["crossed"]) == (code, None, code == 3)
    assert [rule["rule"] for rule in gate["rules"]] == [f"--fail-on {name}" for name in watched]
    assert (f"--fail-on {watched[-1]}: " in err) == (code == 3)
    assert run(capsys, *shlex.split(json.loads(out)["command"])[1:])[0] == code


def test_equal_models_pass_fail_on_any(tmp_path):
    result = raydist.compare(fail_on="any", **two_models(tmp_path, lambda _, rng: chatter(rng)))
    assert (result.gate.crossed, result.changes) == (False, [])


@pytest.mark.parametrize(
    ("models", "limit", "outcome"),
    [
        ((), 0.1, "failed"),
        (("before", "later"), 0.1, "failed"),
        (("later", "before"), 0.2, "passed"),
        ((), 0.9, "failed"),
    ],
)
def test_a_model_that_has_stopped_answering_fails_the_gate(models, limit, outcome, tmp_path):
    options = two_models(tmp_path, lambda _, rng: "Yes." * (rng.random() < 0.2), lambda *_: "Yes.")
    result = raydist.compare(*models, fail_above=limit, **options)
    assert (result.baseline.mean, result.gate.outcome) == (0, outcome)
    assert "leaves the answer blank" in result.summary
    assert any("first by the alphabet" in note for note in result.notes) == (not models)
    assert any(note.endswith("questions that both answered.") for note in result.notes)
    assert models or raydist.rank(fail_above=limit, **options).gate.outcome == outcome


def test_blanks_in_one_topic_cross_it_too(tmp_path):
    options = two_models(tmp_path, lambda t, _: "Yes." * (t != "C"), lambda *_: "Yes.")
    floor = raydist.compare(**options).floor
    assert (floor.value > 0.5, floor.of) == (
        True,
        "the rise in blank answers from before to later on C",
    )


@pytest.mark.parametrize(
    ("option", "given", "named"),
    [
        ("--trait", "broken=(oops", "'broken' has a bad regular expression, (oops"),
        ("--trait", "nothing", "NAME=REGEX"),
        ("--trait", "any=x", "'any', which is taken"),
        ("--fail-on", "decline", "'decline'. Did you mean 'declines'?"),
        ("--never", "any", "--never names the unknown trait 'any'"),
        ("--max-rise", "declines", "TRAIT=MARGIN"),
        ("--max-rise", "declines=-2%", "a margin of 0 or more"),
        ("--max-rise", "declines=nan", "TRAIT=MARGIN"),
        ("--max-rise", "declines=5", "write declines=5%"),
        ("--max-drop", "length=100%", "could never fail"),
        ("--max-drop", "corect=2%", "Did you mean 'correct'?"),
        ("--fail-above", "10", "write 0.1"),
        ("--fail-above", "-0.1", "runs from 0 to 1"),
        ("--alpha", "0.1", "--alpha can't be 0.1"),
        ("--seek", "any", "--seek names the unknown trait 'any'"),
        ("--seek", "phrase:", "'phrase:' has no words"),
    ],
)
def test_a_trait_that_cannot_be_used_is_named_before_any_call(
    option, given, named, endpoint, capsys
):
    code, _, err = run(capsys, "compare", endpoint.spec("a"), endpoint.spec("b"), option, given)
    assert (code, named in err, endpoint.calls) == (2, True, [])


def test_cut_off_answers_are_not_gated_on_in_a_file_that_does_not_record_them(tmp_path):
    with pytest.raises(raydist.InputError, match="Add a column `cut_off`"):
        raydist.compare(fail_on="cut_off", **two_models(tmp_path, lambda *_: "Yes."))


def test_options_that_only_read_answers_leave_a_run_in_its_folder():
    reading = {"trait": "a=b", "fail_on": "any", "explainer": "org/c"}
    reading |= {"max_rise": "bold=1%", "never": "table", "alpha": 0.01, "stop_early": True}
    plain, more = (gather("compare", ["org/a", "org/b"], None, each) for each in ({}, reading))
    assert folder_for(plain).location == folder_for(more).location
