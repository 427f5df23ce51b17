"""The distances that a store holds."""

from collections.abc import Mapping, Sequence
from itertools import count, takewhile
from typing import Any

from raydist import keys
from raydist.dialogue import Question
from raydist.distances import DistanceSpec
from raydist.distances.encoders import Encoders
from raydist.distances.estimators import Measurement, Scoring
from raydist.store.scribe import Scribe
from raydist.store.sheets import Sides, entries, sheet_of
from raydist.structure import structure_of
from raydist.texts.scripts import is_latin


class StoredDistances:
    """Those of one question, by one distance and its `encoders`. They may be on several sheets."""

    def __init__(
        self,
        store: Scribe,
        spec: DistanceSpec,
        scoring: Scoring,
        question: Question,
        encoders: Encoders | None,
    ) -> None:
        self._store, self._spec, self._scoring = store, spec, scoring
        self._others = [model.revision for model in encoders or () if model]
        self._key = keys.sheets(spec, scoring, question, self._others)
        self._known = dict(entry for sheet in self._sheets() for entry in entries(sheet))

    def get(self, sides: Sides) -> Measurement | None:
        if not (fields := self._known.get(sides)):
            return None
        return Measurement.from_record(dict(zip(Measurement._fields, fields, strict=False)))

    def get_single(self, sides: Sides, texts: Sequence[str]) -> Measurement | None:
        """From a record of one pair's distance, as the first release wrote them."""
        texts = () if self._spec.kind.needs_probabilities else texts
        scripts = self._others if self._others or not all(map(is_latin, texts)) else None
        structured = any(map(structure_of, texts))
        key = keys.distance(self._spec, self._scoring, sides, structured, scripts)
        return (
            Measurement.from_record(found) if (found := self._store.get("distance", key)) else None
        )

    def add(self, measurements: Mapping[Sides, Measurement]) -> None:
        sheet = sheet_of(keys.measure(self._spec, self._scoring), measurements)
        self._store.put("sheet", {keys.sheet(self._key, len(self._sheets())): sheet})

    def _sheets(self) -> list[Any]:
        each = (self._store.get("sheet", keys.sheet(self._key, number)) for number in count())
        return [*takewhile(bool, each)]
