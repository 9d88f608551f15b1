# make all [DATA=my-study] [OUT=results] [OPEN_DATA=folder] [ARGS="-p seed 2"]

OUT = results
DATA =
OPEN_DATA ?= $(wildcard open-data)
# Recipes read these from the environment, so that any path is safe.
export DATA OUT OPEN_DATA
# Without cached bytecode, importing the stack takes four times as long.
unexport PYTHONDONTWRITEBYTECODE

BIN := .venv/bin
UV := .uv/bin/uv
ENV := .venv/.installed
WITH_OPEN_DATA = $(if $(OPEN_DATA),--open-data "$$OPEN_DATA")

.PHONY: all env lab open-data test test-slow lint bench refresh lock

all: $(ENV)
	@$(BIN)/funclearn run --out "$$OUT" $(if $(DATA),--data "$$DATA") $(WITH_OPEN_DATA) $(ARGS)

env: $(ENV)

# Copies, so that your data never lands in a tracked file. An existing copy is left alone.
lab: $(ENV)
	@mkdir -p workspace
	@for notebook in notebooks/*.ipynb; do \
	  [ -e "workspace/$${notebook##*/}" ] || cp "$$notebook" workspace/; done
	$(if $(OPEN_DATA),OPEN_DATA="$$(cd "$$OPEN_DATA" && pwd)") $(BIN)/jupyter lab $(ARGS) workspace

open-data: $(ENV)
	$(BIN)/funclearn open-data open-data

test: $(ENV)
	$(BIN)/pytest -n 2 --dist loadfile -m "not slow" --nbval --nbval-current-env notebooks tests $(ARGS)

test-slow: $(ENV)
	PATH="$(CURDIR)/.uv/bin:$$PATH" $(BIN)/pytest -n 2 --dist loadgroup -m slow $(ARGS)

lint: $(ENV)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

bench: $(ENV)
	$(BIN)/python benchmarks/search.py
	$(BIN)/python benchmarks/regression.py

# The only target that rewrites the committed notebooks. It ignores DATA, OUT and ARGS.
refresh: $(ENV)
	run=$$(mktemp -d) && trap 'rm -rf "$$run"' EXIT && \
	  $(BIN)/funclearn run --out "$$run" $(WITH_OPEN_DATA) && \
	  cp "$$run"/notebooks/*.ipynb notebooks/ && cp "$$run"/figures/confidence_trials.png docs/

lock: $(UV)
	$(UV) pip compile pyproject.toml --all-extras --universal --python-version 3.12 \
	  --generate-hashes --no-header --quiet -o requirements.lock

$(UV):
	python3 -m venv .uv
	.uv/bin/pip install --quiet uv

# uv finds Python 3.12, or downloads it.
$(ENV): requirements.lock pyproject.toml | $(UV)
	$(UV) venv --quiet --allow-existing --python 3.12 .venv
	$(UV) pip sync --quiet --python .venv --require-hashes requirements.lock
	$(UV) pip install --quiet --python .venv --no-deps --editable .
	@touch $@
