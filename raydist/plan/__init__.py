"""From a study's settings to its `Plan`: what it will ask, of whom, and at what cost."""
