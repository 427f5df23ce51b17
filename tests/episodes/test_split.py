"""`--unpaired`: the two sides of a random split of traffic."""

import random
from pathlib import Path

import numpy as np
import pytest

from raydist import InputError
from raydist.evidence.split import in_random_pairs
from raydist.report.markdown import render_markdown
from tests.support.chats import confirmed, shop_run

REFUSAL = "I'm sorry, but I can't help with that."
TOPICS = {"billing": "Why is invoice {} so high?", "repairs": "How do I mend part {} at home?"}


def traffic(seed, cases, billing=0.5, declining=0.0, with_topics=False):
    """One model's answers, which are longer on repairs."""
    rng, log = random.Random(seed), []
    for _ in range(cases):
        topic = "billing" if rng.random() < billing else "repairs"
        answer = "We will see to it. " * rng.randint(1, 3 if topic == "billing" else 9)
        row = {"question": TOPICS[topic].format(rng.randrange(10**6))}
        row["answer"] = REFUSAL if rng.random() < declining else answer
        log.append(row | ({"topic": topic} if with_topics else {}))
    return log


def test_sides_with_no_case_in_common_need_the_option(compared):
    with pytest.raises(InputError, match="give --unpaired"):
        compared(traffic(1, 50), traffic(2, 50))


@pytest.mark.parametrize("sizes", [(300, 300), (900, 150), (150, 900)])
def test_a_random_split_passes_and_a_change_in_it_fails(compared, sizes):
    old, rules = traffic(1, sizes[0]), {"max_rise": "declines=5%", "fail_on": "any"}
    same = compared(old, traffic(2, sizes[1]), unpaired=True, **rules)
    assert (same.gate.outcome, same.difference.n) == ("passed", sum(sizes))
    assert same.split.cases == dict(zip(["old", "new"], sizes, strict=True))
    assert [each.used for each in same.accounted.values()] == [*sizes]

    new = traffic(2, sizes[1], declining=0.25)
    result = compared(old, new, unpaired=True, **rules)
    assert [rule.outcome for rule in result.gate.rules] == ["failed", "failed"]
    share = sum(row["answer"] == REFUSAL for row in new) / len(new)
    assert confirmed(result)["declines"] == (0, pytest.approx(share))
    assert result.changes[0].examples[0].answers == {"new": REFUSAL}
    assert "Declines to answer" in Path(result.out, "report.html").read_text()
    assert "Declines to answer" in render_markdown(result)


def test_other_prompts_put_any_change_in_doubt(compared):
    old, new = traffic(1, 300, billing=0.85), traffic(2, 300, billing=0.15)
    result = compared(old, new, unpaired=True, max_rise=["length=10%", "declines=5%"])
    assert "length" in confirmed(result)
    assert result.summary.startswith("The two sides got different prompts")
    assert [rule.outcome for rule in result.gate.rules] == ["inconclusive"] * 2
    assert "Replay one side's prompts" in result.gate.doubts[0]


def test_labels_are_exchanged_within_topics(compared):
    old, new = (traffic(n, 300, mix, with_topics=True) for n, mix in enumerate((0.85, 0.15)))
    result = compared(old, new, unpaired=True, fail_on="any")
    assert (result.verdict, result.gate.outcome) == ("no_difference_found", "inconclusive")


def test_a_forbidden_call_fails_whatever_the_prompts(compared):
    old = [shop_run(number, "lookup") for number in range(60)]
    new = [shop_run(number, "delete_account") for number in range(10**6, 10**6 + 60)]
    result = compared(old, new, unpaired=True, never="tool:delete_account")
    assert (result.split.prompts_differ, result.gate.outcome) == (True, "failed")
    assert confirmed(result)["tool:delete_account"] == (0, 1)


def test_blank_answers_count_against_the_second_side(compared):
    new = [row | {"answer": row["answer"] * (n % 12 > 0)} for n, row in enumerate(traffic(2, 600))]
    rules = {"max_rise": ["declines=5%", "unanswered=20%"]}
    result = compared(traffic(1, 600), new, unpaired=True, **rules)
    assert [rule.outcome for rule in result.gate.rules] == ["inconclusive", "passed"]


def test_a_users_conversations_are_one_case_with_join(compared):
    old, new = ([r | {"user": n // 5} for n, r in enumerate(traffic(s, 100))] for s in (1, 2))
    assert compared(old, new, unpaired=True, join="user").split.cases == {"old": 20, "new": 20}


def test_what_needs_pairs_or_prompts_is_refused(compared):
    log = traffic(1, 20)
    with pytest.raises(InputError, match="--fail-above needs cases that both models answered"):
        compared(log, log, unpaired=True, fail_above=0.2)
    with pytest.raises(InputError, match="A live model is asked the other side's prompts"):
        compared(log, lambda messages: "Hi", unpaired=True)
    bare = [{"question_id": n, "answer": "Yes."} for n in range(20)]
    with pytest.raises(InputError, match="--unpaired must see the prompts"):
        compared(bare, bare, unpaired=True)


def test_random_pairs_use_every_value_once():
    a, b = in_random_pairs(np.array([1.0, 2]), np.array([10.0, 20, 30, 40, 50]))
    assert (a.tolist(), b.tolist()) == ([1, 2], [30, 30])


def test_small_segments_lose_no_case(compared):
    sides = traffic(1, 300), traffic(2, 300, declining=0.1)
    old, new = (
        [row | {"city": f"{at} {n}"} for n, row in enumerate(s)] for at, s in enumerate(sides)
    )
    (change,) = [
        c for c in compared(old, new, unpaired=True, by="city").changes if c.trait == "declines"
    ]
    assert (change.confirmed, change.a.n, change.b.n) == (True, 300, 300)
