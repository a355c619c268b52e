PYTHON ?= python3
# Where the tools are. Inside the environment of environment.yml: make test BIN=$CONDA_PREFIX/bin
BIN ?= .venv/bin
SETUP := $(if $(filter .venv/bin,$(BIN)),.venv/installed)
WORKERS ?= 2
STAGE := build/notebooks
OLDEST := build/oldest
NEWEST := build/newest
COMPILING := cache compilation published_values python_tasks returned training trial
COLAB := numba==0.61.2 numpy==2.1.3 ipykernel==6.17.1 ipywidgets==7.7.1
LOCK := uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate
SLOW := classroom command defaults deliberation docs drift gymnasium sweeps tuning

.PHONY: figures test lint oldest newest lab refresh site browser bench mutants seeds lock

figures: $(SETUP)
	$(BIN)/hopt reproduce --out figures

test: lint
	$(BIN)/python -m tools.stage $(STAGE)
	$(BIN)/pytest -n $(WORKERS) --dist loadfile --nbval --nbval-current-env $(STAGE) tests
	$(BIN)/pytest tests/fresh_figures.py

lint: $(SETUP)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Install beside Colab's versions, check that none of them moved, and test there. They need Python 3.11 to 3.13.
oldest:
	$(PYTHON) -m venv --clear $(OLDEST)
	$(OLDEST)/bin/python -m pip install --quiet $(COLAB)
	$(OLDEST)/bin/python -m pip install --quiet ".[gymnasium,dask,tune]" hatchling hypothesis nbval pytest pytest-xdist
	$(OLDEST)/bin/python -m pip install --quiet --dry-run --no-index $(COLAB)
	$(OLDEST)/bin/python -m tools.stage $(OLDEST)/notebooks notebooks/02_*.ipynb notebooks/03_*.ipynb
	$(OLDEST)/bin/pytest -n $(WORKERS) --dist loadfile --nbval --nbval-current-env $(OLDEST)/notebooks tests \
		$(SLOW:%=--ignore tests/test_%.py)

# Test with the next numba, pre-releases included, since `foundation/jit` uses some of its insides.
newest:
	$(PYTHON) -m venv --clear $(NEWEST)
	$(NEWEST)/bin/python -m pip install --quiet ".[gymnasium]" hypothesis pytest pytest-xdist
	$(NEWEST)/bin/python -m pip install --quiet --pre --upgrade numba
	$(NEWEST)/bin/pytest -n $(WORKERS) --dist loadfile $(COMPILING:%=tests/test_%.py)

lab: $(SETUP)
	$(BIN)/jupyter lab notebooks

# Rerun the notebooks in place: their committed outputs, figures/ and the table of claims.
refresh: $(SETUP)
	$(BIN)/python -m tools.refresh
	$(BIN)/python -m tools.claims

site: $(SETUP)
	$(BIN)/python -m pip install --quiet --no-deps -r requirements-book.txt
	rm -rf build/site
	$(BIN)/python -m book build/site
	@echo "Open build/site/index.html"

browser: site
	$(BIN)/pytest tests/book_in_browser.py tests/in_browser.py

bench: $(SETUP)
	$(BIN)/python -m pip install --quiet --no-deps -r benchmarks/requirements.txt
	$(BIN)/python -m benchmarks

mutants: $(SETUP)
	$(BIN)/python -m tools.mutants

seeds: $(SETUP)
	$(BIN)/python -m tools.seeds

# Needs uv.
lock:
	$(LOCK) pyproject.toml --extra dev -o requirements.txt
	$(LOCK) --group book --constraints requirements.txt -o requirements-book.txt

.venv/installed: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "hopt needs Python 3.11 or newer: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --no-deps -r requirements.txt
	.venv/bin/python -m pip install --quiet --no-deps --no-build-isolation --editable .
	touch $@
