"""What a study may expect of any distance. Each entry of the registry is tested here."""

import polars as pl
import pytest

import raydist
from raydist.dialogue import MISSING, Answer
from raydist.distances import DISTANCES, SCREEN, DistanceKind, DistanceSpec
from raydist.distances.base import AnswerPair, TextDistance
from raydist.distances.estimators import Scoring
from raydist.models.checkpoint import find_checkpoint
from raydist.settings import Settings

TEXT, NEAR, FAR = "Take two tablets daily.", "Take two tablets a day.", "The ship sank."
ESTIMATORS = [Scoring("coupled", 2), Scoring("raw", 2), Scoring("excess", 2)]


@pytest.fixture(
    scope="module",
    params=[
        pytest.param(n, marks=pytest.mark.model if k.needs_embedder else ())
        for n, k in DISTANCES.items()
    ],
)
def load(request):
    kind = DISTANCES[request.param]
    embedder = find_checkpoint(Settings().embedder, None) if kind.needs_embedder else None
    nli = find_checkpoint(SCREEN, None) if kind.needs_nli else None
    return DistanceSpec(request.param, kind, embedder, nli=nli).load


def case(a, b):
    """Two samples from each of two models that always say these texts, and know no other words."""

    def along(text, model):
        return Answer(
            text, probabilities=[0.9 if w in model.split() else 0.01 for w in text.split()]
        )

    return AnswerPair([along(a, a)] * 2, [along(b, b)] * 2, [(along(a, b), along(b, a))] * 2)


@pytest.mark.parametrize("scoring", ESTIMATORS, ids=lambda scoring: scoring.estimator)
def test_it_is_zero_for_equal_answers_symmetric_and_ordered(load, scoring):
    pairs = [(TEXT, TEXT), (TEXT, NEAR), (NEAR, TEXT), (TEXT, FAR), ("?!", "\u200b")]
    found = load().measure([case(*pair) for pair in pairs], scoring)
    same, there, back, distant, odd = (each.distance for each in found)
    assert 0 == same < there < distant
    assert there == pytest.approx(back, abs=1e-9)
    assert 0 <= odd <= 2
    assert [each.identical for each in found] == [True, False, False, False, False]


@pytest.mark.parametrize("scoring", ESTIMATORS, ids=lambda scoring: scoring.estimator)
def test_a_blank_is_neither_agreement_nor_distance(load, scoring):
    blanks, crossed = [Answer(unanswered="empty"), MISSING], [(MISSING, MISSING)] * 2
    cases = [AnswerPair(blanks, other, crossed) for other in (blanks, case(TEXT, TEXT).b)]
    assert [(m.distance, m.identical) for m in load().measure(cases, scoring)] == [
        (None, False)
    ] * 2


def test_the_end_of_a_long_answer_counts(load):
    shared = "The patient was examined and the findings were written down. " * 60
    (found,) = load().measure(
        [case(shared + "Operate now.", shared + "Never operate.")], ESTIMATORS[0]
    )
    assert found.distance > 1e-4


def test_the_batch_changes_no_bit(load):
    one, other = case("Rest.", "Rest and fluids."), case("word " * 100, "other")
    assert load().measure([], ESTIMATORS[0]) == []
    assert load().measure([one], ESTIMATORS[0]) == load().measure([other, one], ESTIMATORS[0])[1:]


class LengthDistance(TextDistance):
    def between(self, pairs):
        return [abs(len(a) - len(b)) / 10 for a, b in pairs]


def test_a_new_distance_is_one_class_and_one_entry(monkeypatch, tmp_path):
    monkeypatch.setitem(DISTANCES, "length", DistanceKind(f"{__name__}:LengthDistance"))
    rows = [{"model": m, "question_id": q, "answer": m} for m in ("x", "four") for q in range(5)]
    pl.DataFrame(rows).write_csv(file := tmp_path / "a.csv")
    options = {"answers": file, "distance": "length", "out": tmp_path}
    assert raydist.compare(**options).baseline.mean == pytest.approx(0.3)
    assert raydist.rank(**options).matrix.distance[0][1] == 0.3
