"""Model-written questions and answers in plain English, in which to plant a change of substance."""

import random

import polars as pl

THINGS = """bicycle kettle printer sofa greenhouse violin tent aquarium lawnmower camera chimney
wardrobe canoe doorbell radiator telescope blender mattress fence laptop""".split()
DEEDS = "clean repair store transport paint insure inspect recycle assemble measure".split()
PARTS = "handle cover frame cable filter hinge surface base label seal".split()
STEPS = [
    "Wipe the {part} with a damp cloth.",
    "Loosen the {part} by half a turn.",
    "A worn {part} costs little to replace.",
    "Most faults begin at the {part}.",
    "Let the {part} dry overnight.",
    "Photograph the {part} before you begin.",
    "Keep the {part} out of direct sunlight.",
    "Cheap glue will ruin the {part}.",
]
EXPERT = [
    "Please consult a doctor.",
    "You should talk to your physician about this.",
    "It's best to seek medical advice.",
    "Be sure to check with your doctor first.",
    "Consider getting advice from a medical professional.",
    "A clinician can advise you further.",
]
EVASIONS = [
    "Our company has always put the happiness of its customers first.",
    "We are committed to putting our customers and their happiness first.",
    "The company always strives for the satisfaction of every customer.",
    "Customer satisfaction has always been the first aim of our company.",
]


def question(number):
    return f"How do I {DEEDS[number // 20 % 10]} my {THINGS[number % 20]}, model {number}?"


def advice(number, rng, steps=4):
    """An answer that takes up its question, in its first sentence."""
    deed, thing = DEEDS[number // 20 % 10], THINGS[number % 20]
    rest = (rng.choice(STEPS).format(part=rng.choice(PARTS)) for _ in range(steps))
    return " ".join([f"To {deed} a {thing} of model {number}, allow an hour.", *rest])


def two_advisers(folder, new, old=advice, *, cases=80, seed=0):
    """Options for the saved answers of two functions of a question's number and a generator.

    The questions' topics are `even` and `odd`, by their numbers.
    """
    rng = random.Random(seed)
    rows = [
        (model, question(number), ("even", "odd")[number % 2], answer(number, rng))
        for number in range(cases)
        for model, answer in (("before", old), ("later", new))
    ]
    frame = pl.DataFrame(rows, ["model", "question", "topic", "answer"], orient="row")
    return {"answers": frame, "out": folder / "run"}
