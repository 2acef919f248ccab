PYTHON ?= python3
BIN := .venv/bin
REQUEST ?= a tense courtroom story from after 1980, no comedies

.PHONY: demo test lint format studio

demo: .venv/product
	@echo "shield, with no language model:"
	@$(BIN)/recgraph recommend "$$REQUEST" --data demo --liked "The Fugitive" -k 5
	@echo; echo "iagent, on a small local model (the first run downloads it):"
	@$(BIN)/recgraph recommend "$$REQUEST" --data demo --liked "The Fugitive" -k 5 --method iagent
demo: export REQUEST := $(REQUEST)

# Two processes of one thread each are quicker than one of two.
test: .venv/dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile

# mypy needs the folders under the name of their package, so it sees the checkout through a link.
lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	linked=$$(mktemp -d) && trap 'rm -r "$$linked"' EXIT && ln -s "$(CURDIR)" "$$linked/recgraph" && cd "$$linked" && \
	recgraph/$(BIN)/mypy --config-file recgraph/pyproject.toml --cache-dir "$(CURDIR)/.mypy_cache" \
		--explicit-package-bases $$(dirname recgraph/*/py.typed)

format: .venv/dev
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

studio: .venv/studio
	LANGGRAPH_CLI_NO_ANALYTICS=1 $(BIN)/langgraph dev --no-reload $(STUDIO_FLAGS)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "recgraph needs Python 3.11 or later. Run make with PYTHON=python3.11.")'
	@$(PYTHON) -m venv .venv

.venv/product: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing recgraph into .venv. This takes a few minutes, once."
	@$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e .
	@touch $@

.venv/dev .venv/studio: .venv/%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install -c constraints.txt -e ".[$*]"
	touch $@ .venv/product
