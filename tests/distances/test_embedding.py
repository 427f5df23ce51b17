import random

import numpy as np
import pytest

import raydist
from raydist.dialogue import LONGEST_MEASURED, Answer
from raydist.distances import DEFAULTS
from raydist.distances.base import AnswerPair
from raydist.distances.estimators import Scoring
from raydist.models.checkpoint import find_checkpoint
from tests.support.endpoint import ADVICE


@pytest.mark.model
def test_a_batch_gives_the_distances_of_sentence_transformers_in_few_calls():
    from sentence_transformers import SentenceTransformer

    from raydist.distances.embedding import EmbeddingDistance

    rng, calls = random.Random(0), []
    texts = [" ".join(rng.choices(ADVICE, k=rng.randint(3, 30))) for _ in range(128)]
    distance = EmbeddingDistance(find_checkpoint(DEFAULTS["embedder"], None))
    distance._model.transformers_model.embeddings.register_forward_hook(lambda *_: calls.append(1))
    cases = [
        AnswerPair([Answer(a)], [Answer(b)]) for a, b in zip(texts[:64], texts[64:], strict=True)
    ]
    found = [each.distance for each in distance.measure(cases, Scoring("raw", 1))]
    vectors = SentenceTransformer(DEFAULTS["embedder"], device="cpu").encode(texts)
    assert found == pytest.approx(1 - np.sum(vectors[:64] * vectors[64:], axis=1), abs=1e-5)
    assert 0 < len(calls) < 16


def test_a_runaway_is_measured_by_its_ends_and_counts_in_full_for_its_length(tmp_path):
    runaway, read = f"Start {'again ' * 900_000}end", []
    (file := tmp_path / "q.txt").write_text("\n".join(f"Day {n}?" for n in range(10)))

    def distance(a, b):
        read.append(max(a, b, key=len))
        return 1.0

    def b(messages):
        return runaway if messages[-1]["content"] == "Day 3?" else "Rest."

    result = raydist.compare(
        lambda messages: "Rest.",
        b,
        questions=file,
        distance=distance,
        temperature=0,
        fail_on="length",
        out=tmp_path,
    )
    longest = max(read, key=len)
    assert (len(longest), longest[:5], longest[-3:]) == (LONGEST_MEASURED, "Start", "end")
    assert result.changes[0].b.mean == pytest.approx((len(runaway) + 9 * 5) / 10)
    assert any("over 50,000 characters" in note and "2 from b" in note for note in result.notes)


def test_a_runaways_tool_calls_are_kept_while_their_line_is_whole():
    short, long = ([{"name": "f", "arguments": {"x": "y" * n}}] for n in (10, LONGEST_MEASURED))
    assert Answer("z" * 10**5).with_calls(short).abridged().tool_calls == short
    assert Answer("z").with_calls(long).abridged().tool_calls == []
