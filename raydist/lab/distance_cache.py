"""The distances that a store holds."""

from collections.abc import Mapping
from itertools import count, takewhile
from typing import Any

from raydist.dialogue import Question
from raydist.distances import DistanceSpec
from raydist.distances.encoders import Encoders
from raydist.distances.estimators import Measurement, Scoring
from raydist.plan import keys
from raydist.store.scribe import Scribe
from raydist.store.sheets import Sides, entries, sheet_of


class DistanceCache:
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

    def add(self, measurements: Mapping[Sides, Measurement]) -> None:
        sheet = sheet_of(keys.measure(self._spec, self._scoring), measurements)
        self._store.put("sheet", {keys.sheet(self._key, len(self._sheets())): sheet})

    def _sheets(self) -> list[Any]:
        each = (self._store.get("sheet", keys.sheet(self._key, number)) for number in count())
        return [*takewhile(bool, each)]
