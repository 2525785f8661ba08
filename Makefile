PYTHON ?= python$(shell cat .python-version)
GPU_PYTHON ?= python3
BIN := .venv/bin

REGISTRY ?= localhost
TAG ?= 0.1.0
BUILD ?= docker build

.PHONY: setup demo test lint proto lock images test-cluster test-gpu bench-gpu

setup: .venv/installed

.venv/installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.lock --editable '.[dev]'
	touch $@

demo: setup
	$(BIN)/gardenpath demo

test: setup
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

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
	uv pip compile --quiet pyproject.toml --extra dev --universal --python-version 3.14 --upgrade \
		--no-header --no-annotate --output-file requirements.lock

images:
	for image in proxy stats trainer scorer priming; do \
		$(BUILD) $(ARGS) -f deploy/Dockerfile --target $$image -t $(REGISTRY)/gardenpath-$$image:$(TAG) . || exit; \
	done

# Makes a namespace of its own in the cluster that KUBECONFIG names, and deletes it afterwards.
test-cluster: setup
	REGISTRY=$(REGISTRY) TAG=$(TAG) $(BIN)/pytest tests/cluster/test_*.py -s --kubeconfig "$${KUBECONFIG:?}" $(ARGS)

# These two install nothing, and need only Python 3.12, torch, numpy, protobuf and safetensors.
HAS_GPU = $(GPU_PYTHON) -c "import sys, torch; torch.cuda.is_available() or sys.exit('torch finds no GPU')"

test-gpu:
	@$(HAS_GPU)
	PYTHONPATH=services $(GPU_PYTHON) -m unittest -v tests/test_on_the_best_device.py

bench-gpu:
	@$(HAS_GPU)
	PYTHONPATH=services $(GPU_PYTHON) -m benchmarks.training
	PYTHONPATH=services $(GPU_PYTHON) -m benchmarks.checkpoints
	PYTHONPATH=services $(GPU_PYTHON) -m benchmarks.priming
	PYTHONPATH=services $(GPU_PYTHON) -m benchmarks.precision
