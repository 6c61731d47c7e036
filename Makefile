PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= python$(PYTHON_VERSION)
BIN := .venv/bin

.PHONY: demo test quick lint reference deep

demo: .venv/installed
	$(BIN)/gaitpipe run demo

test: .venv/installed
	$(BIN)/pytest --numprocesses auto

quick: .venv/installed
	$(BIN)/pytest --numprocesses auto -m 'not slow'

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/snakefmt --check Snakefile workflow examples

reference: .venv/installed
	$(BIN)/python tools/settings_reference.py
	$(BIN)/python tools/api_reference.py

deep: .venv/installed
	$(BIN)/python -m pip install --quiet --editable '.[deep]'

.venv/installed: pyproject.toml .venv/python-$(PYTHON_VERSION)
	$(BIN)/python -m pip install --quiet --editable '.[video,dev]'
	touch $@

.venv/python-$(PYTHON_VERSION):
	@$(PYTHON) -m venv --clear .venv >/dev/null 2>&1 \
		|| uv venv --quiet --clear --seed --python $(PYTHON_VERSION) .venv 2>/dev/null \
		|| { echo 'Install Python $(PYTHON_VERSION) with its venv module, or uv (https://docs.astral.sh/uv/), then run make again.' >&2; exit 1; }
	@touch $@
