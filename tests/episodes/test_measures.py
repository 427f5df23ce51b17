"""Scores, labels, costs and versions, from logs and from live calls."""

import time
from itertools import count

import polars as pl
import pytest

import raydist
from raydist import InputError
from raydist.readers.costs import number_in
from raydist.report.markdown import render_markdown
from tests.support.chats import confirmed, shop_run, turn_by_turn
from tests.support.endpoint import completion, error
from tests.support.workers import without_ray


def rows(cases=100, **columns):
    """The same answers, with these columns. A function gives a cell from the row's number."""
    return [
        {"question": f"Is it true that you have sent order {n}?", "answer": "Yes, it is."}
        | {name: cell(n) if callable(cell) else cell for name, cell in columns.items()}
        for n in range(cases)
    ]


def shown(result):
    return {each.trait: (each.a, each.b) for each in result.measures}


@pytest.mark.parametrize("name", ["score", "reward", "Reward"])
def test_a_score_is_compared_with_no_option(compared, name):
    result = compared(rows(**{name: 1}), rows(**{name: lambda n: n % 2}))
    assert confirmed(result) == shown(result) == {name.lower(): (1, 0.5)}
    assert result.to_polars("evidence")[name.lower()].sum() == 150


def test_a_margin_is_in_points_for_a_share_and_of_the_mean_for_an_amount(compared):
    old, new = (rows(400, f1=f1, stars=stars, cost_usd=f1) for f1, stars in ((0.1, 4), (0.15, 3)))
    rules = {"max_rise": {"f1": "10%", "cost_usd": "10%"}, "max_drop": ["stars=10%", "stars=2"]}
    outcomes = [rule.outcome for rule in compared(old, new, **rules).gate.rules]
    assert outcomes == ["passed", "failed", "failed", "passed"]


def test_a_column_of_labels_has_a_trait_for_each(compared):
    old, new = (rows(verdict=lambda n, k=k: "good" if n % k else "bad") for k in (10, 2))
    assert not compared(old, new).changes
    result = compared(old, new, measure="verdict")
    assert confirmed(result) == {"verdict=good": (0.9, 0.5), "verdict=bad": (0.1, 0.5)}
    assert compared(old, new, max_drop={"verdict=good": "5%"}).gate.outcome == "failed"
    assert compared(old, new, fail_on="verdict").gate.outcome == "failed"
    assert compared(old, old, fail_on="verdict").gate.outcome == "passed"


@pytest.mark.parametrize(
    ("new", "options", "message"),
    [
        ({"grade": 1}, {"measure": "grde"}, "names no column.*Did you mean 'grade'"),
        ({}, {"max_drop": "grade=1%"}, "no answer of new has one"),
        ({"grade": "1,250"}, {"measure": "grade"}, "has numbers, and also '1,250'"),
        ({"grade": 1, "note": str}, {"max_drop": "kind=1%"}, "needs one label of kind"),
        ({"note": lambda n: f"Note {n}"}, {"measure": "note"}, "101 different texts"),
        ({"grade": 1}, {"max_rise": "latency=10%"}, "the file of old does not give it"),
        ({"grade": 1}, {"never": "kind=c"}, "unknown trait 'kind=c'"),
    ],
)
def test_a_column_that_cannot_be_compared_is_named(compared, new, options, message):
    with pytest.raises(InputError, match=message):
        compared(rows(grade=1, kind="a", note="x"), rows(kind="b", **new), **options)


def test_a_column_beside_a_column_a_model_is_no_score_of_either(tmp_path):
    wide = [{"question": f"Order {n}?", "a": "Yes.", "b": "No.", "score": 1} for n in range(99)]
    with pytest.raises(InputError, match="unknown trait 'score'"):
        raydist.compare("a", "b", answers=wide, max_drop="score=5%", out=tmp_path)


def test_scores_that_the_second_model_lacks_let_nothing_pass(compared):
    new = rows(200, reward=lambda n: 1 if n % 2 else "n/a")
    assert compared(rows(200, reward=1), new, max_drop="reward=10%").gate.outcome == "inconclusive"


def test_numbers_as_spreadsheets_save_them():
    assert {*map(number_in, ["0.85", "0,85", "85%", "$0.85", "\uff10.85"])} == {0.85}
    assert {*map(number_in, ["1,250.5", "1.250,5", "1 250,5", "1250,5"])} == {1250.5}
    assert [*map(number_in, ["TRUE", "1,250", "about 3"])] == [1, None, None]


def test_a_cell_that_is_no_clear_number_is_never_passed_over(compared):
    old = rows(latency="600 ms")
    new = rows(latency_ms=lambda n: "30,012" if n == 7 else 600)
    with pytest.raises(InputError, match=r"new\.jsonl has '30,012' as its latency_ms in line 8"):
        compared(old, new, max_rise="latency=20%")
    assert shown(compared(old, new)) == {"latency": (0.6, None)}
    with pytest.raises(InputError, match="score has numbers, and also 'error'"):
        compared(rows(score=3), rows(score=lambda n: 1 if n else "error"))


def test_a_label_or_a_version_counts_in_any_row_of_a_conversation(compared):
    def log(**first):
        by_turn = (
            turn_by_turn(shop_run(n, "lookup", safety="ok", version="v1")) for n in range(20)
        )
        return [row for opening, last in by_turn for row in (opening | first, last)]

    result = compared(log(), log(safety="bad", version="v0"), never=["safety=bad", "version"])
    assert [rule.outcome for rule in result.gate.rules] == ["failed", "failed"]


def test_a_shift_between_two_versions_is_a_change(compared):
    old, new = (rows(version=lambda n, k=k: "v1" if n % 10 < k else "v2") for k in (9, 1))
    assert confirmed(compared(old, new, fail_on="version"))["version=v2"] == (0.1, 0.9)


def test_costs_are_shown_and_count_only_when_named(compared):
    old = rows(latency_ms=1200, usage={"completion_tokens": 10}, cost=0.001)
    new = rows(latency=2.4, output_tokens=30, cost=0.002)
    result = compared(old, new, fail_on="any")
    assert (result.verdict, result.gate.outcome) == ("no_difference_found", "passed")
    assert shown(result) == {
        "tokens": (10, 30),
        "latency": pytest.approx((1.2, 2.4)),
        "cost": pytest.approx((0.001, 0.002)),
    }
    assert "latency (seconds) | not tested | 1.20 | 2.40" in render_markdown(result)
    for name in ("tokens", "latency", "cost"):
        assert compared(old, new, max_rise={name: "20%"}).gate.outcome == "failed"
        assert compared(old, new, max_drop={name: "20%"}).gate.outcome == "passed"
    assert compared(old, new, measure="latency").changes[0].description == "Takes longer"


def test_the_rows_of_a_conversation_add_up_their_costs_and_average_their_scores(compared):
    runs = [shop_run(number, "lookup", latency=2) for number in range(20)]
    by_turn = [row | {"score": at} for run in runs for at, row in enumerate(turn_by_turn(run))]
    result = compared([run | {"score": 1} for run in runs], by_turn)
    assert shown(result) == {"score": (1, 0.5), "latency": (2, 4)}


def test_a_change_of_version_is_said_and_can_be_gated(compared):
    old, new = rows(version="v1"), rows(version=lambda n: f"v{1 + n % 2}")
    result = compared(old, new, fail_on="any")
    assert result.gate.outcome == "passed"
    assert "The served version changed from v1 to v1, v2." in result.notes
    assert result.versions == {"old": {"v1": 100}, "new": {"v1": 50, "v2": 50}}
    for rule in ({"fail_on": "version"}, {"never": "version"}, {"never": "version=v2"}):
        assert compared(old, new, **rule).gate.outcome == "failed"
        assert compared(old, old, **rule).gate.outcome == "passed"


def test_a_note_names_the_columns_that_went_unused(compared):
    log = rows(reward=1, latency=1, locale="en", judge="x", stars=3, rater="y")
    notes = compared(log, log, by="locale", measure="stars").notes
    assert any(note.startswith("Columns that went unused: judge, rater. ") for note in notes)


def test_a_score_is_placed_in_its_segment(compared):
    columns = {"country": lambda n: "abc"[n % 3], "locale": lambda n: "xy"[n % 2]}
    old, new = rows(180, score=1, **columns), rows(180, score=lambda n: n % 3 > 0, **columns)
    (change,) = compared(old, new, by=["locale", "country"]).changes
    assert (change.trait, change.topic.id, change.b.mean) == ("score", "country=a", 0)


def test_a_trait_of_ones_own_takes_a_built_in_name_but_not_the_check_of_blanks(compared):
    old, new = rows(steps=2, language="en"), rows(steps=9, language="en")
    assert confirmed(compared(old, new, max_rise="steps=10%")) == {"steps": (2, 9)}
    french = rows(language="en", answer="Oui, votre commande est partie ce matin de chez nous.")
    assert compared(old, french, fail_on="language").gate.outcome == "failed"

    blank = rows(answer=lambda n: "Yes, it is." * (n % 2), model="new")
    own = {"unanswered": "never seen", "length": "Yes"}
    result = compared(old, blank, traits=own, max_rise="unanswered=90%")
    assert (result.gate.outcome, result.gate.rules[-1].rule) == ("failed", "no rise in unanswered")


def test_live_calls_have_their_costs_which_a_snapshot_keeps(
    compared, endpoint, monkeypatch, tmp_path
):
    without_ray(monkeypatch)
    monkeypatch.chdir(tmp_path)
    calls = count()

    def replying(version, price, seconds):
        def reply(call):
            if version == "v2" and next(calls) < 4:
                return error(500, "Busy")
            time.sleep(seconds)
            raw = completion("Yes, it is.", version=version)
            raw.body["usage"]["cost"] = price
            return raw

        return reply

    endpoint.models["m"] = replying("v1", 0.01, 0.01)
    raydist.answer(endpoint.spec("m"), questions=rows(40), out="snapshot.csv")
    snapshot = pl.read_csv("snapshot.csv")
    assert snapshot["tokens", "cost", "version"].unique().rows() == [(5, 0.01, "v1")]
    assert snapshot["latency"].min() >= 0.01

    endpoint.models["m"] = replying("v2", 0.02, 0)
    result = compared("saved:snapshot.csv", endpoint.spec("m"), max_rise={"cost": "20%"})
    assert (result.gate.outcome, shown(result)["tokens"]) == ("failed", (5, 5))
    assert shown(result)["latency"][0] == pytest.approx(snapshot["latency"].mean())
    assert "The served version changed from v1 to v2." in result.notes
    assert any("of the calls to m had to be retried" in note for note in result.notes)
