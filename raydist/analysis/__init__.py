"""From measurements to claims: confirmation, verdicts, gates, standings and scores."""
