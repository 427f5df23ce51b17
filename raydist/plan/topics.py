"""A study's topics: those to write questions on, or those under which its own cases stand."""

from collections.abc import Sequence
from dataclasses import replace

from raydist import search
from raydist.dialogue import Question
from raydist.distances.languages import embedder_for_topics
from raydist.errors import InputError
from raydist.imports import bulk_load
from raydist.models.checkpoint import Checkpoint
from raydist.plan import keys
from raydist.plan.inputs import Inputs, check_comparable, read_inputs
from raydist.plan.picks import with_picks
from raydist.progress import Progress
from raydist.questions.pool import shuffled
from raydist.readers.trees.loading import AUTO, load_topics
from raydist.readers.trees.topic_column import read_cells
from raydist.settings import Settings
from raydist.store import Store
from raydist.topics import Topics, TopicTree
from raydist.topics.sampling import check_size
from raydist.topics.selection import cut
from raydist.topics.tree import Node

_WORTH_CLUSTERING = 24
_NO_TOPICS = "The questions have no topics. --topics auto makes some, to say where a change is."


def inputs_with_topics(settings: Settings) -> Inputs:
    """The inputs of a study that has topics: the user's cases, or else a tree to write on."""
    if not (settings.has_saved or settings.questions):
        inputs = topics_to_write_on(settings)
        search.check(settings.strategy, inputs.tree)
        return inputs
    inputs = _placed(read_inputs(settings), settings)
    if settings.has_saved:
        files = " and ".join(dict.fromkeys(spec.name for spec in settings.saved))
        as_a_pair = settings.study == "compare" and not settings.unpaired
        check_comparable(inputs, settings.named("answers") or files, as_a_pair=as_a_pair)
    return inputs


def topics_to_write_on(settings: Settings) -> Inputs:
    """The inputs of a study whose questions are written."""
    if settings.max_questions:
        raise InputError(
            "--max-questions is for your own --questions. For written ones, set --budget, "
            "--baseline and --confirm."
        )
    options = settings.model_dump(include={"include", "exclude", "nonspecific", "implausible"})
    tree = load_topics(settings.topics or "icd10", reading=settings.reading, **options)
    check_size(tree, settings.k)
    return Inputs(notes=tree.about.notes, tree=tree)


def _placed(inputs: Inputs, settings: Settings) -> Inputs:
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
    placed = list(zip(inputs.cases, topics, strict=True))
    if settings.exclude:
        allowed = cut(tree, (), settings.exclude, nonspecific=True)
        placed = [(case, ids) for case, ids in placed if all(id in allowed for id in ids)]
    if settings.include:
        wanted = cut(tree, settings.include, settings.exclude, nonspecific=True)
        placed = [(case, ids) for case, ids in placed if any(id in wanted for id in ids)]
    if len(placed) < (1 if settings.has_saved else 2):
        raise InputError(f"It takes two or more questions, not {len(placed)}. Add some.")
    cases = [case.with_question(topics=tuple(ids)) for case, ids in placed]
    inputs = replace(inputs, notes=notes, tree=tree).with_cases(cases)
    return with_picks(inputs, settings, len({id for _, ids in placed for id in ids}) > 1)


def _is_automatic(cells: Sequence[str], settings: Settings) -> bool:
    has_more = len(cells) > (settings.max_questions or len(cells))
    searches = (
        settings.study == "compare" and has_more and not (settings.stop_early or settings.unpaired)
    )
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


def clustered(inputs: Inputs, store: Store, seed: int, progress: Progress) -> Inputs:
    """The inputs with the tree of `--topics auto`, which is made once and then stored."""
    assert inputs.clusterer
    order = shuffled(inputs.questions, seed)
    # A follow-up such as "Why?" says little, so the user's earlier turns come after it.
    texts = ["\n".join(m.content for m in q.messages[::-1] if m.role == "user") for q in order]
    if (
        found := store.get("round", key := keys.clusters(texts, inputs.clusterer.revision))
    ) is None:
        progress.stage("Finding the topics")
        with bulk_load():
            from raydist.distances.embedding import EmbeddingDistance
            from raydist.topics.clusters import clusters
        store.put(
            "round", {key: (found := clusters(texts, EmbeddingDistance(inputs.clusterer).gists))}
        )
    nodes, leaves = found
    leaf_of = dict(zip((question.id for question in order), leaves, strict=True))
    cases = [case.with_question(topics=(leaf_of[case.question.id],)) for case in inputs.cases]
    note = (
        "The topics are clusters of the questions, so some questions are misplaced: "
        "`raydist export` shows where each went."
    )
    tree = TopicTree(Node(*node) for node in nodes)
    return replace(inputs, tree=tree, cases=cases, notes=[*inputs.notes, note])


def _nearest(questions: Sequence[Question], tree: TopicTree, embedder: Checkpoint) -> list[Topics]:
    from raydist.distances.embedding import EmbeddingDistance  # It loads torch.

    if not all(question.text for question in questions):
        raise InputError("--topics needs a column `topic` or `question` in the file. Add one.")
    distance = EmbeddingDistance(embedder)
    places = distance.nearest([q.text for q in questions], [tree.told(id) for id in tree.leaves])
    return [(tree.leaves[place],) for place in places]
