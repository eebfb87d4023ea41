PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
export PATH := $(CURDIR)/$(BIN):$(PATH):$(CURDIR)/.services/bin:/usr/sbin

.PHONY: demo test lint bench soak deb rpm

demo: $(VENV)/.runtime
	$(BIN)/ofm demo

test: lint
	$(BIN)/pytest -q -n 2 --dist loadfile

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# make bench ONLY="failover labels"
bench: $(VENV)/.dev
	$(BIN)/python -m benchmarks $(ONLY)

# make soak SEED=1234 replays one schedule, step by step.
SCHEDULES ?= 10000
soak: $(VENV)/.dev
	$(BIN)/python -m tests.simulation $(if $(SEED),--seed $(SEED),--schedules $(SCHEDULES))

deb rpm: $(BIN)/python
	PYTHON=$(BIN)/python deploy/packages/build $@ dist

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.runtime: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e .
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e '.[dev,aws,gcp,nebius,oci]'
	touch $@ $(VENV)/.runtime
