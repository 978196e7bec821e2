PYTHON ?= python3
BIN := .venv/bin
# The test workers fill the cores already, and libraries' idle threads spin.
# Many tests start Evenhand anew, which is a third slower where Python may not cache its bytecode.
PYTEST := PYTHONDONTWRITEBYTECODE= OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile

.PHONY: app demo docs test long-test quick-test sweep floors lint

demo: .venv/.installed
	$(BIN)/evenhand audit examples/loans.csv --group sex --group region \
		--decision approved --outcome repaid --html demo-report.html
	@echo "The report is demo-report.html"

app: .venv/.installed-app
	$(BIN)/evenhand serve

docs: .venv/.installed-docs
	$(BIN)/sphinx-build --quiet --fail-on-warning --nitpicky --fresh-env docs site
	@echo "The manual is site/index.html"

test: .venv/.installed-dev
	$(PYTEST) -m "not (long or spark or model)"

long-test: .venv/.installed-dev
	$(PYTEST) -m "long or spark"

quick-test: .venv/.installed-dev
	$(PYTEST) -m "not (long or spark or browser or model)"

sweep: .venv/.installed-dev
	EVENHAND_SWEEP=200 $(PYTEST) --dist load tests/repair/test_apply_copies.py \
		tests/contract/test_option_sweep.py tests/contract/test_parsers_fuzzed.py

# The quick tests, with the oldest release series that each dependency may have.
floors:
	$(PYTHON) -m venv --clear .venv/floors
	$(PYTHON) tools/floors.py > .venv/floors/constraints.txt
	.venv/floors/bin/python -m pip install --quiet -c .venv/floors/constraints.txt --editable ".[dev]"
	$(subst $(BIN),.venv/floors/bin,$(PYTEST)) -m "not (long or spark or browser or model or newest)"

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

.venv/.installed-docs: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[docs]"
	touch $@ .venv/.installed

.venv/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@ .venv/.installed .venv/.installed-app
