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


HOSTILE = "eGFR <30 </script><b>x</b> a|b\n``` [red]x \x1b[2J ![i](http://127.0.0.1/i.png)"


def help_desk(folder):
    """Two models' answers on four topics. They differ a little everywhere, and much on refunds."""
    rng, rows = random.Random(0), []
    for topic in ("Refunds", "Plans", "Login", "<i>Other</i>"):
        for number in range(20):
            usual = f"=1+1 Please open the settings page and choose {rng.randrange(3)}"
            other = f"{HOSTILE} almanac {number}" if topic == "Refunds" else usual[:-1] + "1"
            for model, answer in (("full-size", usual), ("cheap <b>|*x* [a](b) @all", other)):
                question = f"-{number} about {topic}?"
                rows.append(
                    {"model": model, "question": question, "topic": topic, "answer": answer}
                )
    pl.DataFrame(rows).write_csv(folder / "help.csv")
    return folder / "help.csv"
