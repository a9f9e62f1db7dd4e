PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
KERNELS = sklearn_linear_edu/kernels
PRINT_SUFFIX = import sysconfig; print(sysconfig.get_config_var('EXT_SUFFIX'))
PRINT_EXTRA = import sys, tomllib; project = tomllib.load(open('pyproject.toml', 'rb'))['project']; \
	print(*project['dependencies'], *project['optional-dependencies'][sys.argv[1]], sep='\n')

.PHONY: demo test test-all lint docs serve test-docs bench

demo: $(VENV)/has-examples
	$(BIN)/python examples/demo.py

test: $(VENV)/has-test
	$(BIN)/python -m pytest -n 2 --dist loadgroup $(ARGS)

test-all: $(VENV)/has-test $(VENV)/has-test-slow
	$(BIN)/python -m pytest -n 2 --dist loadgroup -m '' $(ARGS)

lint: $(VENV)/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(BIN):$$PATH" cython-lint $(KERNELS)/*.pyx $(KERNELS)/*.pxi
	$(BIN)/mypy

docs: $(VENV)/has-docs
	$(BIN)/mkdocs build --strict

# A browser runs the site's search, and downloads its notebooks, only if a server delivers them.
serve: docs
	$(BIN)/python -m http.server --bind 127.0.0.1 --directory site 8000

test-docs: docs $(VENV)/has-test $(VENV)/has-test-slow
	$(BIN)/python -m pytest docs/test_site.py

# adelie needs NumPy 1, which needs Python 3.12 or earlier, so it has an environment of its own.
bench: export ADELIE_PYTHON = .venv-adelie/bin/python
bench: $(VENV)/has-bench .venv-adelie/has-adelie
	$(BIN)/python -m benchmarks.first_fit
	$(BIN)/python -m benchmarks.everyday
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.tuning
	$(BIN)/python -m benchmarks.glm

.venv-adelie/has-adelie:
	PYENV_VERSION=3.12 python3.12 -m venv .venv-adelie
	.venv-adelie/bin/python -m pip install --quiet adelie
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# Installs the package, and any versions that PINS asks for. That builds the kernels.
# The old ones go first, so that a failed build cannot leave them in use.
# Until a build succeeds, each run tries again.
$(VENV)/has-package: pyproject.toml setup.py $(wildcard $(KERNELS)/*.pyx $(KERNELS)/*.pxi) | $(BIN)/python
	rm -f $(KERNELS)/compiled$$($(BIN)/python -c "$(PRINT_SUFFIX)")
	$(BIN)/python -m pip install --quiet --editable . $(PINS)
	@$(BIN)/python -c "import sklearn_linear_edu.kernels.compiled" 2>/dev/null && touch $@ || \
		echo "The kernels were not built, so fits will run in NumPy. They need a C compiler."

# Installs what one extra lists. Asking pip for the extra itself would build the kernels again.
$(VENV)/has-%: $(VENV)/has-package
	$(BIN)/python -c "$(PRINT_EXTRA)" $* > $@.txt
	$(BIN)/python -m pip install --quiet --requirement $@.txt $(PINS)
	touch $@
