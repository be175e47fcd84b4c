PYTHON ?= python3
# gpu in place of cpu installs FAISS's GPU build.
EXTRAS ?= cpu
BIN := .venv/bin
# The interpreter for test-oldest.
OLDEST_PYTHON ?= $(PYTHON)
QUICK_SUBJECTS := adaptive csv datasets devices images layouts metrics photos pretrained \
	report_files spec stats
QUICK_TESTS ?= $(patsubst %,tests/test_%.py,$(QUICK_SUBJECTS)) \
	-k "not published and not real_data"

.PHONY: run test test-oldest lint gpu bench bench-clustpy docs

run: .venv/base
	$(BIN)/clusterbench run

test: .venv/development
	$(BIN)/pytest -n auto --dist worksteal

# The quicker tests, with every dependency but torch at its lower bound in pyproject.toml.
test-oldest: .venv-oldest/ready
	.venv-oldest/bin/pytest $(QUICK_TESTS)

lint: .venv/development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

gpu: .venv-gpu/ready
	.venv-gpu/bin/python -c "from clusterbench_plugins.neural.device import pick_device; \
		raise SystemExit('torch finds no GPU that works' if pick_device('auto').type == 'cpu' else 0)"
	CLUSTERBENCH_DATA=$${CLUSTERBENCH_DATA:-.venv-gpu/data} \
		.venv-gpu/bin/pytest tests/test_gpu.py benchmarks -k "gpu or cuda or mps"

bench: .venv/peers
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
	$(BIN)/pip install -q -c constraints.txt -e ".[$(EXTRAS),dask,pretrained,test,lint]" uv
	touch $@ .venv/base

.venv/peers: .venv/development
	$(BIN)/pip install -q -c constraints.txt -e ".[peers]"
	touch $@

# uv does not read pip's settings, so it is told where pip finds wheels.
.venv-oldest/ready: .venv/development
	$(BIN)/uv venv -q --clear --python $(OLDEST_PYTHON) $(@D)
	grep -oE '"[A-Za-z0-9-]+>=[0-9.]+"' pyproject.toml | tr -d '"' | sed '/^torch>/d; s/>=/==/' > $(@D)/bounds.txt
	$(BIN)/uv pip install -q --python $(@D) $(addprefix --find-links ,$(PIP_FIND_LINKS)) \
		-c constraints.txt -c $(@D)/bounds.txt -e ".[cpu,dask,pretrained,test]"
	touch $@

# An environment to itself, since FAISS's two builds cannot share one.
.venv-gpu/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install -q -c constraints.txt -e ".[$(if $(shell command -v nvidia-smi),gpu,cpu),pretrained,test]"
	touch $@
