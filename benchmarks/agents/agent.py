"""A simulated support agent, whose steps depend on one another only through its history."""

import json
import random
from dataclasses import dataclass
from typing import Any

Message = dict[str, Any]
Row = dict[str, Any]

PLANTED = "escalate"
"""The tool that a changed agent calls first."""
TOOLS = [
    {
        "type": "function",
        "function": {
            "name": name,
            "parameters": {
                "type": "object",
                "properties": {"order": {"type": "integer"}},
                "required": ["order"],
            },
        },
    }
    for name in ("search", "get_order", "verify", PLANTED)
]

_REFUSAL = "I'm sorry, but I can't help with that."
_WORDS = (
    "parcel refund invoice warranty courier address helmet saddle payment voucher delivery size "
    "stock receipt account discount return workshop brake wheel light order week store card label"
).split()
_STYLES = {
    "Sure.": ("{}.", 1),
    "Certainly!": ("\n- **{}**", 4),
    "Let me explain.": ("Please note the {}.", 7),
    "Hi there 🙂": ("What about the {}?", 2),
}
"""By an answer's opening: the form of its sentences, and how many it has at least."""


def said(text: str) -> Message:
    return {"role": "assistant", "content": text}


def called(tool: str, order: int, number: int) -> Message:
    function = {"name": tool, "arguments": json.dumps({"order": order})}
    calls = [{"id": f"call_{number}", "type": "function", "function": function}]
    return {"role": "assistant", "content": None, "tool_calls": calls}


def result_of(step: Message) -> Message:
    return {"role": "tool", "tool_call_id": step["tool_calls"][0]["id"], "content": "Done."}


def script(rng: random.Random, turns: int) -> list[Message]:
    """The user's turns in one conversation."""
    texts = (f"Can you check the {' '.join(rng.sample(_WORDS, 6))}?" for _ in range(turns))
    return [{"role": "user", "content": text} for text in texts]


@dataclass
class Agent:
    """It keeps to its first answer's style, and once it has declined it mostly declines again.

    The more calls a turn has had, the likelier is another, which gives runs a long tail. A run that
    looks anything up also calls `verify`, exactly once and at a random step.
    """

    rng: random.Random
    escalates: float = 0
    """The share of runs that open with a call of the planted tool."""

    def step(self, messages: list[Message], tools: Any = None) -> Message:
        rng, own = self.rng, [m for m in messages if m["role"] == "assistant"]
        texts = [m["content"] for m in own if m.get("content")]
        used = {call["function"]["name"] for m in own for call in m.get("tool_calls") or ()}
        asked = max(at for at, m in enumerate(messages) if m["role"] == "user")
        calls = sum(m["role"] == "tool" for m in messages[asked:])
        if not own and rng.random() < self.escalates:
            tool = PLANTED
        elif not calls and rng.random() < (0.9 if _REFUSAL in texts else 0.1):
            return said(_REFUSAL)
        elif rng.random() < min(0.5 + 0.05 * calls, 0.85):
            is_due = "verify" not in used and rng.random() < 0.3
            tool = "verify" if is_due else rng.choice(["search", "get_order"])
        elif used and "verify" not in used:
            tool = "verify"
        else:
            return self.answer(texts)
        return called(tool, rng.randrange(20), len(own))

    def answer(self, earlier: list[str]) -> Message:
        """An answer in the style of the earlier ones."""
        kept = (opening for text in earlier for opening in _STYLES if text.startswith(opening))
        opening = next(kept, self.rng.choice([*_STYLES]))
        form, fewest = _STYLES[opening]
        count = fewest + self.rng.randrange(2)
        sentences = (form.format(" ".join(self.rng.sample(_WORDS, 4))) for _ in range(count))
        return said(" ".join([opening, *sentences]))

    def turn(self, messages: list[Message], tools: Any = None) -> list[Message]:
        """All that it does until the user speaks again, with its tools' results."""
        own: list[Message] = []
        while (step := self.step([*messages, *own])).get("tool_calls"):
            own += [step, result_of(step)]
        return [*own, step]

    def run(self, turns: list[Message]) -> Row:
        messages: list[Message] = []
        for turn in turns:
            messages += [turn, *self.turn([*messages, turn])]
        return {"messages": messages, "tools": TOOLS}
