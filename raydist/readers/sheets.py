"""`Sheet`: some models' saved answers by question, from one log or from several that are joined."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from raydist.cases import Episode, Episodes
from raydist.dialogue import FAILED, MISSING, Question, updated, without_system, wording
from raydist.errors import InputError
from raydist.readers.log import Entry, Log

ABSENT = Episode((MISSING,), rows=0)


@dataclass
class Sheet:
    questions: dict[str, Question] = field(default_factory=dict)
    """By key, which is the id or else the wording. Sorted, so that no row's place matters."""
    episodes: dict[str, dict[str, list[Episode]]] = field(default_factory=dict)
    """By key, then label. A sample that only another model has is `MISSING`."""
    subjects: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    rows: dict[str, int] = field(default_factory=dict)
    """By label: all of its rows in its log."""
    left_out: dict[str, Counter[str]] = field(default_factory=dict)
    """By label, then reason: the rows that gave no episode."""


def key_of(question: Question) -> str:
    return question.id or wording(question)


def tabulate(log: Log, labels: Mapping[str, str], *, by_id: bool = False) -> Sheet:
    """The answers of some of the log's models, which `labels` names by label.

    With `by_id`, two models' answers meet only under an id.
    """
    by_key: dict[str, list[Entry]] = defaultdict(list)
    for entry in log.entries:
        by_key[key_of(entry.question)].append(entry)
    silent, repeats, waiting, retried = by_key.pop("", []), *(list[Entry]() for _ in range(3))
    if not (by_id or all(entry.question.id for entry in log.entries)):
        by_key = _regrouped(by_key, lambda entry: entry.subject or _users_turns(entry.question))
        by_key = _regrouped(by_key, lambda entry: _opening(entry.question, entry.episode))
    places = {model: place for place, model in reversed(list(enumerate(labels.values())))}
    sheet, unlike = Sheet(), 0
    for key, entries in sorted(by_key.items()):
        samples = _samples(log, key, _without_retried(entries, retried), repeats)
        waiting += [] if samples else entries
        if not (own := {m: samples[name] for m, name in labels.items() if name in samples}):
            continue
        numbers = sorted({number for given in own.values() for number in given})
        if all(len(given) == 1 for given in own.values()):
            numbers = []  # Lone answers meet each other, however they are numbered.
        sheet.episodes[key] = {m: [g.get(n, ABSENT) for n in numbers or g] for m, g in own.items()}
        worded = [entry for entry in entries if entry.question.is_known] or entries
        first = min(worded, key=lambda entry: places.get(entry.model, len(places)))
        asked = {entry.question for entry in worded if entry.model in places}
        unlike += len(own) > 1 and len(asked) > 1 and len({*map(wording, asked)}) > 1
        sheet.questions[key] = _described(log, key, first.question, entries)
        sheet.subjects[key] = first.subject
    log.skipped("records in which the user says nothing", [entry.line for entry in silent])
    log.skipped("exact repeats", sorted(entry.line for entry in repeats))
    log.skipped("questions with no answer", sorted(entry.line for entry in waiting))
    log.skipped("calls that failed and were then answered", sorted(e.line for e in retried))
    lacking = [e for own in by_key.values() for e in own if not e.answer or e.answer.is_missing]
    reasons = {"no_question": silent, "repeat": repeats, "retried": retried, "no_answer": lacking}
    counts = {reason: _rows(own) for reason, own in reasons.items()}
    rows = _rows(log.entries)
    for label, model in labels.items():
        sheet.rows[label] = rows[model] + log.left_out[model].total()
        sheet.left_out[label] = log.left_out[model] + Counter({r: counts[r][model] for r in counts})
    log.note_lookalikes(log.models)
    sheet.notes = log.notes + _unlike(unlike)
    return sheet


def _rows(entries: Sequence[Entry]) -> Counter[str]:
    """By model: the rows of the file that these entries were made from."""
    rows = Counter[str]()
    for entry in entries:
        rows[entry.model] += entry.episode.rows if entry.episode else 1
    return rows


def _regrouped(
    by_key: dict[str, list[Entry]], sign: Callable[[Entry], Hashable]
) -> dict[str, list[Entry]]:
    """Join the conversations with no id that have one `sign`, where each model has one of them."""
    alike: dict[Hashable, list[str]] = defaultdict(list)
    for key, (first, *_) in sorted(by_key.items()):
        if not first.question.id:
            alike[sign(first)].append(key)
    for first_key, *others in alike.values():
        models = [m for key in (first_key, *others) for m in {e.model for e in by_key[key]}]
        for key in others if len(models) == len(set(models)) else ():
            by_key[first_key] += by_key.pop(key)
    return by_key


def _users_turns(question: Question) -> Hashable:
    """What stays the same when another model, under another prompt, has the conversation."""
    said = (m for m in question.messages if m.role in ("user", "tool"))
    turns = tuple((m.role, m.role == "user" and (*m.content.split(), m.extra)) for m in said)
    return question.is_known and turns


def _opening(question: Question, episode: Episode | None) -> Hashable:
    """The user's turns before an episode's first step. Later ones may depend on the model."""
    return _users_turns(episode.prompt(0) if episode and episode.places else question)


def _without_retried(entries: list[Entry], retried: list[Entry]) -> list[Entry]:
    """One question's entries, less a model's failed calls if they lead up to its only answer."""
    for model in {entry.model for entry in entries if entry.answer == FAILED}:
        *tries, last = own = [e for e in entries if e.model == model and e.answer]
        is_one_call = len({(entry.trial, _earlier_steps(entry)) for entry in own}) == 1
        is_one_call &= not any(entry.is_scored for entry in tries)
        if is_one_call and last.answer != FAILED and all(e.answer == FAILED for e in tries):
            retried += tries
            entries = [e for e in entries if e.model != model or e.answer != FAILED]
    return entries


def _earlier_steps(entry: Entry) -> tuple[str, ...]:
    return tuple(step.text for step in entry.episode.steps[:-1]) if entry.episode else ()


def _samples(
    log: Log, key: str, entries: Sequence[Entry], repeats: list[Entry]
) -> dict[str, dict[str, Episode]]:
    samples: dict[str, dict[str, Episode]] = {}
    for entry in entries:
        line, model, question, answer, sample, _, columns, *_ = entry
        if answer is None:
            continue
        given = samples.setdefault(model, {})
        episode = entry.episode or Episode((answer,), columns, rows=int(not answer.is_missing))
        if (sample := f"{len(given):>6}" if sample is None else sample) not in given:
            given[sample] = episode
        elif given[sample].answer.text == episode.answer.text:
            repeats += [] if answer.is_missing else [entry]
        else:
            named = " name the column of models (--column model=NAME)," if model == log.name else ""
            raise log.error(
                line,
                f"{model} answers {(question.id or question.text or key)[:40]!r} again, "
                f"differently. Number the answers in a column `sample` (--column sample=NAME),"
                f"{named} or delete one.",
            )
    return samples


def _described(log: Log, key: str, question: Question, entries: Sequence[Entry]) -> Question:
    """The question with its gold and its topic, whichever of its rows has them."""
    golds = [(entry.question.gold, entry.line) for entry in entries if entry.question.gold]
    if other := next((line for gold, line in golds if gold != golds[0][0]), None):
        raise log.error(other, f"{key[:40]!r} already has another gold. Correct one.")
    if len(topics := {entry.question.topic for entry in entries if entry.question.topic}) > 1:
        log.note(f"Where {log.path.name} gives a question several topics, one of them counts.")
    return updated(question, gold=golds[0][0] if golds else None, topic=min(topics, default=None))


def _unlike(count: int) -> list[str]:
    said = (
        "Questions that the models got under different prompts or after different turns: "
        f"{count:,}. The page shows both, and examples the first model's."
    )
    return [said] if count else []


def join(sheets: Sequence[Sheet], *, by_id: bool = False) -> Sheet:
    """One sheet, in which two logs' questions meet `by_id`, or if they are shown to be the same."""
    whole, *others = sheets
    for number, sheet in enumerate(others, 2):
        same_ids = (key for key, q in sheet.questions.items() if q.id and key in whole.questions)
        matches, unlike = {key: key for key in same_ids} if by_id else _matches(whole, sheet), 0
        for key, question in sheet.questions.items():
            if (place := matches.get(key)) is None:
                place = f"{key} ({number})" if key in whole.questions else key
                whole.questions[place] = replace(question, id=place if question.id else "")
                whole.episodes[place], whole.subjects[place] = {}, sheet.subjects[key]
            else:
                known = whole.questions[place]
                unlike += (
                    known.is_known and question.is_known and wording(known) != wording(question)
                )
                whole.questions[place] = _both(known, question)
            whole.episodes[place] |= sheet.episodes[key]
        whole.notes += sheet.notes + _unlike(unlike)
        whole.rows |= sheet.rows
        whole.left_out |= sheet.left_out
    whole.questions = dict(sorted(whole.questions.items()))
    whole.episodes = {key: whole.episodes[key] for key in whole.questions}
    return whole


def _both(first: Question, second: Question) -> Question:
    if first.gold and second.gold and first.gold != second.gold:
        name = (first.id or first.text)[:40]
        raise InputError(f"Two files give the question {name!r} different golds. Correct one.")
    worded = first if first.is_known else first.worded_as(second)
    return replace(worded, gold=first.gold or second.gold, topic=first.topic or second.topic)


def _matches(known: Sheet, new: Sheet) -> dict[str, str]:
    """For the keys of `new`, those of `known`. The surest signs are tried first.

    Ids are often just numbers, so they count only where nothing shows two questions to differ.
    """

    def same_but_for_the_system(question: Question, _: str) -> Hashable:
        turns = without_system(question.history)
        return wording(replace(question, history=turns, options=""))

    signs: list[Callable[[Question, str], Hashable]] = [
        lambda q, _: q.is_known and (q.id, wording(q)),
        lambda q, _: wording(q),
        lambda q, subject: subject and (q.id, subject),
        lambda _, subject: subject,
        lambda q, _: q.id and q.is_known and (q.id, _users_turns(q)),
        same_but_for_the_system,
        lambda q, _: _users_turns(q),
    ]
    matches: dict[str, str] = {}

    def meeting(sign: Callable[[Sheet, str], Hashable]) -> dict[str, str]:
        theirs, ours = _unique(known, sign, set(matches.values())), _unique(new, sign, set(matches))
        return {key: theirs[mark] for mark, key in ours.items() if mark in theirs}

    for sign in signs:
        matches |= meeting(partial(_by_question, sign))
    # Where a simulated user words each opening anew, a few are the same by chance.
    by_opening = meeting(_by_opening)
    if len(matches) + len(by_opening) >= min(len(known.questions), len(new.questions)) / 2:
        matches |= by_opening
    taken = set(matches.values())
    for key, question in new.questions.items():
        if key not in matches and key not in taken and (other := known.questions.get(key)):
            one, two = sorted((" ".join(q.text.split()) for q in (question, other)), key=len)
            # A prompt may hold the question, where one file has only that.
            matches |= {key: key} if one in two and (question.is_plain or other.is_plain) else {}
    return matches


def _by_question(sign: Callable[[Question, str], Hashable], sheet: Sheet, key: str) -> Hashable:
    return sign(sheet.questions[key], sheet.subjects[key])


def _by_opening(sheet: Sheet, key: str) -> Hashable:
    return _opening(sheet.questions[key], first_episode(sheet.episodes[key]))


def first_episode(episodes: Episodes) -> Episode:
    """The first model's first, of those that its file has."""
    found = (each for own in episodes.values() for each in own if not each.answer.is_missing)
    return next(found, ABSENT)


def _unique(
    sheet: Sheet, sign: Callable[[Sheet, str], Hashable], taken: set[str]
) -> dict[Hashable, str]:
    marks = {key: sign(sheet, key) for key in sheet.questions if key not in taken}
    counts = Counter(marks.values())
    return {mark: key for key, mark in marks.items() if mark and counts[mark] == 1}
