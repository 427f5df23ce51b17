"""Every key, as its first release computed it. Changing a digest here orphans users' paid work."""

import re
from dataclasses import dataclass, replace
from inspect import isfunction
from pathlib import Path

import pytest

from raydist.dialogue import Message, Question, wording
from raydist.distances import DISTANCES, DistanceSpec
from raydist.distances.estimators import Scoring
from raydist.grading.judging import JUDGING, judge_prompt
from raydist.hashing import file_digest
from raydist.models import identity
from raydist.models.checkpoint import Checkpoint
from raydist.models.model import resolve
from raydist.models.request import Request, Sampling
from raydist.models.spec import parse_model
from raydist.plan import keys
from raydist.questions import templates
from raydist.questions.writer import Writer
from raydist.topics.tree import Node, TopicTree

MODEL = resolve(parse_model("openai:m,base_url=http://127.0.0.1:9/v1/,system=Be brief."), "m")
WRITER = Writer(MODEL, templates.CLINICAL, {"x": "Gout", "y": "Flu"}, 3, 64)
UNWRITTEN = Question(topics=("x", "y"), purpose="baseline", number=1)
SAMPLING, SCORING = Sampling(0.5, 0.9, 32), Scoring("excess", 2)
REQUEST = Request(Question("Why?"), 3510065976516180334, SAMPLING, "Be brief.")
DISTANCE = DistanceSpec("embedding", DISTANCES["embedding"], Checkpoint("org/e", "abc"))
TREE = TopicTree([Node("x", "Gout", None), Node("y", "Flu", None)])


def search_key(distance=DISTANCE, sampling=SAMPLING, scoring=SCORING):
    return keys.search(TREE, WRITER.series, "emd", 2, 600, distance, sampling, scoring)


def test_models():
    assert MODEL.identity == "9ef1451ed6e999080376ee635ab04089"
    assert MODEL.info.identity == "50824111548c474b3f313560145995d8"
    assert keys.own_stream("m", "Be brief.", 0) == "5ee17d636c9edd4f5adfbf097b91b905-0"


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("hf:{},quant=nf4", "605e2c508420a8f5f08bfbaf597bfed0"),
        ('vllm:{},engine_args={{"seed":1}}', "79b758bad32a1b5fe55a9fef14ccbe83"),
    ],
)
def test_local_models(spec, expected, tmp_path):
    (tmp_path / "config.json").write_text("{}")
    (tmp_path / "tokenizer.json").write_text('{"model": {"vocab": {}}}')
    assert resolve(parse_model(spec.format(tmp_path)), "m").identity == expected


@pytest.mark.parametrize(
    ("template", "series"),
    [
        (templates.CLINICAL, "d8851b4acbc08e9b2d3b2800809d0f7c"),
        (templates.BRIEF_CLINICAL, "dabd7d5db3c33ab8391016e1871ac7ab"),
        (templates.GENERAL, "186ce2264bf46144798e4167abfe30e0"),
        (templates.BRIEF_GENERAL, "cc95cb216e1157f918e4f1be08775d9c"),
    ],
)
def test_writers(template, series):
    assert replace(WRITER, template=template).series == series


def test_questions():
    assert keys.draft(WRITER.key(UNWRITTEN), 2) == "801a5e715cd4da2f19f80d2d51846fa0-2"
    assert WRITER.request(UNWRITTEN, 2).seed == 3653074270575980582


def test_answers():
    assert keys.answer_seed(3, keys.SHARED_STREAM, Question("Why?"), 1) == REQUEST.seed
    case = Question(judge_prompt("Why?", "x", "y"))
    seed = keys.answer_seed(3, keys.JUDGE_STREAM, case, 0)
    requests = {
        "67e45931b80be4ab4ca283781c0cc4c8": REQUEST,
        "dcd0d9d4b19f5211b16ecec281c077fa": replace(REQUEST, traced=True),
        "0546330c3e6fbc52dcab4b27333b9fc8": replace(REQUEST, traced=True, follow=("a", "")),
        "c8bd46996643c5b4d2217fc9047bb4ee": Request(case, seed, JUDGING, "Be brief."),
    }
    assert [keys.answer(MODEL.identity, request) for request in requests.values()] == [*requests]


def test_only_what_is_sent_enters_an_answers_key():
    labelled = Question("Why?", "q7", ("x",), "baseline", 3, gold="B")
    assert keys.answer("m", replace(REQUEST, question=labelled)) == keys.answer("m", REQUEST)
    later_turn = Question("Why?", history=(Message("user", "Hi"), Message("assistant", "No.")))
    assert keys.answer("m", replace(REQUEST, question=later_turn)) != keys.answer("m", REQUEST)


def test_conversations_and_askings():
    extra = '{"name": "Ada"}'
    chat = Question("Why?", history=(Message("user", "Hi", extra),), options='{"b": 1, "a": 2}')
    assert keys.answer("m", replace(REQUEST, question=chat)) == "0268c267f80c1b8a45bf0fa44212af67"
    reordered = replace(chat, options='{"a":2,"b":1}')
    assert (
        keys.answer("m", replace(REQUEST, question=reordered)) == "0268c267f80c1b8a45bf0fa44212af67"
    )
    assert keys.answer("m", REQUEST, asking=2) == "7ac28f1936e4f4711fdc8e52ebd1a5ee"
    assert identity.function_model("abc", "f") == "b786b22f3e6658eeffb7d138297109ca"
    assert wording(chat) == "cb44647feeb45735edc251e4ce40fab5"


def test_searches():
    sides = [(MODEL.identity, "Be brief.", "shared")] * 2
    assert keys.search_round(search_key(), 40) == "8c8563c71c3ef1b390bcb833eb904cb8-40"
    assert keys.settled("search-40") == "search-40-settled"
    assert keys.pair_search(search_key(), 10, sides) == "da1fdfe16f311523ae4346841289a2d2"
    assert keys.pooled_search(["b", "a"]) == "a75098a5cf13ff1a3b56c4f0f6f950ed"


def test_distances_and_files():
    assert keys.measure(DISTANCE, SCORING) == "dc142cbd1fbc8022ac139563882ca6be"
    assert file_digest(b"x") == "442a44457137672b3218c1007dc8f76a"


def grown(value):
    """`value`, as a later release might have it: with one more field."""

    @dataclass(frozen=True)
    class Grown(type(value)):
        added: int = 1

    return Grown(**vars(value))


def test_a_new_field_moves_no_key():
    request = grown(replace(REQUEST, question=grown(REQUEST.question), sampling=grown(SAMPLING)))
    assert keys.answer("m", request) == keys.answer("m", REQUEST)
    assert replace(WRITER, template=grown(WRITER.template)).series == WRITER.series
    assert search_key(sampling=grown(SAMPLING), scoring=grown(SCORING)) == search_key()
    assert keys.sheets(DISTANCE, grown(SCORING), GIVEN, []) == keys.sheets(
        DISTANCE, SCORING, GIVEN, []
    )


def test_a_revised_distance_is_measured_again_on_the_same_questions():
    revised = replace(DISTANCE, kind=replace(DISTANCE.kind, revision=1))
    assert keys.sheets(revised, SCORING, GIVEN, []) != keys.sheets(DISTANCE, SCORING, GIVEN, [])
    assert keys.measure(revised, SCORING) != keys.measure(DISTANCE, SCORING)
    assert search_key(revised) == search_key()


OWN = parse_model('openai:m,extra_body={"effort":"low"},max_tokens=9,template_args={"think":false}')
SIDES = [("a", None, "shared"), ("b", "Be brief.", "shared")]
GIVEN = Question("Why?", "q7", ("x",), gold="B")
MEANING = replace(DISTANCE, nli=Checkpoint("org/n", "def"), screen=Checkpoint("org/s", "ghi"))
RECIPES = [
    (identity.remote_model, [OWN], "c64de5cb5cd4477b91ebbbd8aa995155"),
    (identity.configured_model, ["m", OWN], "32a72605b077fb1c06d78356b74c3349"),
    (identity.headed_model, ["m", {"X-Route": "eu"}], "b9af312d174870c935cd7e15b8bf18bf"),
    (identity.api_name, [OWN], "fba26e471ab03ccd7b15d08d2fe6a330"),
    (identity.api_name, [MODEL.spec], "m"),
    (keys.probe, ["m", 2], "probe-m-2"),
    (keys.function_call, ["f", 2], "function-d5effa99833987f1f67c3ec052e92f4b-2"),
    (
        keys.answer,
        ["m", replace(REQUEST, template_args=OWN.template_args)],
        "0d643678fe68a7973ef4c99f5fee0250",
    ),
    (keys.asking, [2], "asking-2"),
    (keys.asked_again, ["answer"], "e0e2b6499e3a489f4a223d94ff829f9f"),
    (keys.rejection, ["answer"], "rejection-answer"),
    (
        identity.remote_model,
        [parse_model("openai:m,api=responses")],
        "e14fd0f7481024d9932acdd9685974a6",
    ),
    (keys.pool_search, [TREE, [GIVEN], ["emd", 5]], "307cd89a153278f411fbd090b6476082"),
    (keys.clusters, [["Why?"], "abc"], "bf75cb097e45a6f5f2098fb1ebfbc5c3"),
    (keys.trait_search, ["pair", "length", SIDES], "24a92273ef265394e61f4df251e3f2ab"),
    (keys.cell, ["pair", 30], "pair-cell-30"),
    (keys.sheets, [MEANING, SCORING, GIVEN, ["def"]], "3a1b414778b7b89c4256437e9eb5cf1c"),
    (keys.sheet, ["sheets", 2], "sheets-2"),
    (keys.saved_answer, ["Rest."], "24b2118c259a45f8f21b63cf57a63dd3"),
    (keys.snapshot, [b"rows"], "snapshot-f2305e3ea413d261c40604673f9fbe7d"),
    (keys.default_folder, [{"seed": 3}], "8bed2f6d"),
]


@pytest.mark.parametrize(
    ("recipe", "arguments", "key"), RECIPES, ids=[recipe.__name__ for recipe, *_ in RECIPES]
)
def test_the_other_recipes(recipe, arguments, key):
    assert recipe(*arguments) == key


def test_no_recipe_lacks_a_digest():
    """A result's key may move. The others here are reached through a model."""
    recipes = {
        name
        for module in (keys, identity)
        for name, value in vars(module).items()
        if isfunction(value) and value.__module__ == module.__name__ and name[0] != "_"
    }
    tested = re.findall(r"(?:keys|identity)\.(\w+)", Path(__file__).read_text())
    assert recipes - {*tested} == {"result", "local_model", "prompted_model"}
