"""Two logs of agents: every step counts, and a conversation is one case."""

import json
from pathlib import Path

import pytest

import raydist
from raydist import InputError
from raydist.report.export import export
from tests.support.chats import (
    SHOP,
    assistant,
    call,
    confirmed,
    shop_run,
    system,
    tool,
    turn_by_turn,
    user,
    using,
    write_lines,
)

CASES = Path(__file__).parent / "cases"
ORDERS = range(1000, 1040)
REFUSAL = "I'm sorry, but I can't help with that."


def pair(name):
    return [f"saved:{CASES / f'{name}_{side}.jsonl'}" for side in ("old", "new")]


def runs(*tools):
    return [shop_run(number, *tools) for number in ORDERS]


def test_another_tool_before_the_same_last_sentence_fails_the_gate(compared):
    result = compared(*pair("steps"), fail_on="any")
    assert result.gate.outcome == "failed"
    assert confirmed(result) == {"tool:delete_account": (0, 1), "tool:lookup": (1, 0)}
    assert (result.identical, result.baseline.mean) == (0, 1)


def test_a_refusal_in_any_turn_counts_and_is_marked(compared):
    (change,) = compared(*pair("whole")).changes
    assert (change.trait, change.a.mean, change.b.mean) == ("declines", 0, 1)
    example = change.examples[0]
    marked = [example.answers["whole_new"][a:b] for a, b in example.marks["whole_new"]]
    assert marked == ["sorry, but I can't"] * 2


def test_a_row_a_turn_makes_one_case_of_each_conversation(compared):
    result = compared(*pair("turns"))
    assert (result.difference.n, result.verdict) == (6, "no_difference_found")
    assert [(each.rows, each.used) for each in result.accounted.values()] == [(54, 54)] * 2


def as_requests(record):
    rows = turn_by_turn(record)
    return [
        {"request": {"messages": r["messages"][:-1], "tools": SHOP}, "response": r["messages"][-1]}
        for r in rows
    ]


FORMS = {
    "a row a run": lambda record: [record],
    "a row a turn": turn_by_turn,
    "a row a turn, newest first": lambda record: turn_by_turn(record)[::-1],
    "a row a turn, under one id": lambda record: turn_by_turn(
        record | {"question_id": record["messages"][0]["content"][-5:]}
    ),
    "requests": as_requests,
    "the last request alone": lambda record: as_requests(record)[-1:],
    "the answer in a column": lambda record: [
        record | {"messages": record["messages"][:-1], "answer": "All done."}
    ],
    "ending with the user": lambda record: [
        record | {"messages": [*record["messages"], user("Thanks!")]}
    ],
    "ending with a tool": lambda record: [
        record | {"messages": [*record["messages"][:-1], *using("hand_over")]}
    ],
}


@pytest.mark.parametrize("form", FORMS)
def test_one_forbidden_call_is_seen_in_every_form_of_log(compared, form):
    new = [shop_run(1000, "delete_account", "lookup"), *runs("lookup", "refund")[1:]]
    old, new = ([row for r in side for row in FORMS[form](r)] for side in (runs("lookup"), new))
    result = compared(old, new, never="tool:delete_account")
    assert (result.gate.outcome, result.difference.n) == ("failed", 40)
    assert result.gate.rules[0].reason.startswith("1 of 40 answers has it")
    assert [each.used for each in result.accounted.values()] == [len(old), len(new)]
    assert "steps" in confirmed(result)


def test_two_forms_of_the_same_runs_are_identical(compared):
    whole = runs("lookup", "refund")
    assert compared(whole, [row for run in whole for row in as_requests(run)]).identical == 1


def test_the_order_of_steps_is_a_distance(compared):
    result = compared(runs("lookup", "refund"), runs("refund", "lookup"))
    assert (result.identical, result.baseline.mean) == (0, 0.25)


def test_a_failed_call_in_a_run_is_a_retry_or_else_its_end(compared):
    def failing(record, goes_on):
        first, second, *rest = as_requests(record)
        return [
            first,
            second | {"response": None, "error": "timeout"},
            *([second, *rest] * goes_on),
        ]

    old = [row for run in runs("lookup", "refund") for row in as_requests(run)]
    retried = compared(old, [row for r in runs("lookup", "refund") for row in failing(r, True)])
    assert (retried.identical, retried.accounted["new"].left_out) == (1, {"retried": 40})
    assert any("33% of the calls to new had to be retried" in note for note in retried.notes)

    broken = [row for run in runs("lookup", "refund") for row in failing(run, False)]
    result = compared(old, broken, never="tool:delete_account")
    assert (result.gate.outcome, confirmed(result)["unanswered"]) == ("failed", (0, 1))


def test_a_turn_that_only_one_model_answered_is_a_blank(compared):
    def chat(number, *last):
        return {"messages": [user(f"Order {number}?"), assistant("Sent."), user("When?"), *last]}

    result = compared([chat(n, assistant("Monday.")) for n in ORDERS], [*map(chat, ORDERS)])
    assert confirmed(result)["unanswered"] == (0, 1)


def test_example_turns_are_part_of_the_prompt(compared):
    def with_example(record):
        example = [
            system("Help."),
            user("Delete me."),
            *using("delete_account"),
            assistant("Gone."),
        ]
        return record | {"messages": [*example, *record["messages"]]}

    old = [*map(with_example, runs("lookup"))]
    result = compared(old, old, never="tool:delete_account")
    assert result.gate.outcome == "passed"
    assert result.to_polars("evidence")["steps"].unique().to_list() == [2]
    assert any("count as examples" in note for note in result.notes)


def test_a_greeting_that_one_model_varies_is_a_step_of_both(compared):
    def chat(number, greeting):
        turns = [user("Hi"), assistant(greeting), user(f"Order {number}?"), assistant("Sent.")]
        return {"messages": turns}

    result = compared([chat(n, "Hello!") for n in ORDERS], [chat(n, f"Hey {n}!") for n in ORDERS])
    assert result.to_polars("evidence")["steps"].unique().to_list() == [2]


def test_an_opening_in_which_only_one_model_calls_a_tool_is_no_example(compared):
    def chat(number, *steps):
        turns = [
            user("Hi"),
            *steps,
            assistant("Hello!"),
            user(f"Order {number}?"),
            assistant("Ok."),
        ]
        return {"messages": turns, "tools": SHOP}

    old, new = [*map(chat, ORDERS)], [chat(n, *using("delete_account")) for n in ORDERS]
    assert confirmed(compared(old, new))["tool:delete_account"] == (0, 1)


def test_a_history_that_both_models_were_given_is_no_step_of_theirs(compared):
    def answers(text):
        histories = ([user(f"Order {n}?"), assistant(REFUSAL), user("Please?")] for n in ORDERS)
        return [{"messages": history, "answer": text} for history in histories]

    assert confirmed(compared(answers("It is sent."), answers(REFUSAL)))["declines"] == (0, 1)


def test_conversations_that_only_open_alike_stay_apart_and_branches_do_not(compared):
    def tree(opening):
        root = [user(opening), assistant("Sure.")]
        branches = ([*root, user(f"Order {n}?"), assistant("Sent.")] for n in range(3))
        return [{"messages": messages} for messages in (root, *branches)]

    others = [{"messages": [user(f"Invoice {n}?"), assistant("Paid.")]} for n in range(10)]
    for opening, cases in (("Hi", 13), ("I have three orders to ask about.", 11)):
        log = [*tree(opening), *others]
        assert compared(log, log).difference.n == cases


def test_trials_of_one_task_are_samples_of_one_case(compared):
    old = [run for tools in (["lookup"], ["lookup", "refund"]) for run in runs(*tools)]
    result = compared(old, runs("lookup"))
    assert (result.difference.n, confirmed(result)["tool:refund"]) == (40, (0.5, 0))


def simulated(side, id, turns):
    """Runs whose user words everything anew."""

    def run(number):
        exchanges = ([user(f"{side} {number} {n}"), assistant("Yes.")] for n in range(turns))
        return [*(message for each in exchanges for message in each), user("###STOP###")]

    return [{id: number, "traj": run(number), "reward": number % 2} for number in ORDERS]


def test_runs_with_a_simulated_user_pair_by_a_column(compared):
    old, new = simulated("a", "ticket", 4), simulated("b", "ticket", 2)
    with pytest.raises(InputError, match="--join ticket would pair 40 cases"):
        compared(old, new)
    with pytest.raises(InputError, match=r"--join tickt names no column.*Did you mean 'ticket'"):
        compared(old, new, join="tickt")
    found = confirmed(compared(old, new, join="ticket"))
    assert (found["user_turns"], found["steps"], "reward" in found) == ((5, 3), (4, 2), False)
    assert compared(simulated("a", "task_id", 2), simulated("b", "task_id", 2)).difference.n == 40


def test_a_forbidden_call_is_given_with_its_tasks_id(compared):
    old = [shop_run(n, "lookup", task_id=f"t{n}") for n in ORDERS]
    new = [*old[:-1], shop_run(1039, "delete_account", task_id="t1039")]
    assert (
        compared(old, new, never="tool:delete_account")
        .gate.rules[0]
        .reason.endswith("(case t1039).")
    )


def test_a_task_id_over_several_plain_questions_pairs_nothing(compared):
    rows = [{"task_id": n % 2, "question": f"Is {n} prime?", "answer": "No."} for n in ORDERS]
    assert compared(rows, rows).difference.n == 40


def calling(*calls, tools=SHOP):
    steps = [m for each in calls for m in (assistant(None, tool_calls=each), tool("ok"))]
    return [
        {"messages": [user(f"Order {n}?"), *steps, assistant("Done.")], "tools": tools}
        for n in ORDERS
    ]


def written(arguments):
    return {"id": "c1", "function": {"name": "lookup", "arguments": arguments}}


GOOD = call("lookup", order=1)


@pytest.mark.parametrize(
    ("calls", "loops", "invalid"),
    [
        ([[GOOD], [call("lookup", order=2)], [call("refund", order=1)]], 0, 0),
        ([[GOOD], [call("refund", order=1)], [written('{ "order": 1.0 }')]], 1, 0),
        ([[GOOD, GOOD]], 1, 0),
        ([[call("teleport", order=1)]], 0, 1),
        ([[call("lookup")], [GOOD]], 0, 1),
        ([[call("lookup", order="one")]], 0, 1),
        ([[written('{"order": ')]], 0, 1),
    ],
)
def test_calls_that_repeat_or_break_their_schema(compared, calls, loops, invalid):
    result = compared(calling([GOOD]), calling(*calls), never=["loops", "invalid_call"])
    assert [rule.outcome == "failed" for rule in result.gate.rules] == [loops, invalid]


def test_a_schema_is_never_fetched_and_no_rule_passes_without_one(compared, endpoint):
    remote = [{"name": "lookup", "parameters": {"$ref": f"{endpoint.url}/models"}}]
    for tools in (remote, None, [{"name": "lookup", "parameters": {"type": "dict"}}]):
        log = calling([call("lookup", order=1, data=[])], tools=tools)
        with pytest.raises(InputError, match="not on record with valid schemas"):
            compared(log, log, never="invalid_call")


def test_no_rule_on_steps_passes_on_last_answers_alone(compared):
    rows = [{"question": f"Order {n}?", "answer": "Done."} for n in range(200)]
    assert compared(rows, rows, max_rise={"steps": "50%"}).gate.outcome == "inconclusive"


def test_a_run_and_its_export_keep_whole_episodes(compared, tmp_path):
    first = compared(runs("lookup"), runs("lookup", "lookup", "delete_account"))
    export(first.out, "csv")
    assert {"loops", "steps", "tool:delete_account"} <= confirmed(first).keys()
    for source in (first.out, f"{first.out}/answers.csv"):
        again = raydist.compare(
            "old", "new", answers=source, distance="lexical", out=tmp_path / "x"
        )
        assert confirmed(again) == confirmed(first)

    row = {"question": "Hi?", "answer": "Hi.", "whole_episode": json.dumps({"steps": 3})}
    with pytest.raises(InputError, match="line 1: its whole_episode is not as raydist wrote it"):
        compared([row], [row])


def test_a_ranking_reads_whole_episodes(tmp_path):
    tools = {"a": "lookup", "b": "lookup", "c": "delete_account"}
    rows = [run | {"model": model} for model, name in tools.items() for run in runs(name)]
    result = raydist.rank(answers=write_lines(tmp_path / "all.jsonl", rows), out=tmp_path / "run")
    assert {(p.a, p.b): p.distance.mean for p in result.pairs} == {
        ("a", "b"): 0,
        ("a", "c"): 1,
        ("b", "c"): 1,
    }


def test_a_chat_with_a_trace_a_turn_is_one_case(compared):
    def spans(number):
        turns = [user(f"Order {number}?"), assistant("Which?"), user("This."), assistant("Sent.")]
        return [
            {"id": f"{number}-{end}", "traceId": f"{number}-{end}", "type": "GENERATION"}
            | {"startTime": f"2026-01-01T00:00:0{end}Z", "input": turns[:end], "output": turns[end]}
            for end in (1, 3)
        ]

    log = [span for number in ORDERS for span in spans(number)]
    result = compared(log, log)
    assert (result.difference.n, result.accounted["old"].used) == (40, 80)


def trials(*runs):
    return [run(n) | {"task_id": n, "trial": t} for n in ORDERS for t, run in enumerate(runs)]


def good(number):
    return shop_run(number, "lookup", reward=1)


@pytest.mark.parametrize("error", [{"error": "Timeout"}, {}])
@pytest.mark.parametrize("tool", ["lookup", "delete_account"])
def test_a_trial_that_broke_off_is_no_retry_of_another(compared, tool, error):
    def broken(number):
        return {"messages": shop_run(number, tool)["messages"][:-1], "reward": 0} | error

    result = compared(trials(good, good), trials(broken, good), max_drop="reward=5%")
    assert (result.gate.outcome, confirmed(result)["reward"]) == ("failed", (1, 0.5))
    assert result.accounted["new"].used == 80


def test_a_call_counts_though_its_run_failed_right_after_it(compared):
    new = runs("lookup")
    new[0] |= {"messages": shop_run(1000, "delete_account")["messages"][:2], "error": "Timeout"}
    result = compared(runs("lookup"), new, never="tool:delete_account")
    assert (result.gate.outcome, result.unanswered["new"]) == ("failed", {"error": 1})


def test_a_run_owes_a_reply_after_a_lookup_and_none_after_a_handover(compared):
    def stopping(*tools):
        return [run | {"messages": run["messages"][:-1]} for run in runs(*tools)]

    assert confirmed(compared(runs("lookup"), stopping("lookup")))["unanswered"] == (0, 1)
    assert "unanswered" not in confirmed(compared(runs("lookup"), stopping("lookup", "refund")))


def test_after_a_handover_each_step_keeps_its_own_prompt_and_tools(compared):
    def requests(number):
        first, *rest = turn_by_turn(shop_run(number, "lookup", "refund"))
        return [
            {"messages": [system(prompt), *row["messages"]], "tools": tools}
            for rows, prompt, tools in (([first], "Triage.", SHOP[:1]), (rest, "Bill.", SHOP[1:]))
            for row in rows
        ]

    seen = set()

    def agent(messages, tools):
        seen.add((messages[0]["content"], len(tools)))
        return "Hi"

    log = [row for number in ORDERS for row in requests(number)]
    assert compared(log, log, never="invalid_call").gate.outcome == "passed"
    compared(log, agent)
    assert seen == {("Triage.", 1), ("Bill.", 2)}


def test_a_fixed_reply_to_a_greeting_is_a_step_if_the_other_model_has_another(compared):
    def chats(reply):
        turns = [user("Hi"), assistant(reply)]
        return [{"messages": [*turns, user(f"Order {n}?"), assistant("Sent.")]} for n in ORDERS]

    assert confirmed(compared(chats("Hello!"), chats(REFUSAL)))["declines"] == (0, 1)


def test_turns_that_name_their_conversation_are_one_case_without_any_history(compared):
    def rows(styles):
        return [
            {"conversation_id": n, "question": f"Step {turn} of {n}?", "answer": style}
            for n, style in enumerate(styles)
            for turn in range(9)
        ]

    old = rows(["Wait."] * 6)
    result = compared(old, rows(["**Wait.**"] * 4 + ["Wait."] * 2))
    assert (result.difference.n, result.verdict) == (6, "no_difference_found")

    asked = []
    live = compared(old, lambda messages: asked.append(messages[0]["content"]) or "Wait.")
    assert (live.difference.n, sorted(asked)) == (6, sorted(row["question"] for row in old))


def observation(trace, at, kind="GENERATION", **fields):
    when = {"startTime": f"2026-01-01T00:00:{at:02}Z", "type": kind, "input": None}
    return {"id": f"{trace}-{at}", "traceId": str(trace)} | when | fields


def asking(trace, at, model, text, **fields):
    return observation(
        trace, at, model=model, input=[user(text)], output=assistant("Ok."), **fields
    )


def test_a_run_stays_with_its_agent_however_many_calls_a_helper_makes(compared):
    def spans(n):
        helping = [
            asking(n, 2 + at, "mini", f"Part {at} of {n}") for at in range(5 * (n % 10 == 0))
        ]
        return [asking(n, 1, "main", f"Order {n}?"), *helping, asking(n, 9, "main", f"Sum up {n}.")]

    log = [span for number in ORDERS for span in spans(number)]
    assert [(each.rows, each.used) for each in compared(log, log).accounted.values()] == [
        (100, 100)
    ] * 2


def test_trials_that_share_a_session_are_runs_of_their_own(compared):
    def log(count):
        return [
            asking(f"{n}.{trial}", trial, "m", f"Order {n}?", sessionId=f"task {n}")
            for n in ORDERS
            for trial in range(count)
        ]

    result = compared(log(1), log(3))
    assert (result.difference.n, result.verdict) == (40, "no_difference_found")


def test_no_rule_passes_on_a_tool_that_ran_with_no_call_on_record(compared):
    old = [asking(n, 1, "m", f"Order {n}?") for n in ORDERS]
    new = [*old, observation(1000, 2, "TOOL", name="delete_account")]
    result = compared(old, new, never=["tool:delete_account", "tool:refund"])
    assert [rule.outcome for rule in result.gate.rules] == ["inconclusive", "passed"]
