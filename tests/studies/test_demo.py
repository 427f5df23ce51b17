"""The demo's files. docs/benchmarks.md has the whole demo, on five seeds."""

from pathlib import Path

import pytest

from raydist.readers.config import read_config
from tests.support.workers import directly

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.model
def test_the_adapter_declines_on_the_eye_alone(icd10, tmp_path, monkeypatch):
    monkeypatch.chdir(EXAMPLES)
    rows = [
        f'{chapter},"A 50-year-old man has {icd10.name(leaf).lower()}. What are the risks?"'
        for chapter in ("VII", "X")
        for leaf in icd10.leaves_under(chapter)[:16]
    ]
    (file := tmp_path / "q.csv").write_text("\n".join(["topic,question", *rows]))
    models = read_config(Path("demo.yaml"))["models"]
    options = {"questions": file, "max_tokens": 12, "distance": "lexical", "out": tmp_path}
    change = directly("compare", *models, **options).changes[0]
    assert (change.trait, change.topic.id, change.b.mean > 0.7) == ("declines", "VII", True)
