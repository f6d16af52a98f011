PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
FOLDERS := signatures programs metrics compiled train eval
PROMPTFOO := build/promptfoo/node_modules/.bin/promptfoo

.PHONY: setup demo demo-papers lint test test-full shape compiled calibrated

setup: $(READY)

$(READY): pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -c constraints.txt -e '.[dev]'
	touch $@

demo: setup
	$(BIN)/python examples/demo.py

demo-papers: setup
	$(BIN)/python examples/demo.py --papers

# The programs that ship. One alone: make compiled/shipped/stance-fewshot.json
compiled: $(foreach job,answer verify stance,compiled/shipped/$(job)-fewshot.json)

compiled/shipped/%-fewshot.json: compiled/shipped/%.jsonl setup
	$(BIN)/veridic compile $* $< --method direct --optimizer labeled --demos 9 -o $@

# The calibrations of `grounded`, from dev rows. VERIDIC_DATA names the benchmarks' folder.
calibrated: $(foreach job,answer verify stance,calibrated-$(job))

calibrated-%: setup
	mkdir -p build && $(BIN)/python -m veridic.train.mixture $* > build/$*-mixture.jsonl
	$(BIN)/veridic compile $* build/$*-mixture.jsonl --uncalibrated -o compiled/shipped/$*-grounded.json

# mypy, import-linter and editors need the package in its installed shape.
shape:
	rm -rf build/shape && mkdir -p build/shape/veridic
	for path in veridic/* $(FOLDERS); do \
		case $$path in */__pycache__) ;; *) ln -s ../../../$$path build/shape/veridic/ ;; esac; \
	done

lint: setup shape
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	cd build/shape && ../../$(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache -p veridic
	cd build/shape && ../../$(BIN)/lint-imports ../../pyproject.toml --no-cache

test: lint
	$(BIN)/pytest

# Slow checks against other programs. It needs Node.js.
test-full: test $(PROMPTFOO)
	$(BIN)/pytest tests/full

$(PROMPTFOO):
	npm install --prefix build/promptfoo --no-audit --no-fund promptfoo@0.121.20
