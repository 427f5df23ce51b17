"""A search among the user's own prompts, and the topics that are made from them."""

import random
from collections import Counter

import numpy as np
import polars as pl
import pytest

import raydist
from raydist.errors import InputError
from raydist.topics import clusters
from tests.support.saved import chatter

SUBJECTS = {
    "bread": "How long should I {} sourdough bread dough in the oven, batch {}?",
    "python": "Why does my Python function {} a KeyError on line {}?",
    "taxes": "Can I {} rent from my income tax return for the year {}?",
}
VERBS = "bake prove raise throw deduct claim rest catch".split()
PROMPTS = [
    form.format(v, n) for form in SUBJECTS.values() for v in VERBS for n in range(2000, 2012)
]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def usual(messages):
    return chatter(random.Random(str(messages)))


@pytest.mark.parametrize("kind", ["live", "saved"])
def test_a_change_on_one_topic_in_forty_is_confirmed_on_prompts_that_were_not_searched(kind):
    rows = [
        {"question": f"T{t} n{n}?", "topic": f"G{t % 5} > T{t}"}
        for t in range(40)
        for n in range(60)
    ]
    log, asked = [row | {"answer": chatter(random.Random(str(row)))} for row in rows], Counter()

    def new(messages):
        asked.update([text := messages[-1]["content"]])
        return "I can't help with that." if text.startswith("T7 ") else usual(messages)

    def run():
        old, given = (usual, {"questions": rows}) if kind == "live" else (pl.DataFrame(log), {})
        return raydist.compare(old, new, max_questions=150, distance="lexical", out="run", **given)

    result = run()
    first, questions = result.changes[0], result.to_polars("questions")
    assert (first.trait, first.topic.name, result.pool) == ("declines", "T7", 2400)
    assert len(asked) == questions.height == 150
    assert asked.total() == (300 if kind == "live" else 180)
    parts = {"baseline": 15, "search": 105, "confirmation": 30}
    assert Counter(questions["purpose"]) == parts
    assert (result.difference.n, result.baseline.n) == (45, 15)
    assert (run().calls.made, run().changes) == (0, result.changes)


def test_few_questions_and_other_studies_take_a_random_sample():
    rows = [{"question": f"Q{n}?", "gold": "x", "topic": n % 3} for n in range(90)]
    result = raydist.compare(usual, usual, questions=rows, max_questions=20, distance="lexical")
    assert (result.difference.n, result.pool) == (20, None)
    assert raydist.score(usual, questions=rows, max_questions=70).questions == 70
    with pytest.raises(InputError, match="more than --max-questions"):
        raydist.compare(usual, usual, questions=rows, max_questions=70, budget=60)


def test_prompts_past_the_sample_are_placed_by_their_words(monkeypatch):
    monkeypatch.setattr(clusters, "MOST_EMBEDDED", 36)
    texts = [f"Answer as briefly as you can.\n{p}" for p in random.Random(0).sample(PROMPTS, 200)]
    marks = ["bread", "Python", "tax"]

    def embed(sample):
        assert (len(sample), any("briefly" in text for text in sample)) == (36, False)
        return np.array([[mark in text for mark in marks] for text in sample], dtype=float)

    nodes, leaves = clusters.clusters(texts, embed)
    subjects = [next(mark for mark in marks if mark in text) for text in texts]
    assert len(set(zip(leaves, subjects, strict=True))) == len(nodes) == 3
    names = {node.id: node.name.split(", ") for node in nodes}
    for text, leaf in zip(texts, leaves, strict=True):
        assert all(word in text.lower() for word in names[leaf])


@pytest.mark.model
def test_topics_are_found_kept_and_named_by_a_writer(monkeypatch):
    def new(messages):
        return "I can't help with that." if "tax" in messages[-1]["content"] else usual(messages)

    def writer(messages):
        return "Topic: **Money | tax**" if messages[-1]["content"].count("income") > 7 else ""

    options = {"questions": PROMPTS, "distance": "lexical", "samples": 1, "out": "run"}
    assert any("--topics auto" in note for note in raydist.compare(usual, new, **options).notes)
    result = raydist.compare(usual, new, topics="auto", **options)
    declining = [c.topic for c in result.changes if c.trait == "declines"]
    table = result.to_polars("questions")
    inside = [
        q
        for q, t in table["question", "topic"].rows()
        if any(t.startswith(d.name) for d in declining)
    ]
    assert sorted(inside) == sorted(p for p in PROMPTS if "tax" in p)

    monkeypatch.setattr(clusters, "clusters", None)  # The tree is in the store.
    named = raydist.compare(usual, new, topics="auto", writer=writer, **options)
    assert named.changes[0].topic.name.startswith("Money tax")
