# Needs only make and Python 3.11 or later. Everything is installed in .venv, at pinned versions.
PYTHON ?= python3
BIN := .venv/bin
PIP ?= $(BIN)/python -m pip
PIN := uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate
PYTEST := $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile

.PHONY: demo test test-system test-data check install clients pin

# Train, deploy, move a threshold, and stay up.
demo: .venv/service
	@$(BIN)/python examples/demo.py

# Every test belongs to one of these three targets. Pass pytest's options as ARGS, such as ARGS=--postgres.
test: .venv/dev
	$(PYTEST) -m quick $(ARGS)

# These tests are long, or use real servers, PostgreSQL, a browser or the protocols' clients.
test-system: .venv/dev
	$(PYTEST) -m system $(ARGS)

# These tests use the public data sets in ../shared/data.
test-data: .venv/dev
	$(PYTEST) -m data $(ARGS)

check: .venv/dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/service

# The inference protocol's real clients. Without them, their tests skip.
clients: .venv-clients/clients

# Needs uv. Keeps each version that still fits; ARGS=--upgrade takes the newest.
pin:
	$(PIN) $(ARGS) --all-extras pyproject.toml requirements/dev.in -o requirements/dev.txt
	$(PIN) $(ARGS) --all-extras pyproject.toml -c requirements/dev.txt -o requirements/service.txt
	$(PIN) $(ARGS) requirements/clients.in -o requirements/clients.txt

# Each of these files records that the requirements of its name are installed.
.venv/service .venv/dev: .venv/%: requirements/%.txt pyproject.toml | .venv/pyvenv.cfg
	$(PIP) install --quiet --no-deps -r $< -e .
	@touch $@

.venv-clients/clients: BIN := .venv-clients/bin
.venv-clients/clients: requirements/clients.txt | .venv-clients/pyvenv.cfg
	$(PIP) install --quiet --no-deps -r $<
	@touch $@

.venv/pyvenv.cfg .venv-clients/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(@D)
