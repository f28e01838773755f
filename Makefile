PORT ?= 8000
MARKS ?= not slow
export DENO_NO_UPDATE_CHECK := 1
# The tests start dozens of processes, and each would compile every module again.
unexport PYTHONDONTWRITEBYTECODE
UV := .tools/bin/uv
RUN := $(UV) run --frozen

.PHONY: demo test test-3.15 lint bench

demo: $(UV)
	$(RUN) --no-dev topicdesk demo --port $(PORT)

# `make test MARKS=` adds the slow ones, as CI does.
test: $(UV)
	$(RUN) --all-extras pytest --numprocesses 2 --dist loadfile -m "$(MARKS)"

# .python-version stays at 3.14 while onnxruntime has no later build. All but embeddings must work on 3.15 too.
test-3.15: $(UV)
	$(RUN) --python 3.15 --isolated pytest --numprocesses 2 --dist loadfile -m "not slow" \
		tests/core/test_contract.py tests/files tests/doors/test_manual.py tests/doors/test_command_line.py

lint: $(UV)
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) --all-extras mypy
	$(RUN) --group lint deno lint --quiet
	$(RUN) --group lint deno fmt --check

# make bench CORPORA="a.jsonl.gz b.jsonl.gz" ARGS="--only training,inference"
bench: $(UV)
	$(RUN) --all-extras --group bench python -m benchmarks $(ARGS) $(CORPORA)

# uv installs the locked dependencies, for the Python in .python-version.
# It gets a folder of its own, so that nothing need be installed first.
$(UV):
	python3 -m venv .tools
	.tools/bin/python -m pip install --quiet --disable-pip-version-check uv
