"""The `vllm` engine: vLLM's async engine, with our own sampling."""
