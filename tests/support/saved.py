"""Saved answers from models of known quality."""

import random

import polars as pl


def graded_answers(models=12, questions=30):
    """Model `m00` gives the most of each question's true words, and the last the fewest."""
    rng = random.Random(0)
    rows = []
    for question in range(questions):
        for model in range(models):
            skill = 0.9 - 0.8 * model / models
            words = [
                f"true{question}x{n}" if rng.random() < skill else f"slip{rng.randrange(10**6)}"
                for n in range(40)
            ]
            rows.append((f"m{model:02}", f"q{question}", " ".join(words)))
    return pl.DataFrame(rows, ["model", "question_id", "answer"], orient="row")
