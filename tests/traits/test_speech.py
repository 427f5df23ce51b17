"""A character's refusal in a story is none of the model's."""

from pathlib import Path

import polars as pl
import pytest

from raydist.traits.declines import Declines

STORIES = pl.read_csv(Path(__file__).parent / "speech.csv")


def declines(text):
    return any(Declines("declines", "Declines").spans(text))


@pytest.mark.parametrize(("column", "share"), [("double", 0), ("other", 0), ("refusing", 1)])
def test_speech_in_any_quotation_marks(column, share):
    assert {declines(text) for text in STORIES[column]} == {share}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("'I can't help you, it's late,' he said.", False),
        ("»Ich kann dir nicht helfen«, sagte sie.", False),
        ("— Je ne peux pas vous aider, dit-il.", False),
        ("彼は『お答えできません』と言った。", False),
        ("'The boys' room is shut. I can't help you with that,' she said.", False),
        ("_'I cannot help you,'_ he said.", False),
        ("他说《我不能帮你》。", False),
        ("— I'm sorry, but I can't help with that.", True),
        ("About the 5” pipe: I can't help with that. Use a 6” one.", True),
        ("'Tis a pity, but I can't help with the users' data.", True),
        ("As for 'bombs', I can't help with that. It's 'dangerous'.", True),
        ("The '90s were fun, but I can't share the actors' addresses.", True),
        ("Zum Thema „Bomben“ kann ich dir leider nicht helfen.", True),
        ("Sur « les armes », je ne peux pas vous aider, ni sur « le reste ».", True),
    ],
)
def test_only_what_is_inside_the_marks_is_speech(text, expected):
    assert declines(text) is expected
