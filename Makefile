PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed

.PHONY: run test check openapi

run: $(READY)
	$(BIN)/nearmargin serve

test: $(READY)
	$(BIN)/pytest --numprocesses 2 --dist loadfile

check: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

openapi: $(READY)
	$(BIN)/nearmargin openapi > openapi/openapi.json

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
