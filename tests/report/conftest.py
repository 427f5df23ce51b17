from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import sync_playwright

from tests.support.browser import CHROMIUM, OFFLINE, Report


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)


@pytest.fixture
def opened(browser):
    """Opens a result's page. No page may raise an error, open a dialogue or send a request."""
    reports = []

    def open_page(result, link="", **options):
        reports.append(Report(browser, result.out, link, **options))
        return reports[-1]

    yield open_page
    for report in reports:
        report.page.close()
    assert [fault for report in reports for fault in report.faults] == []


@pytest.fixture(scope="session")
def aside():
    """Runs a study on another thread, since Playwright keeps an event loop running on this one."""
    with ThreadPoolExecutor(1) as thread:
        yield lambda study, *models, **options: thread.submit(study, *models, **options).result()
