PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PACKAGES := simulator correctors models streams deploy

.PHONY: demo test lint bench

demo: $(VENV)/.installed
	$(BIN)/driftsim run collegemsg

test: $(VENV)/.installed
	$(BIN)/pytest -n 2 --dist loadfile

# mypy cannot follow setuptools' package-dir mapping, so links give it the installed layout.
lint: $(VENV)/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p build/types/driftsim
	for p in $(PACKAGES); do ln -sfn ../../../$$p build/types/driftsim/$$p; done
	cd build/types && $(abspath $(BIN))/mypy --config-file ../../pyproject.toml $(PACKAGES:%=-p driftsim.%)

bench: $(VENV)/.installed
	$(BIN)/python benchmarks/speed.py

$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
