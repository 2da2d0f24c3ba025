PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test lint reference bench

demo: .venv/installed
	rm -rf build/demo
	$(BIN)/fieldwright init build/demo
	$(BIN)/fieldwright plan build/demo/pipeline.yaml
	$(BIN)/fieldwright run build/demo/pipeline.yaml
	$(BIN)/fieldwright run build/demo/pipeline.yaml

test: .venv/installed-dev
	PATH="$(CURDIR)/.venv/node_modules/.bin:$$PATH" $(BIN)/pytest --quiet --numprocesses 2 --dist loadfile $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

reference: .venv/installed
	$(BIN)/python -m scripts.reference

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	$(BIN)/python -m compileall -q src
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[dev]'
	$(BIN)/python -m compileall -q src
	touch $@ .venv/installed
