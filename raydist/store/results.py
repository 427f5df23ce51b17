"""Reading a finished run back from its folder."""

import json

from pydantic import ValidationError

from raydist.errors import InputError
from raydist.results.common import Result
from raydist.results.comparison import Comparison
from raydist.results.evaluation import Scores, WinRates
from raydist.results.ranking import Ranking
from raydist.store.folder import RunFolder
from raydist.store.records import check_format
from raydist.store.transcript import Transcript, load_transcript

_KINDS: dict[str, type[Result]] = {
    "compare": Comparison,
    "rank": Ranking,
    "score": Scores,
    "winrate": WinRates,
}


def stored_result(folder: RunFolder) -> Result:
    where = f"{folder.location}/result.json"
    data = folder.read("result.json")
    try:
        fields = json.loads(data)
        check_format(fields["format"], where, Result.model_fields["format"].default)
        result = _KINDS[fields["study"]].model_validate(fields)
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, ValidationError):
        raise InputError(f"{where} is no result of raydist's. Run the study again.") from None
    return result.model_copy(update={"out": folder.location})


def transcript_of(result: Result, folder: RunFolder) -> Transcript | None:
    if not result.transcript:
        return None
    with folder.store() as store:
        return load_transcript(store, result.transcript)
