PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test lint docs bench

demo: $(VENV)/has-plot
	$(BIN)/python examples/demo.py

test: $(VENV)/has-test
	$(BIN)/python -m pytest -n 2 --dist loadgroup $(ARGS)

lint: $(VENV)/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: $(VENV)/has-docs
	$(BIN)/mkdocs build --strict

# adelie needs NumPy 1, and so an environment of its own.
bench: export ADELIE_PYTHON = .venv-adelie/bin/python
bench: $(VENV)/has-bench .venv-adelie/has-adelie
	$(BIN)/python -m benchmarks.everyday
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.tuning

.venv-adelie/has-adelie:
	python3 -m venv .venv-adelie
	.venv-adelie/bin/python -m pip install --quiet adelie "numpy<2"
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# Installs the package with one of its extras, and any versions that PINS asks for.
$(VENV)/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]" $(PINS)
	touch $@
