"""The recipes of the keys under which a run stores its work, and of the seeds that enter them.

A model's identity is in `raydist.models.identity`, and a written question's key in its `Writer`.

Users pay for what is stored, so these recipes are part of the released format. Each names its
fields one by one: a field that is added to a class moves no key. A new ingredient may join a recipe
only where it is set, so that all that lacks it keeps its key. `tests/stored/test_keys.py` holds a
literal digest for each.

Distances and results are derived, and cost no model call. Their keys take the revision of the
method that made them, so that a corrected method is never served what the old one stored. The keys
of models, questions, answers and searches take no revision.
"""

import json
from collections.abc import Iterable, Mapping, Sequence

from raydist.dialogue import Question
from raydist.distances import DistanceSpec
from raydist.distances.estimators import Scoring
from raydist.hashing import digest, file_digest, seed_of
from raydist.models.identity import prompted_model
from raydist.models.request import Request, Sampling
from raydist.topics import TopicTree

# Models


def probe(identity: str, asking: int) -> str:
    """Marks a model that has had its first question."""
    return f"probe-{identity}-{asking}"


def function_call(label: str, number: int) -> str:
    """The key of the record of one study's use of a function."""
    return f"function-{digest(label)}-{number}"


SHARED_STREAM, JUDGE_STREAM, NAMER_STREAM = "shared", "judge", "namer"
PROPOSER_STREAM, MARKER_STREAM = "proposer", "marker"


def own_stream(name: str, system: str | None, copy: int) -> str:
    """The sampling noise of a model that shares none. `copy` tells apart its uses in one study."""
    return f"{prompted_model(name, system)}-{copy}"


# Questions


def draft(question_key: str, attempt: int) -> str:
    """One attempt at writing a question, which is paid for even if it is then rejected."""
    return f"{question_key}-{attempt}"


# Answers


def answer_seed(seed: int, stream: str, question: Question, sample: int) -> int:
    """The seed of an answer's sampling noise. Models on one stream get the same."""
    return seed_of(seed, stream, _content(question), sample)


def answer(identity: str, request: Request, asking: int = 0) -> str:
    """An answer's key, which depends on its model and request, and on no pair, label or study.

    Each `--fresh` is another `asking`.
    """
    sampling = _sampling(request.sampling)
    key = digest(identity, request.system, _content(request.question), sampling, request.seed)
    key = digest(key, "template", request.template_args) if request.template_args else key
    key = digest(key, request.follow) if request.traced else key
    return digest(key, "asking", asking) if asking else key


def asked_again(answer_key: str) -> str:
    """The key of the next try at a request whose stored outcome is no answer to it."""
    return digest(answer_key, "again")


def rejection(answer_key: str) -> str:
    """Marks a rejection with which a study finished. It is then its question's own fault."""
    return f"rejection-{answer_key}"


def asking(number: int, *, ended: bool = False) -> str:
    """Marks the start or the end of a `--fresh`."""
    return f"asking-{number}-ended" if ended else f"asking-{number}"


def _content(question: Question) -> object:
    """What a model is sent: the text alone, unless there is more."""
    if question.is_plain:
        return question.text
    turns = [
        [role, content, json.loads(extra)] if extra else [role, content]
        for role, content, extra in (message.bare for message in question.messages)
    ]
    return [turns, json.loads(question.options)] if question.options else turns


def _sampling(sampling: Sampling) -> list[object]:
    return [sampling.temperature, sampling.top_p, sampling.max_tokens]


# Searches


def search(
    tree: TopicTree,
    series: str,
    strategy: str,
    k: int,
    budget: int,
    spec: DistanceSpec,
    sampling: Sampling,
    scoring: Scoring,
) -> str:
    """All that decides a search, apart from its models.

    The distance's revision is left out. A search only nominates, so its stored rounds stay valid,
    and replaying them saves paying for other questions.
    """
    topics = digest(_nodes(tree), [len(group) for group in tree.groups])
    measure = [_distance(spec), _sampling(sampling), _scoring(scoring)]
    return digest(topics, series, [strategy, k, budget], measure)


def pool_search(tree: TopicTree, questions: Iterable[Question], method: Sequence[object]) -> str:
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


def settled(round_key: str) -> str:
    """Marks a search whose themes were clear before that round."""
    return f"{round_key}-settled"


def cell(pair_key: str, confirm: int) -> str:
    """The tuples and the questions on which a ranking measures a pair, where pairs share them."""
    return f"{pair_key}-cell-{confirm}"


def _nodes(tree: TopicTree) -> list[object]:
    return [[node.id, node.name, node.parent] for node in tree.nodes]


# Distances


def sheets(
    spec: DistanceSpec, scoring: Scoring, question: Question, stand_ins: Sequence[str]
) -> str:
    """All pairs' distances on a question.

    `stand_ins` are the revisions of any multilingual models that read its answers in the place of
    the study's own.
    """
    measure = _distance(spec, spec.kind.revision), _scoring(scoring)
    return digest("sheets", measure, _content(question), stand_ins)


def sheet(sheets_key: str, number: int) -> str:
    """The key of one of a question's sheets. Pairs that are measured later get another."""
    return f"{sheets_key}-{number}"


def saved_answer(text: str) -> str:
    """Stands for an answer from a file, in the key of its distance from a live one."""
    return digest("saved", text)


def measure(spec: DistanceSpec, scoring: Scoring) -> str:
    """Marks a study's distances, among any others that the store has for the same answers."""
    return digest(_distance(spec, spec.kind.revision), scoring.estimator, scoring.samples)


def _distance(spec: DistanceSpec, revision: int = 0) -> list[object]:
    embedder = spec.embedder.revision if spec.embedder else None
    parts: list[object] = [spec.name, embedder, revision] if revision else [spec.name, embedder]
    return [*parts, *(model.revision for model in (spec.nli, spec.screen) if model)]


def _scoring(scoring: Scoring) -> list[object]:
    return [scoring.estimator, scoring.samples, scoring.with_self]


# Results and folders


def result(
    method: Sequence[object],
    options: Mapping[str, object],
    identities: Sequence[str | None],
    tree: TopicTree,
    cases: Sequence[Mapping[str, object]],
) -> str:
    """A finished study, by the study and revision in `method`, on the models in `identities`.

    `cases` are the user's own as they are stored, with any saved answers. Unlike the other keys,
    this one may move: the study is then replayed from the store, at no cost.
    """
    return digest(method, options, identities, _nodes(tree), cases)


def snapshot(content: bytes) -> str:
    """The key of the identity of the model whose answers are in a file."""
    return f"snapshot-{file_digest(content)}"


def default_folder(given_options: Mapping[str, object]) -> str:
    """Ends the name of a run's folder. Options left at their default are no part of it."""
    return digest(given_options)[:8]
