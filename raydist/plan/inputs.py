"""`Inputs`: the cases, the saved answers and the topics that a study's options name."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

from raydist.cases import Case, Episode
from raydist.dialogue import FAILED, Answer, Question, updated
from raydist.errors import InputError, suggest
from raydist.grading.marking import mark
from raydist.grading.prompts import shown
from raydist.models.checkpoint import Checkpoint
from raydist.models.engine import final_answer
from raydist.models.spec import labels_for
from raydist.plan.marks import with_checked_marks
from raydist.plan.sampling import first_day, inherited_sampling
from raydist.plan.sources import SavedSource
from raydist.questions.pool import Picks, shuffled
from raydist.readers.gold import accepted_answers
from raydist.readers.layout import Reading
from raydist.readers.participants import (
    Participant,
    Participants,
    SavedModel,
    check_number,
    from_answer_files,
    from_saved_models,
)
from raydist.readers.questions import read_case_files, read_cases
from raydist.readers.replies import FAILURE_MARK
from raydist.readers.saved import Needs, read_saved
from raydist.results.common import Joined
from raydist.settings import Settings, as_terms
from raydist.topics import TopicTree
from raydist.traits import CORRECT


@dataclass(frozen=True)
class Inputs:
    """What a study's files hold."""

    cases: Sequence[Case] = ()
    notes: Sequence[str] = ()
    saved: Mapping[str, SavedSource] = field(default_factory=dict)
    samples: int = 1
    """The most saved answers that count for a case."""
    coupled: bool = False
    """The saved answers are known to have shared their sampling noise."""
    tree: TopicTree = field(default_factory=lambda: TopicTree(()))
    labels: Sequence[str] = ()
    """With saved answers: the labels of all of the study's models, saved or live, in order."""
    is_order_in_doubt: bool = False
    """Two saved models are in alphabetical order, and their file has them the other way."""
    joined: Joined | None = None
    sampling: Mapping[str, Any] = field(default_factory=dict)
    """The settings that live models take from the saved answers beside them."""
    day: str | None = None
    """The first day on which the saved answers were made, if they say."""
    picks: Picks | None = None
    clusterer: Checkpoint | None = None
    """The embedder for `--topics auto`, whose tree is made once the run's folder is open."""
    is_replay: bool = False
    """A live model stands beside a log whose episodes are more than answers to their cases."""
    better_join: str = ""
    """Says which `--join` would pair far more cases, if any would."""

    @property
    def questions(self) -> list[Question]:
        return [case.question for case in self.cases]

    def with_cases(self, cases: Sequence[Case]) -> Self:
        """The inputs with just these cases, numbered again in the same order."""
        old = sorted(case.question.number for case in cases)
        new = {number: place for place, number in enumerate(old)}
        return replace(self, cases=[c.with_question(number=new[c.question.number]) for c in cases])


def read_inputs(settings: Settings, prompt: Callable[[Question], str] = shown) -> Inputs:
    """A study's cases and saved answers. `prompt` words a listed question for a live model."""
    if settings.has_saved:
        return _saved_inputs(settings, prompt if settings.live else shown)
    cases, notes = _listed_cases(settings)
    # Saved answers are in the order of their ids, and the same answers must give the same figures.
    numbers = {id: number for number, id in enumerate(sorted(case.question.id for case in cases))}
    asked = [c.with_question(text=prompt(c.question), number=numbers[c.question.id]) for c in cases]
    return Inputs(asked, notes)


def sampled(inputs: Inputs, most: int | None, seed: int) -> Inputs:
    """The inputs cut down to `--max-questions` at random, unless a search is to pick."""
    if inputs.picks or not most or len(inputs.cases) <= most:
        return inputs
    note = f"Of the {len(inputs.cases):,} questions, a random {most:,} were used."
    by_id = {case.question.id: case for case in inputs.cases}
    inputs = inputs.with_cases([by_id[q.id] for q in shuffled(inputs.questions, seed)[:most]])
    return replace(inputs, notes=[*inputs.notes, note])


def with_segments(inputs: Inputs, columns: Sequence[str]) -> Inputs:
    """The inputs, with each column of `--by` among the cases' own. Raises if none has one.

    A column of saved rows counts where every model's rows agree. Otherwise an answer could decide
    its case's segment, and the tests would no longer hold.
    """
    if not columns:
        return inputs
    cases = []
    for case in inputs.cases:
        sources = inputs.saved.values() if len(inputs.saved) > 1 else ()
        episodes = (each for source in sources for each in source.episodes(case.question))
        first, *rest = [each.columns for each in episodes if each.rows] or [{}]
        agreed = {n: cell for n, cell in first.items() if all(r.get(n) == cell for r in rest)}
        cases.append(replace(case, columns={**agreed, **case.columns}))
    known = dict.fromkeys(name for case in cases for name, cell in case.columns.items() if cell)
    if unknown := [name for name in columns if name not in known]:
        hint = suggest(unknown[0], known) if known else "Add it to the questions or the answers."
        raise InputError(
            f"--by {unknown[0]} names no column of your own that describes a case. {hint}"
        )
    return replace(inputs, cases=cases)


def check_comparable(inputs: Inputs, files: str, *, as_a_pair: bool) -> None:
    """Raise unless the saved sources, from `files`, have the answers that distances need."""
    sources, questions = list(inputs.saved.values()), inputs.questions
    shared = sum(all(source.can_answer(q) for source in sources) for q in questions)
    if as_a_pair and shared < 2:
        who = " and ".join(inputs.saved) + (" both" if len(sources) > 1 else "")
        counts = {source.label: sum(map(source.can_answer, questions)) for source in sources}
        each = ", ".join(f"{label} {count:,}" for label, count in counts.items())
        fix = inputs.better_join or (
            "Check that their ids or their texts agree. If they are a random split of traffic, "
            "give --unpaired."
        )
        if min(counts.values()) < 2:
            fix = "Add more conversations, and check that the answers are not blank."
        raise InputError(
            f"{who} answered {shared} of the questions in {files} ({each}). It takes two or more. "
            f"{fix}"
        )
    for source in sources:
        if not any(map(source.can_answer, questions)):
            raise InputError(
                f"{source.label} has no usable answer in {files}. Get its answers, or leave it out."
            )


def _listed_cases(settings: Settings) -> tuple[list[Case], list[str]]:
    """The cases of `--questions`, with notes. The options for tables go to any saved answers."""
    frames, gold_as = settings.objects.frames, settings.gold_as
    reading = Reading(frames=frames) if settings.has_saved else settings.readings[0]

    read_file = partial(read_cases, is_asked=bool(settings.live))

    def read(file: str) -> tuple[list[Case], list[str]]:
        try:
            return read_file(file, reading, gold_as, with_gold=settings.takes("gold_as"))
        except InputError as error:
            if settings.study != "compare" or gold_as:
                raise
            # A comparison marks answers if it can, but it needs no golds.
            found, said = read_file(file, reading, with_gold=False)
            return found, [*said, f"The golds were not used. {error}"]

    cases, notes = read_case_files(as_terms(settings.questions or ()), read)
    lacking = [case.question.id for case in cases if not case.question.gold]
    if settings.study == "score" and lacking:
        raise InputError(
            f"{len(lacking)} of the {len(cases)} questions in {settings.named('questions')} have "
            f"no gold answer, the first being {lacking[0]!r}. Add them, give --column gold=NAME, "
            "or use winrate."
        )
    return cases, notes


def _saved_inputs(settings: Settings, prompt: Callable[[Question], str]) -> Inputs:
    specs = {SavedModel(spec.name, spec.model, spec.label): spec for spec in settings.saved}
    participants = _participants(settings)
    saved = {label: each for label, each in participants.items() if each}
    listed, notes = _listed_cases(settings)
    fits_gold = _fits_gold if settings.study == "score" else None
    measures, is_judged = settings.takes("distance"), settings.study == "winrate"
    # In a ranking, a live model could follow only one of the logs.
    is_whole = measures and (settings.study == "compare" or not settings.live)
    needs = Needs(
        prompt, measures, is_judged, fits_gold, is_whole, settings.join, settings.unpaired
    )
    found = read_saved(participants, listed, settings.named("questions"), needs)
    if settings.study in ("score", "compare"):
        needs_marks = settings.study == "score" or CORRECT in settings.named_traits
        found = with_checked_marks(found, has_live=bool(settings.live), needs_marks=needs_marks)
    notes = found.notes + notes + _remarks(saved, settings)
    logs = {id(each.log): each.log for each in saved.values()}.values()
    joined = found.joined
    if joined and (any(joined.left_over.values()) or len(logs) > 1 or not settings.answers):
        notes.insert(0, joined.sentence)
    if settings.unpaired and not all(case.question.is_known for case in found.cases):
        raise InputError(
            "--unpaired must see the prompts, to check that both sides got the same kind. Add a "
            "column `question` or `messages` to the answers."
        )
    notes += [f"Warning: {found.better_join}"] if found.better_join else []

    knows_calls = {id(log): log.knows_calls for log in logs}
    for label, (log, *_) in saved.items():
        episodes = (each for own in found.episodes[label].values() for each in own)
        knows_calls[id(log)] |= any(step.calls for each in episodes for step in each.steps)
    sources = {
        label: SavedSource(
            label,
            {id: [*map(final_episode, own)] for id, own in found.episodes[label].items()},
            specs[each.given_as] if each.given_as else None,
            each.log.knows_ends,
            knows_calls[id(each.log)],
            found.rows[label],
            found.left_out[label],
            each.log.scores,
            each.log.is_wide,
            each.log.unread_costs,
            each.log.unread_tools,
        )
        for label, each in saved.items()
    }
    beyond_the_case = (each.places for source in sources.values() for each in source.all_episodes)
    if is_replay := bool(settings.live) and is_whole and any(beyond_the_case):
        sources = {label: _first_samples(each, settings.samples) for label, each in sources.items()}
    noises = {noise for log in logs for noise in log.noises or [""]}
    coupled = len(noises) == 1 and "" not in noises and not settings.live
    counts = [len(episodes) for own in found.episodes.values() for episodes in own.values()]
    # A coupled run asks some questions once more, only to show the sampling noise.
    samples = min(settings.samples or (min(counts) if coupled else max(counts)), max(counts))
    sampling, said = inherited_sampling(saved, settings) if settings.live else ({}, [])
    return Inputs(
        found.cases,
        notes + said,
        sources,
        samples,
        coupled,
        labels=list(participants),
        is_order_in_doubt=_is_order_in_doubt(saved, settings),
        joined=joined,
        sampling=sampling,
        day=first_day(saved) if settings.live else None,
        is_replay=is_replay,
        better_join=found.better_join,
    )


def _first_samples(source: SavedSource, most: int | None) -> SavedSource:
    """The source with so many episodes of each case at most, and none that its file lacks."""
    held = {id: [each for each in own if each.rows] or own for id, own in source.by_case.items()}
    beyond = sum(each.rows for own in held.values() for each in own[most or len(own) :])
    left_out = Counter(source.left_out) + Counter(beyond_samples=beyond)
    return replace(source, by_case={id: own[:most] for id, own in held.items()}, left_out=left_out)


def _participants(settings: Settings) -> Participants:
    reading = settings.readings[0]
    if settings.answers:
        names = [model.name for model in settings.models]
        found = from_answer_files(as_terms(settings.answers), names, reading)
    else:
        live = iter(labels_for(settings.live))
        given = [
            SavedModel(spec.name, spec.model, spec.label) if spec.kind.saved else next(live)
            for spec in settings.models
        ]
        found = from_saved_models(given, reading)
    check_number(found, settings.study)
    return found


def _remarks(saved: Mapping[str, Participant], settings: Settings) -> list[str]:
    """Notes on how the files were taken."""
    notes = []
    for label, (log, model, _) in saved.items():
        if (days := sorted(log.days[model])) and len(saved) <= 2:
            span = " to ".join(dict.fromkeys([days[0], days[-1]]))
            notes.append(f"The saved answers of {label} are from {span}.")
    if _is_by_the_alphabet(saved, settings):
        a, b = saved
        notes.append(
            f"Warning: {a} comes first by the alphabet. If {b} is the older, name it first."
        )
    return notes


def _is_by_the_alphabet(saved: Mapping[str, Participant], settings: Settings) -> bool:
    logs = [each.log for each in saved.values()]
    is_ordered = len(settings.models) == 2 or logs[0] is not logs[-1] or logs[0].in_order
    return settings.study == "compare" and not is_ordered


def _is_order_in_doubt(saved: Mapping[str, Participant], settings: Settings) -> bool:
    log, first, _ = next(iter(saved.values()))
    return _is_by_the_alphabet(saved, settings) and log.entries[0].model != first


def _fits_gold(question: Question, gold: str) -> bool:
    return any(
        mark(question, Answer(each)) is not False for each in {gold, *accepted_answers(gold)}
    )


def final_episode(episode: Episode) -> Episode:
    """An episode as an engine would give it: without its reasoning, and with its blanks named."""

    def final(step: Answer) -> Answer:
        if step.text == FAILURE_MARK:
            return FAILED
        return final_answer(updated(step, text=step.text.strip()))

    steps = tuple(map(final, episode.steps))
    return episode if steps == episode.steps else replace(episode, steps=steps)
