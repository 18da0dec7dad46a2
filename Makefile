PYTHON ?= python3
BIN := .venv/bin
UV := $(shell uv --version >/dev/null 2>&1 && command -v uv || echo .uv/bin/uv)

WANTED_PYTHON := $(shell cat .python-version)
VENV_PYTHON := $(shell $(BIN)/python -c 'import sys; print("%d.%d" % sys.version_info[:2])' 2>/dev/null)

# Many tests start a process, which without cached bytecode spends most of its time compiling.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint bench

demo: .venv/has-core
	$(BIN)/abductor kmpe engine -e Starting=hard,Idle=rough,Power=poor -k 5

test: .venv/has-dev
	$(BIN)/pytest -q --numprocesses auto --maxprocesses 4 --dist worksteal

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --num-workers 2

bench: .venv/has-peers
	$(BIN)/python -m benchmarks $(ARGS)

# pip runs outside this folder, where pyenv would insist on the Python of .python-version.
.uv/bin/uv:
	cd / && $(PYTHON) -m pip install --quiet --target "$(CURDIR)/.uv" "uv>=0.14.0"

# An environment that is broken, or on another Python, is replaced.
ifneq ($(VENV_PYTHON),$(WANTED_PYTHON))
.PHONY: .venv/pyvenv.cfg
endif
.venv/pyvenv.cfg: | $(UV)
	rm -rf .venv
	$(UV) venv --quiet --python $(WANTED_PYTHON) .venv

# The modules that Cython compiles. If one lacks its extension, installing is tried again.
COMPILED := $(shell grep -lx 'import cython' abductor/core/*.py)
MISSING := $(foreach name,$(COMPILED:.py=) abductor/core/_cython,$(if $(wildcard $(name).*.so),,again))
.PHONY: again

# There is one stamp for each set of extras, and "core" is none of them. Installing compiles the
# core, unless that is up to date. A stamp is dated from the start, for edits made meanwhile.
.venv/has-%: pyproject.toml hatch_build.py abductor/core/*.py $(MISSING) .venv/pyvenv.cfg | $(UV)
	touch $@.new
	$(UV) pip install --quiet --python .venv --reinstall-package abductor --editable ".$(filter-out [core],[$*])"
	mv $@.new $@
