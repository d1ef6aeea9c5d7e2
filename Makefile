PYTHON ?= python3
# Installed before the rest, so that you can choose the build: make demo TORCH="torch --index-url ..."
TORCH ?= torch==2.13.0
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/.product
	$(BIN)/carnas experiment examples/demo.yml

test: .venv/.tools
	$(BIN)/pytest -n 2 --dist worksteal

lint: .venv/.tools
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

.venv/.product: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet $(TORCH)
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.tools: .venv/.product
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
