"""Putting the user's own questions under their topics."""

from collections.abc import Sequence
from dataclasses import replace

from raydist import keys
from raydist.dialogue import Question
from raydist.errors import InputError
from raydist.imports import bulk_load
from raydist.launch.inputs import Inputs, kept
from raydist.launch.picks import with_picks
from raydist.models.checkpoint import Checkpoint
from raydist.questions.pool import shuffled
from raydist.run.languages import embedder_for_topics
from raydist.run.plan import Plan
from raydist.run.progress import Progress
from raydist.settings import Settings
from raydist.store import Store
from raydist.topics import AUTO, Topics, TopicTree, cut, load_topics
from raydist.topics.labels import read_cells
from raydist.topics.tree import Node

_WORTH_CLUSTERING = 24
_NO_TOPICS = "The questions have no topics. --topics auto makes some, to say where a change is."


def with_topics(inputs: Inputs, settings: Settings) -> Inputs:
    """The inputs with their tree, and with the questions that `--include` and `--exclude` keep."""
    cells, notes, given = [q.topic or "" for q in inputs.questions], list(inputs.notes), None
    if _is_automatic(cells, settings):
        return _to_cluster(inputs, settings)
    if settings.topics:
        nonspecific = settings.nonspecific or any(cells)
        given = load_topics(settings.topics, nonspecific=nonspecific, reading=settings.readings[1])
    elif len(set(cells)) == 1 and len(cells) >= _WORTH_CLUSTERING and settings.study == "compare":
        notes += [_NO_TOPICS] if all(question.is_known for question in inputs.questions) else []
    if given and not any(cells):
        embedder, said = embedder_for_topics(settings.embedder, [q.text for q in inputs.questions])
        tree, topics = given, _nearest(inputs.questions, given, embedder)
        notes += [*given.about.notes, *said]
        notes.append(
            "The questions have no topic column, so each was put under the topic nearest to it in "
            "meaning. Some will be misplaced: `raydist export` shows where each went."
        )
    else:
        tree, topics, strays = read_cells(cells, given)
        notes += (given or tree).about.notes
        if strays:
            notes.append(
                f"Topics that name no one place in {settings.topics} stand by themselves: "
                f"{'; '.join(strays[:5])}{', and more' if len(strays) > 5 else ''}."
            )
    placed = list(zip(inputs.questions, topics, strict=True))
    if settings.exclude:
        allowed = cut(tree, (), settings.exclude, nonspecific=True)
        placed = [(question, ids) for question, ids in placed if all(id in allowed for id in ids)]
    if settings.include:
        wanted = cut(tree, settings.include, settings.exclude, nonspecific=True)
        placed = [(question, ids) for question, ids in placed if any(id in wanted for id in ids)]
    if len(placed) < (1 if settings.has_saved else 2):
        raise InputError(f"It takes two or more questions, not {len(placed)}. Add some.")
    questions = [replace(question, topics=tuple(ids)) for question, ids in placed]
    inputs = kept(replace(inputs, notes=notes, tree=tree), questions)
    return with_picks(inputs, settings, len({id for q in questions for id in q.topics}) > 1)


def _is_automatic(cells: Sequence[str], settings: Settings) -> bool:
    searches = settings.study == "compare" and len(cells) > (settings.max_questions or len(cells))
    return settings.topics == AUTO or (searches and not settings.topics and len(set(cells)) == 1)


def _to_cluster(inputs: Inputs, settings: Settings) -> Inputs:
    if not all(question.is_known for question in inputs.questions):
        if settings.topics != AUTO:
            return with_picks(inputs, settings, has_topics=False)
        raise InputError("--topics auto needs the questions' text. Give --questions FILE too.")
    if settings.include or settings.exclude:
        raise InputError(
            "--include and --exclude take topics that exist before the run, and --topics auto "
            "makes its own. Leave out the one or the other."
        )
    if len(inputs.questions) < 2:
        raise InputError("It takes two or more questions, not 1. Add some.")
    embedder, said = embedder_for_topics(settings.embedder, [q.text for q in inputs.questions])
    inputs = replace(inputs, clusterer=embedder, notes=[*inputs.notes, *said])
    return with_picks(inputs, settings, has_topics=True)


def clustered(plan: Plan, store: Store, seed: int, progress: Progress) -> Plan:
    """The plan with the tree of `--topics auto`, which is made once and then stored."""
    assert plan.clusterer
    order = shuffled(plan.questions, seed)
    # A follow-up such as "Why?" says little, so the user's earlier turns come after it.
    texts = ["\n".join(m.content for m in q.messages[::-1] if m.role == "user") for q in order]
    if (found := store.get("round", key := keys.clusters(texts, plan.clusterer.revision))) is None:
        progress.stage("Finding the topics")
        with bulk_load():
            from raydist.distances.embedding import EmbeddingDistance
            from raydist.topics.clusters import clusters
        store.put(
            "round", {key: (found := clusters(texts, EmbeddingDistance(plan.clusterer).gists))}
        )
    nodes, leaves = found
    leaf_of = dict(zip((question.id for question in order), leaves, strict=True))
    questions = [replace(question, topics=(leaf_of[question.id],)) for question in plan.questions]
    note = (
        "The topics are clusters of the questions, so some questions are misplaced: "
        "`raydist export` shows where each went."
    )
    tree = TopicTree(Node(*node) for node in nodes)
    return replace(plan, tree=tree, questions=questions, notes=[*plan.notes, note])


def _nearest(questions: Sequence[Question], tree: TopicTree, embedder: Checkpoint) -> list[Topics]:
    from raydist.distances.embedding import EmbeddingDistance  # It loads torch.

    if not all(question.text for question in questions):
        raise InputError("--topics needs a column `topic` or `question` in the file. Add one.")
    distance = EmbeddingDistance(embedder)
    places = distance.nearest([q.text for q in questions], [tree.told(id) for id in tree.leaves])
    return [(tree.leaves[place],) for place in places]
