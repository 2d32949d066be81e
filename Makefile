PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint types benchmark

demo: .venv/installed
	$(BIN)/epicycle run autonomy --out runs/autonomy --replace

test: lint types
	$(BIN)/pytest -n auto

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

# mypy cannot see through the editable install, so it reads a fresh ordinary one.
types: .venv/installed
	rm -rf build
	$(BIN)/pip install --quiet --no-deps --no-compile --target build/site .
	cd build/site && ../../$(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache

benchmark: .venv/installed
	$(BIN)/python benchmarks/run.py

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
