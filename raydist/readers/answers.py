"""A table of saved answers."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from raydist.errors import InputError
from raydist.readers.layout import Layout, Reading
from raydist.readers.table import Table, read_table

LAYOUT = Layout(
    columns={
        "model": ("model_name", "model_id", "generator", "llm"),
        "question_id": ("qid", "prompt_id"),
        "question": ("prompt", "instruction", "question_text"),
        "answer": ("response", "output", "completion", "answer_text", "model_answer"),
        "sample": ("sample_id", "sample_index"),
        "gold": ("gold_answer", "correct_answer", "target", "reference", "expected"),
        "topic": ("topics", "category", "subject", "theme", "topic_name"),
        "cut_off": ("finish_reason", "stop_reason"),
        "shared_noise": (),
    },
    required=(["model"], ["question_id", "question"], ["answer"]),
    free_text=("question", "answer", "gold"),
)
_CUT_OFF = ("true", "yes", "1", "1.0", "length", "max_tokens")


@dataclass(frozen=True)
class SavedAnswers:
    models: list[str]
    """Sorted, as the questions are, so that the order of the rows changes nothing."""
    answers: dict[str, dict[str, list[str | None]]]
    """By question, then model: its samples, None where it lacks one that another has.

    A model with no row for a question is absent.
    """
    texts: dict[str, str]
    gold: dict[str, str]
    topics: dict[str, str]
    notes: list[str]
    coupled: bool
    """All rows name the same `shared_noise`, as in the export of a coupled run."""
    cut_off: set[tuple[str, str]] | None
    """The model and the text of each answer that reached its token limit, if the file says."""


def read_answers(path: Path, reading: Reading, fewest: int = 2) -> SavedAnswers:
    table = read_table(path, LAYOUT, reading)
    by_text = "question" in table.frame.columns and not _has(table, "question_id")
    key = "question" if by_text else "question_id"
    samples: dict[str, dict[str, dict[str, str]]] = defaultdict(lambda: defaultdict(dict))
    wordings: dict[str, str] = {}
    texts: dict[str, str] = {}
    golds: dict[str, str] = {}
    topics: dict[str, str] = {}
    remarks, repeats, noises, cut_off = [], [], set(), set()
    for row in table.frame.iter_rows(named=True):
        line, model, question = row.pop("line"), row["model"], " ".join(row[key].split())
        if not (model and question):
            if sum(map(bool, row.values())) > 1:
                raise table.error(
                    line, f"no {key if model else 'model'}. Fill it in, or delete the row."
                )
            remarks.append(line)
            continue
        noises.add(row.get("shared_noise", ""))
        if row.get("cut_off", "").casefold() in _CUT_OFF:
            cut_off.add((model, row["answer"]))
        wording = " ".join(row.get("question", "").split())
        if wording and wordings.setdefault(question, wording) != wording:
            raise table.error(
                line,
                f"question_id {question!r} already stands for another question. "
                "Make the ids unique, or remove one of the two columns.",
            )
        if wording:
            texts.setdefault(question, row["question"])
        if (gold := row.get("gold")) and golds.setdefault(question, gold) != gold:
            raise table.error(line, f"{question[:40]!r} already has another gold. Correct one.")
        if (topic := row.get("topic")) and topics.setdefault(question, topic) != topic:
            table.note(f"Where {path.name} gives a question several topics, one of them counts.")
            topics[question] = min(topic, topics[question])
        given, sample = samples[question][model], row.get("sample", "")
        if given.get(sample) == row["answer"]:
            repeats.append(line)
        elif given.setdefault(sample, row["answer"]) != row["answer"]:
            raise table.error(
                line,
                f"{model} answers {question[:40]!r} again, differently. Number the answers in a "
                "column `sample` (--column sample=NAME), or delete one.",
            )
    table.skipped("remarks with a single cell", remarks)
    table.skipped("exact repeats", repeats)
    models = sorted({model for given in samples.values() for model in given})
    table.note_lookalikes(models)
    if len(models) < fewest:
        raise InputError(f"{path} has answers from {len(models)} model. It takes at least two.")
    answers = {}
    for question, by_model in sorted(samples.items()):
        numbers = sorted({number for given in by_model.values() for number in given})
        if all(len(given) == 1 for given in by_model.values()):
            numbers = []  # Lone answers meet each other, however they are numbered.
        answers[question] = {m: [*map(g.get, numbers or g)] for m, g in by_model.items()}
    coupled = len(noises) == 1 and "" not in noises
    ends = cut_off if "cut_off" in table.frame.columns else None
    return SavedAnswers(models, answers, texts, golds, topics, table.notes, coupled, ends)


def _has(table: Table, column: str) -> bool:
    return column in table.frame.columns and bool((table.frame[column] != "").any())
