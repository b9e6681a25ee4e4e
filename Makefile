# Each target sets up what it needs in a virtual environment. See docs/development.md.
PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
NATIVE = setup.py pyproject.toml $(wildcard fastglove/_native/*.p[xy][xd] fastglove/_native/simd/*)

.PHONY: demo test lint bench compare clean

demo: $(VENV)/built
	$(BIN)/fastglove demo

test: $(VENV)/built $(VENV)/with-test
	$(BIN)/python -m pytest

lint: $(VENV)/built $(VENV)/with-test $(VENV)/with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/cython-lint fastglove/_native/*.pyx fastglove/_native/*.pxd
	$(BIN)/mypy
	$(BIN)/lint-imports

# CORPUS is a path; without it, the demo corpus is used. EVAL lists evaluation files.
bench: $(VENV)/built $(VENV)/with-bench
	$(BIN)/python -m pytest benchmarks -s $(if $(CORPUS),--corpus="$(CORPUS)")

compare: $(VENV)/built $(VENV)/with-bench
	$(BIN)/python -m benchmarks.compare $(if $(CORPUS),"$(CORPUS)") $(EVAL:%=--eval %) $(ARGS)

clean:
	rm -rf $(VENV) build dist *.egg-info fastglove/_native/*.so

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/built: $(NATIVE) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/with-%: pyproject.toml | $(VENV)/built
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
