"""Conversations in OpenAI's form, and files of them."""

import json

WEATHER = {
    "type": "function",
    "function": {
        "name": "weather",
        "parameters": {"type": "object", "properties": {"days": {"type": "integer", "minimum": 1}}},
    },
}
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}


def turn(role):
    return lambda content, **more: {"role": role, "content": content, **more}


system, user, assistant, tool = map(turn, ["system", "user", "assistant", "tool"])


def call(name, id="c1", **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"id": id, "type": "function", "function": function}


AGENT = [
    system("You forecast."),
    user("Hi"),
    assistant("Hello!\n"),
    user("Rain in Oslo?"),
    assistant(None, tool_calls=[call("weather", days=2)]),
    tool('{"rain": "heavy"}', tool_call_id="c1"),
]


def write_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path
