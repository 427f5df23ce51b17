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


WORDS = [f"{a}{b}{c}" for a in "bdfgklmprs" for b in ("al", "en", "or", "ut") for c in "aeiou"]


def chatter(rng, words=None):
    """A sentence of made-up words, whose length varies as answers' do."""
    return " ".join(rng.choices(WORDS, k=words or rng.randint(15, 45))).capitalize() + "."


def two_models(folder, new, old=None, *, topics="ABCD", each=30, samples=1, seed=0):
    """A file of the models `before` and `later`, each a function of a topic and a generator."""
    rng, old = random.Random(seed), old or (lambda topic, rng: chatter(rng))
    rows = [
        (model, f"What of {topic} {number}?", topic, sample, answer(topic, rng))
        for topic in topics
        for number in range(each)
        for model, answer in (("before", old), ("later", new))
        for sample in range(samples)
    ]
    frame = pl.DataFrame(rows, ["model", "question", "topic", "sample", "answer"], orient="row")
    frame.write_csv(folder / "answers.csv")
    return {"answers": folder / "answers.csv", "distance": "lexical", "out": folder / "run"}
