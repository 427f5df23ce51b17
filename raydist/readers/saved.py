"""Joining the saved answers of a study's models into cases and episodes."""

import re
from collections import Counter
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from raydist.cases import Case, Columns, Episode, Episodes
from raydist.dialogue import Question, updated, wording
from raydist.errors import InputError
from raydist.readers.gathering import sheet_of
from raydist.readers.gold import final_gold
from raydist.readers.joining import better_join
from raydist.readers.participants import Participants
from raydist.readers.sheets import Sheet, first_episode
from raydist.readers.twins import ByKey, by_conversation, without_cached, without_twins
from raydist.results.common import Joined

_UNLISTED = Question()
_MEASURE = re.compile(r"(?i)[-+.,\de]*|true|false")
_ABOUT_AN_ANSWER = re.compile(
    "(?i)answer|response|output|completion|model|version|status|error|reason|label|verdict|grade"
    "|rating|feedback|judg|score|reward|latency|duration|cost|token|usage"
)


class Needs(NamedTuple):
    """What a study needs of saved answers."""

    prompt: Callable[[Question], str]
    """Words a listed question for a model that is to read it."""
    distances: bool = False
    """It measures distances, so ids that have one wording must be one case."""
    texts: bool = False
    """A judge reads the questions."""
    fits_gold: Callable[[Question, str], bool] | None = None
    """Where answers are marked: whether a saved gold agrees with that of a listed question."""
    episodes: bool = False
    """It reads all of a conversation's steps, and not only the last."""
    join: str | None = None
    unpaired: bool = False
    """Each conversation is a case of one model's alone."""


class SavedAnswers(NamedTuple):
    """The cases of some files of answers, and each saved model's episodes of them."""

    cases: list[Case]
    episodes: Mapping[str, Mapping[str, Sequence[Episode]]]
    """By label, and then by the case's id."""
    joined: Joined | None
    rows: Mapping[str, int]
    """By label: all of its rows in its file."""
    left_out: Mapping[str, Counter[str]]
    """By label, then reason: the rows that are in no episode."""
    notes: list[str]
    better_join: str = ""
    """Says which `--join` would pair far more cases, if any would."""


def read_saved(
    participants: Participants, listed: Sequence[Case], listed_in: str, needs: Needs
) -> SavedAnswers:
    """The participants' answers. `listed` are the cases of `--questions`, which is `listed_in`."""
    saved = {label: each for label, each in participants.items() if each}
    live = [label for label in participants if label not in saved]
    logs = {id(each.log): each.log for each in saved.values()}.values()
    if live and (reason := max(log.unaskable for log in logs)):
        raise InputError(reason)
    sheet = sheet_of(saved, needs.join, is_whole=needs.episodes, unpaired=needs.unpaired)
    files, notes = " and ".join(str(log.path) for log in logs), list(sheet.notes)
    known = _listed_by_key(sheet, [case.question for case in listed]) if listed else {}
    if listed and not known and (live or needs.distances):
        raise InputError(f"No question in {files} is in {listed_in}. Check their ids.")
    questions = {
        key: _question(question, known.get(key), files, needs, is_asked=bool(live))
        for key, question in sheet.questions.items()
    }
    episodes: ByKey = sheet.episodes
    if needs.distances and not (needs.unpaired or needs.join):
        episodes = without_twins(episodes, questions, notes)
    if needs.distances and not (live or needs.unpaired):
        episodes = without_cached(episodes, questions, notes)
    if needs.episodes and not needs.join:
        episodes = by_conversation(episodes, questions, notes)
    if needs.fits_gold:
        marked = _with_golds(episodes, questions, files, notes, has_live=bool(live))
        episodes = _kept(episodes, marked, "no_gold", sheet.left_out)

    known_keys = {key for key in episodes if questions[key].is_known or not live}
    askable = _kept(episodes, known_keys, "no_question", sheet.left_out)
    if not askable:
        raise InputError(
            f"{files} has answers, and not their questions, so {live[0]} can't be asked. "
            "Give the requests too, as --questions FILE."
        )
    shared = sum(len(by) == len(saved) for by in askable.values())
    left = {label: sum(label in by for by in episodes.values()) - shared for label in saved}
    left |= dict.fromkeys(live, len(listed) - len(set(known.values())))
    is_joined = len(participants) > 1 and not needs.unpaired
    joined = Joined(questions=shared, left_over=left) if is_joined else None
    is_sparse = is_joined and len(saved) > 1 and shared < min(left[label] for label in saved)

    ids = _ids({key: questions[key] for key in askable})
    columns = {case.question: case.columns for case in listed}
    cases = [
        Case(
            replace(_opening(questions[key], askable[key]), id=ids[key], number=number),
            {**_about_the_case(askable[key]), **(columns[known[key]] if key in known else {})},
        )
        for number, key in enumerate(askable)
    ]
    by_label = {
        label: {
            ids[key]: [_lean(each, sheet.questions[key]) for each in by[label]]
            for key, by in askable.items()
            if label in by
        }
        for label in saved
    }
    hint = better_join(saved, shared) if is_sparse else ""
    return SavedAnswers(cases, by_label, joined, sheet.rows, sheet.left_out, notes, hint)


def _lean(episode: Episode, question: Question) -> Episode:
    """The episode without its conversation, if it is just one answer to its case's question."""
    if len(episode.places) != 1:
        return episode
    asked = episode.conversations[episode.places[0][0]]
    is_the_same = asked.is_plain and question.is_plain and asked.text == question.text
    if is_the_same or wording(asked) == wording(question):
        return replace(episode, conversations=(), places=())
    return replace(episode, conversations=tuple(each.as_sent() for each in episode.conversations))


def _opening(question: Question, episodes: Episodes) -> Question:
    """The question without the user's later turns, which belong to its episodes."""
    first = first_episode(episodes)
    return (
        question.worded_as(first.prompt(0)) if first.places and first.user_turns > 1 else question
    )


def _kept(
    episodes: ByKey, keys: Container[str], reason: str, left_out: Mapping[str, Counter[str]]
) -> ByKey:
    """The episodes of these keys. The others are counted as `left_out`, for that reason."""
    for by_model in (episodes[key] for key in episodes if key not in keys):
        for label, samples in by_model.items():
            left_out[label][reason] += sum(each.rows for each in samples)
    return {key: by_model for key, by_model in episodes.items() if key in keys}


def _question(
    saved: Question, listed: Question | None, files: str, needs: Needs, *, is_asked: bool
) -> Question:
    """One question, from the answers' files and `--questions`. Raises if the study needs more."""
    name, question = (saved.id or saved.text)[:40], saved
    if listed and saved.is_plain:
        is_bare = _squeezed(saved.text) in ("", _squeezed(listed.text))
        is_read = needs.texts or is_asked or not saved.text
        text = needs.prompt(listed) if is_bare and is_read else saved.text
        question = replace(saved.worded_as(listed), text=text)
    if needs.texts and not question.is_known:
        raise InputError(
            f"The judge needs the text of the question {name!r}. Add a column `question` to "
            f"{files}, or give --questions FILE with the same ids."
        )
    gold = final_gold(saved.gold or "")
    if needs.fits_gold and gold and listed and not needs.fits_gold(listed, gold):
        raise InputError(f"The two files give {name!r} different golds. Check their ids.")
    known = listed or _UNLISTED
    return updated(
        question,
        choices=known.choices,
        gold=known.gold or gold or None,
        topic=saved.topic or known.topic,
    )


def _about_the_case(episodes: Episodes) -> Columns:
    """The cells of a case's saved rows that hold for any model's answer to it, such as a locale.

    Those are the texts on which all the rows agree. A number may be one answer's score or time, so
    it stays with its episode, as does a column that is named for an answer.
    """
    rows = [each.columns for own in episodes.values() for each in own if each.columns] or [{}]
    return {
        name: cell
        for name, cell in rows[0].items()
        if all(row.get(name, cell) == cell for row in rows)
        and not (_MEASURE.fullmatch(cell) or _ABOUT_AN_ANSWER.search(name))
    }


def _listed_by_key(sheet: Sheet, listed: Sequence[Question]) -> dict[str, Question]:
    """The listed questions behind saved answers: by their text where it is there, else by id."""
    by_id = {id: question for question in listed for id in (question.id, *question.other_ids)}
    by_text = {_squeezed(question.text): question for question in listed}
    by_wording = {wording(question): question for question in listed}
    found = {}
    for key, saved in sheet.questions.items():
        text, question = _squeezed(saved.text), by_id.get(key)
        # The saved text may be a whole prompt, with the question inside it.
        if text and not (question and _squeezed(question.text) in text):
            question = by_wording.get(wording(saved)) or by_text.get(text)
        if question:
            found[key] = question
    return found


def _with_golds(
    episodes: ByKey,
    questions: Mapping[str, Question],
    files: str,
    notes: list[str],
    *,
    has_live: bool,
) -> ByKey:
    """The episodes that can be marked. A note counts the other questions."""
    kept = {
        key: by_model
        for key, by_model in episodes.items()
        if questions[key].gold or (not has_live and are_marked(by_model))
    }
    lacking = [questions[key] for key in episodes if key not in kept]
    if not lacking:
        return episodes
    name = (lacking[0].id or lacking[0].text)[:40]
    if len(lacking) == len(episodes):
        raise InputError(
            f"{files} has no gold answer for the question {name!r}. Add a column `gold`, or give "
            "--questions FILE with the same ids."
        )
    notes.append(
        f"Warning: {len(lacking):,} of the {len(episodes):,} questions have no gold answer, and "
        f"are left out. The first is {name!r}."
    )
    return kept


def are_marked(episodes: Episodes) -> bool:
    """Whether their logs have one kind of mark for all of these answers that are not blank."""
    answers = [each.steps[-1] for own in episodes.values() for each in own]
    kinds = {answer.marked_by for answer in answers if answer.mark is not None}
    return len(kinds) == 1 and all(answer.mark is not None or not answer.text for answer in answers)


def _ids(questions: Mapping[str, Question]) -> dict[str, str]:
    """Each question's own id, or else a number that none has."""
    taken, ids = Counter(question.id for question in questions.values()), {}
    for number, (key, question) in enumerate(questions.items(), 1):
        id = question.id if question.id.split() != question.text.split() else ""
        if not id or taken[id] > 1:
            id = f"q{number}" + "+" * taken[f"q{number}"]
        ids[key] = id
    return ids


def _squeezed(text: str) -> str:
    return " ".join(text.split())
