"""The recipe of every key under which a run stores its work, and of the seeds that enter them.

Users pay for what is stored, so these recipes are part of the released format. Each names its
fields one by one: a field that is added to a class moves no key. A new ingredient may join a recipe
only where it is set, so that all that lacks it keeps its key. `tests/stored/test_keys.py` holds a
literal digest for each.

Distances and results are derived, and cost no model call. Their keys take the revision of the
method that made them, so that a corrected method is never served what the old one stored. The keys
of models, questions, answers and searches take no revision.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from raydist.dialogue import Question
    from raydist.distances import DistanceSpec
    from raydist.distances.estimators import Scoring
    from raydist.models.engine import Request, Sampling
    from raydist.models.spec import ModelSpec
    from raydist.questions.writer import Writer
    from raydist.topics import TopicTree


def digest(*parts: object) -> str:
    """A 128-bit hash of JSON-like values, in hex. It is the same in every process."""
    text = json.dumps(parts, sort_keys=True, separators=(",", ":"))
    return hashlib.blake2b(text.encode(), digest_size=16).hexdigest()


def seed_of(*parts: object) -> int:
    """A 63-bit seed that is a pure function of `parts`."""
    return int(digest(*parts)[:16], 16) >> 1


# Models


def local_model(spec: "ModelSpec", revision: str, adapter_revision: str | None) -> str:
    """The identity of a model that runs here: its weights, and how they are loaded."""
    arguments = [spec.engine_args] if spec.engine_args else []
    return digest(spec.engine, revision, spec.quant, spec.dtype, adapter_revision, *arguments)


def remote_model(spec: "ModelSpec") -> str:
    """The identity of a model behind an API: its address, its name, and what is added to a body."""
    body = [spec.body] if spec.extra_body else []
    return digest(spec.engine, (spec.base_url or "").rstrip("/"), spec.name, *body)


def headed_model(identity: str, headers: Mapping[str, object]) -> str:
    """Only where a study has one API model under several sets of headers, which may route it."""
    return digest(identity, "headers", headers)


def configured_model(identity: str, spec: "ModelSpec") -> str:
    """The identity of a model with its own settings, which go with each request."""
    own = [spec.max_tokens, spec.template_args]
    return digest(identity, own) if any(own) else identity


def api_name(spec: "ModelSpec") -> str:
    """An API model wherever it is served, for its sampling noise."""
    return configured_model(digest(spec.name, spec.body) if spec.extra_body else spec.name, spec)


def probe(identity: str, asking: int) -> str:
    """Marks a model that has had its first question."""
    return f"probe-{identity}-{asking}"


def prompted_model(identity: str, system: str | None) -> str:
    """The identity of a model under a system prompt."""
    return digest(identity, system)


def function_model(fingerprint: str, label: str) -> str:
    """The identity of a function. Two that look alike may still hold other state."""
    return digest("function", fingerprint, label)


def function_call(label: str, number: int) -> str:
    """One study's use of a function."""
    return f"function-{digest(label)}-{number}"


SHARED_STREAM, JUDGE_STREAM, NAMER_STREAM = "shared", "judge", "namer"
PROPOSER_STREAM, MARKER_STREAM = "proposer", "marker"


def own_stream(name: str, system: str | None, copy: int) -> str:
    """The sampling noise of a model that shares none. `copy` tells apart its uses in one study."""
    return f"{prompted_model(name, system)}-{copy}"


# Questions


def writer_series(writer: "Writer") -> str:
    """All that decides a writer's questions, apart from their topics."""
    t, model = writer.template, writer.model
    template = [t.prompt, t.examples, t.closing, t.mention, t.whole]
    return digest(model.configured, model.spec.system, template, writer.seed, writer.max_tokens)


def question(series: str, question: "Question", topic_names: Sequence[str]) -> str:
    """A written question, by its writer's series and its place in the study. Not by its text."""
    return digest(series, _place(question), topic_names)


def draft(question_key: str, attempt: int) -> str:
    """One attempt at writing a question, which is paid for even if it is then rejected."""
    return f"{question_key}-{attempt}"


def draft_seed(seed: int, question: "Question", attempt: int) -> int:
    return seed_of("write", seed, _place(question), attempt)


def _place(question: "Question") -> list[object]:
    return [question.topics, question.purpose, question.number]


# Answers


def answer_seed(seed: int, stream: str, question: "Question", sample: int) -> int:
    """The seed of an answer's sampling noise. Models on one stream get the same."""
    return seed_of(seed, stream, _content(question), sample)


def answer(identity: str, request: "Request", asking: int = 0) -> str:
    """An answer belongs to a model and a request, and to no pair, label or study.

    Each `--fresh` is another `asking`.
    """
    sampling = _sampling(request.sampling)
    key = digest(identity, request.system, _content(request.question), sampling, request.seed)
    key = digest(key, "template", request.template_args) if request.template_args else key
    key = digest(key, request.follow) if request.traced else key
    return digest(key, "asking", asking) if asking else key


def asking(number: int, *, ended: bool = False) -> str:
    """Marks the start or the end of a `--fresh`."""
    return f"asking-{number}{'-ended' * ended}"


UNDATED = "undated"
"""The last day from which an answer that has no date can be."""

TEMPLATE_DAY = "template-day"
"""The day that a run's chat templates take for today. It is one for all of a folder's answers."""


def _content(question: "Question") -> object:
    """What a model is sent: the text alone, unless there is more."""
    if question.is_plain:
        return question.text
    turns = [
        [role, content, json.loads(extra)] if extra else [role, content]
        for role, content, extra in question.messages
    ]
    return [turns, json.loads(question.options)] if question.options else turns


def wording(question: "Question") -> str:
    """Equal for questions that differ only in their spacing. It joins files and orders a pool."""
    if question.is_plain:
        return " ".join(question.text.split())
    turns = [
        [role, content.split(), json.loads(extra or "{}")]
        for role, content, extra in question.messages
    ]
    return digest(turns, json.loads(question.options or "{}"))


def _sampling(sampling: "Sampling") -> list[object]:
    return [sampling.temperature, sampling.top_p, sampling.max_tokens]


# Searches


def search(
    tree: "TopicTree",
    series: str,
    strategy: str,
    k: int,
    budget: int,
    spec: "DistanceSpec",
    sampling: "Sampling",
    scoring: "Scoring",
) -> str:
    """All that decides a search, apart from its models.

    The distance's revision is left out. A search only nominates, so its stored rounds stay valid,
    and replaying them saves paying for other questions.
    """
    topics = digest(_nodes(tree), [len(group) for group in tree.groups])
    measure = [_distance(spec), _sampling(sampling), _scoring(scoring)]
    return digest(topics, series, [strategy, k, budget], measure)


def pool_search(
    tree: "TopicTree", questions: Iterable["Question"], method: Sequence[object]
) -> str:
    """A search among the user's own questions, apart from its models."""
    shape = [[node.id, node.parent] for node in tree.nodes]
    return digest(shape, [[_content(q), q.topics] for q in questions], method)


def clusters(texts: Sequence[str], embedder_revision: str) -> str:
    """The tree of `--topics auto`. It is stored, since another machine might round differently."""
    return digest("clusters", texts, embedder_revision)


def pair_search(search_key: str, top: int, sides: Iterable[tuple[str, str | None, str]]) -> str:
    """One pair's search. Each side is a model's identity, its system prompt and its stream."""
    return digest(search_key, top, sorted(digest(*side) for side in sides))


def trait_search(pair_key: str, trait: str, sides: Iterable[tuple[str, str | None, str]]) -> str:
    """A pair's search for a trait, given by its name or as NAME=REGEX. Here the order counts."""
    return digest(pair_key, trait, [digest(*side) for side in sides])


def pooled_search(pair_keys: Iterable[str]) -> str:
    return digest(sorted(pair_keys))


def search_round(search_key: str, evaluations_before: int) -> str:
    return f"{search_key}-{evaluations_before}"


def cell(pair_key: str, confirm: int) -> str:
    """The tuples and the questions on which a ranking measures a pair, where pairs share them."""
    return f"{pair_key}-cell-{confirm}"


def sparing(pair_key: str) -> str:
    """Marks a comparison that may leave questions unasked."""
    return f"{pair_key}-sparing"


def _nodes(tree: "TopicTree") -> list[object]:
    return [[node.id, node.name, node.parent] for node in tree.nodes]


# Distances


def distance(
    spec: "DistanceSpec",
    scoring: "Scoring",
    answers: Sequence[Sequence[str]],
    structured: bool = False,
    scripts: Sequence[str] | None = None,
) -> str:
    """One pair's distance on a question, in a run that has no `sheets`.

    `answers` are the keys of each model's samples. `structured` says that some are tool calls or
    JSON, which are not measured as other text is. `scripts` is set where some have emoji or another
    script, with the revisions of any models that stand in for the study's own.
    """
    key = digest(_distance(spec, spec.kind.revision), _scoring(scoring), answers)
    key = key if scripts is None else digest(key, "scripts", scripts)
    return digest(key, "structured") if structured else key


def sheets(
    spec: "DistanceSpec", scoring: "Scoring", question: "Question", stand_ins: Sequence[str]
) -> str:
    """All pairs' distances on a question. `stand_ins` are as the `scripts` of `distance`."""
    measure = _distance(spec, spec.kind.revision), _scoring(scoring)
    return digest("sheets", measure, _content(question), stand_ins)


def sheet(sheets_key: str, number: int) -> str:
    """Pairs that are measured later get a sheet of their own."""
    return f"{sheets_key}-{number}"


def saved_answer(text: str) -> str:
    """Stands for an answer from a file, in the key of its distance from a live one."""
    return digest("saved", text)


def measure(spec: "DistanceSpec", scoring: "Scoring") -> str:
    """Marks a study's distances, among any others that the store has for the same answers."""
    return digest(_distance(spec, spec.kind.revision), scoring.estimator, scoring.samples)


def _distance(spec: "DistanceSpec", revision: int = 0) -> list[object]:
    embedder = spec.embedder.revision if spec.embedder else None
    parts: list[object] = [spec.name, embedder, revision] if revision else [spec.name, embedder]
    return [*parts, *(model.revision for model in (spec.nli, spec.screen) if model)]


def _scoring(scoring: "Scoring") -> list[object]:
    return [scoring.estimator, scoring.samples, scoring.with_self]


# Results and files


def result(
    method: Sequence[object],
    options: Mapping[str, object],
    identities: Sequence[str | None],
    tree: "TopicTree",
    questions: Iterable["Question"],
    saved_answers: object,
) -> str:
    """A finished study, by the study and revision in `method`, on the models in `identities`.

    Unlike the other keys, this one may move: the study is then replayed from the store, at no cost.
    """
    given = [[q.id, _content(q), q.topics, q.choices, q.gold] for q in questions]
    return digest(method, options, identities, _nodes(tree), given, saved_answers)


def transcript(head: Mapping[str, object], rows: Iterable[Mapping[str, object]]) -> str:
    """A study's questions, answers and distances, by their content."""
    return digest(head, [digest(row) for row in rows])


def transcript_row(transcript_key: str, number: int) -> str:
    return f"{transcript_key}-{number}"


def default_folder(given_options: Mapping[str, object]) -> str:
    """Ends the name of a run's folder. Options left at their default are no part of it."""
    return digest(given_options)[:8]


def file(content: bytes) -> str:
    """A file that raydist wrote. One whose key is not stored is the user's, and is kept."""
    return hashlib.blake2b(content, digest_size=16).hexdigest()
