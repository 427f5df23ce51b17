"""Reading `--answers` and `saved:` models into saved sources, with the questions they answer."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from raydist.dialogue import Answer, Question
from raydist.errors import InputError
from raydist.grading.marking import mark
from raydist.grading.prompts import shown
from raydist.keys import wording
from raydist.launch.cast import Part, cast_of
from raydist.launch.inputs import Inputs, listed_questions, questions_to_ask
from raydist.launch.sampling import inherited
from raydist.models.engine import final_answer
from raydist.models.spec import ModelSpec
from raydist.readers.gold import final_gold
from raydist.readers.sheets import Sheet, join, tabulate
from raydist.results import Joined
from raydist.run.sources import SavedSource
from raydist.settings import Settings
from raydist.traits import CUT_OFF

Prompting = Callable[[Question], str]
Answers = Mapping[str, Mapping[str, Sequence[Answer]]]
"""By the question's key, then by label."""


def read_inputs(settings: Settings, prompt: Prompting = shown) -> Inputs:
    """A study's questions and saved answers. `prompt` words a listed question for a live model."""
    return (
        _saved_inputs(settings, prompt)
        if settings.has_saved
        else questions_to_ask(settings, prompt)
    )


def _saved_inputs(settings: Settings, prompt: Prompting) -> Inputs:
    cast = cast_of(settings)
    parts = {label: part for label, part in cast.items() if isinstance(part, Part)}
    live = {label: spec for label, spec in cast.items() if isinstance(spec, ModelSpec)}
    logs = {id(part.log): part.log for part in parts.values()}.values()
    sheet = join(
        [tabulate(log, {m: p.model for m, p in parts.items() if p.log is log}) for log in logs]
    )
    files = " and ".join(str(log.path) for log in logs)
    listed, notes = listed_questions(settings)
    known = _listed(sheet, listed)
    if listed and not known and (live or settings.takes("distance")):
        raise InputError(
            f"No question in {files} is in {settings.named('questions')}. Check their ids."
        )
    questions = {
        key: _question(question, known.get(key), files, settings, prompt if live else shown)
        for key, question in sheet.questions.items()
    }
    answers = _merged(sheet.answers, questions) if settings.takes("distance") else sheet.answers
    notes = sheet.notes + notes + _remarks(parts, settings, len(sheet.answers) - len(answers))
    if settings.study == "score":
        answers = _with_golds(answers, questions, files, notes)

    askable = {key: by for key, by in answers.items() if questions[key].is_known or not live}
    if not askable:
        raise InputError(
            f"{files} has answers, and not their questions, so {next(iter(live))} can't be asked. "
            "Give the requests too, as --questions FILE."
        )
    shared = sum(len(by) == len(parts) for by in askable.values())
    left = {label: sum(label in by for by in answers.values()) - shared for label in parts}
    left |= dict.fromkeys(live, len(set(listed) - set(known.values())))
    joined = Joined(questions=shared, left_over=left) if len(cast) > 1 else None
    if joined and (any(left.values()) or len(logs) > 1 or not settings.answers):
        notes.insert(0, joined.sentence)

    ids = _ids({key: questions[key] for key in askable})
    sources = {
        label: SavedSource(
            label,
            {ids[key]: [*map(_final, by[label])] for key, by in askable.items() if label in by},
            part.spec,
            part.log.knows_ends,
        )
        for label, part in parts.items()
    }
    asked = [replace(questions[key], id=ids[key], number=n) for n, key in enumerate(askable)]
    noises = {noise for log in logs for noise in log.noises or [""]}
    coupled = len(noises) == 1 and "" not in noises and not live
    counts = [len(each) for by in askable.values() for each in by.values()]
    # A coupled run asks some questions once more, only to show the sampling noise.
    samples = min(settings.samples or (min(counts) if coupled else max(counts)), max(counts))
    inputs = Inputs(
        asked, notes, sources, samples, coupled, order=list(cast), live=live, joined=joined
    )
    return inherited(inputs, parts, settings) if live else inputs


def _remarks(parts: Mapping[str, Part], settings: Settings, repeats: int) -> list[str]:
    """Notes on how the files were taken. Raises if they can't show a trait that was asked for."""
    notes = []
    if repeats:
        notes.append(
            f"Ids with the same text as an earlier one: {repeats}. Their answers count as further "
            "answers to that question."
        )
    for label, (log, model, _) in parts.items():
        if not log.knows_ends and CUT_OFF in settings.named_traits:
            raise InputError(
                f"{log.path} does not say which answers were cut off, so {CUT_OFF} can't be "
                "tested. Add a column `cut_off` or `finish_reason`."
            )
        if (days := sorted(log.days[model])) and len(parts) <= 2:
            span = " to ".join(dict.fromkeys([days[0], days[-1]]))
            notes.append(f"The saved answers of {label} are from {span}.")
    logs = [part.log for part in parts.values()]
    named = len(settings.models) == 2 or logs[0] is not logs[-1] or logs[0].in_order
    if settings.study == "compare" and not named:
        a, b = parts
        notes.append(f"{a} comes first by the alphabet. To swap the two, name them: {b}, then {a}.")
    return notes


def check_comparable(inputs: Inputs, settings: Settings) -> None:
    """Raise unless the saved sources have the answers that a study of distances needs."""
    sources = list(inputs.saved.values())
    path = settings.named("answers") or " and ".join(dict.fromkeys(s.name for s in settings.saved))
    shared = sum(all(source.can_answer(q) for source in sources) for q in inputs.questions)
    if settings.study == "compare" and shared < 2:
        each = (f"{s.label} {sum(map(s.can_answer, inputs.questions)):,}" for s in sources)
        raise InputError(
            f"{' and '.join(inputs.saved)} {'both ' * (len(sources) > 1)}answered {shared} of the "
            f"questions in {path} ({', '.join(each)}). It takes two or more: check that their ids "
            "or their texts agree, and that their answers are not blank."
        )
    for source in sources:
        if not any(map(source.can_answer, inputs.questions)):
            raise InputError(f"{source.label} has no usable answer in {path}. Remove its rows.")


def _listed(sheet: Sheet, listed: Sequence[Question]) -> dict[str, Question]:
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


def _question(
    saved: Question, listed: Question | None, files: str, settings: Settings, prompt: Prompting
) -> Question:
    """What the answers' files and `--questions` say of one question. Raises if it takes more."""
    name, gold, question = (saved.id or saved.text)[:40], saved.gold, saved
    if listed and saved.is_plain:
        is_bare = _squeezed(saved.text) in ("", _squeezed(listed.text))
        is_read = settings.study == "winrate" or bool(settings.live) or not saved.text
        question = saved.worded_as(listed)
        question = replace(question, text=prompt(listed) if is_bare and is_read else saved.text)
    if settings.study == "winrate" and not question.is_known:
        raise InputError(
            f"The judge needs the text of the question {name!r}. Add a column `question` to "
            f"{files}, or give --questions FILE with the same ids."
        )
    gold = final_gold(gold or "")
    if settings.study == "score" and gold and listed and mark(listed, Answer(gold)) is False:
        raise InputError(f"The two files give {name!r} different golds. Check their ids.")
    known = listed or Question()
    return replace(
        question,
        choices=known.choices,
        gold=known.gold or gold or None,
        topic=saved.topic or known.topic,
    )


def _with_golds(
    answers: Answers, questions: Mapping[str, Question], files: str, notes: list[str]
) -> Answers:
    """The answers that can be marked. A note counts the other questions."""
    lacking = [questions[key] for key in answers if not questions[key].gold]
    if not lacking:
        return answers
    name = (lacking[0].id or lacking[0].text)[:40]
    if len(lacking) == len(answers):
        raise InputError(
            f"{files} has no gold answer for the question {name!r}. Add a column `gold`, or give "
            "--questions FILE with the same ids."
        )
    notes.append(
        f"Warning: {len(lacking):,} of the {len(answers):,} questions have no gold answer, and are "
        f"left out. The first is {name!r}."
    )
    return {key: by for key, by in answers.items() if questions[key].gold}


def _merged(answers: Answers, questions: Mapping[str, Question]) -> Answers:
    """Join the answers of ids with one wording, which could otherwise confirm each other."""
    firsts: dict[str, str] = {}
    merged: dict[str, dict[str, list[Answer]]] = defaultdict(lambda: defaultdict(list))
    for key, by_model in answers.items():
        first = firsts.setdefault(wording(questions[key]) or key, key)
        for model, samples in by_model.items():
            merged[first][model] += samples
    # A text that every id has is an instruction, such as "Summarise this", and not the question.
    return merged if len(merged) > 1 else answers


def _ids(questions: Mapping[str, Question]) -> dict[str, str]:
    """Each question's own id, or else a number that none has."""
    taken, ids = Counter(question.id for question in questions.values()), {}
    for number, (key, question) in enumerate(questions.items(), 1):
        id = question.id if question.id.split() != question.text.split() else ""
        if not id or taken[id] > 1:
            id = f"q{number}" + "+" * taken[f"q{number}"]
        ids[key] = id
    return ids


def _final(answer: Answer) -> Answer:
    if answer.text == "$ERROR$":  # What FastChat and Arena-Hard save for a call that failed.
        return Answer(unanswered="error")
    return final_answer(replace(answer, text=answer.text.strip()))


def _squeezed(text: str) -> str:
    return " ".join(text.split())
