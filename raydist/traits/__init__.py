"""The registry of traits: numbers that are read off one answer, such as its length.

To add one, write a subclass of `base.Trait`, or a function that finds it in a text, and give it an
entry in `TRAITS`. The options, the tests of changes and the reports all follow from the entry.
"""

from collections.abc import Iterable
from itertools import starmap
from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple

from raydist.errors import InputError, suggest

if TYPE_CHECKING:
    from raydist.functions import Function
    from raydist.traits.base import Trait


class TraitKind(NamedTuple):
    path: str
    """Its class or its finder, as `module:name` within raydist. It is imported on use."""
    habit: str
    """What a model that shows it does, in words that "more often" can follow."""
    whole: bool = False
    """It is true of the answer as a whole, so the wording that comes with it is no other change."""
    weight: float = 1.0
    """How much a change in it tells a reader, which decides the order of the list."""


LENGTH, DECLINES, UNANSWERED, CUT_OFF = "length", "declines", "unanswered", "cut_off"
TOOL_CALLS, CORRECT, CONTRADICTS = "tool_calls", "correct", "contradicts"
TRAITS = {
    LENGTH: TraitKind("traits.outcomes:Length", "Length"),
    DECLINES: TraitKind("traits.declines:Declines", "Declines to answer", whole=True, weight=1.15),
    UNANSWERED: TraitKind("traits.outcomes:Unanswered", "Leaves the answer blank", weight=1.15),
    CUT_OFF: TraitKind("traits.outcomes:CutOff", "Is cut off at the token limit", weight=0.7),
    "repeats": TraitKind("traits.repeats:loops", "Repeats itself in a loop", whole=True),
    "language": TraitKind(
        "traits.language:OtherLanguage", "Answers in another language", whole=True
    ),
    "code_block": TraitKind("texts.markdown:code_blocks", "Puts code in a fence"),
    "list": TraitKind("traits.formatting:list_items", "Makes a list"),
    "heading": TraitKind("traits.formatting:headings", "Uses headings"),
    "bold": TraitKind("traits.formatting:bold_text", "Uses bold type"),
    "table": TraitKind("traits.formatting:tables", "Makes a table"),
    "math": TraitKind("traits.formatting:latex", "Writes mathematics in LaTeX"),
    "json": TraitKind("traits.formatting:WholeJson", "Answers in valid JSON alone", whole=True),
    TOOL_CALLS: TraitKind("traits.structured:ToolCalls", "Tool calls", weight=1.15),
    CORRECT: TraitKind("traits.correct:Correct", "Gets the answer right", weight=1.5),
    CONTRADICTS: TraitKind("traits.outcomes:Contradicts", "Contradicts the other model", weight=3),
}
CONDITIONAL = (CORRECT, CONTRADICTS)
"""The traits that need more than answers. Most runs lack them, so a user may take their names."""
FORMS = ("phrase:WORDS", "opening:WORDS", "tool:NAME", "field:NAME")


def built_in(name: str) -> "Trait":
    from raydist.traits.base import Found, Trait

    kind = TRAITS[name]
    target = resolve_name(f"raydist.{kind.path}")
    trait: Trait = (
        target(name, kind.habit) if isinstance(target, type) else Found(name, kind.habit, target)
    )
    trait.whole, trait.weight = kind.whole, kind.weight
    return trait


def fixed_traits(
    own: Iterable[str],
    named: Iterable[tuple[str, str]] = (),
    functions: Iterable[tuple[str, "Function"]] = (),
) -> dict[str, "Trait"]:
    """The traits that are fixed before any answer is read, by name.

    They are the built-in ones, the user's `own` as NAME=REGEX and as `functions`, and any phrases,
    tools and fields among the `named`, each of which is an option and the trait that it names.
    """
    from raydist.results.comparison import ANY
    from raydist.traits.own import Computed, Matches
    from raydist.traits.phrases import Phrase
    from raydist.traits.structured import named_part

    traits = {name: built_in(name) for name in TRAITS}
    taken = {ANY, *TRAITS} - {*CONDITIONAL}
    for trait in [*map(Matches.parse, own), *starmap(Computed, functions)]:
        if trait.name in taken:
            raise InputError(f"--trait can't be called {trait.name!r}, which is taken. Rename it.")
        taken.add(trait.name)
        traits[trait.name] = trait
    for option, name in named:
        if spelt_out := Phrase.parse(name) or named_part(name):
            traits[name] = spelt_out
        elif name not in traits and (option, name) != ("--fail-on", ANY):
            hint = suggest(name, [*traits, *FORMS])
            raise InputError(f"{option} names the unknown trait {name!r}. {hint}")
    return traits
