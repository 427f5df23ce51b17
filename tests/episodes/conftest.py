from itertools import count

import pytest

import raydist
from tests.support.chats import write_lines


@pytest.fixture
def compared(tmp_path):
    """Compares two models, of which a list of records is a log."""
    numbers = count()

    def compare(old, new, **options):
        models = [
            f"saved:{write_lines(tmp_path / f'{name}.jsonl', model)}"
            if isinstance(model, list)
            else model
            for name, model in (("old", old), ("new", new))
        ]
        options.setdefault("out", tmp_path / f"run-{next(numbers)}")
        return raydist.compare(*models, distance="lexical", **options)

    return compare
