PYTHON ?= python3
BIN := .venv/bin
INSTALL := -m pip install --quiet --constraint constraints.txt
UV := .venv/uv/bin/uv
TEST_OPTIONS := -n auto --dist loadfile -m "not cuda and not container"
STUDENT_PACKAGES := ipykernel matplotlib "numpy<2.2" "pandas<3" pyarrow seaborn
NEWEST_PYTHON ?= 3.15
HANDOUT_PYTHON ?= 3.10
GRADER_BASE_IMAGE ?= python:3.11-slim
GRADESCOPE_IMAGES ?= ubuntu:22.04 fedora:38 rockylinux:8

.PHONY: demo test coverage course audit benchmark
.PHONY: test-gpu test-container test-versions test-lowest test-newest test-handouts

demo: .venv/demo/ready
	.venv/demo/bin/grader demo

test: .venv/ready .venv/student/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	OMP_NUM_THREADS=1 $(BIN)/pytest $(TEST_OPTIONS)

# `make coverage TESTS=tests/judge` measures only some tests.
coverage: .venv/ready .venv/student/ready
	$(BIN)/coverage erase
	OMP_NUM_THREADS=1 $(BIN)/coverage run -m pytest $(TEST_OPTIONS) $(TESTS)
	$(BIN)/coverage combine --quiet
	$(BIN)/coverage html
	$(BIN)/coverage report

test-gpu: .venv/ready
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 4 -m cuda
	$(BIN)/python -m benchmarks.gpu

test-container: .venv/ready
	GRADER_BASE_IMAGE="$(GRADER_BASE_IMAGE)" GRADESCOPE_IMAGES="$(GRADESCOPE_IMAGES)" \
		$(BIN)/pytest -m container tests/executors tests/gradescope

test-versions: test-lowest test-newest test-handouts

# The development tools have no lower bounds, so they are installed second.
test-lowest: $(UV) .venv/student/ready
	$(UV) venv --clear --python 3.11 .venv/lowest
	$(UV) pip install --python .venv/lowest --resolution lowest-direct --editable ".[cluster,course]"
	$(UV) pip freeze --python .venv/lowest --exclude-editable > .venv/lowest/pins.txt
	$(UV) pip install --python .venv/lowest --constraint .venv/lowest/pins.txt --editable ".[dev]"
	OMP_NUM_THREADS=1 .venv/lowest/bin/pytest $(TEST_OPTIONS) $(TESTS)

test-newest: $(UV) .venv/student/ready
	$(UV) venv --clear --python $(NEWEST_PYTHON) .venv/newest
	$(UV) pip install --python .venv/newest --editable ".[dev]"
	OMP_NUM_THREADS=1 .venv/newest/bin/pytest $(TEST_OPTIONS) $(TESTS)

test-handouts: $(UV) .venv/ready
	$(UV) venv --clear --python $(HANDOUT_PYTHON) .venv/handouts
	$(UV) pip install --python .venv/handouts $(STUDENT_PACKAGES)
	STUDENT_ENVIRONMENT=.venv/handouts $(BIN)/pytest tests/test_handouts.py

course: .venv/ready
	$(BIN)/grader build assignments/* -o dist

audit: .venv/ready
	$(BIN)/grader audit assignments/*

benchmark: .venv/ready
	$(BIN)/python -m benchmarks

.venv/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python $(INSTALL) --editable ".[dev]"
	touch $@

# Without torch, Dask and the development tools.
.venv/demo/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv/demo
	.venv/demo/bin/python $(INSTALL) --editable .
	touch $@

$(UV):
	$(PYTHON) -m venv .venv/uv
	.venv/uv/bin/python $(INSTALL) uv

# A student's machine: a kernel, an older numpy and pandas, and nothing of ours.
.venv/student/ready: Makefile
	$(PYTHON) -m venv .venv/student
	.venv/student/bin/python $(INSTALL) $(STUDENT_PACKAGES)
	touch $@
