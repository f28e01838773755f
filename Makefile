PYTHON ?= python3
PORT ?= 8000
MARKS ?= not slow
export DENO_NO_UPDATE_CHECK := 1
# The tests start dozens of processes, and each would compile every module again.
unexport PYTHONDONTWRITEBYTECODE
UV := .tools/bin/uv
RUN := $(UV) run --frozen

.PHONY: demo test lint bench

demo: $(UV)
	$(RUN) --no-dev topicdesk demo --port $(PORT)

# `make test MARKS=` adds the slow ones, as CI does.
test: $(UV)
	$(RUN) --all-extras pytest --numprocesses 2 --dist loadfile -m "$(MARKS)"

lint: $(UV)
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) --all-extras mypy
	$(RUN) --group lint deno lint --quiet
	$(RUN) --group lint deno fmt --check

# make bench CORPORA="a.jsonl.gz b.jsonl.gz" ARGS="--only training,inference"
bench: $(UV)
	$(RUN) --all-extras --group bench python -m benchmarks $(ARGS) $(CORPORA)

# uv installs the locked dependencies, for the Python in .python-version. It gets a folder of its own, so that nothing need be installed first.
$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/python -m pip install --quiet --disable-pip-version-check uv
