"""`View`: some of a run's cases, as a link on its page picks them."""

from typing import NamedTuple
from urllib.parse import quote, urlencode

from raydist.evidence.rules import Option
from raydist.results.common import Result, Topic
from raydist.results.comparison import (
    ANY,
    Change,
    Comparison,
    Distinguisher,
    Measured,
    Theme,
    covers,
)
from raydist.results.ranking import Distinction
from raydist.traits import CONTRADICTS, CORRECT, UNANSWERED

ROSE, FELL, DIFFERS = "rose", "fell", "differs"
"""From the first model to the second."""
IN_FIRST, IN_SECOND, IN_EITHER = "first", "second", "either"


class View(NamedTuple):
    """The page's script reads these from a link: see `templates/viewer/view.js`."""

    trait: str = ""
    relation: str = ""
    """What must hold of the trait. With none, it only orders the cases."""
    topics: tuple[str, ...] = ()
    """The ids of topics or segments, all of which a case must have."""
    pair: tuple[str, ...] = ()
    """The labels of the models to show, where the page has a choice."""
    order: str = ""
    """`rise` or `drop` of the trait. By default, the distance."""
    model: str = ""
    """In a split, the label of the model whose cases to list."""

    def __str__(self) -> str:
        fields = [*zip("ab", self.pair, strict=False), *(("topic", id) for id in self.topics)]
        fields += [(f"{self.relation}:{self.trait}", "")] if self.relation else []
        fields += [(f"{IN_EITHER}:model", self.model)] if self.model else []
        fields += [("sort", f"{self.order}:{self.trait}")] if self.order else []
        return f"#cases?{urlencode(fields, safe=':', errors='replace', quote_via=quote)}"


def of_topic(topic: Topic | None) -> View:
    """A tuple's id is its topics' ids joined by ` + `, and the page's script splits it again."""
    return View(topics=(topic.id,) if topic else ())


def of_topics(finding: Theme | Distinguisher) -> View:
    topics = [finding] if isinstance(finding, Theme) else finding.topics
    return View(topics=tuple(topic.id for topic in topics))


def of_measure(measured: Measured) -> View:
    """All cases, starting with those that moved a score or a cost furthest."""
    return View(measured.trait, order="rise" if (measured.b or 0) > (measured.a or 0) else "drop")


def of_change(result: Comparison, change: Change) -> View:
    """The cases that went the change's way, or either way if it is not confirmed."""
    sign = (1 if change.b.mean > change.a.mean else -1) if change.confirmed else 0
    return of_trait(result, change.trait, sign, change.topic)


def of_trait(result: Comparison, trait: str, sign: float, topic: Topic | None = None) -> View:
    """The cases on which a trait moved in the direction of `sign`, or in either if that is 0."""
    relation = ROSE if sign > 0 else FELL if sign < 0 else DIFFERS
    order, topics = "rise" if sign > 0 else "drop" if sign < 0 else "", of_topic(topic).topics
    if trait == CONTRADICTS:  # Both answers of a pair have it.
        relation = IN_EITHER
    elif result.split:  # A case has the answer of only one model.
        if trait in (CORRECT, *result.units, *(each.trait for each in result.measures)):
            return View(trait, "", topics, order=order or "drop", model=result.models[1].label)
        relation = IN_SECOND if sign > 0 else IN_FIRST if sign < 0 else IN_EITHER
    return View(trait, relation, topics, order=order)


def of_distinction(found: Distinction) -> View:
    """The cases on which a model is furthest from another, in the way that sets it apart."""
    return View(
        found.trait, pair=(found.model,), order="drop" if found.value > found.rest else "rise"
    )


def of_rule(result: Result, rule: str) -> View | None:
    """The cases that count against a rule of the gate. None if they are not those of one pair."""
    if not isinstance(result, Comparison):
        return None
    option, _, term = rule.partition(" ")
    match option:
        case Option.MAX_RISE | Option.MAX_DROP:
            sign = 1 if option == Option.MAX_RISE else -1
            return of_trait(result, term.rpartition("=")[0].strip(), sign)
        case Option.NEVER:
            return View(term, IN_SECOND)
        case Option.FAIL_ON if term != ANY:
            changes = (change for change in result.changes if covers(term, change.trait))
            return of_trait(result, next((change.trait for change in changes), term), 0)
        case Option.FAIL_ON | Option.FAIL_ABOVE:
            return View()
    return of_trait(result, UNANSWERED, 1)  # The check of blanks, which every gate has.


def leading_views(result: Result) -> list[View]:
    """Those of a comparison's rules and changes."""
    if not isinstance(result, Comparison):
        return []
    rules = (of_rule(result, rule.rule) for rule in (result.gate.rules if result.gate else ()))
    return [*filter(None, rules), *(of_change(result, change) for change in result.changes)]
