"""The stop of `tests/lab/test_stopping.py`, with the models on Serve."""

from tests.lab.test_stopping import (  # noqa: F401 (pytest collects them here too)
    stop_beside,
    test_a_refused_key_stops_the_other_model_too,
)
