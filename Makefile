# Each target sets up what it needs in a virtual environment. See docs/development.md.
PYTHON ?= python3
VENV ?= .venv
TORCH ?= torch
BIN = $(VENV)/bin
NATIVE = setup.py pyproject.toml $(wildcard fastglove/_native/*.p[xy][xd] fastglove/_native/simd/*)

.PHONY: demo test lint oldest newest sanitize simd integrations wheel wine arm bench quality compare cores clean

demo: $(VENV)/built
	$(BIN)/fastglove demo

test: $(VENV)/with-test
	$(BIN)/python -m pytest -n auto --maxprocesses 4

lint: $(VENV)/with-lint
	PATH="$(abspath $(BIN)):$$PATH" .ci/lint

# The tests with every lower bound, and with the latest releases.
oldest:
	.ci/versions $@ "$(PYTHON)" lowest-direct $(ARGS)

newest:
	.ci/versions $@ "$(PYTHON)" highest $(ARGS)

# The tests on a bounds-checked build under AddressSanitizer, with longer fuzzing. Linux and GCC.
sanitize: $(VENV)/with-test
	rm -rf build/sanitize && mkdir -p build/sanitize/source
	git ls-files -z | xargs -0 cp --parents -t build/sanitize/source
	FASTGLOVE_CHECKED=1 CFLAGS="-fsanitize=address -fno-omit-frame-pointer" $(BIN)/python -m pip \
		install --quiet --no-deps --target build/sanitize/site build/sanitize/source
	PYTHONPATH=$(abspath build/sanitize/site):$(CURDIR) PYTHONSAFEPATH=1 FUZZ_ROUNDS=2000 \
		ASAN_OPTIONS=detect_leaks=0 \
		LD_PRELOAD="$$($(CC) -print-file-name=libasan.so) $$($(CC) -print-file-name=libstdc++.so)" \
		$(BIN)/pytest --import-mode=importlib $(ARGS)

# Compiles the SIMD loops for x86-64 and for Arm, whichever this machine is.
simd:
	for cc in x86_64-linux-gnu-gcc aarch64-linux-gnu-gcc; do for c in fastglove/_native/simd/*.c; do \
		$$cc -O3 -Wall -Wno-psabi -Werror -c $$c -o /dev/null || exit 1; done; done

# The samples that need PyTorch, spaCy, model2vec or USearch, in an environment of their own.
integrations:
	$(PYTHON) -m venv build/integrations
	build/integrations/bin/python -m pip install --quiet $(TORCH) spacy hypothesis pytest \
		bm25s PyStemmer model2vec sentence-transformers usearch --editable ".[sklearn,tables]"
	build/integrations/bin/python -m pytest tests/integrations.py \
		"tests/test_docs.py::test_the_samples_run[updating]"

# Builds and audits the manylinux wheel, then installs and trains as users do.
wheel: $(VENV)/with-ports
	BIN="$(abspath $(BIN))" .ci/wheel

# The tests on Windows under Wine, and on Arm Linux under QEMU. ARGS go to pytest.
wine arm: $(VENV)/with-ports
	BIN="$(abspath $(BIN))" .ci/$@ $(ARGS)

# CORPUS is a path; without it, the demo corpus is used. EVAL lists evaluation files.
bench: $(VENV)/with-bench
	$(BIN)/python -m pytest benchmarks -s $(if $(CORPUS),--corpus="$(CORPUS)")

# DATA is a folder of corpora and evaluation sets; see docs/performance.md.
quality: $(VENV)/with-bench
	$(BIN)/python -m benchmarks.quality "$(DATA)" $(ARGS)

compare: $(VENV)/with-bench
	$(BIN)/python -m benchmarks.compare $(if $(CORPUS),"$(CORPUS)") $(EVAL:%=--eval %) $(ARGS)

# The speed-up on 2 to 128 threads: measured where there are cores, and else projected.
cores: $(VENV)/with-bench
	$(BIN)/python -m benchmarks.cores $(if $(CORPUS),"$(CORPUS)") $(ARGS)

clean:
	rm -rf $(VENV) build dist *.egg-info fastglove/_native/*.so

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/built: $(NATIVE) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/with-%: $(NATIVE) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@ $(VENV)/built
