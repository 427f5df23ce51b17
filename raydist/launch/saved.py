"""Reading `--answers` into saved sources, with the questions that they answer."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from raydist.dialogue import MISSING, Answer, Question
from raydist.errors import InputError, suggest
from raydist.grading.marking import mark, shown
from raydist.launch.inputs import Inputs, listed_questions
from raydist.models.engine import final_answer
from raydist.readers.answers import SavedAnswers, read_answers
from raydist.readers.gold import final_gold
from raydist.run.sources import SavedSource
from raydist.settings import Settings
from raydist.traits import CUT_OFF


def saved_answers(settings: Settings) -> Inputs:
    """Read `--answers`, for the models that `settings` name, or else for all of the file's."""
    assert settings.answers
    fewest = 1 if settings.study == "score" else 2
    table = read_answers(Path(settings.answers), settings.readings[0], fewest)
    table = _of_models(table, settings)
    listed, notes = listed_questions(settings)
    known = _joined(table, listed)
    if listed and not known and settings.takes("distance"):
        raise InputError(
            f"No question in {settings.answers} is in {settings.questions}. Check their ids."
        )
    questions = {key: _question(key, table, known.get(key), settings) for key in table.answers}
    notes = table.notes + notes
    answers = _merged(table, questions) if settings.takes("distance") else table.answers
    if repeats := len(table.answers) - len(answers):
        notes.append(
            f"Ids with the same text as an earlier one: {repeats}. Their answers count as further "
            "answers to that question."
        )
    if settings.study == "compare" and not settings.models:
        a, b = table.models
        notes.append(f"{a} comes first by the alphabet. To swap the two, name them: {b}, then {a}.")
    if table.cut_off is None and CUT_OFF in settings.named_traits:
        raise InputError(
            f"{settings.answers} does not say which answers were cut off, so {CUT_OFF} can't be "
            "tested. Add a column `cut_off` or `finish_reason`."
        )

    has_ids = any(key.split() != table.texts.get(key, "").split() for key in answers)
    ids = {key: key if has_ids else f"q{number}" for number, key in enumerate(answers, 1)}
    cut_off = table.cut_off or set()
    sources = {
        model: SavedSource(
            model,
            {
                ids[key]: [_answer(text, (model, text) in cut_off) for text in by[model]]
                for key, by in answers.items()
                if model in by
            },
        )
        for model in table.models
    }
    asked = [replace(questions[key], id=ids[key], number=n) for n, key in enumerate(answers)]
    counts = [len(each) for by in answers.values() for each in by.values()]
    # A coupled run asks some questions once more, only to show the sampling noise.
    samples = settings.samples or (min(counts) if table.coupled else max(counts))
    return Inputs(asked, notes, sources, min(samples, max(counts)), coupled=table.coupled)


def check_comparable(inputs: Inputs, settings: Settings) -> None:
    """Raise unless the saved sources have the answers that a study of distances needs."""
    sources, path = list(inputs.saved.values()), settings.answers
    shared = sum(all(source.can_answer(q) for source in sources) for q in inputs.questions)
    if settings.study == "compare" and shared < 2:
        each = (f"{s.label} {sum(map(s.can_answer, inputs.questions)):,}" for s in sources)
        raise InputError(
            f"{' and '.join(inputs.saved)} both answered {shared} of the questions in {path} "
            f"({', '.join(each)}). It takes two or more: check that their ids agree, and that "
            "their answers are not blank."
        )
    for source in sources:
        if not any(map(source.can_answer, inputs.questions)):
            raise InputError(f"{source.label} has no usable answer in {path}. Remove its rows.")


def _of_models(table: SavedAnswers, settings: Settings) -> SavedAnswers:
    labels, path = [model.name for model in settings.models] or table.models, settings.answers
    if unknown := [label for label in labels if label not in table.models]:
        raise InputError(f"{path} has no model {unknown[0]!r}. {suggest(unknown[0], table.models)}")
    if settings.study == "compare" and {len(labels), len(set(labels))} != {2}:
        raise InputError(
            f"compare takes two models. Name two of those in {path} "
            f"({', '.join(table.models[:10])}), or use `raydist rank --answers`."
        )
    rows = {key: {m: by[m] for m in labels if m in by} for key, by in table.answers.items()}
    return replace(table, models=labels, answers={key: by for key, by in rows.items() if by})


def _joined(table: SavedAnswers, listed: Sequence[Question]) -> dict[str, Question]:
    """The listed questions behind saved answers: by their text where it is there, else by id."""
    by_id = {id: question for question in listed for id in (question.id, *question.other_ids)}
    by_text = {_squeezed(question.text): question for question in listed}
    found = {}
    for key in table.answers:
        text, question = _squeezed(table.texts.get(key, "")), by_id.get(key)
        # The saved text may be a whole prompt, with the question inside it.
        if text and not (question and _squeezed(question.text) in text):
            question = by_text.get(text)
        if question:
            found[key] = question
    return found


def _question(
    key: str, table: SavedAnswers, listed: Question | None, settings: Settings
) -> Question:
    """What the two files say of one question. Raises if the study needs more."""
    listed_text = shown(listed) if listed else ""
    text, gold = table.texts.get(key), table.gold.get(key)
    if settings.study == "winrate" and not (text := listed_text or text):
        raise InputError(
            f"The judge needs the text of the question {key[:40]!r}. Add a column `question` to "
            f"{settings.answers}, or give --questions FILE with the same ids."
        )
    if settings.study == "score":
        if not (gold := final_gold(gold or "")) and not listed:
            raise InputError(
                f"{settings.answers} has no gold answer for the question {key[:40]!r}. Add a "
                "column `gold`, or give --questions FILE with the same ids."
            )
        if gold and listed and mark(listed, gold) is False:
            raise InputError(f"The two files give {key[:40]!r} different golds. Check their ids.")
    known = listed or Question()
    topic = table.topics.get(key) or known.topic
    return Question(
        text or listed_text, key, choices=known.choices, gold=known.gold or gold, topic=topic
    )


def _merged(
    table: SavedAnswers, questions: Mapping[str, Question]
) -> dict[str, dict[str, list[str | None]]]:
    """Join the answers of ids with one text, which could otherwise confirm each other."""
    firsts: dict[str, str] = {}
    answers: dict[str, dict[str, list[str | None]]] = defaultdict(lambda: defaultdict(list))
    for key, by_model in table.answers.items():
        first = firsts.setdefault(_squeezed(questions[key].text or key), key)
        for model, samples in by_model.items():
            answers[first][model] += samples
    # A text that every id has is an instruction, such as "Summarise this", and not the question.
    return answers if len(answers) > 1 else table.answers


def _answer(text: str | None, cut_off: bool) -> Answer:
    if text == "$ERROR$":  # What FastChat and Arena-Hard save for a call that failed.
        return Answer(unanswered="error")
    return MISSING if text is None else final_answer(Answer(text, cut_off=cut_off))


def _squeezed(text: str) -> str:
    return " ".join(text.split())
