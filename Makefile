PYTHON ?= python3
DATA ?= ../shared/data
WORKERS ?= $(shell $(PYTHON) -c "from app.cores import usable_cores; print(min(usable_cores() + 1, 8))")
BIN := .venv/bin
LOWEST := .venv/lowest
CATALOGUE := app/wording/de/messages.po

# The tests start hundreds of processes, each of which would otherwise compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install run test test-lowest lint catalogue reproduce

install: .venv/installed

run: install
	$(BIN)/replaydesk serve $(ARGS)

test: .venv/installed-test
	$(BIN)/pytest --numprocesses $(WORKERS) --dist load $(ARGS)

test-lowest: $(LOWEST)/installed
	$(LOWEST)/bin/pytest -p tests.marks -m 'not server' $(ARGS)

lint: .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	biome lint --error-on-warnings

catalogue: install
	$(BIN)/pybabel --quiet extract --mapping-file app/wording/babel.toml --no-default-keywords --keyword translatable \
		--add-location=file --output-file .venv/messages.pot app cl_engine
	$(BIN)/pybabel update --input-file .venv/messages.pot --output-file $(CATALOGUE) --locale de \
		--no-fuzzy-matching --ignore-obsolete --ignore-pot-creation-date --width 120

reproduce: install
	$(BIN)/python -m benchmarks.thesis $(DATA)
	$(BIN)/python -m benchmarks.generative $(DATA)

# pip is the last thing that venv makes, so an environment that was left half made is made again.
$(BIN)/pip $(LOWEST)/bin/pip:
	@$(PYTHON) -c 'import sys; sys.exit(None if (3, 11) <= sys.version_info < (3, 14) else "Replaydesk needs Python 3.11 to 3.13. Name one: make PYTHON=python3.13")'
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || \
		{ echo '$(PYTHON) cannot make virtual environments. On Debian or Ubuntu: sudo apt install python3-venv' >&2; exit 1; }
	$(PYTHON) -m venv $(@:/bin/pip=)

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --constraint constraints.txt --editable .
	@touch $@

.venv/installed-test: .venv/installed
	$(BIN)/pip install --constraint constraints.txt --editable '.[test]'
	@touch $@

.venv/installed-lint: .venv/installed-test
	$(BIN)/pip install --constraint constraints.txt --editable '.[lint]'
	@touch $@

# Each "name>=version" becomes a pin. A resolver asked for the lowest versions would silently pass over a bound that
# cannot be installed.
$(LOWEST)/installed: pyproject.toml | $(LOWEST)/bin/pip
	sed -nE 's/.*"([a-z0-9-]+)(\[[a-z]+\])?>=([0-9.]+).*/\1==\3/p' pyproject.toml > $(LOWEST)/bounds.txt
	$(LOWEST)/bin/pip install uv
	$(LOWEST)/bin/uv pip install --python $(LOWEST) --constraints $(LOWEST)/bounds.txt \
		--build-constraints $(LOWEST)/bounds.txt --editable '.[test]'
	@touch $@
