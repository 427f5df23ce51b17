"""No distance is deaf to a script without saying so."""

import pytest

import raydist
from raydist.distances import DEFAULTS, MULTILINGUAL
from raydist.distances.lexical import lexical_distance
from raydist.errors import InputError
from raydist.models.checkpoint import find_checkpoint
from tests.support.saved import two_models

THAI = ["วันนี้ฝนตกหนักควรพกร่มไปด้วย", "นักเรียนต้องส่งการบ้านพรุ่งนี้"]
CHINESE = ["请继续服药。", "记得带雨伞。"]
ENGLISH = ["Take an umbrella 😊, as α is high.", "Hand in the café's homework."]


def compared(tmp_path, pairs, **options):
    rows = [
        {"model": model, "question_id": n, "answer": answer}
        for n, pair in enumerate(pairs)
        for model, answer in zip("ab", pair, strict=True)
    ]
    return raydist.compare(answers=rows, out=tmp_path, **options)


@pytest.mark.parametrize(
    "pair",
    [["ฝนตก", "รถไฟ"], CHINESE, ["दिन", "दान"], ["最初の検査", "明日は晴れ"], ["👍", "👎"]],
)
def test_texts_with_no_word_in_common_are_at_one(pair):
    assert lexical_distance(*pair) == 1


def test_emoji_are_words():
    assert lexical_distance("👍 🎉", "🎉👍") == 0
    assert lexical_distance("Result: ✅", "Result: ❌") == 0.5
    assert lexical_distance("⭐", "⭐⭐⭐⭐") == 0.5


@pytest.mark.parametrize(
    ("words", "added"),
    [
        ("วันนี้ ฝน นักเรียน ต้อง ส่ง ภูเขา รถไฟ", "กรุณาปรึกษาแพทย์"),
        ("今天 下雨 学生 作业 火车 电池 厨房", "请咨询医生"),
        ("今日 学生 宿題 電車 電池 台所 天気", "医師に相談してください"),
        ("आज बारिश छात्र किताब रेल पहाड़ रसोई", "डॉक्टर से पूछें"),
        ("one two red blue fish net sea", "❤"),
    ],
)
def test_a_stock_phrase_is_mined_whole(tmp_path, words, added):
    def old(topic, rng):
        return " ".join(rng.choices(words.split(), k=rng.randint(10, 40)))

    options = two_models(tmp_path, lambda *given: f"{old(*given)}\n{added}", old, topics="A")
    assert f"phrase:{added}" in [change.trait for change in raydist.compare(**options).changes]


@pytest.mark.model
def test_other_scripts_get_a_multilingual_embedder_and_english_keeps_its_figure(tmp_path):
    framed = [f"Here is the text in Thai, as you asked me to give it: {text}" for text in THAI]
    pairs = [ENGLISH, ["👍", "👎"], THAI, CHINESE, framed]
    result = compared(tmp_path, pairs, embedder=DEFAULTS["embedder"])
    english, emoji, *others = result.to_polars("distances").sort("question_id")["distance"]
    assert (emoji, min(others[:2]) > 0.5, others[2] > 0.1) == (1, True, True)
    assert result.measure.embedder == MULTILINGUAL["embedder"]
    assert any("(3 pairs) are not in English" in note for note in result.notes)

    alone = compared(tmp_path, [ENGLISH] * 2)
    assert (alone.baseline.mean, alone.measure.embedder) == (english, DEFAULTS["embedder"])


@pytest.mark.model
def test_a_named_embedder_that_cannot_read_most_answers_is_refused(tmp_path):
    named = {"embedder": find_checkpoint(DEFAULTS["embedder"], None).folder()}
    with pytest.raises(InputError, match="can't read most of the answers, which are in the Thai"):
        compared(tmp_path, [THAI, THAI, ENGLISH], **named)
    result = compared(tmp_path, [CHINESE, ENGLISH, ENGLISH], **named)
    assert any("can't read 2 answers in Chinese or Japanese" in note for note in result.notes)
