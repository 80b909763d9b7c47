PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt

# Without bytecode on disk every command would compile NumPy and numba again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help demo test lint format bench proto pins clean

help: ## List the targets
	@grep -hE '^[a-z-]+:.*## ' $(MAKEFILE_LIST) | sed -E 's/:.*## /\t/' | expand -t 16

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/run: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable .
	@touch $@

.venv/dev: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable '.[dev]'
	@touch $@ .venv/run

demo: .venv/run ## Run the xApp against the simulator, live in the terminal
	@$(BIN)/xapp demo

test: .venv/dev ## Run the tests
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/dev ## Check style, types and layers
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/dev ## Fix what the linter can
	$(BIN)/ruff check --fix
	$(BIN)/ruff format

proto: .venv/dev ## Regenerate xapp/proto from proto/
	PATH="$(BIN):$$PATH" python -m grpc_tools.protoc -Ixapp/proto=proto \
		--python_out=. --pyi_out=. proto/rrm.proto
	PATH="$(BIN):$$PATH" python -m grpc_tools.protoc -Ixapp/proto=proto \
		--python_out=. --pyi_out=. --grpc_python_out=. --mypy_grpc_out=quiet:. proto/mec.proto

pins: | $(BIN)/uv ## Pin the tested set of packages in constraints.txt
	$(BIN)/uv pip compile --quiet pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-header --no-annotate --output-file constraints.txt

include helm/deploy.mk

clean: ## Remove compiled kernels and bytecode
	find xapp e2sim tests benchmarks -name __pycache__ -prune -exec rm -r {} +
