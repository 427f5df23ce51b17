"""A run's page in a real browser, which may fetch nothing."""

import shutil
from pathlib import Path

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
OFFLINE = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]


class Report:
    """What a reader can do on the page. `faults` collects errors, dialogues and requests."""

    def __init__(self, browser, out, link="", *, width=1280, **options):
        self.page = page = browser.new_page(viewport={"width": width, "height": 800}, **options)
        self.faults, self.url = [], (Path(out) / "report.html").as_uri()
        page.set_default_timeout(20_000)
        page.on("pageerror", self.faults.append)
        page.on("dialog", self.faults.append)
        page.on("console", lambda message: self.faults.append(message.text))
        page.on("request", lambda sent: sent.url.startswith(self.url) or self.faults.append(sent))
        page.goto(self.url + link)
        if options.get("java_script_enabled", True):
            page.locator("#status", has_text="case").wait_for()

    @property
    def status(self):
        return self.page.inner_text("#status")

    @property
    def link(self):
        return "#" + self.page.evaluate("location.href").partition("#")[2]

    def follow(self, selector):
        """Click a link to some cases, and wait until the list has the focus."""
        self.page.locator(selector).first.click()
        self.page.locator("#list:focus").wait_for(state="attached")

    def search(self, words):
        before = self.link
        self.page.fill("#search", words)
        while self.link == before:
            self.page.wait_for_timeout(50)

    def texts(self, selector):
        return self.page.locator(selector).all_inner_texts()

    def cases(self):
        """The ids of the listed cases, from opening each in turn with the keyboard."""
        self.page.focus("#list")
        self.page.keyboard.press("Home")
        ids = []
        for _ in range(int(self.status.split()[0])):
            ids.append(self.page.inner_text(".about > span").removeprefix("Case "))
            self.page.keyboard.press("ArrowDown")
        return ids

    def overflows(self):
        return self.page.locator("html").evaluate("e => e.scrollWidth > e.clientWidth")
