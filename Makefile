PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slow lint

demo: .venv/installed
	$(BIN)/jaxced demo $(DEMO_FLAGS)
	$(BIN)/jaxcausvsr demo $(DEMO_FLAGS)

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses=2 --dist=loadfile

test-slow: .venv/installed-dev
	$(BIN)/pip install --quiet --editable '.[beam]'
	$(BIN)/pytest -m slow

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/installed
