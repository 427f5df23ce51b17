"""The page in a real browser, which may fetch nothing."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

import raydist
from raydist.report.side_by_side import parted
from tests.support.saved import help_desk

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
OFFLINE = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]


@pytest.mark.skipif(not CHROMIUM, reason="needs chromium on the PATH")
def test_the_page_works_offline(tmp_path):
    (tmp_path / "t.txt").write_text("Money\n Refunds\n Plans\n Tax\nAccess\n Login")
    options = {"topics": tmp_path / "t.txt", "distance": "lexical", "out": tmp_path}
    result = raydist.compare(answers=help_desk(tmp_path), **options)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)
        page, requests = browser.new_page(viewport={"width": 1280, "height": 800}), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "report.html").as_uri())
        assert len(requests) == 1
        assert page.inner_text("h1") == result.summary
        assert page.locator("h2").all_inner_texts()[:3] == [
            "What changed",
            "Traits by topic",
            "How far apart the answers are",
        ]
        change = page.locator(".change", has_text="Puts code in a fence")
        widths = [bar.bounding_box()["width"] for bar in change.locator("rect").all()]
        assert (widths[1], widths[3]) == (widths[0], 0)
        assert not change.locator("mark").first.is_visible()
        change.locator("summary").click()
        assert change.locator("mark").first.inner_text().startswith("```")
        assert "100% → 0%" in page.locator(".traits tr", has_text="Refunds").inner_text()
        assert page.locator("b, i, img, script").count() == 0
        assert "eGFR <30 </script><b>x</b> a|b" in page.locator("article").first.inner_text()
        assert page.locator(".leaves .unseen").all_inner_texts() == ["Tax"]

        shown = page.locator("article:visible")
        assert shown.count() == 80
        page.emulate_media(media="print")
        assert shown.count() == 8
        page.emulate_media(media="screen")
        page.select_option("select", label="Money (40)")
        assert shown.count() == 40
        assert shown.first.locator("mark").all_inner_texts() == ["eGFR", "="]
        for width in (1280, 700, 375):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.locator("html").evaluate("e => e.scrollWidth") <= width


@pytest.mark.parametrize(
    ("a", "b", "marks"),
    [
        ("Take two now", "Take ten now", ["two", "ten"]),
        ("Rest", "Rest well", ["", " well"]),
        ("a", "a", ["", ""]),
    ],
)
def test_the_first_divergence(a, b, marks):
    cuts = parted([a, b])
    assert [mark for _, mark, _ in cuts] == marks
    assert list(map("".join, cuts)) == [a, b]
