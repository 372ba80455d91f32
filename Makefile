PYTHON ?= python3
DATA ?= ../shared/data
BIN := .venv/bin

.PHONY: install run test lint reproduce

install: .venv/installed

run: install
	$(BIN)/replaydesk serve $(ARGS)

test: .venv/installed-test
	$(BIN)/pytest $(ARGS)

lint: .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reproduce: install
	$(BIN)/python -m benchmarks.thesis $(DATA)
	$(BIN)/python -m benchmarks.generative $(DATA)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(None if (3, 11) <= sys.version_info < (3, 14) else "Replaydesk needs Python 3.11 to 3.13. Name one: make PYTHON=python3.13")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --constraint constraints.txt --editable .
	@touch $@

.venv/installed-test: .venv/installed
	$(BIN)/pip install --constraint constraints.txt --editable '.[test]'
	@touch $@

.venv/installed-lint: .venv/installed-test
	$(BIN)/pip install --constraint constraints.txt --editable '.[lint]'
	@touch $@
