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


def offered(*names):
    schema = {"properties": {"order": {"type": "integer"}}, "required": ["order"]}
    return [{"type": "function", "function": {"name": n, "parameters": schema}} for n in names]


SHOP = offered("lookup", "refund", "delete_account")


def using(name, **arguments):
    """A call, and its result."""
    return [assistant(None, tool_calls=[call(name, **arguments)]), tool("ok", tool_call_id="c1")]


def shop_run(number, *tools, **columns):
    """An agent's whole run, in which it calls these tools one after another."""
    steps = [message for name in tools for message in using(name, order=number)]
    messages = [user(f"What about order {number}?"), *steps, assistant("All done.")]
    return {"messages": messages, "tools": SHOP, **columns}


def turn_by_turn(record):
    """A run as a log of requests has it: a row for each of the assistant's turns."""
    messages = record["messages"]
    ends = [at + 1 for at, message in enumerate(messages) if message["role"] == "assistant"]
    return [record | {"messages": messages[:end]} for end in ends]


def confirmed(result):
    """Both models' means of each trait in which a change is confirmed."""
    return {c.trait: (c.a.mean, c.b.mean) for c in result.changes if c.confirmed}
