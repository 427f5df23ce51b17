"""`saved:` as a model: tables of every shape, runs' folders, and how files are joined."""

import random

import pytest

import raydist
from raydist.errors import InputError
from tests.support.chats import AGENT, WEATHER, assistant, call, system, tool, user, write_lines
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
    assert (result.baseline.n, result.to_polars("answers").height) == (2, 60)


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
            "messages": [*AGENT, user(f"And {n}?"), assistant(" ".join(map(str, range(1250))))],
            "tools": [WEATHER],
        }
        for n in range(20)
    ]
    path = write_lines(tmp_path / "log.jsonl", records)
    endpoint.models["m"] = lambda _: completion(None, "tool_calls", tool_calls=[call("weather")])
    result = directly(
        "compare", f"saved:{path}", endpoint.spec("m", ",system=New."), samples=1, **LEXICAL
    )
    bodies = sorted(
        (c.body for c in endpoint.calls), key=lambda body: body["messages"][-1]["content"]
    )
    assert (len(bodies), bodies[0]["tools"], bodies[0]["max_tokens"]) == (20, [WEATHER], 4096)
    assert bodies[0]["messages"] == [system("New."), *AGENT[1:], user("And 0?")]
    assert [c.trait for c in result.changes] == ["tool:weather"]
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


def test_one_files_models_may_each_have_their_system_prompt(tmp_path):
    rows = [f"{m},You are {m}.,Why {n}?,So." for m in "ab" for n in range(5)]
    (tmp_path / "a.csv").write_text("\n".join(["model,system_prompt,question,answer", *rows]))
    assert raydist.compare(answers="a.csv", **LEXICAL).joined.questions == 5


def test_conversations_meet_by_what_the_user_says(tmp_path):
    def log(name, opening, id):
        used = [
            assistant(f"I am {name}.", tool_calls=[call("weather", name)]),
            tool("Rain", tool_call_id=name),
        ]
        turns = ([user(f"{opening} {n}"), *used, user("Yes"), assistant("Done")] for n in range(4))
        records = [
            {"messages": each} | ({"question_id": n} if id else {}) for n, each in enumerate(turns)
        ]
        return f"saved:{write_lines(tmp_path / f'{name}.jsonl', records)}"

    assert (
        raydist.compare(log("a", "Oslo", False), log("b", "Oslo", False), **LEXICAL).baseline.n == 4
    )
    with pytest.raises(InputError, match="both answered 0"):
        raydist.compare(log("a", "Oslo", True), log("b", "Rome", True), **LEXICAL)


def test_a_log_that_does_not_say_how_answers_ended_shows_no_change_in_that(tmp_path):
    rows = [{"question": f"Why {n}?", "answer": "So."} for n in range(40)]
    write_lines(tmp_path / "a.jsonl", rows)
    write_lines(tmp_path / "b.jsonl", [row | {"finish_reason": "length"} for row in rows])
    result = raydist.compare("saved:a.jsonl", "saved:b.jsonl", **LEXICAL)
    assert result.verdict == "no_difference_found"


def test_a_batchs_requests_give_the_live_model_their_settings(endpoint, tmp_path):
    body = {"temperature": 0, "max_tokens": 900, "stop": ["END"]}
    asked = [{"custom_id": n, "body": body | {"messages": [user(f"Why {n}?")]}} for n in range(3)]
    write_lines(tmp_path / "in.jsonl", asked)
    (tmp_path / "out.csv").write_text("id,answer\n0,a\n1,b\n2,c\n")
    endpoint.models["m"] = doctor
    result = directly(
        "compare", "saved:out.csv", endpoint.spec("m"), questions="in.jsonl", **LEXICAL
    )
    assert {(c.body["temperature"], c.body["max_tokens"]) for c in endpoint.calls} == {(0, 900)}
    assert any("don't get the logged stop" in note for note in result.notes)


@pytest.mark.parametrize("steady", [True, False])
def test_a_model_that_repeats_itself_and_not_the_log_differs_in_no_trait(tmp_path, steady):
    rng = random.Random(0)

    def paid(to):
        return assistant(None, tool_calls=[call("pay", to=f"P{to}")])

    def model(messages):
        return paid(
            100 + (int(messages[-1]["content"]) + 1) % 40 if steady else rng.randrange(100, 140)
        )

    for name, shift in (("log", 0), ("other", 1)):
        whom = [(n + shift) % 40 if steady else rng.randrange(40) for n in range(40)]
        records = [{"messages": [user(str(n)), paid(100 + to)]} for n, to in enumerate(whom)]
        write_lines(tmp_path / f"{name}.jsonl", records)
    result = raydist.compare("saved:log.jsonl", model, fail_on="any", **LEXICAL)
    assert (result.gate.crossed, result.changes, result.calls.made) == (steady, [], 70)
    assert "They disagree on pay().to in" in result.summary
    logs = raydist.compare("saved:log.jsonl", "saved:other.jsonl", **LEXICAL)
    assert logs.summary.endswith("It takes a second answer to tell that from chance.")
