"""A table of people's verdicts on pairs of answers."""

from pathlib import Path
from typing import NamedTuple

from raydist.errors import InputError
from raydist.readers.blinding import unseal
from raydist.readers.layout import Layout, Reading, squashed
from raydist.readers.table import read_table

LAYOUT = Layout(
    columns={
        "question_id": ("qid", "prompt_id"),
        "model_a": ("a", "left", "model_1"),
        "model_b": ("b", "right", "model_2"),
        "winner": ("verdict", "preference"),
        "seal": (),
    },
    required=(["question_id"], ["model_a", "seal"], ["model_b", "seal"], ["winner"]),
)
_TIES = (
    "tie draw tiebothbad tiebothgood bothbad bothgood botharebad botharegood both neither same "
    "equal ="
)
_SPELLINGS = {1: "a modela answera", -1: "b modelb answerb", 0: _TIES}
_OUTCOMES = {word: outcome for outcome, words in _SPELLINGS.items() for word in words.split()}


class Verdict(NamedTuple):
    question: str
    a: str
    b: str
    outcome: int
    """1 if `a` won, -1 if `b` did, and 0 for a tie."""


def read_verdicts(path: Path, reading: Reading) -> tuple[list[Verdict], list[str]]:
    """The verdicts, and notes on what was skipped."""
    table = read_table(path, LAYOUT, reading)
    verdicts, blank = [], []
    for row in table.frame.iter_rows(named=True):
        line, a, b, winner = row["line"], row.get("model_a"), row.get("model_b"), row["winner"]
        if not winner:
            blank.append(line)
            continue
        if blinded := "seal" in row and not (a and b):
            if not (models := unseal(row["seal"], row["question_id"])):
                raise table.error(
                    line, "its seal is damaged, or is another row's. Copy it from the export."
                )
            a, b = models
        if not (row["question_id"] and a and b) or a == b:
            raise table.error(line, "a verdict needs a question_id and two different models.")
        named = {} if blinded else {a: 1, b: -1}
        outcome = _OUTCOMES.get(squashed(winner) or winner, named.get(winner))
        if outcome is None:
            raise table.error(line, f"the winner {winner[:40]!r} is not a, b or tie. Correct it.")
        if named.get(winner, outcome) != outcome and winner not in ("a", "b"):
            raise table.error(
                line, f"{winner!r} could be a model or a side. Write model_a or model_b."
            )
        verdicts.append(Verdict(row["question_id"], a, b, outcome))
    table.skipped("rows with no verdict", blank)
    if not verdicts:
        raise InputError(f"{path} has no verdicts. Fill in its winner column with a, b or tie.")
    return verdicts, table.notes
