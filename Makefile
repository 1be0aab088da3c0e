VERSION := $(shell cat .python-version)
PYTHON ?= $(shell command -v python$(VERSION) || echo python3)
IS_CURRENT := -c "import sys; sys.exit(sys.version_info < tuple(map(int, '$(VERSION)'.split('.'))))"
BIN := .venv/bin

.PHONY: run test lint benchmarks pins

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

# Needs uv. The pins hold for every platform.
PIN := uv pip compile --quiet --universal --upgrade --python-version $(VERSION) --no-header --no-annotate
pins:
	$(PIN) pyproject.toml -o requirements.txt
	$(PIN) pyproject.toml --group dev -c requirements.txt -o requirements-dev.txt

# An environment that an older Python made is replaced.
ifneq ($(shell $(BIN)/python $(IS_CURRENT) 2>/dev/null && echo current),current)
.PHONY: .venv/.made
endif
.venv/.made:
	@$(PYTHON) $(IS_CURRENT) || { echo "Recsys Explorer needs Python $(VERSION) or newer. Install it\
	 from python.org and run make again, or name it: make run PYTHON=/path/to/python$(VERSION)"; exit 1; }
	$(PYTHON) -m venv --clear .venv
	touch $@

.venv/.app: requirements.txt pyproject.toml .venv/.made
	$(BIN)/python -m pip install --quiet -r requirements.txt -e .
	touch $@

.venv/.dev: requirements-dev.txt .venv/.app
	$(BIN)/python -m pip install --quiet -r requirements-dev.txt
	touch $@
