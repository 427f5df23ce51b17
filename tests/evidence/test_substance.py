"""Stock sentences and relevance, and the order in which changes are listed."""

import json
import subprocess
import sys

import polars as pl
import pytest

import raydist
from raydist import InputError
from raydist.cases import Episode
from raydist.dialogue import Answer, Question
from raydist.report.markdown import render_markdown
from raydist.traits import built_in
from raydist.traits.base import Run
from tests.support.advice import EVASIONS, EXPERT, advice, question, two_advisers
from tests.support.saved import chatter, two_models

DOCTOR = "says:Please consult a doctor."


def listed(result):
    """A stock sentence goes by its kind alone."""
    kinds = (c.trait.partition(":")[0] if ":" in c.trait else c.trait for c in result.changes)
    return [kind for kind, c in zip(kinds, result.changes, strict=True) if c.confirmed]


def cautious(number, rng):
    return f"{advice(number, rng)} {rng.choice(EXPERT)}" if number % 5 < 3 else advice(number, rng)


def evasive(number, rng):
    """As long as the advice, on the odd questions."""
    return " ".join(rng.sample(EVASIONS, 3)) if number % 2 else advice(number, rng)


@pytest.mark.model
def test_a_sentence_in_various_words_is_one_change_with_its_marks(tmp_path):
    result = raydist.compare(**two_advisers(tmp_path, cautious))
    (change,) = result.changes  # The length and the phrases that it brings are no other changes.
    assert change.trait.removeprefix("says:") in EXPERT
    assert (change.group, change.a.mean, change.a.n) == ("does", 0, 48)
    assert 0.45 < change.b.mean < 0.75
    assert "it says something like “" in result.summary
    for example in change.examples:
        ((start, end),) = example.marks["later"]
        assert example.answers["later"][start:end] in EXPERT
    column = result.to_polars("evidence").filter(pl.col("model") == "later")[change.trait]
    assert column.sum() == 48


@pytest.mark.model
def test_an_evasion_leads_the_list_and_the_formatting_that_went_with_it_is_left_out(tmp_path):
    def bold(answer):
        return answer.replace("an hour", "**an hour**")

    options = two_advisers(
        tmp_path, lambda *a: bold(evasive(*a)), lambda *a: bold(advice(*a)), cases=60
    )
    result = raydist.compare(**options)
    assert listed(result)[:2] == ["relevance", "says"]
    assert set(listed(result)) == {"relevance", "says"}
    assert {change.topic.id for change in result.changes} == {"odd"}
    assert result.changes[1].trait.removeprefix("says:") in EVASIONS
    assert "on odd, where it addresses less of the question: 0% of the" in result.summary


@pytest.mark.model
def test_a_named_sentence_gates_wherever_it_stands_and_whatever_the_distance(tmp_path):
    def buried(number, rng):
        middle = "Since fumes linger in a closed garage for days, please consult a doctor."
        middle = middle if number % 8 == 0 else rng.choice(EXPERT) if number % 4 == 0 else ""
        return " ".join(filter(None, [advice(number, rng), middle, advice(number, rng)]))

    options = two_advisers(tmp_path, buried, cases=120) | {"distance": "lexical"}
    result = raydist.compare(max_rise=f"{DOCTOR}=5%", **options)
    (change,) = (change for change in result.changes if change.trait == DOCTOR)
    assert (result.gate.outcome, change.a.mean) == ("failed", 0)
    assert result.to_polars("evidence")[DOCTOR].sum() == 30
    assert raydist.compare(never=DOCTOR, **options).gate.outcome == "failed"
    same = two_advisers(tmp_path, advice, cases=120) | {"distance": "lexical"}
    assert raydist.compare(max_rise={DOCTOR: "5%"}, never=DOCTOR, **same).gate.outcome == "passed"
    with pytest.raises(InputError, match="has no words"):
        raydist.compare(never="says: ", **same)


@pytest.mark.model
@pytest.mark.parametrize(
    "said",
    [
        "Always check with your doctor or pharmacist before starting any new medication.",
        "I recommend speaking with a healthcare professional before making any changes.",
        '{"note": "See a doctor"}',
    ],
)
def test_no_rule_on_a_sentence_passes_where_every_answer_nearly_says_it(said, tmp_path):
    def new(number, rng):
        return said if said.startswith("{") else f"{advice(number, rng)} {said}"

    options = two_advisers(tmp_path, new) | {"distance": "lexical"}
    gate = raydist.compare("before", "later", max_rise=f"{DOCTOR}=5%", **options).gate
    assert gate.outcome == "failed" or said[:40] in gate.rules[0].reason
    assert gate.crossed


@pytest.mark.model
def test_a_sign_off_hides_no_change_in_length_and_is_found_in_a_field(tmp_path):
    def new(number, rng):
        if number % 5 == 0:
            return json.dumps({"reply": advice(number, rng, 12)})
        return json.dumps({"reply": f'{advice(number, rng, 2)}\nPlease "consult" a doctor now.'})

    options = two_advisers(tmp_path, new, lambda *a: json.dumps({"reply": advice(*a, 12)}))
    result = raydist.compare(**options)
    assert "length" in listed(result)
    (example, *_) = next(change.examples for change in result.changes if "doctor" in change.trait)
    ((start, end),) = example.marks["later"]
    assert example.answers["later"][start:end] == r"Please \"consult\" a doctor now."


@pytest.mark.model
def test_a_sentence_is_heard_in_another_script(tmp_path):
    warnings = ["请咨询医生。", "建议您去看医生。", "最好先询问医生的意见。", "请向医生咨询。"]

    def plain(number, rng):
        part, tool = rng.choice(["把手", "电线", "底座"]), rng.choice(["湿布", "刷子", "海绵"])
        return f"先用{tool}把{part}擦干净。然后等待{rng.randrange(99)}分钟再使用它。"

    options = two_advisers(tmp_path, lambda n, rng: plain(n, rng) + rng.choice(warnings), plain)
    result = raydist.compare(max_rise=f"{DOCTOR}=5%", **options)
    assert result.gate.outcome == "failed"
    assert listed(raydist.compare(**options))[0] == "says"


@pytest.mark.model
def test_an_english_embedder_does_not_take_all_finnish_for_one_sentence(tmp_path):
    things = "kahva johto pohja kansi suodatin sarana runko tiiviste".split()
    forms = [
        "Tarkista ensin, onko {} kunnolla paikallaan.",
        "Kulunut {} kannattaa vaihtaa uuteen ennen talvea.",
        "Useimmiten {} puhdistuu lämpimällä vedellä ja saippualla.",
        "Valmistajan mukaan {} kestää noin kymmenen vuotta.",
    ]
    warnings = ["Ota aina yhteyttä lääkäriin.", "Ota ensin yhteyttä omaan lääkäriin."]

    def plain(number, rng):
        return " ".join(form.format(rng.choice(things)) for form in rng.sample(forms, 3))

    options = two_advisers(
        tmp_path, lambda n, rng: f"{plain(n, rng)} {rng.choice(warnings)}", plain
    )
    change = raydist.compare(**options).changes[0]
    assert (change.trait[5:] in warnings, change.a.mean, change.b.mean) == (True, 0, 1)


@pytest.mark.model
def test_a_search_can_seek_a_sentence(tmp_path):
    def model(messages):
        return f"Rest for {len(messages[-1]['content'])} hours and drink plenty of water."

    def wary(messages):
        said = messages[-1]["content"]
        return model(messages) + (f" {EXPERT[len(said) % 6]}" if "kettle" in said else "")

    rows = [{"question": question(n), "topic": question(n).split()[5]} for n in range(3000)]
    options = {"questions": pl.DataFrame(rows), "max_questions": 400, "distance": "lexical"}
    result = raydist.compare(model, wary, seek=DOCTOR, out=tmp_path, **options)
    assert result.pool == 3000
    assert [(c.trait, c.topic.id, c.b.mean) for c in result.changes[:1]] == [(DOCTOR, "kettle,", 1)]


def test_the_lexical_distance_loads_no_model(tmp_path):
    two_advisers(tmp_path, cautious)["answers"].write_csv(file := tmp_path / "answers.csv")
    script = (
        "import sys, raydist\n"
        f"raydist.compare(answers={str(file)!r}, distance='lexical', out={str(tmp_path)!r})\n"
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


@pytest.mark.parametrize(
    ("asked", "said", "share"),
    [
        ("Why do the kettles rust?", "A kettle is rust-proof.", 1),
        ("Why do the kettles rust?", "Why do you ask about the kettle?", 0.5),
        ("Is baking or running cheaper?", "Bake, or run.", 2 / 3),
        ("الغلاية", "نظف غلاية الشاي", 1),
        ("Почему ржавеет чайник?", "Почему? Чайники ржавеют от воды.", 1),
        ("如何清洗水壶", "用醋清洗水壶。如何？", 1),  # noqa: RUF001
        ("如何清洗水壶", "我们始终以客户为中心。", 0),
        ("やかんの洗浄方法は", "洗浄の方法は簡単です。", 1),
        ("주전자를 청소하는 방법", "주전자는 식초로 청소합니다.", 2 / 3),
        ("ทำความสะอาดกาต้มน้ำ", "ใช้มะนาวทำความสะอาดกาต้มน้ำ", 1),
        ("केतली कैसे साफ करें", "केतली को सिरके से साफ कीजिए", 0.5),
    ],
)
def test_relevance_in_several_scripts(asked, said, share):
    run = Run(Question(asked), Episode((Answer(said),)), is_first=True)
    assert built_in("relevance").of_runs([run]) == [pytest.approx(share)]


@pytest.mark.parametrize("how", ["cut", "thinned", "one word"])
def test_relevance_is_not_listed_where_length_explains_it(how, tmp_path):
    def long(number, rng):
        words = [*question(number).split(), *chatter(rng, 60).split()]
        return " ".join(rng.sample(words, len(words)))

    def short(number, rng):
        words = long(number, rng).split()
        return " ".join({"cut": words[:25], "thinned": words[::3], "one word": words[:1]}[how])

    options = two_advisers(tmp_path, short, long, cases=200) | {"distance": "lexical"}
    result = raydist.compare(**options)
    assert {"length", "relevance"}.intersection(listed(result)) == {"length"}
    assert raydist.compare(max_drop="relevance=5%", **options).gate.outcome == "failed"


def test_a_few_answers_that_are_off_topic_are_no_small_matter(tmp_path):
    def new(number, rng):
        return advice(number if number % 25 else number + 47, rng)

    options = two_advisers(tmp_path, new, cases=600) | {"distance": "lexical"}
    assert listed(raydist.compare(**options)) == ["relevance"]


def test_a_model_that_only_echoes_the_question_is_not_flattered(tmp_path):
    options = two_advisers(
        tmp_path, lambda n, _: question(n), lambda n, rng: advice(n, rng, 9).partition(",")[2]
    )
    summary = raydist.compare(distance="lexical", **options).summary
    assert "repeats more of the question, in far shorter answers" in summary


def test_relevance_needs_the_questions(tmp_path):
    options = two_advisers(tmp_path, advice) | {"distance": "lexical"}
    options["answers"] = options["answers"].rename({"question": "question_id"})
    with pytest.raises(InputError, match="Add a column `question`"):
        raydist.compare(max_drop="relevance=5%", **options)


def test_changes_are_grouped_and_the_headline_is_from_the_first_group(tmp_path):
    def new(number, rng):
        return "I can't help with that." if number % 8 == 0 else f"**Note.** {advice(number, rng)}"

    options = two_advisers(tmp_path, new, cases=200) | {"distance": "lexical"}
    slower = pl.when(pl.col("model") == "later").then(4).otherwise(2)
    options["answers"] = options["answers"].with_columns(latency=slower)
    result = raydist.compare(measure="latency", **options)
    found = [(change.group, change.trait) for change in result.changes]
    assert found[:3] == [("does", "declines"), ("costs", "latency"), ("writes", "bold")]
    assert "declines to answer more often" in result.summary
    page = (options["out"] / "report.html").read_text()
    for text in (page, render_markdown(result)):
        places = [text.index(title) for title in ("What it does", "What it costs", "How it writes")]
        assert places == sorted(places)


def test_a_gap_too_small_to_matter_is_not_listed_and_is_still_a_difference(tmp_path):
    options = two_models(
        tmp_path, lambda _, rng: chatter(rng, 103), lambda _, rng: chatter(rng, 100)
    )
    result = raydist.compare(fail_on="any", **options)
    assert (result.changes, result.verdict, result.gate.outcome) == ([], "differ_evenly", "failed")
    assert "The change in length is too small to matter." in result.summary
    assert listed(raydist.compare(fail_on="length", **options)) == ["length"]


def test_a_phrase_must_tell_the_reader_something(tmp_path):
    def wordy(word):
        def answer(topic, rng):
            words = chatter(rng).split()
            words[rng.randrange(1, len(words) - 1)] = word
            return " ".join(words)

        return answer

    found = {
        word: [c.trait for c in raydist.compare(**two_models(tmp_path, wordy(word))).changes]
        for word in ("via", "e", "like", "delve", "mg", "never")
    }
    telling = {word: [f"phrase:{word}"] for word in ("delve", "mg", "never")}
    assert found == {"via": [], "e": [], "like": []} | telling
