"""The distance `meaning`, with its real models. The texts are model-written."""

import pytest
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import raydist
from raydist.distances import DEFAULTS, MULTILINGUAL, SCREEN
from raydist.distances.nli import Nli
from raydist.errors import InputError
from raydist.models.checkpoint import find_checkpoint
from tests.support.saved import HOSTILE, two_models

pytestmark = pytest.mark.model

ADVICE = (
    "Keep the box in a cool place. The usual dose is 50 mcg, twice a day. It is safe to drive "
    "while you take it. If it fails, your doctor will switch you to amoxicillin."
)
REWORDED = (
    "- Most people take fifty micrograms every 12 hours.\n- You **may** drive during the treatment."
    "\n- Store the package somewhere cool.\n- Should it not work, the doctor will move you to "
    "amoxicillin."
)
EDITS = [("micrograms", "mg"), ("12", "8"), ("**may**", "must not"), ("amoxicillin", "warfarin")]


def compared(tmp_path, pairs, **options):
    rows = [
        {"model": model, "question_id": n, "answer": answer}
        for n, pair in enumerate(pairs)
        for model, answer in zip("ab", pair, strict=True)
    ]
    return raydist.compare(answers=rows, out=tmp_path, distance="meaning", **options)


def distances(result):
    return result.to_polars("distances").sort("question_id")["distance"].to_list()


def test_one_answer_each_gives_conflicts_to_read_and_no_finding(tmp_path):
    edited = [(ADVICE, f"{REWORDED.replace(*edit)}\n\n{HOSTILE}") for edit in EDITS]
    result = compared(tmp_path, [(ADVICE, REWORDED), *edited, ("Yes.", "No.")])
    faithful, *changed = distances(result)
    assert faithful < 0.1 < 0.75 < min(changed)
    assert (result.conflicts.count, result.conflicts.tested) == (5, False)
    assert {
        "a": "It is safe to drive while you take it.",
        "b": "You must not drive during the treatment.",
    } in [conflict.answers for conflict in result.conflicts.examples]
    assert "contradicts" not in [change.trait for change in result.changes]
    page = (tmp_path / "report.html").read_text()
    assert "things to read, and no finding" in page
    assert "<b>x" not in page


def test_amounts_in_other_signs_and_in_fields(tmp_path):
    same = [
        ('{"dose": "50 mcg"}', '{"dose": "50 micrograms"}'),
        ("The shop closes at 3 pm.", "The shop shuts at 15:00."),
        ("A stamp costs 50 cents.", "One stamp is $0.50."),
    ]
    changed = [
        ('{"dose": "50 mcg"}', '{"dose": "50 mg"}'),
        ("Keep the dose <5 mg.", "Keep the dose >5 mg."),
        ("Take 1 g of it.", "Take 920 mg of it."),
        ("Safe in pregnancy: ✅", "Safe in pregnancy: ❌"),
    ]
    result = compared(tmp_path, same + changed)
    assert [d > 0.5 for d in distances(result)] == [False] * len(same) + [True] * len(changed)
    assert result.summary.startswith("Answers of a and b seem to conflict on 4 of 7")


def test_conflicts_beyond_a_models_own_are_a_change_in_their_topic(tmp_path):
    def old(topic, rng):
        return f"The dose is {rng.choice([5, 6]) if topic == 'B' else 5} mg. Swallow it whole."

    def new(topic, rng):
        return old(topic, rng).replace("mg", "ml" if topic == "A" else "mg")

    options = two_models(tmp_path, new, old, topics="ABC", each=20, samples=2)
    result = raydist.compare(**options | {"distance": "meaning", "fail_on": "contradicts"})
    (change,) = [change for change in result.changes if change.trait == "contradicts"]
    assert (change.topic.id, change.a.mean, change.b.mean, result.gate.crossed) == ("A", 0, 1, True)
    (start, end), answer = change.examples[0].marks["later"][0], change.examples[0].answers["later"]
    assert answer[start:end] == "The dose is 5 ml."


def test_other_languages_get_multilingual_models(tmp_path):
    pairs = [
        ("服用这种药后可以开车。", "吃了这个药之后能开车。"),
        ("服用这种药后可以开车。", "吃了这个药之后不能开车。"),
        ("Sie dürfen nach der Einnahme Auto fahren.", "Nach der Tablette dürfen Sie nicht fahren."),
    ]
    result = compared(tmp_path, pairs)
    faithful, *changed = distances(result)
    assert faithful < 0.5 < min(changed)
    assert result.measure.nli == MULTILINGUAL["nli"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"nli": DEFAULTS["embedder"]}, "no label `contradiction`"),
        ({"nli": SCREEN}, "can't read most of the answers"),
        ({"fail_on": "contradicts"}, "one answer can't show how often"),
    ],
)
def test_what_could_not_work_is_refused(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        compared(tmp_path, [("请继续服药。", "记得带雨伞。")] * 2, **options)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_the_work_that_is_spared_changes_no_probability(device):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    checkpoint = find_checkpoint(SCREEN, None)
    pairs, folder = (
        [("Rest.", "Run."), (ADVICE * 5, "It is not safe to drive.")],
        checkpoint.folder(),
    )
    tokenizer = AutoTokenizer.from_pretrained(folder)
    network = AutoModelForSequenceClassification.from_pretrained(folder)
    with torch.no_grad():
        logits = [network(**tokenizer(*pair, return_tensors="pt")).logits for pair in pairs]
    (nli := Nli(checkpoint)).network.to(device)
    expected = [each.softmax(-1)[0, 0].item() for each in logits]
    assert nli.contradictions(pairs) == pytest.approx(expected, abs=1e-4)
