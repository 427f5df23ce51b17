"""Having the embedder listen for sentences: those that the user named, and stock ones."""

import random
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from functools import cache
from itertools import compress

import numpy as np

from raydist.batching import batches
from raydist.dialogue import STEP_BREAK
from raydist.distances import DEFAULTS
from raydist.distances.languages import multilingual
from raydist.distances.likeness import (
    AKIN,
    ALIKE,
    UNRELATED,
    best_likeness,
    likely_matches,
    likeness,
)
from raydist.evidence.fresh import FreshCases
from raydist.evidence.table import Evidence
from raydist.hashing import seed_of
from raydist.lab.lab import Lab
from raydist.models.checkpoint import Checkpoint
from raydist.texts.language import language_of
from raydist.texts.scripts import script_of
from raydist.traits.base import Trait
from raydist.traits.says import Said, Says, said_in
from raydist.traits.stock import Wordings, edges_of, nominate

_SHARE = 0.18
"""The text to embed for stock sentences, as a share of the distance's. Half of it nominates."""
_AT_LEAST = 36_000  # Characters, which take far less time than the embedder takes to load.
_MOST_CANDIDATES, _MOST_CASES = 2000, 3000
_CASES_AT_ONCE, _SENTENCES_AT_ONCE = 100, 500
_MOST_LANGUAGES, _FEWEST_TEXTS, _UNLIKE = 3, 20, 16
_ENGLISH, _OTHER_SCRIPT = "en", "another script"
_MISREAD = 0.02  # The share of English answers whose language may be mistaken.


def with_sentences_heard(lab: Lab, evidence: Evidence, traits: Iterable[Trait]) -> list[Trait]:
    """The traits, of which each `says:` now has values.

    A rule may rest on those, so every sentence of every answer is embedded.
    """
    traits, embedder = [*traits], lab.plan.embedder
    if not (embedder and (named := [trait for trait in traits if isinstance(trait, Says)])):
        return traits
    steps = {reply.answer.text: said_in(reply.answer.text) for reply in evidence.reader.steps}
    wanted = [trait.sentence for trait in named]
    foreign = sum(_language(text) != _ENGLISH for text in steps)
    if foreign > _MISREAD * len(steps) or any(map(script_of, wanted)):
        embedder = multilingual(embedder)
    sentences = sorted({each.text for own in steps.values() for each in own})
    parts = batches(sentences, _SENTENCES_AT_ONCE)
    found = [lab.embed(embedder, best_likeness, wanted, some) for some in parts]
    heard: dict[Trait, Trait] = {}
    for trait, row in zip(named, np.hstack([np.zeros((len(named), 0)), *found]), strict=True):
        alike, near = ({*compress(sentences, row >= least)} for least in (ALIKE, AKIN))
        heard[trait] = trait.heard(steps, alike, near)
    return [heard.get(trait, trait) for trait in traits]


def stock_sentences(lab: Lab, fresh: FreshCases, fixed: Container[str]) -> list[Says]:
    """The nominees, with their columns put in the evidence. There are none without an embedder.

    None is among the `fixed` traits. Each of the commonest languages has its own, and the default
    embedder leaves other scripts to the multilingual one.
    """
    if not (lab.languages and lab.plan.distance and (embedder := lab.plan.distance.embedder)):
        return []
    languages = {step.text: _language(step.text) for _, step in fresh.evidence.reader.steps}
    sizes = Counter(languages.values()).most_common(_MOST_LANGUAGES)
    common = {_ENGLISH, *(language for language, size in sizes if size >= _FEWEST_TEXTS)}
    found = []
    for language in sorted(common):
        texts = {text for text, own in languages.items() if own == language}
        reader = embedder
        if language == _ENGLISH:  # A rare language of the Latin script is mostly misread English.
            texts |= {t for t, own in languages.items() if own not in (*common, _OTHER_SCRIPT)}
        elif language == _OTHER_SCRIPT and lab.languages.has_switched:
            reader = multilingual(embedder)
        is_read_well = language == _ENGLISH or reader.location != DEFAULTS["embedder"]
        found += _Listener(lab, fresh, reader, texts, is_read_well=is_read_well).traits(fixed)
    return found


def _language(text: str) -> str:
    return _OTHER_SCRIPT if script_of(text) else language_of(text) or _ENGLISH


class _Listener:
    """Finds stock sentences in the steps of one language, within a budget of text.

    Where that runs out, the remaining cases have no value. Their order is random, and neither it
    nor their cost depends on which model gave which answer.
    """

    def __init__(
        self,
        lab: Lab,
        fresh: FreshCases,
        embedder: Checkpoint,
        texts: Container[str],
        *,
        is_read_well: bool,
    ) -> None:
        """Unless the language `is_read_well`, its own sentences set the scale of likeness."""
        self._lab, self._fresh, self._evidence = lab, fresh, fresh.evidence
        self._embedder, self._own, self._said = embedder, texts, cache(said_in)
        self._unlike: Sequence[str] = UNRELATED if is_read_well else ()
        self._random = random.Random(seed_of("stock", lab.plan.seed))
        measured = (self._texts([case]) for case in range(len(self._evidence.cases)))
        # Equal answers cost the distance nothing. Each look of a run that may stop has a budget.
        size = sum(len(t) for own in measured if len(own) > 1 for t in own if t in texts)
        share = _SHARE / 2 if lab.plan.stops_early else _SHARE
        self._left = max(share * size, _AT_LEAST) if size else 0

    def traits(self, fixed: Container[str]) -> list[Says]:
        found = self._nominees() if self._left else []
        if not (nominees := [own for own in found if Says(own[0]).name not in fixed]):
            return []
        cases, alike = self._listen(nominees)
        steps = {text: self._sentences(text) for text in self._texts(cases)}
        traits = []
        for (sentence, *_), own in zip(nominees, alike, strict=True):
            (trait := Says(sentence)).nominated = True
            traits.append(trait.heard(steps, own))
        self._evidence.add(traits, self._rows(cases))
        return traits

    def _nominees(self) -> list[Wordings]:
        """From as many of the nominating cases as half of the budget allows."""
        cases, candidates, allowed = list[int](), set[str](), self._left / 2
        for case in self._shuffled(self._fresh.roles.nominating):
            if allowed <= 0 or len(candidates) > _MOST_CANDIDATES:
                break
            if len(texts := self._texts([case])) > 1:
                new = {each for text in texts for each in self._edges(text)} - candidates
                cases.append(case)
                candidates |= new
                allowed -= sum(map(len, new))
        if len(sentences := sorted(candidates)) < 2:
            return []
        self._unlike = self._unlike or self._random.sample(sentences, min(_UNLIKE, len(sentences)))
        self._left -= sum(map(len, sentences))
        read, place = self._fresh.pairing.among(cases), {s: at for at, s in enumerate(sentences)}
        own = [
            [place[each] for step in text.split(STEP_BREAK) for each in self._edges(step)]
            for text in read.texts
        ]
        between = self._lab.embed(self._embedder, likeness, sentences, sentences, self._unlike)
        return nominate(sentences, between, own, read.weights, self._fresh.places_in(read))

    def _listen(self, nominees: Sequence[Wordings]) -> tuple[list[int], list[set[str]]]:
        """The cases that were read, and each nominee's like in them. The held-out ones go first."""
        is_held_out, read, cost = self._fresh.held_out, list[int](), 0
        orders = (self._shuffled(np.flatnonzero(x).tolist()) for x in (is_held_out, ~is_held_out))
        alike = [set[str]() for _ in nominees]
        for cases in (some for order in orders for some in batches(order, _CASES_AT_ONCE)):
            if read and (cost > self._left or len(read) >= _MOST_CASES):
                break
            read += cases
            sentences = {s.text for text in self._texts(cases) for s in self._sentences(text)}
            if sentences:
                given = nominees, sorted(sentences), self._unlike
                found = self._lab.embed(self._embedder, likely_matches, *given)
                alike = [old | new for old, new in zip(alike, found.alike, strict=True)]
                self._left -= (cost := found.embedded)
        return read, alike

    def _shuffled(self, cases: Iterable[int]) -> list[int]:
        return self._random.sample(own := sorted(cases), len(own))

    def _rows(self, cases: Iterable[int]) -> list[int]:
        evidence = self._evidence
        return [row for case in cases for m in evidence.models for row in evidence.rows(case, m)]

    def _texts(self, cases: Iterable[int]) -> set[str]:
        """Those of the steps that count in some cases."""
        steps = map(self._evidence.reader.steps_of, self._rows(cases))
        return {step.text for own in steps for step in own if step.text}

    def _sentences(self, text: str) -> list[Said]:
        return self._said(text) if text in self._own else []

    def _edges(self, text: str) -> list[str]:
        return edges_of(self._sentences(text))
