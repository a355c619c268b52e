PYTHON ?= python3
# Where the tools are. Inside the environment of environment.yml: make test BIN=$CONDA_PREFIX/bin
BIN ?= .venv/bin
SETUP := $(if $(filter .venv/bin,$(BIN)),.venv/installed)
STAGE := build/notebooks

.PHONY: figures test lint lab refresh site browser bench mutants seeds lock

figures: $(SETUP)
	$(BIN)/hopt reproduce --out figures

test: lint
	$(BIN)/python -m tools.stage $(STAGE)
	$(BIN)/pytest -n 2 --dist loadfile --nbval --nbval-current-env $(STAGE) tests
	$(BIN)/pytest tests/fresh_figures.py

lint: $(SETUP)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

lab: $(SETUP)
	$(BIN)/jupyter lab notebooks

# Rerun the notebooks in place: their committed outputs, figures/ and the table of claims.
refresh: $(SETUP)
	$(BIN)/python -m tools.refresh
	$(BIN)/python -m tools.claims

site: $(SETUP)
	$(BIN)/python -m tools.build_site build/site

browser: $(SETUP)
	$(BIN)/pytest tests/in_browser.py

bench: $(SETUP)
	$(BIN)/python -m pip install --quiet --no-deps -r benchmarks/requirements.txt
	$(BIN)/python -m benchmarks

mutants: $(SETUP)
	$(BIN)/python -m tools.mutants

seeds: $(SETUP)
	$(BIN)/python -m tools.seeds

# Needs uv.
lock:
	uv pip compile --quiet pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-header --no-annotate -o requirements.txt

.venv/installed: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "hopt needs Python 3.11 or newer: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --no-deps -r requirements.txt
	.venv/bin/python -m pip install --quiet --no-deps --no-build-isolation --editable .
	touch $@
