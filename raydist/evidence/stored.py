"""Opening the evidence of a finished run."""

from raydist.distances.estimators import Measurement
from raydist.evidence.table import Evidence
from raydist.results.common import Result
from raydist.store import RunFolder
from raydist.store.results import transcript_of
from raydist.traits import built_in


def stored_evidence(result: Result, folder: RunFolder, *, traits: bool = False) -> Evidence | None:
    """The evidence behind a result, or None if its folder lacks it. The folder must be open.

    It has the traits that the study measured. With `traits`, the others are measured now.
    """
    if not (transcript := transcript_of(result, folder)):
        return None
    tree, cases, episodes, distances, stored = transcript
    models = list(dict.fromkeys(model for own in episodes for model in own))
    measurements = [{pair: Measurement(value) for pair, value in own.items()} for own in distances]
    evidence = Evidence(tree, models, cases, episodes, measurements)
    for name, values in stored.values.items():
        if values is not None:
            evidence.put(name, values, stored.marks.get(name))
        elif traits:
            evidence.add([built_in(name)])
    return evidence
