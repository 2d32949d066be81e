PYTHON ?= python3
BIN := .venv/bin
# The tests already use every core, so further threads would only wait for each other.
PYTEST := OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --dist worksteal
# Installing compiles nothing, so Python must keep what it compiles on first use.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-all quick-tests lint types dist wheel docs benchmark

demo: .venv/usable
	mkdir -p runs
	$(BIN)/epicycle run autonomy --out $$(mktemp -d runs/demo-XXXX)

test: quick-tests lint types

test-all: lint types
	$(PYTEST)

quick-tests: .venv/installed
	$(PYTEST) -m "not slow"

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

dist: .venv/installed
	rm -rf build dist
	$(BIN)/pip wheel --quiet --no-deps --wheel-dir dist .

# mypy cannot see through the editable install, so it reads a fresh ordinary one.
types: .venv/installed dist
	$(BIN)/pip install --quiet --no-deps --no-compile --target build/site dist/*.whl
	cd build/site && ../../$(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache

# The built wheel, in an empty environment, from a folder whose files could shadow ours.
wheel: dist
	$(PYTHON) -m venv build/empty
	build/empty/bin/pip install --quiet --no-compile dist/*.whl
	build/empty/bin/python tests/installed.py

docs: .venv/installed
	$(BIN)/python docs/generate.py

benchmark: .venv/installed
	$(BIN)/python benchmarks/run.py

.venv/usable: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --editable .
	touch $@

.venv/installed: .venv/usable
	$(BIN)/pip install --quiet --no-compile --editable '.[dev]'
	touch $@
