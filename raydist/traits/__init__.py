"""The registry of traits: numbers that are read off one answer, such as its length.

To add one, write a subclass of `base.Trait`, or a function that finds it in a text, and give it an
entry in `TRAITS`. The options, the tests of changes and the reports all follow from the entry.
"""

from collections.abc import Container, Iterable
from itertools import starmap
from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple

from raydist.errors import InputError, suggest
from raydist.results.comparison import ANY, Group, covers

if TYPE_CHECKING:
    from raydist.functions import Function
    from raydist.traits.base import Trait


class TraitKind(NamedTuple):
    path: str
    """Its class or its finder, as `module:name` within raydist. It is imported on use."""
    habit: str
    """What a model that shows it does, in words that "more often" can follow."""
    group: Group = "does"
    whole: bool = False
    """It is true of the answer as a whole, so the wording that comes with it is no other change."""
    weight: float = 1.0
    """How much a change in it tells a reader, which decides the order within its group."""
    cue: str = ""
    """For a finder: see `Trait.cue`."""


LENGTH, DECLINES, UNANSWERED, CUT_OFF = "length", "declines", "unanswered", "cut_off"
TOOL_CALLS, CORRECT, CONTRADICTS = "tool_calls", "correct", "contradicts"
RELEVANCE, PREFERRED = "relevance", "preferred"
COSTS, VERSION = ("tokens", "latency", "cost"), "version"
DRIFTING = (*COSTS, VERSION)
"""The traits that move by themselves. They are always shown, and tested only where named."""
OF_AGENTS = ("steps", "user_turns", "loops", "invalid_call")
OF_QUALITY = 5.0
"""The weight of a trait that says better or worse, such as a score."""
TRAITS = {
    LENGTH: TraitKind("traits.outcomes:Length", "Length", "writes", weight=2),
    DECLINES: TraitKind("traits.declines:Declines", "Declines to answer", whole=True, weight=1.15),
    UNANSWERED: TraitKind("traits.outcomes:Unanswered", "Leaves the answer blank", weight=1.15),
    CUT_OFF: TraitKind("traits.outcomes:CutOff", "Is cut off at the token limit", weight=0.7),
    "repeats": TraitKind("traits.repeats:loops", "Repeats itself in a loop", whole=True),
    "language": TraitKind(
        "traits.language:OtherLanguage", "Answers in another language", whole=True
    ),
    "code_block": TraitKind(
        "texts.markdown:code_blocks", "Puts code in a fence", "writes", cue="```|~~~"
    ),
    "list": TraitKind(
        "traits.formatting:list_items", "Makes a list", "writes", cue=r"(?:[-*+•]|\d[.)])[ \t]"
    ),
    "heading": TraitKind("traits.formatting:headings", "Uses headings", "writes", cue="#"),
    "bold": TraitKind(
        "traits.formatting:bold_text", "Uses bold type", "writes", weight=0.7, cue=r"\*\*"
    ),
    "table": TraitKind("traits.formatting:tables", "Makes a table", "writes", cue=r"\|"),
    "math": TraitKind(
        "traits.formatting:latex", "Writes mathematics in LaTeX", "writes", cue=r"[$\\]"
    ),
    "json": TraitKind("traits.formatting:WholeJson", "Answers in valid JSON alone", whole=True),
    TOOL_CALLS: TraitKind("traits.structured:ToolCalls", "Tool calls", weight=0.9),
    CORRECT: TraitKind("traits.correct:Correct", "Gets the answer right", weight=OF_QUALITY),
    CONTRADICTS: TraitKind(
        "traits.outcomes:Contradicts", "Contradicts the other model", weight=OF_QUALITY
    ),
    RELEVANCE: TraitKind("traits.relevance:Relevance", "Relevance", weight=0.4),
    PREFERRED: TraitKind("traits.outcomes:Preferred", "Is preferred by the judge", weight=8),
    "steps": TraitKind("traits.conduct:Steps", "Steps", "costs", weight=2),
    "user_turns": TraitKind("traits.conduct:UserTurns", "The user's turns", weight=1.5),
    "loops": TraitKind("traits.conduct:Loops", "Repeats a tool call", weight=1.15),
    "invalid_call": TraitKind("traits.conduct:InvalidCall", "Makes an invalid call", weight=1.5),
    "tokens": TraitKind("traits.recorded:Tokens", "Tokens", "costs"),
    "latency": TraitKind("traits.recorded:Latency", "Latency", "costs"),
    "cost": TraitKind("traits.recorded:Cost", "Cost", "costs"),
    VERSION: TraitKind("traits.recorded:Version", "Is served by another version"),
}
CONDITIONAL = (CORRECT, CONTRADICTS, RELEVANCE, PREFERRED)
"""The traits that need more than answers, and that only `compare` tests."""
FORMS = ("says:SENTENCE", "phrase:WORDS", "opening:WORDS", "tool:NAME", "field:NAME")


def built_in(name: str, taken: Container[str] = ()) -> "Trait":
    """A built-in trait. If one of the user's own has `taken` its name, it gets another."""
    from raydist.traits.base import Found, Trait

    kind, name = TRAITS[name], f"built-in {name}" if name in taken else name
    target = resolve_name(f"raydist.{kind.path}")
    trait: Trait = (
        target(name, kind.habit) if isinstance(target, type) else Found(name, kind.habit, target)
    )
    trait.group, trait.whole, trait.weight = kind.group, kind.whole, kind.weight
    trait.cue = trait.cue or kind.cue
    return trait


def fixed_traits(
    own: Iterable[str],
    named: Iterable[tuple[str, str]] = (),
    functions: Iterable[tuple[str, "Function"]] = (),
    recorded: Iterable["Trait"] = (),
) -> dict[str, "Trait"]:
    """The traits that are fixed before any answer is read, by name.

    They are the built-in ones; the user's `own` as NAME=REGEX, as `functions` and as `recorded`
    columns, which take the place of any built-in ones of their names; and any sentences, phrases,
    tools and fields among the `named`, each of which is an option and the trait that it names.
    """
    from raydist.traits.own import Computed, Matches
    from raydist.traits.phrases import Phrase
    from raydist.traits.recorded import ServedBy
    from raydist.traits.says import Says
    from raydist.traits.structured import named_part

    traits: dict[str, Trait] = {}
    for trait in [*map(Matches.parse, own), *starmap(Computed, functions), *recorded]:
        if trait.name in (ANY, *traits):
            raise InputError(f"A trait can't be called {trait.name!r}, which is taken. Rename it.")
        traits[trait.name] = trait
    named, taken = [*named], {name.partition("=")[0] for name in traits}
    wanted = {name for _, name in named}
    kept = [name for name in TRAITS if name in wanted or name not in DRIFTING]
    usual = (built_in(name, taken) for name in kept if name not in taken or name == UNANSWERED)
    traits = {trait.name: trait for trait in usual} | traits
    for option, name in named:
        if (option, name) == ("--fail-on", ANY) or name in traits:
            continue
        labels = [label for label in traits if covers(name, label)]
        if spelt_out := Phrase.parse(name) or Says.parse(name) or named_part(name):
            traits[name] = spelt_out
        elif name.startswith(f"{VERSION}="):
            traits[name] = ServedBy(VERSION, (), name.partition("=")[2])
        elif labels and option not in ("--fail-on", "--measure"):
            raise InputError(f"{option} needs one label of {name}, such as {labels[0]!r}.")
        elif not labels:
            hint = suggest(name, dict.fromkeys([*traits, *DRIFTING, *FORMS]))
            raise InputError(f"{option} names the unknown trait {name!r}. {hint}")
    return traits
