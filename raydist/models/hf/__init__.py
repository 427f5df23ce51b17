"""The `hf` engine: transformers models, with our own sampling."""
