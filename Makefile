PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PEER_PYTHON ?= python3.14
PEER_VENV := $(VENV)/peers

.PHONY: demo test lint docs bench

demo: $(VENV)/.installed
	@$(BIN)/fastmc expect "x > 3" --dist "Normal(0, 1)" --proposal "Normal(4, 1)" \
		--method plain -n 1e9 --exact "erfc(3 / sqrt(2)) / 2"

test: $(VENV)/.installed-test
	$(BIN)/python -m pytest -n auto

lint: $(VENV)/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.installed-docs
	$(BIN)/mkdocs build --quiet

# The peers get one thread, as fastmc does, and the BLAS kernels that suit this CPU.
# `particles` runs on NumPy 2, though it asks for an older one.
bench: $(VENV)/.installed-perf $(PEER_VENV)/.installed
	$(BIN)/python -m pip install --quiet --no-deps particles
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE OPENBLAS_NUM_THREADS=1 \
		FASTMC_PEER_PYTHON=$(abspath $(PEER_VENV))/bin/python $(BIN)/python -m perf $(SECTIONS)

# vegas and mkl_random have no build for Python 3.15.
$(PEER_VENV)/.installed:
	$(PEER_PYTHON) -m venv $(PEER_VENV)
	$(PEER_VENV)/bin/python -m pip install --quiet numba scipy vegas mkl_random
	@touch $@

$(VENV)/.installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 15) and "fastmc needs Python 3.15 or later: make PYTHON=python3.15")'
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

$(VENV)/.installed-%: $(VENV)/.installed
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	@touch $@
