"""All that surrounds a study's method: reading its files, planning, running and publishing."""
