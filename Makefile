PYTHON ?= python3
BIN := .venv/bin

.PHONY: table test test-slow lint reports

table: .venv/installed
	@$(BIN)/symboot table --format latex

test: .venv/installed-test
	$(BIN)/pytest -q -n auto --dist worksteal

test-slow: .venv/installed-test
	$(BIN)/pytest -q -n auto --dist worksteal -m slow

lint: .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reports: .venv/installed
	$(BIN)/symboot table -o reports/table1.tex
	$(BIN)/symboot table --coefficients -o reports/table1_coefficients.tex
	$(BIN)/symboot table --coefficients --model logistic -o reports/table_logistic.tex
	$(BIN)/symboot table --coefficients --model poisson -o reports/table_poisson.tex
	$(BIN)/symboot report -o reports/report

# Set-up talks on standard error, so that `make table > table.tex` holds only LaTeX.
.venv/installed: pyproject.toml
	@echo "Installing symboot into .venv" >&2
	@$(PYTHON) -m venv .venv >&2
	@$(BIN)/pip install --quiet --editable . >&2
	@touch $@

.venv/installed-%: .venv/installed
	$(BIN)/pip install --quiet --editable '.[$*]'
	@touch $@
