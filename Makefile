PYTHON ?= python3
ROBOTS ?= robots  # the folder of other people's robots, for `make benchmark`
BIN := .venv/bin
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist worksteal

.PHONY: setup demo test test-long check gpu-check manual ros benchmark

setup: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	bash scripts/install-torch.sh $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[camera,dds,dev,pettingzoo,pybullet,ray,upkie,wandb,warp]'
	bash scripts/link-ros.sh $(BIN)/python
	touch $@

demo: setup
	$(BIN)/sim2real run demo --out runs/demo

ros: setup
	bash scripts/install-ros.sh
	bash scripts/link-ros.sh $(BIN)/python

test: ros
	$(PYTEST) -m "not long"

test-long: ros
	$(PYTEST) -m long

check: setup manual
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Before `make setup`, it makes do with the packages that $(PYTHON) has.
gpu-check:
	PYTHONPATH=src:$$PYTHONPATH $(firstword $(wildcard $(BIN)/python) $(PYTHON)) benchmarks/gpu_check.py

manual: setup
	$(BIN)/mkdocs build

benchmark: setup
	$(BIN)/python benchmarks/forecasts.py $(ROBOTS)
	$(BIN)/python benchmarks/forecasts_table.py
