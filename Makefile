PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed

# The tests start some hundreds of Python processes, and each would compile every module again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-production check kernels openapi

run: $(READY)
	$(BIN)/nearmargin serve

test: $(READY)
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m 'not slow'

# The service's tests on PostgreSQL and S3, and the slow ones. Needs `postgresql`, `weed` and `chromium`.
test-production: $(READY)
	NEARMARGIN_TEST_BACKEND=postgresql $(BIN)/pytest --numprocesses 2 --dist loadfile \
		--no-loadscope-reorder -m 'slow or service'

check: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Compile them now, rather than on first use.
kernels: $(READY)
	$(BIN)/python -c 'from engine.warmup import warm_up; warm_up()'

openapi: $(READY)
	$(BIN)/nearmargin openapi > openapi/openapi.json

$(READY): pyproject.toml client/pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]' --editable ./client
	touch $@
