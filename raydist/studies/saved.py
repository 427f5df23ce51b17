"""Saved answers, as the studies take them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from raydist.errors import InputError
from raydist.grading.marking import shown
from raydist.models.engine import Reply, final_answer
from raydist.readers.answers import SavedAnswers, read_answers
from raydist.readers.layout import Reading
from raydist.readers.questions import Question, read_questions
from raydist.store.transcript import Answer, Entry
from raydist.studies.own_questions import OwnQuestions, with_topics
from raydist.studies.settings import SearchSettings

Replies = Mapping[str, Sequence[Reply]]
"""Each model's samples for one question."""
NOT_ASKED = Reply(unanswered="missing")


def read_saved(settings: SearchSettings) -> SavedAnswers:
    """With the text and the topic of its questions from `--questions`, if that is given too."""
    assert settings.answers
    if settings.distance == "token":
        raise InputError("--distance token needs the models themselves. Use embedding or lexical.")
    saved = read_answers(Path(settings.answers), settings.readings[0])
    if not settings.questions:
        return saved
    questions, notes = read_questions(Path(settings.questions), Reading(), with_gold=False)
    if not (known := joined(saved, questions)):
        raise InputError(
            f"No question in {settings.answers} is in {settings.questions}. Check their ids."
        )
    return replace(
        saved,
        texts={key: shown(question) for key, question in known.items()} | saved.texts,
        topics={key: q.topic for key, q in known.items() if q.topic} | saved.topics,
        notes=saved.notes + notes,
    )


def saved_questions(saved: SavedAnswers, settings: SearchSettings) -> OwnQuestions:
    entries = saved_entries(saved)
    cells = [saved.topics.get(key, "") for key in saved.answers]
    return with_topics(entries, cells, saved.notes, settings)


def saved_entries(saved: SavedAnswers) -> list[Entry]:
    entries = []
    for number, (key, replies) in enumerate(saved_replies(saved)[0].items(), 1):
        answers = {m: [Answer(r.text, r.unanswered) for r in each] for m, each in replies.items()}
        text = saved.texts.get(key, "")
        id = f"q{number}" if key.split() == text.split() else key
        entries.append(Entry(id, text, gold=saved.gold.get(key), answers=answers))
    return entries


def saved_replies(saved: SavedAnswers) -> tuple[dict[str, Replies], dict[str, dict[str, int]]]:
    """By question; and each model's blanks, by reason."""

    def reply(text: str | None) -> Reply:
        failed = text == "$ERROR$"  # What FastChat and Arena-Hard save for a call that failed.
        if text is None or failed:
            return Reply(unanswered="error") if failed else NOT_ASKED
        return final_answer(Reply(text))

    replies: dict[str, Replies] = {
        question: {model: [*map(reply, given.get(model, [None]))] for model in saved.models}
        for question, given in saved.answers.items()
    }

    def blanks(model: str) -> dict[str, int]:
        reasons = Counter(r.unanswered for each in replies.values() for r in each[model])
        return dict(sorted((reason, count) for reason, count in reasons.items() if reason))

    return replies, {model: blanks(model) for model in saved.models}


def joined(saved: SavedAnswers, questions: Sequence[Question]) -> dict[str, Question]:
    """The questions behind saved answers: by their text where it is there, and else by id."""

    def words(text: str) -> str:
        return " ".join(text.split())

    by_id = {id: question for question in questions for id in (question.id, *question.other_ids)}
    by_text = {words(question.text): question for question in questions}
    found = {}
    for key in saved.answers:
        text, question = words(saved.texts.get(key, "")), by_id.get(key)
        # The saved text may be a whole prompt, with the question inside it.
        if text and not (question and words(question.text) in text):
            question = by_text.get(text)
        if question:
            found[key] = replace(question, id=key)
    return found
