import os

import pytest
from hypothesis import settings

from tests.support.command import RUNNING
from tests.support.endpoint import Endpoint

# Test modules import Ray as they are collected, and it reads these switches on import.
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
os.environ["RAY_ENABLE_AUTO_CONNECT"] = "0"  # Or a stray call would start a Ray with its defaults.
os.environ.pop("RAY_ADDRESS", None)

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """`make test-quick` leaves out what has either mark."""
    for item in items:
        if "tiny" in item.fixturenames:
            item.add_marker("model")
        if item.path.parent.name in ("on_ray", "cluster"):
            item.add_marker("ray")


@pytest.fixture
def cache_home(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path / "raydist"


@pytest.fixture(autouse=True)
def _end_commands():
    yield
    while RUNNING:
        RUNNING.pop().terminate()


@pytest.fixture(scope="session")
def icd10():
    from raydist import load_topics

    return load_topics()


@pytest.fixture
def endpoint():
    server = Endpoint()
    yield server
    server.close()


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    from tests.support.tiny import save_tiny

    return save_tiny(tmp_path_factory.mktemp("tiny"))


@pytest.fixture
def s3(tmp_path_factory, monkeypatch):
    from tests.support.s3 import MINIO, s3_server

    if not MINIO:
        pytest.skip("needs minio: run `make servers`, or put it on the PATH")
    with s3_server(tmp_path_factory.mktemp("s3")) as environment:
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        yield "s3://runs"
