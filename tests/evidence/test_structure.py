"""Tool calls and JSON answers: their distance, and the changes that name a tool or a field."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import raydist
from raydist.distances.lexical import LexicalDistance
from raydist.distances.structured import by_structure
from raydist.errors import InputError
from tests.support.saved import two_models

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=9),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3)
    ),
)
OBJECTS = st.dictionaries(st.text(max_size=3), VALUES, max_size=4)


def distance(a, b):
    texts = tuple(x if isinstance(x, str) else json.dumps(x) for x in (a, b))
    return by_structure(LexicalDistance().between)([texts])[0]


def calls(*named):
    return json.dumps([{"name": name, "arguments": arguments} for name, arguments in named])


@given(OBJECTS, OBJECTS)
def test_spacing_and_order_are_nothing_and_the_distance_is_symmetric(a, b):
    reordered = json.dumps(dict(reversed(a.items())), indent=3, ensure_ascii=False)
    assert distance(a, reordered) == distance(a, f"```json\n{reordered}\n```") == 0
    assert 0 <= distance(a, b) == distance(b, reordered) <= 1


def test_what_is_much_and_what_is_little():
    wide = {f"k{n}": n for n in range(40)}
    assert distance(wide | {"ok": True}, wide | {"ok": False}) > 0.5
    assert distance({"n": 1}, {"n": True}) == distance({"n": 1}, {"n": "1"}) == 1
    assert distance('{"n": 2.0}', {"n": 2}) == 0
    said = "the parcel will come on monday"
    assert 0 < distance({"say": said}, {"say": f"{said} morning"}) < 0.1
    one, other = ("a", {"x": 1}), ("b", {"x": 1})
    assert distance(calls(one), calls(other)) == distance(calls(one), "a with x 1") == 1
    assert distance(calls(one, other), calls(other, one)) == 0
    assert distance(calls(one), calls(one, other)) == 0.75
    assert distance("[" * 5000 + "]" * 5000, "[1]") == 1


def record(rng, **changed):
    fields = {"ok": rng.random() < 0.9, "days": rng.randrange(1, 9), "unit": rng.choice("CF")}
    return fields | changed


def changes(tmp_path, new, old, **options):
    result = raydist.compare(**two_models(tmp_path, new, old), **options)
    return result, [(c.trait, c.topic and c.topic.id) for c in result.changes if c.confirmed]


def test_another_spelling_of_the_same_json_is_no_change(tmp_path):
    def pretty(topic, rng):
        return json.dumps({"z": topic, "a": [1.0, 2]}, indent=4)

    result, _ = changes(tmp_path, pretty, lambda topic, rng: f'{{"a":[1,2],"z":"{topic}"}}')
    assert (result.verdict, result.identical) == ("no_difference_found", 1)


@pytest.mark.parametrize(
    ("changed", "first"),
    [
        ({"ok": False}, "field:ok=true"),
        ({"unit": "K"}, "field:unit=K"),
        ({"days": "3"}, "field:days is "),
        ({"days": 0}, "field:days>"),
        ({"why": "none"}, "field:why"),
    ],
)
def test_a_change_names_its_field_and_its_topic(tmp_path, changed, first):
    def new(topic, rng):
        return json.dumps(record(rng, **(changed if topic == "B" else {})))

    (field,) = changed
    result, found = changes(
        tmp_path, new, lambda _, rng: json.dumps(record(rng)), fail_on=f"field:{field}"
    )
    assert any(trait.startswith(first) and topic == "B" for trait, topic in found)
    assert all(trait.startswith(f"field:{field}") for trait, _ in found)
    assert result.gate.crossed


def test_another_tool_and_parallel_calls(tmp_path):
    def new(topic, rng):
        name = "search" if topic == "A" else "lookup"
        return calls(*[(name, {"n": rng.randrange(9)}) for _ in range(3 if topic == "C" else 1)])

    def old(topic, rng):
        return calls(("lookup", {"n": rng.randrange(9)}))

    result, found = changes(tmp_path, new, old, fail_on="tool:refund")
    assert found[:3] == [("tool:lookup", "A"), ("tool:search", "A"), ("tool_calls", "C")]
    assert {"length", "json"}.isdisjoint(trait for trait, _ in found)
    calling = result.changes[2]
    assert (calling.a.mean, calling.b.mean, "parallel" in calling.description) == (1, 3, True)
    assert not result.gate.crossed
    assert any(note.startswith("Warning: no answer has tool:refund") for note in result.notes)
    for typed, meant in {"tool:lookpu": "tool:lookup", "field:n": r"field:lookup\(\).n"}.items():
        with pytest.raises(InputError, match=f"Did you mean '{meant}'"):
            changes(tmp_path, new, old, fail_on=typed)
