PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup demo test lint proto lock

setup: .venv/installed

.venv/installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.lock --editable '.[dev]'
	touch $@

demo: setup
	$(BIN)/gardenpath demo

test: setup
	$(BIN)/pytest $(ARGS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

# Generated code runs on its protoc's protobuf and on later ones, so it is made with the oldest that we allow.
.venv-protoc/installed: Makefile
	$(PYTHON) -m venv .venv-protoc
	.venv-protoc/bin/pip install --quiet grpcio-tools==1.76.0 mypy-protobuf==5.1.0 protobuf==6.33.6
	touch $@

proto: .venv-protoc/installed
	.venv-protoc/bin/python tools/generate.py

# Needs uv. The lock is used as constraints, so it may name packages that a platform does not install.
lock:
	uv pip compile --quiet pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-header --no-annotate --output-file requirements.lock
