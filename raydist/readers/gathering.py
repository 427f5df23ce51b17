"""From the saved models' logs to one sheet of cases."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from raydist.readers.endings import with_blank_endings
from raydist.readers.episodes import whole_entries
from raydist.readers.joining import usual_column, with_ids
from raydist.readers.log import Entry
from raydist.readers.participants import Participant
from raydist.readers.sheets import Sheet, join, tabulate


def sheet_of(
    saved: Mapping[str, Participant], column: str | None, *, is_whole: bool, unpaired: bool
) -> Sheet:
    """All of the saved models' answers, paired by a `column` if there is one.

    If it `is_whole`, a conversation's rows and steps are joined. Otherwise only last steps count.
    """
    notes: list[str] = []
    if is_whole and not (column or unpaired):
        column = usual_column(saved)
    logs = {id(each.log): each.log for each in saved.values()}
    logs = {key: with_ids(log, column) if column else replace(log) for key, log in logs.items()}
    saved = {label: each._replace(log=logs[id(each.log)]) for label, each in saved.items()}
    if is_whole:
        found = whole_entries(saved, notes, by_id=bool(column))
        if unpaired:
            found = {m: _apart(own, n, bool(column)) for n, (m, own) in enumerate(found.items(), 1)}
        for log in logs.values():
            own = {each.model: found[m] for m, each in saved.items() if each.log is log}
            others = [entry for entry in log.entries if entry.model not in own]
            log.entries = [*others, *(entry for entries in own.values() for entry in entries)]
    by_id = bool(column) or unpaired
    labels = ({m: p.model for m, p in saved.items() if p.log is log} for log in logs.values())
    sheets = [
        tabulate(log, own, by_id=by_id) for log, own in zip(logs.values(), labels, strict=True)
    ]
    sheet = join(sheets, by_id=by_id)
    sheet.notes += notes
    if is_whole:
        marked = with_blank_endings([*sheet.episodes.values()])
        sheet.episodes = dict(zip(sheet.episodes, marked, strict=True))
    return sheet


def _apart(entries: Sequence[Entry], side: int, by_id: bool) -> list[Entry]:
    """One side's entries, under ids that the other side lacks. With `by_id`, some may share one."""
    apart = []
    for number, entry in enumerate(entries, 1):
        id = f"{side}:{entry.question.id if by_id and entry.question.id else f'#{number}'}"
        is_asked = entry.question.is_known or entry.question.id
        question = replace(entry.question, id=id) if is_asked else entry.question
        apart.append(entry._replace(question=question, sample=None))
    return apart
