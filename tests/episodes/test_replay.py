"""A live model beside a log of whole runs, and functions that return episodes."""

import random

import pytest

import raydist
from raydist import InputError
from tests.support.chats import (
    SHOP,
    assistant,
    call,
    confirmed,
    shop_run,
    user,
    using,
    write_lines,
)
from tests.support.endpoint import completion
from tests.support.workers import without_ray

ORDERS = range(1000, 1040)
LOG = [shop_run(number, "lookup", "refund") for number in ORDERS]


def order_in(messages):
    return int(messages[0]["content"][-5:-1])


def stepping(*tools):
    """A model that calls these tools in turn, by how many results it has seen."""

    def agent(messages, **_):
        agent.asked.append(messages)
        done = sum(message["role"] == "tool" for message in messages)
        return using(tools[done], order=order_in(messages))[0] if tools[done:] else "All done."

    agent.asked = []
    return agent


def test_each_logged_step_is_asked_once_with_the_logs_own_history(compared, tmp_path):
    agent = stepping("lookup", "refund")
    result = compared(LOG, agent, fail_on="any", out=tmp_path / "run")
    assert (result.gate.outcome, result.identical, result.difference.n) == ("passed", 1, 40)
    own = [messages for messages in agent.asked if order_in(messages) == 1000]
    assert own == [LOG[0]["messages"][:end] for end in (1, 3, 5)]
    again = compared(LOG, agent, out=tmp_path / "run")
    assert (result.calls.made, again.calls.made, len(agent.asked)) == (120, 0, 120)
    assert again.to_polars("evidence")["distance"].to_list() == [0] * 80


def test_an_api_that_deletes_at_once_fails_and_its_cost_is_forecast(
    compared, endpoint, monkeypatch
):
    without_ray(monkeypatch)
    agent = stepping("delete_account", "refund")

    def served(request):
        reply = agent(request.body["messages"])
        return reply if isinstance(reply, str) else completion(None, tool_calls=reply["tool_calls"])

    endpoint.models["m"] = served
    options = {"max_questions": 20, "never": "tool:delete_account"}
    forecast = compared(LOG, endpoint.spec("m"), dry_run=True, **options)
    assert "20 conversations, whose 60 steps are asked again" in forecast.summary
    assert not endpoint.calls
    result = compared(LOG, endpoint.spec("m"), **options)
    assert (result.gate.outcome, result.difference.n) == ("failed", 20)
    assert forecast.expected[0].calls == len(endpoint.calls) == 60 + 20
    assert all(request.body["tools"] == SHOP for request in endpoint.calls)


def test_a_forbidden_call_counts_at_a_step_where_the_logs_call_failed(compared):
    def failed(run):
        return {"request": {"messages": run["messages"][:5], "tools": SHOP}, "error": "timeout"}

    def agent(messages, **_):
        is_the_one = (order_in(messages), len(messages)) == (1000, 5)
        return stepping("lookup", "refund", *["delete_account"] * is_the_one)(messages)

    result = compared([*map(failed, LOG)], agent, never="tool:delete_account")
    assert result.gate.rules[0].outcome == "failed"
    assert confirmed(result).keys() == {"unanswered"}


def test_a_share_becomes_a_count_where_a_case_has_it_in_several_steps(compared):
    result = compared(LOG, stepping(*["delete_account"] * 3))
    assert confirmed(result)["tool:delete_account"] == (0, 3)
    assert result.units["tool:delete_account"] == "times a case"


def test_a_step_loops_if_it_repeats_a_call_of_the_log(compared):
    assert confirmed(compared(LOG, stepping("lookup", "lookup")))["loops"] == (0, 1)


def test_no_rule_passes_on_steps_that_the_log_chose(compared):
    log = [shop_run(number, "lookup") for number in range(1000, 1200)]
    result = compared(log, stepping("lookup"), max_rise={"steps": "50%", "user_turns": "50%"})
    assert [rule.outcome for rule in result.gate.rules] == ["inconclusive"] * 2


def test_a_model_shows_no_change_against_its_own_log(compared):
    """Each run refunds just once, but a replay may do so at no step, or at several."""
    rng = random.Random(0)

    def agent(messages, **_):
        calls = [m["tool_calls"][0]["function"]["name"] for m in messages if "tool_calls" in m]
        if "refund" in calls:
            return assistant("All done.")
        name = "refund" if rng.random() < 0.3 else "lookup"
        return assistant(None, tool_calls=[call(name, order=len(messages))])

    def run(number):
        messages = [user(f"What about order {number}?")]
        while (reply := agent(messages)).get("tool_calls"):
            messages += [reply, using("any")[1]]
        return {"messages": [*messages, reply], "tools": SHOP}

    result = compared([*map(run, range(1000, 1400))], agent, max_drop={"tool:refund": "20%"})
    refunds = result.to_polars("evidence").filter(model="agent")["tool:refund"]
    assert (refunds == 0).mean() > 0.3
    assert (result.verdict, result.gate.outcome) == ("no_difference_found", "passed")


def running(*tools, with_prompt=True):
    """An agent that runs its own tools."""

    def agent(messages, **_):
        agent.asked.append(messages)
        steps = [m for name in tools for m in using(name, order=order_in(messages))]
        return [*(messages if with_prompt else []), *steps, assistant("All done.")]

    agent.asked = []
    return agent


@pytest.mark.parametrize("with_prompt", [True, False])
def test_an_agent_that_runs_its_own_tools_is_asked_only_at_the_users_turns(compared, with_prompt):
    def longer(run):
        return run | {"messages": [*run["messages"], user("Again."), *run["messages"][1:]]}

    log = [*map(longer, LOG)]
    result = compared(log, same := running("lookup", "refund", with_prompt=with_prompt))
    assert (result.verdict, result.identical) == ("no_difference_found", 1)
    assert sorted(map(len, same.asked)) == [1] * 40 + [7] * 40

    other = running("lookup", "refund", "delete_account", with_prompt=with_prompt)
    result = compared(log, other, never="tool:delete_account", max_rise={"steps": "1%"})
    assert (result.gate.outcome, confirmed(result)["steps"]) == ("failed", (6, 8))


def test_functions_episodes_are_compared_whole_and_kept_in_a_snapshot(
    compared, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    asked = [{"messages": run["messages"][:1], "tools": SHOP} for run in LOG]
    old, new = running("lookup"), running("lookup", "lookup", "teleport")
    wanted = {"steps": (2, 4), "loops": (0, 1), "invalid_call": (0, 1), "tool:teleport": (0, 1)}
    assert wanted.items() <= confirmed(compared(old, new, questions=asked)).items()

    raydist.answer(old, questions=asked, out="snapshot.csv")
    assert wanted.items() <= confirmed(compared("saved:snapshot.csv", new)).items()
    assert compared("saved:snapshot.csv", old).identical == 1


def test_a_snapshots_history_is_not_asked_again(compared, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    agent = stepping("refund", "lookup")
    raydist.answer(agent, questions=write_lines(tmp_path / "log.jsonl", LOG), out="snapshot.jsonl")
    result = compared("saved:snapshot.jsonl", agent)
    assert (result.calls.made, result.identical) == (40, 1)


@pytest.mark.parametrize("copies", [1, 2])
def test_answers_to_last_steps_that_a_run_holds_are_not_paid_for_again(compared, tmp_path, copies):
    agent, out = stepping("lookup", "refund"), tmp_path / "run"
    last = [run | {"messages": run["messages"][:-1], "answer": "All done."} for run in LOG]
    compared([row | {"unanswered": ""} for row in last] * copies, agent, out=out)
    compared(LOG * copies, agent, out=out)
    assert sum(len(messages) == 5 for messages in agent.asked) == 40 * copies


def test_a_function_that_returns_odd_messages_is_named(compared):
    with pytest.raises(InputError, match=r"lambda returned messages that can't be read.*'robot'"):
        compared(LOG, lambda messages: [{"role": "robot", "content": "Hi"}])


def test_a_search_and_an_early_stop_count_cases(compared):
    log = [shop_run(n, "lookup", topic=f"desk {n % 4}") for n in range(1000, 1400)]
    searched = compared(log, stepping("delete_account"), max_questions=80)
    assert 0 < searched.to_polars("questions").height <= 80
    assert confirmed(searched)["tool:delete_account"] == (0, 1)
    stopped = compared(log, stepping("delete_account"), fail_on="any", stop_early=True)
    assert (stopped.gate.outcome, stopped.calls.made) == ("failed", 2 * stopped.difference.n)
    assert stopped.difference.n < 100


DELETING = [*using("delete_account", order=1), assistant("All done.")]


@pytest.mark.parametrize(
    "function",
    [
        lambda messages: {"messages": [*messages, *DELETING], "plan": "Delete it."},
        lambda messages: [{"type": "tool_use", "id": "1", "name": "delete_account", "input": {}}],
    ],
)
def test_calls_are_seen_in_an_agents_state_and_in_content_blocks(compared, function):
    assert compared(LOG, function, never="tool:delete_account").gate.outcome == "failed"


def test_calls_in_an_unknown_form_are_not_taken_for_an_answer(compared):
    with pytest.raises(InputError, match="tool calls in a form that can't be read"):
        compared(LOG, lambda messages: {"events": [{"kind": "tool-call", "tool": "refund"}]})


def test_an_agent_that_trims_its_history_is_not_charged_with_the_logs_steps(compared):
    def agent(messages, **_):
        return [*messages[-4:], *using("lookup", order=len(messages)), assistant("All done.")]

    messages = []
    for turn in range(4):
        messages.append(user(f"Turn {turn}"))
        messages += agent(messages)[-3:]
    log = [{"messages": [user(f"Order {n}?"), *messages[1:]]} for n in ORDERS]
    result = compared(log, agent)
    assert (result.identical, result.verdict) == (1, "no_difference_found")


def test_an_agent_that_stops_at_a_tools_result_leaves_the_case_unanswered(compared):
    result = compared(LOG, lambda messages: using("lookup", order=order_in(messages)))
    assert confirmed(result)["unanswered"] == (0, 1)


def test_cases_that_the_live_model_left_blank_count_against_it(compared):
    def agent(messages, **_):
        return stepping("lookup")(messages) if order_in(messages) % 14 else ""

    log = [shop_run(number, "lookup") for number in range(1000, 1200)]
    result = compared(log, agent, max_rise=["declines=5%", "unanswered=50%"])
    assert [rule.outcome for rule in result.gate.rules] == ["inconclusive", "passed"]


def test_relevance_compares_only_the_steps_at_which_both_have_prose(compared):
    def run(number):
        record = shop_run(number, "lookup", "refund")
        record["messages"][-1] = assistant(f"Done: {record['messages'][0]['content']}")
        return record

    def evasive(messages, **_):
        reply = stepping("lookup", "refund")(messages)
        if isinstance(reply, str):
            return "Customer happiness always comes first at our company."
        return reply | {"content": f"Checking: {messages[0]['content']}"}

    result = compared([*map(run, ORDERS)], evasive, max_drop="relevance=5%")
    (change,) = (change for change in result.changes if change.trait == "relevance")
    assert (result.gate.outcome, change.a.mean, change.b.mean) == ("failed", 1, 0)
