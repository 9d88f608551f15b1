# make all [DATA=my-study] [OUT=results] [OPEN_DATA=folder] [ARGS="-p seed 2"]

OUT = results
DATA =
OPEN_DATA ?= $(wildcard open-data)
# Recipes read these from the environment, so that any path is safe.
export DATA OUT OPEN_DATA
# Without cached bytecode, importing the stack takes four times as long.
unexport PYTHONDONTWRITEBYTECODE

ifeq ($(shell uname -sm),Darwin x86_64)
$(error Intel Macs are not supported: numba no longer builds for them. On Apple silicon, use a \
terminal without Rosetta. Otherwise use Linux, in a container or on Binder)
endif

BIN := .venv/bin
UV := .uv/bin/uv
ENV := .venv/.installed
ABSOLUTE = $(BIN)/python -c 'import os, sys; print(os.path.abspath(os.path.expanduser(sys.argv[1])))'
WITH_OPEN_DATA = $(if $(OPEN_DATA),--open-data "$$OPEN_DATA")

.PHONY: all env workspace lab open-data test test-quick test-slow lint bench refresh lock

all: $(ENV)
	@$(BIN)/funclearn run --out "$$OUT" $(if $(DATA),--data "$$DATA") $(WITH_OPEN_DATA) $(ARGS)

env: $(ENV)

# Copies, so that your data never lands in a tracked file. A notebook's copy is never replaced.
# .originals holds what each was copied from, since saving a copy hides its age.
workspace:
	@mkdir -p workspace/notebooks workspace/.originals && cp -R docs workspace/ && \
	cd workspace && rm -f OLDER-COPIES.txt && \
	for original in ../notebooks/*.ipynb; do \
	  name=$${original##*/}; copy=notebooks/$$name; \
	  [ -e "$$copy" ] || cp "$$original" "$$copy"; \
	  if cmp -s "$$original" "$$copy"; then cp "$$original" .originals/; fi; \
	  cmp -s "$$original" ".originals/$$name" || echo "workspace/$$copy is older than its" \
	    "original. For a new copy, rename or delete it and run make lab." | tee -a OLDER-COPIES.txt; \
	done

# Only the workspace is served, so no link reaches an original. The tasks cannot run in
# JupyterLab's own viewer, so they are at /static/. JUPYTER_PATH puts our kernel first.
lab: $(ENV) workspace
	JUPYTER_PATH="$$PWD/.venv/share/jupyter" $(if $(OPEN_DATA),OPEN_DATA="$$($(ABSOLUTE) "$$OPEN_DATA")") \
	  $(BIN)/jupyter lab --ServerApp.root_dir=workspace --LabApp.default_url=/lab/tree/notebooks \
	  --ServerApp.extra_static_paths="$$PWD/experiment" $(ARGS)

open-data: $(ENV)
	$(BIN)/funclearn open-data open-data

test: $(ENV)
	$(BIN)/pytest -n 2 --dist loadfile -m "not slow" --doctest-modules lib tests $(ARGS)

test-quick: $(ENV)
	$(BIN)/pytest -n 2 --dist loadfile -m "not (slow or lengthy or browser)" $(ARGS)

test-slow: $(ENV)
	PATH="$(CURDIR)/.uv/bin:$$PATH" $(BIN)/pytest -n 2 --dist loadgroup -m slow $(ARGS)

lint: $(ENV)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

bench: $(ENV)
	$(BIN)/python benchmarks/regression.py
	$(BIN)/python benchmarks/search.py
	$(BIN)/python benchmarks/estimates.py

# The only target that rewrites the committed notebooks. It ignores DATA, OUT and ARGS.
# It takes the site's copies, where a page that lacked its public data is as it was.
refresh: $(ENV)
	run=$$(mktemp -d) && trap 'rm -rf "$$run"' EXIT && \
	  $(BIN)/funclearn run --out "$$run" $(WITH_OPEN_DATA) && \
	  cp "$$run"/site/notebooks/*.ipynb notebooks/

lock: $(UV)
	$(UV) pip compile pyproject.toml --all-extras --universal --python-version 3.12 \
	  --generate-hashes --no-header --quiet -o requirements.lock

$(UV):
	@python3 -m venv .uv || { rm -rf .uv; echo "python3 could not make a virtual environment. On" \
	  "Debian and Ubuntu, install the package python3-venv, and try again." >&2; exit 1; }
	.uv/bin/pip install --quiet uv

# uv finds Python 3.12, or downloads it.
$(ENV): requirements.lock pyproject.toml | $(UV)
	$(UV) venv --quiet --allow-existing --python 3.12 .venv
	$(UV) pip sync --quiet --python .venv --require-hashes requirements.lock
	$(UV) pip install --quiet --python .venv --no-deps --editable .
	@touch $@
