"""From a log's records to whole episodes, with one entry for each conversation."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from statistics import fmean

import scipy

from raydist.cases import Columns, Episode
from raydist.dialogue import Question
from raydist.readers.costs import number_in, unread_costs, with_costs
from raydist.readers.given_turns import set_aside_given_turns
from raydist.readers.linking import Chain, linked
from raydist.readers.log import Entry, Log
from raydist.readers.participants import Participant
from raydist.readers.records import as_text
from raydist.readers.steps import user_turns_in


def whole_entries(
    saved: Mapping[str, Participant], notes: list[str], *, by_id: bool
) -> dict[str, list[Entry]]:
    """Each model's entries, in which rows that extend one another have become one episode.

    Such an entry's question holds the prompt and the user's later turns, by which another model's
    run of it is found. With `by_id`, only rows of one id are joined.
    """
    for log in {id(log): log for log, _, _ in saved.values()}.values():  # Models may share a log.
        _note_unread_costs(log)
    if all(_is_lone(entry) for log, _, _ in saved.values() for entry in log.entries):
        return {label: _lone_entries(log, model) for label, (log, model, _) in saved.items()}
    ready, chains = dict[str, list[Entry]](), dict[str, list[Chain]]()
    for label, (log, model, _) in saved.items():
        ready[label], chains[label] = _sorted_out(log, model, by_id)
    notes += set_aside_given_turns(chains, saved)
    return {
        label: sorted([*ready[label], *_entries(chains[label])], key=lambda entry: entry.line)
        for label in saved
    }


def _is_lone(entry: Entry) -> bool:
    """Whether it is one answer to one question. A log of only those has nothing to join."""
    is_answered = entry.answer and not entry.answer.unanswered
    is_plain = entry.question.text and entry.question.is_plain
    return bool(is_answered and is_plain and not (entry.thread or entry.episode))


def _lone_entries(log: Log, model: str) -> list[Entry]:
    entries = []
    for entry in (entry for entry in log.entries if entry.model == model):
        answer, columns = entry.answer, entry.columns
        assert answer
        answer = answer if log.is_wide else with_costs(answer, columns, log.unread_costs)
        episode = Episode((answer,), columns, (entry.question,), ((0, 1),))
        entries.append(entry._replace(answer=answer, episode=episode))
    return sorted(entries, key=lambda entry: entry.line)


def _note_unread_costs(log: Log) -> None:
    if not log.is_wide:
        log.unread_costs |= unread_costs(log)
    for field, why in log.unread_costs.items():
        log.note(f"Warning: no {field} is given, since {why}.")


def _sorted_out(log: Log, model: str, by_id: bool) -> tuple[list[Entry], list[Chain]]:
    """A model's entries that need no joining, and the chains of its others."""
    ready, chains = list[Entry](), list[Chain]()
    for entry in (entry for entry in log.entries if entry.model == model):
        if entry.answer and not log.is_wide:
            entry = entry._replace(answer=with_costs(entry.answer, entry.columns, log.unread_costs))
        is_ready = entry.episode or not (entry.has_steps and entry.question.is_known)
        if is_ready or (entry.answer and entry.answer.is_missing):
            ready.append(entry)
            continue
        is_apart = entry.given is not None and not entry.thread
        scope = entry.trial, by_id and entry.question.id, is_apart and len(chains)
        if not (chain := Chain.of(entry, scope)).steps:
            ready.append(entry)
            continue
        if not entry.answer:  # The row's costs are those of its whole run.
            last = with_costs(chain.steps[-1].answer, entry.columns, log.unread_costs)
            chain.steps[-1] = chain.steps[-1]._replace(answer=last)
        chains.append(chain)
    chains, outrun = linked(chains)
    log.left_out[model].update("retried" if entry.answer else "no_answer" for entry in outrun)
    return ready, chains


def _entries(chains: Sequence[Chain]) -> list[Entry]:
    """An entry for each run. The branches of one conversation get one question, as its samples."""
    runs: dict[Hashable, list[Chain]] = defaultdict(list)
    threads = _joined_threads([chain for chain in chains if chain.entry.thread])
    for chain in chains:
        runs[threads.get(chain.entry.thread, chain)].append(chain)
    entries = {run[0]: _entry(run) for run in runs.values()}
    for chain, entry in entries.items():
        if chain.trunk and (trunk := entries.get(chain.trunk)):
            entries[chain] = entry._replace(question=trunk.question, sample=None)
            entries[chain.trunk] = trunk._replace(sample=None)
    return [*entries.values()]


def _joined_threads(chains: Sequence[Chain]) -> dict[str, str]:
    """For each thread, one that stands for all those with which it shares a conversation."""
    if not chains:
        return {}
    links = [(c.entry.thread, row.thread) for c in chains for row in (c.entry, *c.records.values())]
    threads = scipy.cluster.hierarchy.DisjointSet(thread for _, thread in links)
    for link in links:
        threads.merge(*link)
    return {thread: threads[thread] for thread in threads}


def _entry(run: Sequence[Chain]) -> Entry:
    """One run's entry. It has several chains where an agent made calls on the side."""
    timed, rows = [], []
    conversations = [chain.entry.question.as_sent() for chain in run]
    for which, chain in enumerate(run):
        line, messages = chain.entry.line, chain.entry.question.messages
        for number, (start, _, answer) in reversed([*enumerate(chain.steps)]):
            place = which, start
            if record := chain.records.get(number):
                line, answer, asked = record.line, record.answer or answer, record.question
                rows.append(record)
                # After a handover, the later requests have another prompt and other tools.
                if (asked.messages, asked.options) != (
                    messages[:start],
                    conversations[which].options,
                ):
                    place = len(conversations), len(asked.messages)
                    conversations.append(asked.as_sent())
            elif chain.trunk in run and number < min(chain.records, default=0):
                continue  # Its trunk has this step.
            timed.append((line if len(run) > 1 else 0, number, place, answer))
        rows += [] if chain.entry.answer else [chain.entry]
    timed.sort(key=lambda each: each[:2])
    rows.sort(key=lambda row: row.line)
    main = max(run, key=lambda chain: len(chain.entry.question.messages))
    entry, steps = main.entry, [answer for *_, answer in timed]
    has_totals = entry.is_whole or (entry.given is not None and not entry.thread)
    episode = Episode(
        tuple(steps),
        _columns(rows),
        tuple(conversations),
        tuple(place for _, _, place, _ in timed),
        user_turns_in(entry.question.messages, main.steps[0].start),
        lacks_costs=len(rows) < len(steps) and not (has_totals and len(rows) == 1),
        rows=len(rows),
        earlier_rows=tuple(row.columns for row in rows[:-1]),
    )
    if len(steps) == 1 and entry.answer:
        return entry._replace(episode=episode)
    later = (m for m in entry.question.messages[main.steps[0].start :] if m.role == "user")
    opening = episode.prompt(0)
    script = entry.question.worded_as(Question.of([*opening.messages, *later], opening.options))
    return entry._replace(
        question=script, answer=steps[-1], columns=episode.columns, episode=episode
    )


def _columns(rows: Sequence[Entry]) -> Columns:
    """The cells of a conversation's rows: the mean of a column of numbers, or else the last."""
    if len(rows) == 1:
        return rows[0].columns
    cells: dict[str, list[str]] = defaultdict(list)
    for name, cell in (item for row in rows for item in row.columns.items() if item[1]):
        cells[name].append(cell)
    merged = {}
    for name, own in cells.items():
        numbers = [n for n in map(number_in, own) if n is not None] if len({*own}) > 1 else []
        merged[name] = as_text(fmean(numbers)) if len(numbers) == len(own) else own[-1]
    return merged
