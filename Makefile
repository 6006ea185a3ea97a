PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)

.PHONY: install demo test lint benchmark

install: .venv/installed

demo: .venv/installed
	recipes/demo/run.sh

test: .venv/installed-dev
	"$(BIN)/pytest" -n auto --dist worksteal

# Needs shellcheck on the PATH.
lint: .venv/installed-dev
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"
	shellcheck -x .ci/run $$(git ls-files '*.sh')

benchmark: .venv/installed
	"$(BIN)/python" -m benchmarks $(if $(KALDI),--kaldi "$(KALDI)")

.venv/installed: pyproject.toml
	test -x .venv/bin/pip || $(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --editable .
	touch $@

.venv/installed-dev: .venv/installed
	.venv/bin/pip install --quiet --editable ".[dev]"
	touch $@
