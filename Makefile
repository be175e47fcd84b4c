PYTHON ?= python3
# gpu in place of cpu installs FAISS's GPU build.
EXTRAS ?= cpu
BIN := .venv/bin

.PHONY: run test lint bench bench-clustpy docs

run: .venv/base
	$(BIN)/clusterbench run

test: .venv/development
	$(BIN)/pytest -n auto

lint: .venv/development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/development
	$(BIN)/pytest benchmarks

# ClustPy needs torchvision, which chooses its own torch, so it gets an environment to itself.
bench-clustpy:
	$(PYTHON) -m venv .venv-clustpy
	.venv-clustpy/bin/pip install -q -e ".[$(EXTRAS),test]" clustpy
	.venv-clustpy/bin/pytest benchmarks/test_training.py -k test_dec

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
