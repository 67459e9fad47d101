# Every target sets up what it needs. Only Python 3.11 or later and make are assumed.
PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: demo test lint browser bench chaos fuzz e2e-kind install manifests picture lock

demo: $(READY)
	@$(BIN)/berth demo

# The tests start hundreds of processes, and some machines forbid each to cache its bytecode.
test: lint browser
	@$(BIN)/python -m compileall -q scheduler
	$(BIN)/pytest --numprocesses=auto --dist=loadfile $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Installs Chromium for the tests, unless it or Chrome is there.
browser: $(READY)
	@$(BIN)/python -m tests.support.browser

bench: $(READY)
	@$(BIN)/python -m benchmarks $(ARGS)

chaos: $(READY)
	@$(BIN)/python -m e2e.chaos $(ARGS)

fuzz: $(READY)
	@$(BIN)/python -m tests.fuzz $(ARGS)

# It needs Docker and kind.
e2e-kind: $(READY)
	$(BIN)/python -m e2e.installed.kind $(ARGS)

install: $(READY)

# Run it after changing the chart, a built-in plugin or the configuration's fields.
manifests: $(READY)
	$(BIN)/python -m release.generated

# Run it after changing the page. It draws docs/images/ui.png.
picture: browser
	$(BIN)/python -m tests.support.ui_picture

# Run it after changing a dependency; ARGS=--upgrade moves the pins. It needs uv.
lock:
	uv pip compile --quiet --universal --python-version 3.11 --generate-hashes --no-annotate \
		--custom-compile-command "make lock" --all-extras --group dev $(ARGS) \
		pyproject.toml --output-file requirements.lock
	uv pip compile --quiet --universal --python-version 3.11 --generate-hashes --no-annotate \
		--custom-compile-command "make lock" --constraints requirements.lock --extra cel \
		pyproject.toml --output-file requirements-image.lock

$(READY): pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "Berth needs Python 3.11 or later; name one with PYTHON=python3.12" >&2; exit 1; }
	@echo "Installing Berth and its dependencies in .venv"
	@$(PYTHON) -m venv .venv
	@$(BIN)/pip install --quiet --disable-pip-version-check --require-hashes -r requirements.lock
	@$(BIN)/pip install --quiet --disable-pip-version-check --no-deps --no-build-isolation -e .
	@touch $@
