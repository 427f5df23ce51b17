"""The user's own prompt and examples for the writer."""

import re
from dataclasses import replace
from pathlib import Path

from raydist.errors import InputError
from raydist.questions.templates import Template
from raydist.readers.layout import Reading
from raydist.readers.questions import read_questions
from raydist.readers.text import read_text


def customised(template: Template, prompt: str | None, examples: str | None) -> Template:
    """The template with the prompt and the examples in these files. None keeps its own."""
    if examples:
        questions, _ = read_questions(Path(examples), Reading(), with_gold=False)
        template = replace(template, examples=tuple(question.text for question in questions))
    if not prompt:
        return template
    text = read_text(Path(prompt)).strip()
    for ours, theirs in {"topics": r"topic(?:s|[ _]list)?", "example": "examples?"}.items():
        text = re.sub(rf"(?i)\$?\{{\{{?\s*{theirs}\s*\}}\}}?|\${theirs}\b", f"{{{ours}}}", text)
    if "{topics}" not in text:
        raise InputError(f"{prompt} has no {{topics}}. Put that where the topics should go.")
    if examples and "{example}" not in text:
        raise InputError(
            f"{prompt} has no {{example}}. Put that where one should go, or leave out "
            "--writer-examples."
        )
    # Our sentences might not suit their form or their language, so none is added.
    return Template(text, template.examples, closing="", mention="", whole=True)
