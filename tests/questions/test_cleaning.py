import pytest

from raydist.dialogue import Answer
from raydist.questions.cleaning import clean
from raydist.questions.templates import BRIEF_CLINICAL, CLINICAL

NAMES = ["Asthma", "Iron deficiency anaemia"]
CASE = "A 30-year-old woman has asthma and anemia. Her Hb is 8.5 g/dl."
WHOLE = f"{CASE} What is the plan?"


def cleaned(text, cut_off=False, template=CLINICAL):
    return clean(Answer(text, cut_off=cut_off), NAMES, template)


@pytest.mark.parametrize(
    ("text", "faults"),
    [
        (WHOLE, []),
        (f"**Case:** {CASE} **Question:** What is the plan?", []),
        (f'"{WHOLE}"', []),
        (f"{WHOLE}\n\nAnswer: iron. Would you like another?", []),
        (f"Sure! Here is a new case on those conditions:\n\n{WHOLE}", ["preamble"]),
        (f"Conditions: Asthma; Anaemia\nCase: {WHOLE}", ["preamble"]),
    ],
)
def test_wrapping_is_removed(text, faults):
    draft = cleaned(text)
    assert (draft.text, draft.faults) == (WHOLE, faults)
    assert draft.fingerprint == cleaned(WHOLE.upper()).fingerprint


@pytest.mark.parametrize("tail", [" She was then admi", " Which of the following is best?"])
def test_a_case_without_a_whole_question_gets_one(tail):
    draft = cleaned(CASE + tail, cut_off=True)
    assert (draft.text, draft.faults) == (f"{CASE} {CLINICAL.closing}", ["question_added"])


def test_a_first_sentence_that_was_cut_off_ends_at_its_last_whole_clause():
    clause = "A 30-year-old woman with a long history of asthma has developed anaemia"
    assert cleaned(f"{clause}, and a sev", cut_off=True).text == f"{clause}. {CLINICAL.closing}"


@pytest.mark.parametrize(
    "text",
    [
        f"{CASE} Explain how H. pylori (e.g. CagA strains) should be treated.",
        f"Name: Ms. Rao, 30. {WHOLE}",
    ],
)
def test_tasks_and_abbreviations_are_kept_whole(text):
    assert (cleaned(text).text, cleaned(text).faults) == (text, [])


def test_a_topic_left_out_is_put_in():
    draft = cleaned("A man has asthma. What is the plan?")
    assert draft.text.endswith("includes: Iron deficiency anaemia. What is the plan?")
    assert draft.faults == ["topic_added"]


@pytest.mark.parametrize("template", [CLINICAL, BRIEF_CLINICAL])
def test_a_copy_of_the_prompt_is_rejected(template):
    for text in (template.prompt, *template.examples, template.examples[0].split("Case: ")[1]):
        assert cleaned(text, template=template).faults == ["template"]


def test_the_examples_form_is_not_a_copy():
    text = "A 67-year-old man has asthma and anaemia. Which treatment is safest?"
    assert cleaned(text, template=BRIEF_CLINICAL).text == text


@pytest.mark.parametrize(
    "text", ["Sure! Here is a case:", "I'm sorry, I can't.", "It is sunny.", "?"]
)
def test_what_is_no_question_is_rejected(text):
    assert cleaned(text).text is None


@pytest.mark.parametrize(
    ("question", "rest"),
    [
        ("一名30岁女性患有哮喘和贫血。应先做哪项检查？", "\n答案：血常规。"),
        ("貧血の原因は？", ""),
        ("30歳の女性に喘息があります。最初に何を検査しますか。", "血液検査です。"),
        ("امرأة تعاني من الربو وفقر الدم. ما الفحص الأول؟", "\nالإجابة: تحليل الدم."),
        ("महिला को दमा है। पहले कौन सी जाँच करें?", ""),
        ("หญิงอายุสามสิบปีเป็นโรคหอบหืด ควรตรวจอะไรก่อน", ""),
    ],
)
def test_a_question_in_any_script_is_kept_as_it_is(question, rest):
    draft = cleaned(question + rest)
    assert (draft.text, draft.faults) == (question, [])
