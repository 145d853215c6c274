PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup demo test check ros

setup: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev,ray]'
	scripts/link-ros $(BIN)/python
	touch $@

demo: setup
	$(BIN)/sim2real run demo --out runs/demo

ros: setup
	scripts/install-ros
	scripts/link-ros $(BIN)/python

test: ros
	$(BIN)/pytest

check: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
