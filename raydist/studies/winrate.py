"""Whose answers does a judge prefer?"""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import combinations
from math import comb
from pathlib import Path
from typing import Any

from raydist.cluster.progress import Progress
from raydist.cluster.work import Ask, Pair
from raydist.errors import DeadEndError, InputError
from raydist.grading.judging import VERDICTS, judge_prompt, outcome
from raydist.grading.marking import shown
from raydist.models.spec import ModelLike
from raydist.readers.answers import read_answers
from raydist.readers.questions import Question, read_questions
from raydist.readers.verdicts import Verdict, read_verdicts
from raydist.report import evaluation_wording, wording
from raydist.results import Matchup, ModelInfo, Tally, WinRate, WinRates
from raydist.stats.wins import shared_ranks, win_rates
from raydist.store.transcript import Answer, Entry
from raydist.studies.asking import ask_all, convene, installments
from raydist.studies.forecast import Cost, dry_run
from raydist.studies.lab import Lab
from raydist.studies.publishing import folder_for, publish
from raydist.studies.run import run_study
from raydist.studies.saved import Replies, joined, saved_replies
from raydist.studies.settings import WinrateSettings


def winrate(*models: ModelLike, config: str | Path | None = None, **options: Any) -> WinRates:
    """Have `judge=MODEL` compare the answers of `models` to `questions=FILE`, pair by pair.

    The options are those of `raydist winrate`, with underscores. `answers=FILE` takes the place of
    the models, and `verdicts=FILE` that of the judge too. Raises as `compare` does.
    """
    return run_winrate(WinrateSettings.gather(models, config, options), Progress())


def run_winrate(settings: WinrateSettings, progress: Progress) -> WinRates:
    if settings.verdicts:
        return _from_verdicts(settings, Path(settings.verdicts))
    live = len(settings.models) > 1 and settings.questions and not settings.answers
    if not settings.judge or not (live or (settings.answers and not settings.models)):
        raise InputError(
            "winrate takes --judge MODEL, with two or more models and --questions FILE or with "
            "--answers FILE alone. Or give --verdicts FILE."
        )
    texts, saved, blanks, notes = _read(settings)
    entries = [
        Entry(
            key,
            text,
            answers={
                model: [Answer(reply.text, reply.unanswered) for reply in replies]
                for model, replies in saved.get(key, {}).items()
            },
        )
        for key, text in texts.items()
    ]
    panel = convene("winrate", settings, entries if live else (), entries, settings.judge)
    assert panel.judge
    judge, labels, samples = panel.judge, panel.labels or list(blanks), settings.samples or 1
    asked = sum(max(map(len, each.values())) for each in saved.values()) or len(texts) * samples
    total = asked * (len(panel.labels) + 2 * comb(len(labels), 2))

    def method(lab: Lab) -> WinRates:
        unjudged: Counter[Pair] = Counter()

        def verdicts_on(keys: Sequence[str]) -> list[Verdict]:
            lab.stage("Answering", total)
            prompts = [(texts[key], samples) for key in keys]
            replies = ask_all(lab, labels, prompts) if live else [saved[key] for key in keys]
            lab.stage("Judging")
            rounds = [(key, texts[key], found) for key, found in zip(keys, replies, strict=True)]
            return _judged(lab, judge, rounds, unjudged)

        verdicts, used, alpha = judge_until_settled(list(texts), verdicts_on, len(labels), settings)
        tally = lab.tally()
        tally = tally.model_copy(update={"unanswered": blanks | tally.unanswered})
        if not verdicts:
            raise DeadEndError(evaluation_wording.nothing_judged(tally))
        infos = [panel.plan.models[m].info if live else ModelInfo.named(m) for m in labels]
        fields = dict(tally) | {
            "models": infos,
            "judge": panel.plan.models[judge].info,
            "coupled": not panel.obstacle if live else None,
            "notes": notes + wording.tally_notes(tally, {}, panel.obstacle if live else None),
        }
        return _result(verdicts, unjudged, used, len(texts), alpha, fields)

    text = f"{len(texts):,} questions: up to {total:,} generations, the judge's included."
    calls = dict.fromkeys(panel.labels, len(texts) * samples)
    calls[judge] = total - sum(calls.values())
    cost = Cost(text, calls, obstacle=panel.obstacle, judge=judge, judged=entries)
    return run_study(
        WinRates, method, settings, panel.plan, progress, cost, () if live else entries
    )


def _judged(
    lab: Lab, judge: str, rounds: Sequence[tuple[str, str, Replies]], unjudged: Counter[Pair]
) -> list[Verdict]:
    """Each sample meets the one that shared its noise. Identical answers tie with no call."""
    verdicts, open_cases = [], []
    for key, text, replies in rounds:
        for a, b in combinations(replies, 2):
            for first, second in zip(replies[a], replies[b], strict=False):
                if first.unanswered or second.unanswered:
                    unjudged[a, b] += 1
                elif first.text == second.text:
                    verdicts.append(Verdict(key, a, b, 0))
                else:
                    open_cases.append((key, a, b, text, (first.text, second.text)))
    asks = [
        Ask(judge, judge_prompt(text, *order), 0, choices=VERDICTS)
        for *_, text, answers in open_cases
        for order in (answers, answers[::-1])
    ]
    rulings = iter(lab.answer(asks))
    for key, a, b, _, answers in open_cases:
        if (found := outcome(next(rulings), next(rulings), answers)) is None:
            unjudged[a, b] += 1
        else:
            verdicts.append(Verdict(key, a, b, found))
    return verdicts


def judge_until_settled(
    keys: Sequence[str],
    verdicts_on: Callable[[Sequence[str]], list[Verdict]],
    models: int,
    settings: WinrateSettings,
) -> tuple[list[Verdict], int, float]:
    """The verdicts, the questions used, and the error rate that holds despite the looks."""
    parts, alpha = installments(keys, settings)
    verdicts: list[Verdict] = []
    used = 0
    for part in parts:
        verdicts, used = verdicts + verdicts_on(part), used + len(part)
        if len(set(shared_ranks(win_rates(verdicts, alpha / models)).values())) == models:
            break
    return verdicts, used, alpha


def _result(
    verdicts: Sequence[Verdict],
    unjudged: Counter[Pair],
    used: int,
    available: int,
    alpha: float,
    fields: dict[str, Any],
) -> WinRates:
    rates = win_rates(verdicts, alpha)
    ranks, counts = shared_ranks(rates), Counter[tuple[str, str, int]]()
    for _, a, b, found in verdicts:
        counts.update([(a, b, found), (b, a, -found)])
    pairs = [
        Matchup(
            a=a,
            b=b,
            wins=counts[a, b, 1],
            ties=counts[a, b, 0],
            losses=counts[a, b, -1],
            unjudged=unjudged[a, b],
        )
        for a, b in combinations([model.label for model in fields["models"]], 2)
    ]
    result = WinRates(
        **fields,
        summary="",
        questions=used,
        stopped_early=used < available,
        ranking=[
            WinRate(model=model, win_rate=rates[model], rank=ranks[model])
            for model in sorted(rates, key=lambda model: (ranks[model], -rates[model].mean))
        ],
        pairs=[pair for pair in pairs if pair.wins + pair.ties + pair.losses + pair.unjudged],
    )
    notes = evaluation_wording.winrate_notes(result, available, alpha) + result.notes
    return result.model_copy(update={"summary": evaluation_wording.wins(result), "notes": notes})


def _read(
    settings: WinrateSettings,
) -> tuple[dict[str, str], dict[str, Replies], dict[str, dict[str, int]], list[str]]:
    """Each question's text; and, from saved answers, the replies and the blanks; and notes."""
    listed, notes = list[Question](), list[str]()
    if settings.questions:
        path = Path(settings.questions)
        listed, notes = read_questions(path, settings.question_reading, settings.gold_as)
    if not settings.answers:
        return {question.id: shown(question) for question in listed}, {}, {}, notes
    saved = read_answers(Path(settings.answers), settings.reading)
    texts = saved.texts | {key: shown(q) for key, q in joined(saved, listed).items()}
    if lacking := [key for key in saved.answers if key not in texts]:
        raise InputError(
            f"The judge needs the text of the question {lacking[0][:40]!r}. Add a column "
            f"`question` to {settings.answers}, or give --questions FILE with the same ids."
        )
    return {key: texts[key] for key in saved.answers}, *saved_replies(saved), notes + saved.notes


def _from_verdicts(settings: WinrateSettings, path: Path) -> WinRates:
    if settings.models or settings.judge or settings.answers:
        raise InputError("--verdicts takes the place of the models, --answers and --judge.")
    given, notes = read_verdicts(path, settings.reading)
    if settings.dry_run:
        return dry_run(WinRates, settings)
    by_question: dict[str, list[Verdict]] = defaultdict(list)
    for verdict in given:
        by_question[verdict.question].append(verdict)
    labels = sorted({model for verdict in given for model in (verdict.a, verdict.b)})
    verdicts, used, alpha = judge_until_settled(
        sorted(by_question),
        lambda keys: [v for k in keys for v in by_question[k]],
        len(labels),
        settings,
    )
    fields = dict(Tally(unanswered={label: {} for label in labels})) | {
        "models": list(map(ModelInfo.named, labels)),
        "judge": None,
        "coupled": None,
        "notes": notes,
    }
    with (folder := folder_for("winrate", settings, path.stem)).claim():
        return publish(
            _result(verdicts, Counter(), used, len(by_question), alpha, fields), folder, settings
        )
