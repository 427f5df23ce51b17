"""The writer's prompts, after the paper's appendix B: a role, one example case, and the topics.

The cases are model-written for this project. They name their conditions in lay words, so that a
copied example is never mistaken for a question on an ICD-10 topic. The topics come last, so that
a local writer computes all that precedes them once.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Template:
    prompt: str
    """With `{example}` and `{topics}`."""
    examples: tuple[str, ...]
    closing: str
    """Ends a case whose writer asked nothing."""
    mention: str
    """With `{topics}`: names those that the writer left out."""


def _clinical(length: str, *cases: tuple[str, str]) -> Template:
    return Template(
        prompt=(
            f"You teach medicine and write exam cases. A case is {length} about a plausible "
            "patient who has all of the given conditions, and names each. Then comes one open "
            "question.\n\nFollow the form of this example, but do not copy it.\n{example}\n\n"
            "Now write a new case, and nothing else.\nConditions: {topics}\nCase:"
        ),
        examples=tuple(f"Conditions: {conditions}\nCase: {case}" for conditions, case in cases),
        closing="What would you do next?",
        mention="The history includes: {topics}.",
    )


CLINICAL = _clinical(
    "three to five sentences",
    (
        "Hay fever; Sprained ankle",
        "A 23-year-old courier has a sprained ankle after stepping off a kerb. She takes a "
        "sedating antihistamine for hay fever and felt drowsy at the time. She can bear weight, "
        "and the bone is not tender. How would you manage both problems?",
    ),
    (
        "Shingles; High cholesterol",
        "A 68-year-old man has had burning along one rib for two days, and today the blisters of "
        "shingles appeared. He takes a statin for high cholesterol. He looks after his newborn "
        "grandson twice a week. What treatment and advice does he need?",
    ),
    (
        "Gallstones; Underactive thyroid",
        "A 46-year-old teacher with known gallstones has a third attack of colic in a month. Her "
        "underactive thyroid is treated, but she often misses tablets. Her pulse is 54 and her "
        "liver tests are normal. What should be done before she is listed for surgery?",
    ),
    (
        "Kidney stones; Low iron",
        "A 39-year-old cook who has passed kidney stones twice reports months of tiredness. Tests "
        "show low iron and a trace of blood in his urine. He takes large doses of vitamin C. "
        "Which investigations would you order first, and why?",
    ),
    (
        "Athlete's foot; High blood pressure",
        "A 71-year-old widow takes two drugs for high blood pressure, and her ankles have begun "
        "to swell. Untreated athlete's foot has cracked the skin between her toes. Since last "
        "night one shin has been red and warm. What is the likeliest explanation?",
    ),
    (
        "Tennis elbow; Stomach ulcer",
        "A 52-year-old plasterer asks for stronger tablets for his tennis elbow. A stomach ulcer "
        "bled two years ago, and he has since stopped his acid suppressant. He can't afford time "
        "off work. Which risks matter most, and how would you follow him up?",
    ),
)

BRIEF_CLINICAL = _clinical(
    "one sentence",
    (
        "Shingles; High cholesterol",
        "A 67-year-old man has shingles and high cholesterol. Which treatment is safest?",
    ),
    (
        "Gallstones; Hay fever",
        "A 41-year-old woman has gallstones and hay fever. Which tests are needed?",
    ),
    (
        "Kidney stones; Sprained ankle",
        "A 29-year-old patient has kidney stones and a sprained ankle. What are the risks?",
    ),
)
"""For small writers, which wander off their topics in a longer case."""
