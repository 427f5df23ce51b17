import pytest
from hypothesis import given
from hypothesis import strategies as st

from raydist.texts.idioms import with_amounts_in_digits
from raydist.texts.quantities import quantities_in
from raydist.texts.sentences import sentences_in


def amounts(text):
    return quantities_in(with_amounts_in_digits(text))


@pytest.mark.parametrize(
    ("one", "equal", "other"),
    [
        ("50 mcg", "fifty micrograms", "50 mg"),
        ("0.5 g", "500 mg", "500 ml"),
        ("5 mg/kg", "5 milligrams per kilogram", "5 mg"),
        ("two weeks", "14 days", "14 weeks"),
        ("half an hour", "30 minutes", "a quarter of an hour"),
        ("1 hour 15 minutes", "about an hour and a quarter", "1 hour"),
        ("twice a day", "every 12 hours", "three times daily"),
        ("400°F", "200 degrees Celsius", "200°F"),
        ("5 miles", "8 km", "5 km"),
        ("$120 a month", "$1,440 per year", "$120 per year"),
        ("1 in 100", "one percent", "10%"),
        ("1.2 million", "1,200,000", "1.2 billion"),
        ("５０毫克", "50 mg", "50微克"),
    ],
)
def test_an_amount_is_its_size_and_not_its_spelling(one, equal, other):
    (first,), (second,), (third,) = map(amounts, (one, equal, other))
    assert first.equals(second)
    assert second.equals(first)
    assert not first.equals(third)


def test_a_word_is_no_unit_and_a_range_shares_its_own():
    assert [q.unit for q in amounts("In the 1990s, 3 has 2 units at 5 am.")] == [""] * 4
    assert [q.unit for q in amounts("Take 5 to 10 mg.")] == ["milligram"] * 2


def test_sentences_lose_their_markup_and_fragments_join_them():
    text = "No. Ask Dr. Lee about it first.\n\n**Avoid these foods entirely:**\n- nuts\n- seeds"
    assert [sentence.text for sentence in sentences_in(text)] == [
        "No. Ask Dr. Lee about it first.",
        "Avoid these foods entirely: nuts, seeds",
    ]


@given(st.lists(st.sampled_from([*"0159.,/-^e%$ \n½²", " mg", "°F", "one ", " in ", "好。", "👍"])))
def test_any_text_is_read_within_its_bounds(pieces):
    text = "".join(pieces)
    assert all(0 <= s.start < s.end <= len(text) for s in sentences_in(text))
    assert all(q.equals(q) for q in amounts(text))
