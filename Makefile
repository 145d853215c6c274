PYTHON ?= python3
ROBOTS ?= robots  # the folder of other people's robots, for `make benchmark`
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist worksteal

.PHONY: setup pybullet demo test test-long check gpu-check manual ros benchmark

setup: .venv/installed

# It compiles nothing. PyBullet and Cyclone DDS come only where they have a wheel.
.venv/installed: pyproject.toml constraints.txt
	bash scripts/check-python.sh $(PYTHON)
	$(PYTHON) -m venv .venv
	bash scripts/install-torch.sh $(BIN)/pip
	$(INSTALL) --prefer-binary --editable '.[camera,dev,pettingzoo,ray,upkie,wandb,warp]'
	@$(INSTALL) --only-binary cyclonedds cyclonedds 2>/dev/null || echo "Cyclone DDS has no wheel here, so the extra dds is left out."
	bash scripts/link-ros.sh $(BIN)/python
	touch $@

pybullet: setup
	@$(INSTALL) --only-binary pybullet pybullet 2>/dev/null || \
		{ echo "PyBullet has no wheel here, so it is compiled. That takes a C++ compiler, and some minutes."; $(INSTALL) pybullet; }

demo: setup
	$(BIN)/sim2real run demo --out runs/demo

ros: setup
	bash scripts/install-ros.sh
	bash scripts/link-ros.sh $(BIN)/python

test: ros pybullet
	$(PYTEST) -m "not long"

test-long: ros pybullet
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

benchmark: pybullet
	$(BIN)/python benchmarks/forecasts.py $(ROBOTS)
	$(BIN)/python benchmarks/forecasts_table.py
