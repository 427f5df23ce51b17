"""What studies return. Each result's fields are those of its `result.json`."""
