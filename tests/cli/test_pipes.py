"""A reader that leaves early, as `head` does, changes no exit code."""

import os
import subprocess
import sys

import pytest

from tests.support.saved import chatter, two_models


@pytest.mark.parametrize(("trait", "code"), [("length", 3), ("declines", 0)])
def test_the_gate_decides_the_exit_code_of_a_closed_pipe(trait, code, tmp_path):
    options = two_models(tmp_path, lambda _, rng: chatter(rng, 120))
    flags = [f"--{name}={value}" for name, value in options.items()]
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "raydist", "compare", *flags, "--fail-on", trait]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert (done.returncode, "Traceback" in done.stderr) == (code, False)
