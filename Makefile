PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup demo test check manual ros benchmark

setup: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	bash scripts/install-torch.sh $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dds,dev,pettingzoo,ray,wandb,warp]'
	bash scripts/link-ros.sh $(BIN)/python
	touch $@

demo: setup
	$(BIN)/sim2real run demo --out runs/demo

ros: setup
	bash scripts/install-ros.sh
	bash scripts/link-ros.sh $(BIN)/python

test: ros
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist worksteal

check: setup manual
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

manual: setup
	$(BIN)/mkdocs build

benchmark: setup
	$(BIN)/python benchmarks/transfer.py
	$(BIN)/python benchmarks/transfer_table.py
