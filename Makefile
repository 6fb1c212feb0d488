# Each target sets up what it needs, given Python 3.11 or newer.
PYTHON ?= python3
VENV ?= .venv
RESOLUTION ?= highest
DEPENDENCY_GROUP ?= dev
BIN := $(VENV)/bin
READY := $(VENV)/.ready
# The tests start many processes, and each would compile every module again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: serve test lint interop test-newest test-lowest bench bench-ratios soak fuzz

serve: $(READY)
	$(BIN)/worldhost serve projecttracker --fixture small_startup $(ARGS)

# Many tests wait on a process or a deadline, so even two cores keep three workers busy.
test: $(READY)
	$(BIN)/pytest -q -rs -n 3 --dist worksteal tests --ignore tests/interop $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python .ci/licences.py

# Outside clients, browsers and clean installs. CONTRIBUTING.md lists the programs it needs.
interop: $(READY)
	$(BIN)/pytest -q -rs --timeout 1200 --durations 10 tests/interop $(ARGS)

test-newest:
	$(MAKE) test VENV=.envs/newest PYTHON=$(or $(PYTHON314),python3.14)

test-lowest:
	$(MAKE) test VENV=.envs/lowest RESOLUTION=lowest-direct DEPENDENCY_GROUP=lowest

bench: $(READY)
	$(BIN)/python bench/workers.py; workers=$$?; $(BIN)/python bench/compare.py $(ARGS) && exit $$workers

bench-ratios: $(READY)
	$(BIN)/python bench/compare.py $(ARGS)

# atheris has wheels for only some systems, so it is not among the usual dependencies.
fuzz: $(READY)
	$(BIN)/uv pip install --quiet --python $(BIN)/python "atheris>=3.0"
	$(BIN)/python fuzz/run.py $(ARGS)

soak: $(READY)
	$(BIN)/python bench/soak.py $(ARGS)

$(READY): pyproject.toml worlds/airline/pyproject.toml worlds/company/pyproject.toml worlds/retail/pyproject.toml worlds/teamchat/pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	test -x $(BIN)/uv || $(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --resolution $(RESOLUTION) -r pyproject.toml --group $(DEPENDENCY_GROUP)
	$(BIN)/uv pip install --quiet --python $(BIN)/python --no-deps --reinstall -e . -e worlds/airline -e worlds/company -e worlds/retail -e worlds/teamchat
	touch $@
