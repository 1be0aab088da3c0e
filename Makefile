PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint benchmarks pins clean

run: .venv/.app
	$(BIN)/recsys app

test: .venv/.dev
	$(BIN)/python -m pytest

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: .venv/.dev
	$(BIN)/python -m benchmarks $(ONLY)

# Needs uv. The pins hold for every platform and every supported Python.
PIN := uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate
pins:
	$(PIN) pyproject.toml -o requirements.txt
	$(PIN) pyproject.toml --group dev -c requirements.txt -o requirements-dev.txt

# Drops the compiled kernels, which numba does not renew when a callee in another file changes.
clean:
	find recsys -name __pycache__ -prune -exec rm -r {} +

.venv/.app: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -r requirements.txt -e .
	touch $@

.venv/.dev: requirements-dev.txt .venv/.app
	$(BIN)/python -m pip install --quiet -r requirements-dev.txt
	touch $@
