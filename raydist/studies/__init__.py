"""The studies, each a function from models and settings to a result."""
