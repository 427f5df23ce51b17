"""Keeping the garbage collector from slowing the load of large libraries and tables."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def bulk_load() -> Iterator[None]:
    """Pause the garbage collector, which takes a third of the time of importing torch's stack."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def few_collections() -> Iterator[None]:
    """Collect far less often. A study's many objects live to its end, and form few cycles."""
    usual = gc.get_threshold()
    gc.set_threshold(200_000, 30, 30)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
