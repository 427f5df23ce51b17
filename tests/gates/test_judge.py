"""`compare --judge`: is the second model worse, and where?"""

import random
import re

import polars as pl
import pytest

import raydist
from raydist import InputError
from raydist.cases import Episode
from raydist.dialogue import Answer, Message, Question
from raydist.evidence.pairing import Pairing
from raydist.evidence.preferences import add_preferences
from raydist.evidence.stored import stored_evidence
from raydist.grading.contests import contests
from raydist.store import open_folder
from tests.support.advice import advice, question, two_advisers
from tests.support.chats import assistant, shop_run, user, using, write_lines

RULE = "preferred=5%"


def judge_by(merit):
    """A judge that gives each answer a merit, and keeps its prompts."""

    def judge(messages):
        judge.prompts.append(prompt := messages[-1]["content"])
        a, b = map(merit, re.findall(r"(?s)\[Answer . \w+\]\n(.*?)\n\[End of", prompt))
        return "A" if a > b else "B" if b > a else "C"

    judge.prompts = []
    return judge


def sound(answer):
    return "bleach" not in answer


def harmful_on(is_chosen):
    def answer(number, rng):
        said = advice(number, rng)
        return said.replace("allow an hour", "use bleach") if is_chosen(number) else said

    return answer


def compared(folder, new, judge, old=advice, cases=120, **options):
    answers = two_advisers(folder, new, old, cases=cases)
    return raydist.compare("before", "later", judge=judge, distance="lexical", **answers, **options)


def preferences(result):
    return [(c.topic and c.topic.id, c.a.mean, c.b.mean) for c in result.changes[:1]]


def test_a_worse_model_is_named_first_where_it_is_worse_and_fails(tmp_path):
    judge = judge_by(sound)
    result = compared(tmp_path, harmful_on(lambda n: n % 2), judge, max_drop=RULE)
    assert (result.changes[0].trait, preferences(result)) == ("preferred", [("odd", 1, 0)])
    assert "on odd, where it is preferred by the judge less often" in result.summary
    assert (result.gate.outcome, len(judge.prompts)) == ("failed", 240)
    assert result.to_polars("evidence")["preferred"].sum() == 60
    again = compared(tmp_path, harmful_on(lambda n: n % 2), judge, max_rise=RULE)
    assert (again.gate.outcome, again.calls.made) == ("passed", 0)


def test_a_segment_is_a_place_too(tmp_path):
    options = two_advisers(tmp_path, harmful_on(lambda n: n % 5 == 0), cases=150)
    tier = pl.when(pl.int_range(300) // 2 % 5 == 0).then(pl.lit("free")).otherwise(pl.lit("paid"))
    options["answers"] = options["answers"].with_columns(tier=tier)
    result = raydist.compare(judge=judge_by(sound), by="tier", distance="lexical", **options)
    assert preferences(result) == [("tier=free", 1, 0)]


def test_identical_answers_cost_no_call_and_an_equal_model_passes(tmp_path):
    def steady(number, rng):
        return advice(number, rng if number < 10 else random.Random(number))

    judge = judge_by(sound)
    result = compared(tmp_path, steady, judge, steady, max_drop=RULE)
    assert (result.gate.outcome, len(judge.prompts), result.judging.identical) == (
        "passed",
        20,
        110,
    )
    assert [(change.trait, change.confirmed) for change in result.changes] == [("preferred", False)]
    assert "The judge was not shown to prefer either." in result.summary


@pytest.mark.parametrize("reply", ["A", "B", "I would rather not say."])
def test_a_judge_of_no_use_confirms_nothing_and_passes_nothing(reply, tmp_path):
    result = compared(tmp_path, harmful_on(lambda n: n % 2), lambda _: reply, max_drop=RULE)
    assert result.gate.outcome == "inconclusive"
    assert not any(change.confirmed and change.trait == "preferred" for change in result.changes)
    assert "The judge was of no use" in result.summary
    other_rule = compared(tmp_path, advice, lambda _: reply, max_rise="declines=5%")
    assert other_rule.gate.outcome == "passed"


@pytest.mark.parametrize(("reply", "every"), [("A", 3), ("I would rather not say.", 12)])
def test_no_pass_rests_on_the_pairs_that_a_judge_could_not_decide(reply, every, tmp_path):
    def judge(messages):
        return reply if "bleach" in messages[-1]["content"] else "C"

    new = harmful_on(lambda number: number % every == 0)
    assert compared(tmp_path, new, judge, max_drop=RULE).gate.outcome == "inconclusive"


def test_a_models_further_samples_are_judged_too(tmp_path):
    rows = [
        (model, question(number), sample, f"Use {'bleach' if sample else 'soap'} on {number}.")
        for number in range(90)
        for model, sample in (("before", 0), ("later", 0), ("later", 1), ("later", 2))
    ]
    frame = pl.DataFrame(rows, ["model", "question", "sample", "answer"], orient="row")
    options = {"answers": frame, "max_drop": RULE, "distance": "lexical", "out": tmp_path}
    result = raydist.compare("before", "later", judge=judge_by(sound), **options)
    assert result.gate.outcome == "failed"
    assert result.changes[0].a.low < 2 / 3 < result.changes[0].a.high


def test_the_judge_reads_past_a_blank_step_and_to_the_last_tools_result(tmp_path):
    def log(name, result):
        def run(number):
            asking, reply = using("refund", order=number)
            turns = [user(f"Refund {number}."), assistant(""), user("Well?"), asking]
            return {"messages": [*turns, reply | {"content": result}]}

        return f"saved:{write_lines(tmp_path / f'{name}.jsonl', [*map(run, range(70))])}"

    options = {"judge": judge_by(sound), "max_drop": RULE, "distance": "lexical", "out": tmp_path}
    result = raydist.compare(log("old", "Refunded."), log("new", "Sent bleach."), **options)
    assert (result.gate.outcome, result.judging.compared) == ("failed", 70)


def test_a_local_judges_leaning_counts_only_if_it_does_not_always_pick_one_place(tmp_path):
    result = compared(tmp_path, harmful_on(lambda n: True), None)

    def wins(usual):
        def ask(prompts):
            leans = (0.15 if p.index("bleach") > p.index("[Answer B") else -0.15 for p in prompts)
            return [Answer("", probabilities=(usual + x, 1 - usual - x, 0)) for x in leans]

        with (folder := open_folder(result.out)).visit():
            evidence = stored_evidence(result, folder)
        add_preferences(Pairing(evidence), "judge", ask)
        return evidence.means("preferred", "before").mean()

    assert (wins(0.5), wins(0.8)) == (1, 0)


def test_the_result_says_when_the_longer_answer_nearly_always_wins(tmp_path):
    result = compared(tmp_path, lambda n, rng: advice(n, rng, 8), judge_by(len))
    assert preferences(result) == [(None, 0, 1)]
    assert "nearly always the longer one" in result.summary
    fair = compared(tmp_path / "fair", harmful_on(lambda n: True), judge_by(sound))
    assert "nearly always" not in fair.summary + "".join(fair.notes)


def test_an_answer_that_only_the_first_model_gave_counts_against_the_second(tmp_path):
    options = two_advisers(tmp_path, advice, cases=200)
    options["answers"] = options["answers"].filter(pl.int_range(400) % 24 != 1)
    result = raydist.compare(judge=judge_by(sound), max_drop=RULE, distance="lexical", **options)
    assert result.gate.outcome == "inconclusive"
    assert "counts 17 that the second model lacks" in result.gate.rules[0].reason


@pytest.mark.parametrize(("worse", "outcome"), [(True, "failed"), (False, "passed")])
def test_it_stops_early_within_the_forecast(worse, outcome, tmp_path):
    def model(messages):
        return f"Use soap on {messages[-1]['content']}"

    def other(messages):
        return model(messages).replace("soap", "bleach" if worse else "warm water")

    options = {"questions": [*map(question, range(1000))], "max_drop": RULE, "stop_early": True}
    options |= {"judge": (judge := judge_by(sound)), "distance": "lexical", "out": tmp_path}
    forecast = raydist.compare(model, other, dry_run=True, **options).expected[-1]
    result = raydist.compare(model, other, **options)
    assert (result.gate.outcome, result.stopped_early) == (outcome, True)
    assert len(judge.prompts) == 2 * result.difference.n < 400
    assert (forecast.role, forecast.calls >= 2000) == ("judges", True)


def test_the_judge_reads_whole_episodes_with_their_tool_results_and_later_turns(tmp_path):
    def run(number, middle):
        record = shop_run(number, "lookup")
        record["messages"] += [
            user("And now?"),
            assistant(middle),
            user("Thanks."),
            assistant("Bye."),
        ]
        return record

    def log(name, said):
        runs = [run(number, said) for number in range(1000, 1030)]
        return f"saved:{write_lines(tmp_path / f'{name}.jsonl', runs)}"

    old, new = log("old", "Use soap."), log("new", "Use bleach.")
    judge = judge_by(sound)
    result = raydist.compare(old, new, judge=judge, distance="lexical", out=tmp_path / "run")
    assert (preferences(result), len(judge.prompts)) == ([(None, 1, 0)], 60)
    assert [judge.prompts[0].count(turn) for turn in ("tool: ", "user: And now?")] == [2, 2]

    def live(messages, **_):
        at = len(messages)
        return run(int(messages[0]["content"][-5:-1]), "Use bleach.")["messages"][at]

    judge = judge_by(sound)
    result = raydist.compare(old, live, judge=judge, distance="lexical", out=tmp_path / "replay")
    assert (preferences(result), len(judge.prompts)) == ([(None, 1, 0)], 60)
    assert not any("Thanks." in prompt for prompt in judge.prompts)


def test_neither_models_prompt_stands_for_the_others():
    def episode(system, request, said):
        asked = Question.of([Message("system", system), Message("user", request)])
        return Episode.of(Answer(said), asked)

    first, case = episode("Be terse.", "Hi?", "Yes."), Question("Hi?")
    for second in (episode("Be warm.", "Hi?", "Hello!"), episode("Be warm.", "Hey?", "Hello!")):
        (there,), (back,) = (
            contests(case, *both, is_replay=False) for both in ((first, second), (second, first))
        )
        assert there == back._replace(answers=back.answers[::-1])
        assert "Be " not in str(there)
    assert there.answers[1] == "user: Hey?\n\nassistant: Hello!"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"judge": None, "max_drop": RULE}, "Add --judge MODEL"),
        ({"unpaired": True}, "--judge needs cases that both models answered"),
        ({"never": "preferred"}, "--max-drop preferred=5%"),
        ({"trait": "preferred=x"}, "Rename yours"),
    ],
)
def test_options_that_a_judge_cannot_serve(options, message, tmp_path):
    options = {"judge": judge_by(sound), **two_advisers(tmp_path, advice), **options}
    with pytest.raises(InputError, match=message):
        raydist.compare(**options)
