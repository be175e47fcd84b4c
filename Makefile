PYTHON ?= python3
# gpu in place of cpu installs FAISS's GPU build.
EXTRAS ?= cpu
BIN := .venv/bin

.PHONY: run test lint bench docs

run: .venv/base
	$(BIN)/clusterbench run

test: .venv/development
	$(BIN)/pytest -n auto

lint: .venv/development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/development
	$(BIN)/pip install -q -c constraints.txt -e ".[bench]"
	$(BIN)/pytest benchmarks

docs: .venv/base
	$(BIN)/python docs/write_methods.py

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/base: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install -q -c constraints.txt -e ".[$(EXTRAS)]"
	touch $@

.venv/development: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install -q -c constraints.txt -e ".[$(EXTRAS),dask,pretrained,test]"
	touch $@ .venv/base
