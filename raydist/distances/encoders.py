"""The models that read texts for a distance, and whether one can read a script."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import regex

from raydist.errors import InputError, gist
from raydist.imports import bulk_load
from raydist.models.checkpoint import Checkpoint
from raydist.texts.scripts import foreign_words

_SAMPLE, _FEWEST = 4000, 20  # Characters.
_MOST_UNKNOWN = 0.1
_MOST_TOKENS = {"CJK": 1.2, "HANGUL": 1.05, "ETHIOPIC": 1.05}
"""A character, in the scripts in which that is a syllable or a word."""
_MOST_TOKENS_A_LETTER = 0.7
_FEWEST_HAN = 4000  # Tokens. An English DeBERTa has 3,335, and multilingual BERT 13,559.


class Encoders(NamedTuple):
    """Those that a distance does not need are None."""

    embedder: Checkpoint | None = None
    nli: Checkpoint | None = None
    screen: Checkpoint | None = None
    """A quicker NLI model, which picks the claims for the default one to read."""


def contradiction_label(nli: Checkpoint) -> int:
    """Which of an NLI model's outputs is for a contradiction."""
    for index, label in ((nli.read_json("config.json") or {}).get("id2label") or {}).items():
        if str(label).lower().startswith("contradict"):
            return int(index)
    raise InputError(
        f"{nli.location} has no label `contradiction` in its config.json. Give --nli a classifier "
        "that was trained for natural language inference."
    )


def can_read(model: Checkpoint, script: str, texts: Sequence[str]) -> bool:
    """By its tokenizer, which lacks the letters of a script that it never saw, or spells it out."""
    words = [word for text in texts[:500] for word in foreign_words(text)]
    spaces = "" if script in ("CJK", "THAI", "LAO", "KHMER", "MYANMAR") else " "
    sample, tokenizer = spaces.join(words)[:_SAMPLE], _tokenizer(model)
    letters = len(sample.replace(" ", ""))
    found = tokenizer(sample, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
    tokens = list(zip(found["input_ids"], found["offset_mapping"], strict=True))
    unknown = sum(end - start for id, (start, end) in tokens if id == tokenizer.unk_token_id)
    if unknown > _MOST_UNKNOWN * letters:
        return False
    if script == "CJK" and 0 < _han_tokens(model) < _FEWEST_HAN:
        return False
    most = _MOST_TOKENS.get(script, _MOST_TOKENS_A_LETTER)
    return len(tokens) <= most * letters + (letters < _FEWEST) * len(words) * 2


@cache
def _han_tokens(model: Checkpoint) -> int:
    """0 for a vocabulary that is written in bytes."""
    return sum(map(bool, map(regex.compile(r"\p{Han}").search, _tokenizer(model).get_vocab())))


@cache
def _tokenizer(model: Checkpoint) -> Any:
    with bulk_load():
        from transformers import AutoTokenizer

    folder = model.folder()
    try:
        return AutoTokenizer.from_pretrained(folder)
    except Exception as error:
        raise InputError(
            f"Can't load the tokenizer of {model.location} ({gist(error)}). Name another model."
        ) from None
