PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed
NOTEBOOKS ?= $(sort $(wildcard chapters/*.ipynb chapters/*/*.ipynb))

.PHONY: book test lint refresh lab browser install-check bench lock

book: $(READY)  ## execute every notebook, and build _build/html
	rm -rf _build
	$(BIN)/jupyter-book build . -W --keep-going -n --all

test: $(READY)  ## unit tests, then every notebook against its stored outputs
	$(BIN)/pytest tests $(NOTEBOOKS) --nbval --nbval-current-env

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

refresh: $(READY)  ## rewrite the notebooks' stored outputs
	$(BIN)/python -m nnduality.book._refresh $(NOTEBOOKS)

lab: $(READY)  ## ARGS go to JupyterLab
	$(BIN)/jupyter lab chapters $(ARGS)

browser: $(READY) | _build/html  ## check the built pages in the Chromium on PATH
	$(BIN)/pytest -m browser

install-check: $(READY)  ## install from a wheel and from git, and build the book from the wheel
	$(BIN)/pytest -m install

bench: $(READY)  ## ARGS=--record replaces the timings that the book shows
	$(BIN)/python benchmarks/run.py $(ARGS)

lock:  ## needs uv
	uv pip compile -q pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-annotate --custom-compile-command "make lock" -o requirements.lock

_build/html:
	$(MAKE) book

$(READY): requirements.lock pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -r requirements.lock
	$(BIN)/python -m pip install --quiet --no-deps -e .
	touch $@
