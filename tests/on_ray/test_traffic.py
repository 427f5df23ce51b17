import threading

import raydist
from tests.support.chats import WEATHER, call, system, user
from tests.support.endpoint import completion


def test_a_function_against_an_api_on_conversations_that_a_search_picks(endpoint, tmp_path):
    lock = threading.Lock()  # It can't be pickled.

    def old(messages):
        with lock:
            return "Sunny."

    def new(asked):
        calls = [call("weather", days=1)] if asked.prompt.startswith("T3") else None
        return completion(None if calls else "Sunny.", tool_calls=calls)

    endpoint.models["new"] = new
    rows = [
        {
            "messages": [system("Forecast."), user(f"T{t} {n}?")],
            "tools": [WEATHER],
            "topic": f"T{t}",
        }
        for t in range(10)
        for n in range(40)
    ]
    options = {"max_questions": 60, "temperature": 0, "max_calls": 200, "out": tmp_path}
    result = raydist.compare(
        old,
        endpoint.spec("new"),
        questions=rows,
        distance=lambda a, b: lock.locked() + 1,
        **options,
    )
    assert (result.changes[0].trait, result.changes[0].topic.id) == ("tool:weather", "T3")
    assert all(call.body["tools"] == [WEATHER] for call in endpoint.asked)
    assert len({call.prompt for call in endpoint.asked}) == 60
