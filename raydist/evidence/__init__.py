"""The table of evidence, the tests on it, and the gate. It gives numbers, and no sentences."""
