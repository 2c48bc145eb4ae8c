# Every target builds .venv first if it must. Windows has no make: the README gives the plain commands.
PYTHON ?= python3
BIN := .venv/bin
ENV := .venv/installed
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1

.PHONY: demo test lint plugin install-plugin bench docs screenshots qgis-system qgis-conda

demo: $(ENV)
	$(BIN)/radmap demo -o demo

test:
	$(MAKE) --no-print-directory -j3 lint qgis-system qgis-conda
	$(ONE_THREAD) $(BIN)/pytest -n 2 --dist worksteal --durations 10

lint: $(ENV)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

plugin: $(ENV)
	$(BIN)/python -m scripts.build_plugin dist/radmap.zip

install-plugin: plugin
	$(BIN)/python -m scripts.install_plugin dist/radmap.zip

bench: $(ENV)
	$(BIN)/python -m benchmarks

docs: $(ENV)
	$(BIN)/python -m scripts.tool_reference

screenshots: $(ENV)
	$(BIN)/python -m scripts.screenshots

qgis-system qgis-conda: qgis-%:
	bash scripts/install_qgis.sh $*

$(ENV): pyproject.toml
	$(PYTHON) -m qgis_plugin.installer .venv --quiet --editable ".[dev]"
	touch $@
