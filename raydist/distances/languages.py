"""Choosing for each question the models that can read its answers, and saying what was chosen."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from itertools import chain, repeat

from raydist.cases import Pair
from raydist.distances import DEFAULTS, MULTILINGUAL, DistanceSpec
from raydist.distances.encoders import Encoders, can_read
from raydist.errors import InputError, RunError
from raydist.models.checkpoint import Checkpoint, find_checkpoint
from raydist.results.common import Measure
from raydist.texts.language import language_of
from raydist.texts.markdown import prose
from raydist.texts.scripts import differences, foreign_words, script_of

_OPTIONS = {"embedder": "--embedder", "nli": "--nli"}
_SCRIPTS = {"CJK": "Chinese or Japanese", "HANGUL": "Korean"}
_SURE = 100  # Characters, from which one text's language is enough.
_WORTH_IT = 0.1  # Of the questions, for topics.

_language_of = lru_cache(maxsize=5000)(language_of)


class Languages:
    """A default model gives way to a multilingual one. One that the user named never does.

    The choice rests on all of a question's answers, whoever gave them, so it favours no model. The
    questions with English answers keep their figures, whatever the others are in.
    """

    def __init__(self, spec: DistanceSpec) -> None:
        self._spec, self._questions, self._switched = spec, 0, 0
        self._texts, self._code, self._unread = 0, 0, Counter[tuple[str, Checkpoint, str]]()
        self._waiting: dict[tuple[str, Checkpoint, str], list[str]] = defaultdict(list)
        self._verdicts: dict[tuple[str, Checkpoint, str], bool] = {}

    def choose(
        self, question: str, texts: Mapping[str, list[str]], pairs: Sequence[Pair]
    ) -> Iterable[tuple[Pair, Encoders | None]]:
        """The models for each pair, from each source's texts."""
        own = self._spec.encoders
        if own.nli or (any(own) and any(map(foreign_words, chain(*texts.values())))):
            return [((a, b), self.encoders_for(question, texts[a] + texts[b])) for a, b in pairs]
        self._questions += len(pairs)
        self._texts += sum(len(texts[a]) + len(texts[b]) for a, b in pairs)
        return zip(pairs, repeat(None))

    def encoders_for(self, question: str, texts: Sequence[str]) -> Encoders | None:
        """None where the study's own will do."""
        own = self._spec.encoders
        self._questions += 1
        self._texts += len(texts)
        self._code += (
            sum(2 * len(prose(t).split()) < len(t.split()) for t in texts) if own.nli else 0
        )
        said = differences(texts) if any(map(foreign_words, texts)) else texts
        scripts = [(script, text) for text in said if (script := script_of(text))]
        # English beside Thai is far apart for any embedder, but an NLI model must read both.
        is_foreign = len(scripts) > 1 or bool(own.nli and (scripts or _is_other(question, texts)))
        used = Encoders(*map(_multilingual, _OPTIONS, own)) if is_foreign else own
        self._switched += used != own
        for role, model in zip(_OPTIONS, used, strict=False):
            if model and model.location != DEFAULTS[role]:
                for script, text in scripts:
                    self._waiting[role, model, script].append(text)
        return None if used == own else used

    def check(self) -> None:
        """Raise if a model can't read most of the texts so far."""
        while self._waiting:
            use, texts = self._waiting.popitem()
            if use not in self._verdicts:
                self._verdicts[use] = can_read(*use[1:], texts)
            self._unread[use] += 0 if self._verdicts[use] else len(texts)
        for role in _OPTIONS:
            unread = {use: count for use, count in self._unread.items() if use[0] == role}
            if 2 * sum(unread.values()) > self._texts:
                raise _refusal(*max(unread, key=unread.__getitem__), "answers")

    @property
    def has_switched(self) -> bool:
        """Whether a multilingual model has stood in for a default one."""
        return bool(self._switched)

    def measure(self, planned: Measure) -> Measure:
        """The study's measure, with the models that read most of its questions."""
        if 2 * self._switched <= self._questions:
            return planned
        return planned.model_copy(update=self._replacements)

    @property
    def notes(self) -> list[str]:
        said = [
            f"Warning: {model.location} can't read {count:,} answers in {_named(script)}, so "
            f"their distances mean little. Give {_OPTIONS[role]} a model that can."
            for (role, model, script), count in self._unread.items()
            if count
        ]
        if self._code > self._texts / 100:
            said.append(
                f"{self._code / self._texts:.0%} of the answers are mostly code, in which no "
                "conflict is looked for. --distance lexical reads it."
            )
        if self._switched:
            share = self._switched / self._questions
            which = "The answers" if share == 1 else f"Some answers ({self._switched:,} pairs)"
            said.append(
                f"{which} are not in English, so they were measured with the multilingual "
                f"{' and '.join(self._replacements.values())}."
            )
        return said

    @property
    def _replacements(self) -> dict[str, str]:
        own = zip(_OPTIONS, self._spec.encoders, strict=False)
        return {role: MULTILINGUAL[role] for role, m in own if m and m.location == DEFAULTS[role]}


def embedder_for_topics(name: str, questions: Sequence[str]) -> tuple[Checkpoint, list[str]]:
    """One embedder for all of the questions, and a note if it is not the one that was named."""
    sample, by_script = questions[:: 1 + len(questions) // 2000], defaultdict(list)
    for text in sample:
        if script := script_of(text[:500]):
            by_script[script].append(text[:500])
    model = find_checkpoint(name, None)
    if name != DEFAULTS["embedder"]:
        unread = {s: len(texts) for s, texts in by_script.items() if not can_read(model, s, texts)}
        if 2 * sum(unread.values()) > len(sample):
            raise _refusal("embedder", model, max(unread, key=unread.__getitem__), "questions")
    elif sum(map(len, by_script.values())) >= _WORTH_IT * len(sample):
        model = _found(MULTILINGUAL["embedder"])
        return model, [f"The questions' topics were found with the multilingual {model.location}."]
    return model, []


def multilingual(embedder: Checkpoint) -> Checkpoint:
    """What stands in for the default embedder outside English. Any other stands for itself."""
    return _multilingual("embedder", embedder) or embedder


def _is_other(question: str, texts: Sequence[str]) -> bool:
    """Whether they are in another language of the Latin script. One short text may be misjudged."""
    others = [text for text in {question, *texts} if _language_of(text) not in (None, "en")]
    is_english = any(_language_of(text) == "en" for text in texts)
    sure = len(others) > 1 or any(len(text) >= _SURE for text in others if text != question)
    return sure or (question in others and not is_english)


def _multilingual(role: str, own: Checkpoint | None) -> Checkpoint | None:
    return _found(MULTILINGUAL[role]) if own and own.location == DEFAULTS[role] else own


@cache
def _found(name: str) -> Checkpoint:
    try:
        return find_checkpoint(name, None)
    except (InputError, RunError) as error:
        raise type(error)(f"Texts that are not in English need {name}. {error}") from None


def _named(script: str) -> str:
    return _SCRIPTS.get(script, f"the {script.title()} script")


def _refusal(role: str, model: Checkpoint, script: str, what: str) -> InputError:
    option = _OPTIONS[role]
    fix = f"Give {option} a model that can, or use --distance lexical"
    if model.location != MULTILINGUAL[role]:
        fix = f"Leave out {option}, and {MULTILINGUAL[role]} will be used"
    return InputError(
        f"{model.location} can't read most of the {what}, which are in {_named(script)}. {fix}. "
        "With this run's folder as --out, no answer is lost."
    )
