"""The manual's links lead somewhere, and its commands run as written, from an installed wheel.

A block of `sh` or `python` is run, and a block of `text` after it has lines of its output. Commands
that need a clone or a cluster are in blocks of `console`. `make test-docs` runs every page.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.command import install_wheel

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"(?ms)^```(sh|python)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?")
QUICK = ("rank.md", "python.md")
EXIT_CODES = {"Failed:": 3, "Inconclusive:": 4}


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """An environment in which `raydist` is a wheel's, and not the checkout's."""
    site = install_wheel(tmp_path_factory.mktemp("wheel"))
    paths = [site / "bin", Path(sys.executable).parent, os.environ["PATH"]]
    own = {"PATH": os.pathsep.join(map(str, paths)), "PYTHONPATH": str(site), "COLUMNS": "80"}
    return os.environ | own


@pytest.mark.model
@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name
)
def test_commands_run_as_written(page, installed, tmp_path):
    if page.name not in QUICK and not os.environ.get("TEST_ALL_DOCS"):
        pytest.skip("`make test-docs` runs it")
    where = {"cwd": tmp_path, "env": installed, "text": True, "capture_output": True}
    subprocess.run(["raydist", "examples"], check=True, **where)
    program = ""
    for language, code, shown in BLOCK.findall(page.read_text()):
        program += code if language == "python" else ""
        command = ["bash", "-ec", code] if language == "sh" else [sys.executable, "-c", program]
        done = subprocess.run(command, check=False, **where)
        print(code, done.stdout, done.stderr[-1000:], sep="\n")
        assert done.returncode == EXIT_CODES.get(shown.partition(" ")[0], 0)
        # A live model's figures depend a little on the processor.
        is_live = "HuggingFaceTB" in code or "--config" in code
        output, *lines = (
            re.sub(r"\d+", "0", " ".join(text.split())) if is_live else " ".join(text.split())
            for text in (done.stdout, *re.split("[…\n]", shown))
        )
        assert [line for line in lines if line not in output] == []
