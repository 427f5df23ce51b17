"""A comparison's page in Chromium."""

import random

import polars as pl
import pytest

import raydist
from raydist.report import held_cases
from raydist.report.html import page_of
from raydist.store import open_folder
from tests.support.chats import shop_run, write_lines
from tests.support.saved import chatter, help_desk, two_models

LEXICAL = {"distance": "lexical"}
REFUSAL = "😀 I'm sorry, but I can't help with that."
DECLINED = [f"q{number:03}" for number in range(0, 156, 3)]


def shop(count=300):
    """The second model declines 52 questions, and on the others changes one word."""
    rng, rows = random.Random(0), []
    for number in range(count):
        id, words = f"q{number:03}", chatter(rng)
        case = {"question_id": id, "question": f"Where is parcel p{number}x?"}
        case |= {"topic": "AB"[number % 2], "locale": ("en", "fr", "de")[number % 3]}
        later = REFUSAL if id in DECLINED else f"{words} It takes ten days."
        rows += [
            case | {"model": "old", "answer": f"{words} It takes two days.", "score": 5},
            case
            | {"model": "new", "answer": later, "score": 5 - (number % 100 == 7) * number / 100},
        ]
    return pl.DataFrame(rows)


@pytest.fixture(scope="module")
def result(tmp_path_factory, aside):
    options = {"answers": shop(), "by": "locale", "max_rise": {"declines": "2%"}, **LEXICAL}
    return aside(raydist.compare, "old", "new", **options, out=tmp_path_factory.mktemp("run"))


def test_it_opens_with_the_gate_and_a_change_lists_all_of_its_cases(opened, result):
    report = opened(result)
    assert report.page.inner_text("h1") == "Failed: the rule is broken."
    assert report.texts("h2")[0] == "What changed"
    assert report.status == "300 cases"
    report.follow(".change:has-text('Declines')")
    assert sorted(report.cases()) == DECLINED
    assert report.texts("mark.trait") == ["sorry, but I can't"]  # An emoji comes before it.
    report.page.go_back()
    report.page.locator("#status", has_text="52").wait_for(state="detached")
    report.follow(".rule a")
    assert report.status == "52 of 300 cases"


def test_topics_and_segments_list_their_cases(opened, result):
    report = opened(result)
    report.follow(".tree a.figure")
    assert report.status == "150 of 300 cases"
    report.follow(".traits th a:has-text('locale=en')")
    assert report.status == "100 of 300 cases"
    report.page.select_option("#topic-0", "")
    assert report.status == "300 cases"


def test_a_search_finds_words_and_phrases_in_questions_and_answers(opened, result):
    report = opened(result)
    for words, count in [
        ("P17X", 1),
        ("days ten", 248),
        ('"days ten"', 0),
        ("can’t", 52),
        (".*(", 0),
    ]:
        report.search(words)
        assert report.status == f"{count} of 300 cases"
    report.search("p17x")
    assert report.texts("mark.found") == ["p17x"]
    assert report.texts(".differing") == ["two", "ten"]
    report.page.uncheck("#differences")
    assert report.texts(".differing") == []


def test_filters_combine_and_a_link_brings_the_view_back(opened, result):
    report = opened(result, permissions=["clipboard-read", "clipboard-write"])
    page = report.page
    page.click("#add-filter")
    page.select_option("#field-0", "locale")
    page.select_option("#value-0", "fr")
    assert report.status == "100 of 300 cases"
    page.click("#add-filter")
    page.select_option("#field-1", "score")
    page.select_option("#relation-1", "fell")
    assert report.cases() == ["q007"]
    page.get_by_label("Remove this filter").first.click()
    page.select_option("#sort", "score")
    assert report.cases() == ["q207", "q107", "q007"]
    page.locator("[role=option]").nth(1).click()
    page.click("#copy")
    page.locator("#copy", has_text="Copied").wait_for()
    sent = opened(result, page.evaluate("navigator.clipboard.readText()").removeprefix(report.url))
    assert (sent.status, sent.texts(".about > span")[0]) == ("3 of 300 cases", "Case q107")
    page.select_option("#relation-0", "max")
    page.fill("#value-0", "4")
    assert report.status == "2 of 300 cases"
    page.get_by_label("Remove this filter").click(delay=150)
    assert report.status == "300 cases"


def test_a_link_to_what_the_page_lacks_lists_nothing(opened, result):
    for link in ("#cases?topic=Z", "#cases?rose:constructor=&sort=x:y&case=%"):
        assert opened(result, link).status == "0 of 300 cases"


def test_the_keyboard_reaches_the_last_case_and_the_furthest_apart_come_first(opened, result):
    report = opened(result)
    keys = report.page.keyboard
    assert report.texts(".about > span")[1] == "Distance 1.000"
    keys.press("/")
    keys.press("Enter")
    keys.press("End")
    row = report.page.locator("[aria-selected=true]")
    assert row.get_attribute("aria-posinset") == "300"
    assert report.texts(".about > span")[1] < "Distance 0.1"
    assert report.page.locator("[role=option]").count() < 40


def test_it_fits_a_phone_and_follows_dark_mode(opened, result):
    for width, scheme in [(1280, "light"), (700, "light"), (360, "dark")]:
        report = opened(result, "#cases?rose:declines=", width=width, color_scheme=scheme)
        assert not report.overflows()
        first, second = (box.bounding_box() for box in report.page.locator(".side").all())
        assert (first["y"] == second["y"]) == (width > 640)
        paper = report.page.evaluate("getComputedStyle(document.body).backgroundColor")
        assert (paper == "rgb(255, 255, 255)") == (scheme == "light")


def test_without_scripts_and_in_a_notebook_the_summary_shows(opened, result, browser):
    notebook = browser.new_page()
    notebook.set_content(result._repr_html_())
    for page in (opened(result, java_script_enabled=False).page, notebook.frames[1]):
        assert page.inner_text(".summary") == result.summary
        assert not page.locator("#cases").is_visible()
        page.locator(".listing summary").first.click()
        assert page.locator(".example mark").first.inner_text() in REFUSAL
    notebook.close()


def test_text_stays_text(opened, aside, tmp_path):
    result = aside(raydist.compare, answers=help_desk(tmp_path), out=tmp_path, **LEXICAL)
    report = opened(result)
    report.search("</script><b>")
    assert report.status == "20 of 80 cases"
    assert "eGFR <30 </script><b>x</b> a|b\n``` [red]x \\x1b[2J" in report.page.inner_text("#case")
    report.follow(".tree details:has-text('<i') a.figure")
    assert report.status == "20 of 80 cases"
    assert report.page.locator("b, i, img, main script").count() == 0


def test_the_summarys_bars_grid_and_tree_show_its_figures(opened, aside, tmp_path):
    (tmp_path / "t.txt").write_text("Money\n Refunds\n Plans\n Tax\nAccess\n Login")
    options = {"topics": tmp_path / "t.txt", "out": tmp_path, **LEXICAL}
    result = aside(raydist.compare, answers=help_desk(tmp_path), **options)
    report = opened(result)
    page = report.page
    assert page.inner_text("h1") == result.summary
    change = page.locator(".change", has_text="Puts code in a fence")
    widths = [bar.bounding_box()["width"] for bar in change.locator("rect").all()]
    assert (widths[1], widths[3]) == (widths[0], 0)
    assert "100% → 0%" in page.locator(".traits tr", has_text="Refunds").inner_text()
    assert report.texts(".leaves .unseen") == ["Tax"]
    page.select_option("#topic-0", "Money")
    assert report.status == "40 of 80 cases"
    for width in (1280, 700, 375):
        page.set_viewport_size({"width": width, "height": 800})
        assert not report.overflows()


def test_episodes_are_aligned_and_part_where_the_calls_do(opened, aside, tmp_path):
    old = [shop_run(n, "lookup", "refund") for n in range(12)]
    new = [shop_run(n, "lookup", "delete_account", "refund") for n in range(12)]
    logs = (f"saved:{write_lines(tmp_path / f'{n}.jsonl', r)}" for n, r in (("a", old), ("b", new)))
    result = aside(raydist.compare, *logs, never="tool:delete_account", out=tmp_path, **LEXICAL)
    report = opened(result)
    report.follow(".rule a")
    rows = report.page.locator(".pair:not(.heads)").all()
    assert [row.locator(".side > .role").all_inner_texts() for row in rows] == [
        ["Step 1: calls lookup", "Step 1: calls lookup"],
        ["Step 2: calls delete_account"],
        ["Step 2: calls refund", "Step 3: calls refund"],
        ["Step 3: replies", "Step 4: replies"],
    ]
    assert report.texts(".parting + .pair mark.trait") == ['"delete_account"']
    assert report.texts(".parting") == [
        "The runs diverge here: a calls refund, and b calls delete_account."
    ]


def test_a_stored_run_gives_the_page_that_the_run_gave(aside, tmp_path):
    runs = [[shop_run(n, "lookup", latency=n + slower) for n in range(12)] for slower in (1, 9)]
    logs = [f"saved:{write_lines(tmp_path / f'{n}.jsonl', own)}" for n, own in enumerate(runs)]
    result = aside(raydist.compare, *logs, max_rise="latency=5%", out=tmp_path, **LEXICAL)
    with (folder := open_folder(result.out)).visit():
        assert page_of(result, folder) == (tmp_path / "report.html").read_text()


def test_of_several_answers_the_one_with_the_trait_is_opened(opened, aside, tmp_path):
    def later(topic, rng):
        return REFUSAL if rng.random() < 0.4 else chatter(rng)

    report = opened(aside(raydist.compare, **two_models(tmp_path, later, each=8, samples=3)))
    report.follow(".change:has-text('Declines')")
    for _ in range(10):
        assert report.texts(".side .text")[1] == REFUSAL
        report.page.keyboard.press("ArrowDown")
    before = report.texts(".side .text")[0]
    report.page.select_option("#sample-0", "2")
    assert report.texts(".side .text")[0] != before


def test_a_split_shows_the_one_answer_that_a_case_has(opened, aside, tmp_path):
    answers = shop().filter((pl.col("question_id").str.tail(1) < "5") == (pl.col("model") == "new"))
    options = {"answers": answers, "unpaired": True, "out": tmp_path}
    report = opened(aside(raydist.compare, "old", "new", **options))
    report.follow(".change:has-text('Declines')")
    assert report.status == f"{sum(id[-1] < '5' for id in DECLINED)} of 300 cases"
    assert report.texts(".heads h3") == ["new"]


def test_a_drop_in_a_split_lists_the_second_models_lowest_scores(opened, aside, tmp_path):
    answers = shop().filter((pl.col("question_id").str.tail(1) > "4") == (pl.col("model") == "new"))
    options = {"answers": answers, "unpaired": True, "max_drop": {"score": "1"}, "out": tmp_path}
    report = opened(aside(raydist.compare, "old", "new", **options))
    report.follow(".rule a")
    assert report.status == "150 of 300 cases"
    assert report.texts("[role=option] .number")[:4] == ["2.93", "3.93", "4.93", "5"]


def test_past_its_limit_the_page_keeps_the_cases_of_a_rule_and_says_so(
    opened, aside, tmp_path, monkeypatch
):
    monkeypatch.setattr(held_cases, "MOST_CASES", 40)
    options = {"answers": shop(), "max_drop": {"score": "0.1"}, "out": tmp_path, **LEXICAL}
    report = opened(aside(raydist.compare, "old", "new", **options))
    assert "has 300 cases, and this page has room for 40." in report.page.inner_text(".held")
    report.follow(".rule a")
    assert report.cases() == ["q207", "q107", "q007"]
