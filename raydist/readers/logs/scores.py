"""An evaluation's own scores, as columns."""

from collections.abc import Mapping
from typing import Any

from raydist.readers.log import Log, columns_in
from raydist.readers.usage import number_in


def scores_in(log: Log, values: Mapping[str, Any]) -> dict[str, str]:
    """Those of the values that are numbers, as text. The log learns their names."""
    numbers = {name: number_in(value) for name, value in values.items()}
    scores = {name: cell for name, cell in columns_in(numbers).items() if cell}
    log.scores.update(scores)
    return scores
