PYTHON ?= python3
BIN := .venv/bin

.PHONY: app demo test quick-test lint

demo: .venv/.installed
	$(BIN)/evenhand audit examples/loans.csv --group sex --group region \
		--decision approved --outcome repaid --html demo-report.html
	@echo "The report is demo-report.html"

app: .venv/.installed-app
	$(BIN)/evenhand serve

test: .venv/.installed-dev
	$(BIN)/pytest -n 2 --dist loadfile

quick-test: .venv/.installed-dev
	$(BIN)/pytest -n 2 --dist loadfile -m "not (spark or browser or model)"

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.installed-app: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[app]"
	touch $@ .venv/.installed

.venv/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@ .venv/.installed .venv/.installed-app
