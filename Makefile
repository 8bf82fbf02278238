PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-all test-fast lint lock

demo: .venv/installed
	@$(BIN)/dual-brain-gate demo $(ARGS)

test: .venv/installed
	$(BIN)/pytest -n auto --dist worksteal -m "not slow" $(ARGS)

test-all: .venv/installed
	$(BIN)/pytest -n auto --dist worksteal $(ARGS)

test-fast: .venv/installed
	$(BIN)/pytest -q $$(grep -rlx "pytestmark = pytest.mark.pure" tests --include "*.py") $(ARGS)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lock:
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--group dev pyproject.toml --output-file requirements.lock

.venv/installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --no-deps --no-compile --requirement requirements.lock
	$(BIN)/pip install --quiet --no-deps --editable .
	$(BIN)/python -m compileall -q dual_brain_gate
	@touch $@
