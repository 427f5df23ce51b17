"""The writer's prompts, after the paper's appendix B: a role, one example case, and the topics.

The examples are model-written for this project. The cases name their conditions in lay words, so
that a copied example is never mistaken for a question on an ICD-10 topic. The topics come last, so
that a local writer computes all that precedes them once.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Template:
    """A writer's prompt, with the sentences that mend what it writes."""

    prompt: str
    """With `{example}` and `{topics}`."""
    examples: tuple[str, ...]
    closing: str
    """Ends a case whose writer asked nothing."""
    mention: str
    """With `{topics}`: names those that the writer left out."""
    whole: bool = False
    """Keep what follows the first question: it may be the code or the text that is asked about."""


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


def _general(length: str, *messages: tuple[str, str], whole: bool) -> Template:
    return Template(
        prompt=(
            f"You write messages that people send to an assistant. A message is {length} long, "
            "needs no other context, and asks for help that involves all of the given topics."
            "\n\nFollow the form of this example, but do not copy it.\n{example}\n\n"
            "Now write a new message, and nothing else.\nTopics: {topics}\nMessage:"
        ),
        examples=tuple(f"Topics: {topics}\nMessage: {text}" for topics, text in messages),
        closing="What do you advise?",
        mention="It concerns: {topics}.",
        whole=whole,
    )


GENERAL = _general(
    "two to four sentences",
    (
        "Beekeeping; Parcel post",
        "I keep four hives, and a buyer 300 miles away wants twelve jars of honey by parcel post. "
        "Last time two arrived cracked. How should I pack them, and what goes on the label?",
    ),
    (
        "Tide tables; Kites",
        "Our club flies kites on a beach that is only wide enough for two hours either side of "
        "low water. The tide table gives 11:40 for Saturday. When could we meet on Tuesday?",
    ),
    (
        "Bell ringing; Rotas",
        "Nine volunteers ring six bells each Sunday, and two of them can manage only the lightest "
        "bell. Draw up a fair rota for four weeks, and say where it would break if one fell ill.",
    ),
    (
        "Old maps; Humidity",
        "I inherited a folder of maps from about 1900, and my flat is damp in winter. One sheet "
        "has new brown spots. What is happening to it, and how should I store the rest?",
    ),
    whole=True,
)

BRIEF_GENERAL = _general(
    "one sentence",
    ("Beekeeping; Parcel post", "How can I send honey from my beekeeping by parcel post?"),
    ("Tide tables; Kites", "How do tide tables help me to pick a time for flying kites?"),
    ("Old maps; Humidity", "What does humidity do to old maps, and how can I stop it?"),
    whole=False,
)
