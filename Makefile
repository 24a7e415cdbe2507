PYTHON ?= python3
BIN := .venv/bin

.PHONY: up test lint generate bench

up: .venv/installed
	$(BIN)/hbase-tables sandbox start
	$(BIN)/hbase-tables sandbox pulumi up --yes
	@echo
	@echo "Open a shell on the sandbox:  $(BIN)/hbase-tables sandbox shell"
	@echo "Stop the sandbox:             $(BIN)/hbase-tables sandbox stop"

test: .venv/installed
	$(BIN)/pytest $(ARGS)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

generate: .venv/installed
	$(BIN)/python -m tests.generated

bench: .venv/installed
	$(BIN)/python -m benchmarks $(ARGS)

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@
