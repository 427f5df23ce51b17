"""The `Lab`, which does a study's work and keeps it. It is plain Python, and imports no Ray."""
