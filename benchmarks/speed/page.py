"""The report on 20,000 cases in Chromium, against a plain table of the same answers."""

import argparse
import html
import tempfile
import time
from pathlib import Path
from statistics import median

from playwright.sync_api import Browser, sync_playwright

import raydist
from benchmarks.speed.saved import many_pairs
from tests.support.browser import CHROMIUM, OFFLINE

_TURNS = 3
_SCROLL = """async (selector) => {
  const frames = [];
  for (let step = 0; step < 120; step++) {
    frames.push(await new Promise(requestAnimationFrame));
    document.querySelector(selector).scrollTop += 400;
  }
  return frames.slice(1).map((time, at) => time - frames[at]).sort((a, b) => a - b)[113];
}"""


def timed(browser: Browser, file: Path, first: str, scroller: str) -> tuple[float, float]:
    """The seconds until the first case is drawn, and the 95th percentile of a frame's ms."""
    page, began = browser.new_page(), time.perf_counter()
    page.set_default_timeout(600_000)
    page.goto(file.as_uri())
    page.wait_for_selector(first)
    page.evaluate("new Promise(requestAnimationFrame)")
    seconds = time.perf_counter() - began
    page.locator(scroller).scroll_into_view_if_needed()
    frame = page.evaluate(_SCROLL, scroller)
    page.close()
    return seconds, frame


def run(args: argparse.Namespace) -> None:
    if not (args.answers and CHROMIUM):
        print("`page` needs --answers, and chromium on the PATH.")
        return
    with tempfile.TemporaryDirectory() as scratch:
        pairs, table = many_pairs(args.answers), Path(scratch, "table.html")
        raydist.compare("a", "b", answers=pairs, distance="lexical", out=scratch)
        rows = pairs.pivot("model", index="question", values="answer").rows()
        cells = ("<tr>" + "".join(f"<td>{html.escape(c)}" for c in row) for row in rows)
        table.write_text(f"<!doctype html><meta charset=utf-8><table>{''.join(cells)}</table>")
        pages = {
            "report.html": (Path(scratch, "report.html"), "#case .text", "#list"),
            "A plain table": (table, "body", "html"),
        }
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)
            for name, (file, *selectors) in pages.items():
                turns = [timed(browser, file, *selectors) for _ in range(_TURNS)]
                seconds, frame = map(median, zip(*turns, strict=True))
                size = file.stat().st_size / 1e6
                print(f"{name}: {size:.0f} MB, open in {seconds:.1f} s, frames of {frame:.0f} ms")
