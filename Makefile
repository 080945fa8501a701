# Every target sets up what it needs in .venv. It takes Python 3.11 or later: make PYTHON=python3.12
PYTHON ?= python3
STEPS ?= 1000000
BIN := .venv/bin
# On Linux, PyPI's torch brings about 3 GB of CUDA libraries. TORCH=cpu takes a build without them.
TORCH ?=
TORCH_INDEX ?= https://download.pytorch.org/whl/$(TORCH)
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
PYTEST := $(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile

.PHONY: demo test test-slow notebooks examples lint docs bench

# Each demo gets a folder of its own, so that none is written over. What the page needs is
# compiled on another core during the training.
demo: RUN := runs/demo-$(shell date +%Y%m%d-%H%M%S)
demo: .venv/has-train
	@$(BIN)/rush compile assisted game
	@$(BIN)/rush compile planner tips explorer >/dev/null & \
	$(BIN)/rush train --config examples/demo.toml --steps $(STEPS) --out $(RUN) && wait
	@$(BIN)/rush watch $(RUN) explorer --out $(RUN)/game.html
	@$(BIN)/rush eval "your agent=$(RUN)" explorer tips uniform --brief --json $(RUN)/report.json
	@echo "To watch your agent play beside explorer, open $(RUN)/game.html in a browser."

test: .venv/has-dev
	$(PYTEST) -m "not (slow or notebooks or examples)"

# Ray, Firefox and WebKit, and kernels that are compiled from nothing.
test-slow: .venv/has-dev
	$(PYTEST) -m slow

notebooks: .venv/has-dev
	$(BIN)/pytest -m notebooks

examples: .venv/examples/has-libraries
	.venv/examples/bin/python -m pytest -m examples tests/test_*examples.py tests/envs/test_libraries.py

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The site is build/site/index.html. Any warning, such as a broken link, is an error.
docs: .venv/has-docs
	rm -rf build/site
	$(BIN)/sphinx-build --quiet --fail-on-warning --conf-dir docs/site . build/site

bench: .venv/has-train .venv/has-bench
	$(BIN)/python -m benchmarks

.venv/has-%: pyproject.toml constraints.txt | $(BIN)/pip
	$(if $(TORCH),$(INSTALL) --no-deps --index-url $(TORCH_INDEX) torch)
	$(INSTALL) --editable ".[$*]"
	touch $@

# It sees the packages of .venv behind its own, so that torch is not installed twice.
PACKAGES = -c 'import site; print(site.getsitepackages()[0])'
.venv/examples/has-libraries: examples/requirements.txt .venv/has-dev
	$(BIN)/python -m venv .venv/examples
	echo "import site; site.addsitedir('$$($(BIN)/python $(PACKAGES))')" \
	    > "$$(.venv/examples/bin/python $(PACKAGES))/behind.pth"
	.venv/examples/bin/python -m pip install --quiet --no-compile --requirement $<
	touch $@

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=...")'
	$(PYTHON) -m venv .venv
