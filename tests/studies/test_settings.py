import json

import pytest

from raydist import InputError
from raydist.plan.topics import inputs_with_topics
from raydist.settings.gathering import gather
from raydist.studies.study import planner_for

CONFIG = """\
models:
  - org/base
  - {name: org/base, quant: nf4, label: no, system: "@prompt.txt"}
max-tokens: 64   # Short.
Top_P: 9e-1
include: [9, E11]
seed:
budget: 100
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_config_file_under_options(tmp_path, encoding):
    (tmp_path / "prompt.txt").write_text("Be brief.")
    (tmp_path / "study.yaml").write_text(CONFIG, encoding=encoding, newline="\r\n")
    s = gather("compare", [], tmp_path / "study.yaml", {"budget": 50, "top_p": None})
    assert (s.max_tokens, s.top_p, s.include, s.budget, s.seed) == (64, 0.9, ("9", "E11"), 50, 0)
    assert (s.models[1].label, s.models[1].system) == ("no", "Be brief.")
    assert gather("compare", [], None, s.described()) == s


def test_the_pace_of_a_model_is_no_part_of_the_study():
    fast, slow = (gather("compare", [f"openai:m,concurrency={n}"], None, {}) for n in (9, 1))
    assert fast.described() == slow.described()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("budgit: 5", "Did you mean 'budget'"),
        ("budget: lots", "--budget can't be 'lots'"),
        ("k: 2\nk: 3", "line 2: 'k' is set twice"),
        ("models: [a\nk: 3", "line 2"),
        ("- a", "one study"),
        ("answers: []", "--answers is an empty list"),
    ],
)
def test_a_wrong_config_names_the_cause(tmp_path, text, message):
    (tmp_path / "study.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        gather("compare", [], tmp_path / "study.yaml", {})


@pytest.mark.parametrize(
    ("vocabularies", "options", "estimator", "samples"),
    [
        ("aa", {}, "coupled", 1),
        ("ab", {}, "excess", 2),
        ((None, None), {}, "excess", 2),
        ("ab", {"temperature": 0}, "raw", 1),
        ("aa", {"independent": True}, "excess", 2),
        ("aa", {"independent": True, "samples": 1}, "raw", 1),
    ],
)
def test_the_estimator(vocabularies, options, estimator, samples, tmp_path):
    def local(name, vocabulary):
        (folder := tmp_path / name).mkdir()
        (folder / "config.json").write_text(json.dumps({"name": name}))
        (folder / "tokenizer.json").write_text(json.dumps({"model": {"vocab": {vocabulary: 0}}}))
        return folder

    models = [
        local(name, v) if v else "openai:m" for name, v in zip("xy", vocabularies, strict=True)
    ]
    settings = gather("compare", models, None, options | {"distance": "lexical"})
    plan = planner_for(settings, inputs_with_topics).preview()
    assert (plan.measure.estimator, plan.samples) == (estimator, samples)
    assert len({source.stream for source in plan.live.values()}) == (
        1 if estimator == "coupled" else 2
    )
