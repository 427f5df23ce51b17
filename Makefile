PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed

.PHONY: demo test test-quick test-docs test-vllm lint install servers

demo: $(READY)
	$(BIN)/raydist compare --config examples/demo.yaml

test: $(READY)
	$(BIN)/pytest -n 2 --dist worksteal

# All that needs no Ray and no model.
test-quick: $(READY)
	$(BIN)/pytest -n 2 --dist worksteal -m "not ray and not model"

# Every command in the README and the guides, from a wheel.
test-docs: $(READY)
	TEST_ALL_DOCS=1 $(BIN)/pytest tests/docs

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/mypy

install: $(READY)

# The tests of S3 and of the openai engine use real servers, and are skipped without them.
servers:
	micromamba create --quiet --yes --prefix $(CURDIR)/.venv-servers --channel conda-forge \
		minio-server 'llama.cpp=9222=cpu*'

# Real vLLM on a CPU. It wants other versions than the pins, so it has an environment of its own.
test-vllm: .venv-vllm/.installed
	.venv-vllm/bin/pytest tests/vllm tests/engines -k vllm

.venv-vllm/.installed: tests/vllm/requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv-vllm
	.venv-vllm/bin/pip install --quiet --disable-pip-version-check -r tests/vllm/requirements.txt -e .
	.venv-vllm/bin/pip install --quiet --disable-pip-version-check --no-deps vllm==0.35.0 vllm-bnb-plugin 'torchvision==0.28.*'
	@# Multimodal models import torchvision, whose CUDA build registers operators that a CPU's torch lacks.
	for file in .venv-vllm/lib/*/site-packages/torchvision/_meta_registrations.py; do : >$$file; done
	touch $@

$(READY): requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "raydist needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check -r requirements.txt
	$(BIN)/pip install --quiet --disable-pip-version-check --no-deps -e .
	touch $@
