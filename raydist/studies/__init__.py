"""The studies' methods, and what runs them. Start reading at `compare` or `rank`."""
