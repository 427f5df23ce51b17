"""`saved:` as a model: tables of every shape, runs' folders, and how files are joined."""

import pytest

import raydist
from raydist.errors import InputError
from tests.support.chats import AGENT, WEATHER, assistant, call, system, user, write_lines
from tests.support.endpoint import completion, doctor
from tests.support.workers import directly

LEXICAL = {"distance": "lexical", "out": "run"}


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def labels(result):
    return [model.label for model in result.models]


def chats(path, answer, prompt="Be kind.", count=8):
    turns = [[system(prompt), user(f"Why {n}?"), assistant(answer)] for n in range(count)]
    return f"saved:{write_lines(path, [{'messages': each} for each in turns])}"


def test_a_file_a_model_and_a_column_a_model(tmp_path):
    (tmp_path / "z.csv").write_text("question,answer,gold\nA?,1,1\nB?,2,2\nC?,3,3\n")
    (tmp_path / "a.csv").write_text("model,qid,prompt,output\nnew,7,B?,2\nnew,8,A?,0\nnew,9,D?,0\n")
    result = raydist.compare(answers=["z.csv", "a.csv"], **LEXICAL)
    assert (labels(result), result.baseline.mean) == (["z", "new"], 0.5)
    assert result.joined.model_dump() == {"questions": 2, "left_over": {"z": 1, "new": 1}}

    (tmp_path / "wide.csv").write_text("question,old,seconds,new\nA?,yes,1.5,yes\nB?,no,2,maybe\n")
    assert labels(raydist.compare(answers="wide.csv", **LEXICAL)) == ["old", "new"]
    assert labels(raydist.compare("new", "old", answers="wide.csv", **LEXICAL)) == ["new", "old"]
    result = raydist.compare(
        "saved:wide.csv,model=new,label=n", "saved:wide.csv,model=old", **LEXICAL
    )
    assert (labels(result), result.baseline.mean) == (["n", "old"], 0.5)


def test_numbers_for_ids_join_no_different_questions(tmp_path):
    (tmp_path / "a.csv").write_text("qid,question,answer\n1,Cats?,x\n2,Dogs?,x\n")
    (tmp_path / "b.csv").write_text("qid,question,answer\n1,Tax?,x\n2,Rent?,x\n")
    with pytest.raises(InputError, match="both answered 0"):
        raydist.compare("saved:a.csv", "saved:b.csv", **LEXICAL)


def test_logs_under_two_system_prompts_are_joined_and_say_so(tmp_path):
    old, new = (
        chats(tmp_path / "old.jsonl", "So."),
        chats(tmp_path / "new.jsonl", "So.", "Be curt."),
    )
    result = raydist.compare(old, new, **LEXICAL)
    assert (result.joined.questions, result.identical) == (8, 1)
    assert any("different prompts" in note and ": 8." in note for note in result.notes)


def test_a_question_that_traffic_repeats_is_one(tmp_path):
    rows = [{"prompt": "Hi" if n else "Bye", "response": f"Hello {n}"} for n in range(30)]
    path = write_lines(tmp_path / "log.jsonl", rows)
    result = raydist.compare(f"saved:{path}", f"saved:{path}", **LEXICAL)
    assert (result.baseline.n, result.to_polars("answers").height) == (2, 22)


@pytest.mark.parametrize(
    ("models", "message"),
    [
        (["saved:three.csv", "openai:x,base_url=http://127.0.0.1:9"], r"model=NAME .* \(a, b, c\)"),
        (["saved:three.csv,model=d", "saved:three.csv,model=a"], "no model 'd'"),
        (["saved:three.csv,system=Hi"], "system does not apply"),
        (["saved:three.csv,model=a", "openai:x,base_url=http://127.0.0.1:9"], "as --questions"),
        (["saved:none.csv", "saved:three.csv"], "Can't read none.csv"),
    ],
)
def test_mistakes_name_their_fix(tmp_path, models, message):
    (tmp_path / "three.csv").write_text("model,qid,answer\na,1,x\nb,1,x\nc,1,x\n")
    with pytest.raises(InputError, match=message):
        raydist.compare(*models, **LEXICAL)


def test_a_log_gives_a_live_model_its_conversations_once_each(endpoint, tmp_path):
    records = [
        {
            "messages": [*AGENT, user(f"And {n}?"), assistant(" ".join(map(str, range(250))))],
            "tools": [WEATHER],
        }
        for n in range(20)
    ]
    path = write_lines(tmp_path / "log.jsonl", records)
    endpoint.models["m"] = lambda _: completion(None, "tool_calls", tool_calls=[call("weather")])
    result = directly("compare", f"saved:{path}", endpoint.spec("m", ",system=New."), **LEXICAL)
    bodies = sorted(
        (c.body for c in endpoint.calls), key=lambda body: body["messages"][-1]["content"]
    )
    assert (len(bodies), bodies[0]["tools"], bodies[0]["max_tokens"]) == (20, [WEATHER], 512)
    assert bodies[0]["messages"] == [system("New."), *AGENT[1:], user("And 0?")]
    assert [c.trait for c in result.changes] == ["tool_calls", "tool:weather"]
    assert (result.baseline.mean, result.unanswered["m"]) == (1, {})

    # The run's folder is a log in its turn, with the conversations and the calls in it.
    again = directly(
        "compare", "saved:run,model=m", endpoint.spec("m"), distance="lexical", out="2"
    )
    assert (labels(again), again.identical) == (["m (saved)", "m"], 1)
    assert endpoint.calls[-1].body["messages"][:-1] == AGENT


def test_saved_beside_live_in_the_other_studies(endpoint, tmp_path):
    endpoint.models |= {"m": lambda c: "The answer is 2", "d": doctor}
    endpoint.models["j"] = lambda c: "A" if "Be kind." in c.prompt else "no verdict"
    log, live = chats(tmp_path / "log.jsonl", "1"), endpoint.spec("m")
    golds = [{"question": f"Why {n}?", "gold": 1 + n % 4} for n in range(10)]
    scores = directly("score", log, live, questions=golds, out="s")
    assert [(m.score.mean, m.score.n) for m in scores.models] == [(0.25, 8), (0.25, 8)]
    assert scores.joined.left_over == {"log": 0, "m": 2}
    wins = directly("winrate", log, live, judge=endpoint.spec("j"), out="w")
    assert wins.pairs[0].ties == 8  # The judge saw the system prompt, and always chose the first.
    ranking = directly("rank", live, log, endpoint.spec("d"), distance="lexical", out="r")
    assert (ranking.matrix.models, len(ranking.pairs)) == (["m", "log", "d"], 3)


def test_both_bad_is_a_tie_and_files_of_verdicts_add_up(tmp_path):
    for name, winners in {"a.csv": ["model_a", "both_bad"], "b.csv": ["Both are good"]}.items():
        rows = "".join(f"{name}{n},old,new,{winner}\n" for n, winner in enumerate(winners))
        (tmp_path / name).write_text(f"question_id,model_a,model_b,winner\n{rows}")
    (pair,) = raydist.winrate(verdicts=["a.csv", "b.csv"], out="run").pairs
    assert (pair.wins, pair.ties, pair.losses) == (0, 2, 1)
