PYTHON ?= python3
VENV ?= .venv
LOWEST ?= $(VENV)/lowest
BIN := $(VENV)/bin

.PHONY: demo test thorough quick lowest lint bench bench-short docs install

demo: $(VENV)/.installed
	$(BIN)/kg demo

# One worker runs a file's tests, in their order, so that what they share does not depend on the scheduling.
# Tests start many processes, which would each compile the package where Python is told to write no bytecode.
test: $(VENV)/.dev $(VENV)/.dbt $(VENV)/.comunica
	$(BIN)/python -m compileall -q kg
	$(BIN)/python -m pytest -q -n 4 --dist loadfile -m 'not thorough'

thorough: $(VENV)/.dev $(VENV)/.dbt
	$(BIN)/python -m compileall -q kg
	$(BIN)/python -m pytest -q -n 4 --dist loadfile -m thorough

quick: $(VENV)/.dev
	$(BIN)/python -m compileall -q kg
	$(BIN)/python -m pytest -q -n 2 --dist loadfile -m 'not slow and not thorough'

# Tests the lowest version of each library that pyproject.toml allows. TESTS takes the arguments of pytest.
lowest: $(LOWEST)/.installed
	$(LOWEST)/bin/python -m compileall -q kg
	$(LOWEST)/bin/python -m pytest -q $(or $(TESTS),-n 4 --dist loadfile --ignore tests/ingest/dbt --ignore tests/endpoint/comunica)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict kg
	$(BIN)/lint-imports

# Over an hour on two cores. BENCH takes the arguments of speed.py, such as BENCH=small-files.
bench: $(VENV)/.bench
	$(BIN)/python -m compileall -q kg
	$(BIN)/python benchmarks/speed.py $(BENCH)

# Under ten minutes: a lake of 3,000 files in place of 100,000, and neither growth nor search by questions.
bench-short:
	$(MAKE) bench BENCH='--files 3000 small-files feeds large-files large-push many-files large-store'

# Writes the generated pages of the manual again, and builds it as a site in site/.
docs: $(VENV)/.dev
	$(BIN)/python -m kg.explore.reference > docs/ontology.md
	$(BIN)/python scripts/write_reference.py > docs/reference.md
	$(BIN)/mkdocs build --strict

install: $(VENV)/.installed

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "lake-kg needs Python 3.11 or later: run make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	@touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e '.[dev]'
	@touch $@ $(VENV)/.installed

$(VENV)/.dbt: tests/ingest/dbt/requirements.txt | $(BIN)/python
	$(PYTHON) -m venv $(VENV)/dbt
	$(VENV)/dbt/bin/python -m pip install -q -r $<
	@touch $@

$(VENV)/.comunica: tests/endpoint/comunica/package.json | $(BIN)/python
	mkdir -p $(VENV)/comunica
	cp $< $(VENV)/comunica/
	cd $(VENV)/comunica && npm install --loglevel=error --no-package-lock --no-audit --no-fund --ignore-scripts
	@touch $@

# Only what users install is held down. The tools of the tests are the newest that fit it.
$(LOWEST)/.installed: pyproject.toml
	$(PYTHON) -m venv $(LOWEST)
	$(LOWEST)/bin/python -m pip install -q uv
	$(LOWEST)/bin/uv pip compile -q -p $(LOWEST) --extra all --resolution lowest-direct $< > $(LOWEST)/versions.txt
	$(LOWEST)/bin/uv pip install -q -p $(LOWEST) -c $(LOWEST)/versions.txt -e '.[dev]'
	@touch $@

$(VENV)/.bench: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e '.[bench]'
	@touch $@ $(VENV)/.installed
