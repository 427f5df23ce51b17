"""Marking answers: against a gold answer, or against each other by a judge."""
