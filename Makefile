# A front to CMake. Each target first installs the Debian packages that it lacks.
BUILD ?= build
PREFIX ?= /usr/local
DIST ?= dist
VENV := build/venv
TRIALS ?= $(if $(QUICK),20,500)
STUDY = $(if $(FORMULAS),formulas)$(if $(CALIBRATION),calibration)$(if $(ARRAYS),arrays)$(if $(GALLERY),gallery)$(if $(NEURAL),neural $(NEURAL))$(if $(REGRESSIONS),regressions)$(if $(NETWORKS),networks)$(if $(LABELS),labels)$(if $(STATES),lasting)$(if $(FIELDS),fields $(FIELDS))
EXPERIMENT = $(if $(IMAGES),images $(IMAGES),$(if $(RECORDINGS),states $(RECORDINGS),$(or $(STUDY),$(TRIALS) $(FEATURES))))
PARSERS ?= text npy safetensors edf names picture formula model
MINUTES ?= 20
JOBS := $(shell nproc)
PACKAGES := $(shell cat scripts/packages.txt)
C_FILES = $(shell find include src cli tests bench examples experiments fuzz r/src -name build -prune -o -regex '.*\.\(c\|h\|cu\|cuh\|cpp\)' -print)
R_PACKAGES := r-base-core $(addprefix r-cran-,clubsandwich emmeans generics knitr lintr markdown mass remotes sandwich survival testthat)
# These load the library into Python, or into programs that are built without the sanitizers.
UNSANITIZED := test_python*.py test_embed*.py test_tutorials.py test_install.py test_r.py
SIDE_BY_SIDE := --numprocesses 2 --dist loadfile
OF_THE_COMMAND := $(UNSANITIZED:%=--ignore-glob='*/%')

.PHONY: all demo install uninstall wheel r-archive test test-code test-r test-slow sanitize fuzz coverage lint format docs bench reproduce clean developer

all:
	@scripts/need $(PACKAGES)
	@cmake -S . -B $(BUILD) -G Ninja --log-level=WARNING $(CMAKE_FLAGS) >/dev/null
	@cmake --build $(BUILD)

demo: all
	@examples/demo.sh $(BUILD)/nce $(BUILD)/demo.png

# The list of files is set aside, since the tests install too.
install: all
	@cmake --install $(BUILD) --prefix "$(PREFIX)"
	@mv $(BUILD)/install_manifest.txt $(BUILD)/installed.txt
	@if [ -z "$(DESTDIR)" ] && [ -w /etc/ld.so.cache ]; then /sbin/ldconfig; fi

uninstall:
	@sed 's|^|$(DESTDIR)|' $(BUILD)/installed.txt | xargs -d '\n' rm -fv

wheel:
	@scripts/need $(PACKAGES) python3-venv
	@$(MAKE) --no-print-directory $(VENV)/scripts
	@rm -f $(BUILD)/wheel/*.whl
	$(VENV)/bin/python -m build --no-isolation --wheel -C build-dir=$(BUILD)/wheel -o $(BUILD)/wheel
	$(VENV)/bin/python scripts/bundle.py $(BUILD)/wheel/*.whl "$(DIST)"
	$(VENV)/bin/python -m build --no-isolation --sdist -o "$(DIST)"

r-archive: export NCE_LIBRARIES := $(abspath $(BUILD))
r-archive: all
	@scripts/need $(R_PACKAGES)
	@mkdir -p "$(DIST)"
	cd "$(DIST)" && R CMD build "$(CURDIR)/r"

developer:
	@scripts/need $(PACKAGES) libcmocka-dev python3-venv g++ mpich libmpich-dev iproute2 \
		chromium chromium-driver
	@$(MAKE) --no-print-directory all $(VENV)/tests CMAKE_FLAGS="-DNCE_TESTS=ON -DNCE_WERROR=ON $(CMAKE_FLAGS)"
	@rm -rf $(BUILD)/python
	@cmake --install $(BUILD) --component python --prefix $(BUILD)/python >/dev/null

test: test-r test-code

test-code: developer
	ctest --test-dir $(BUILD) --output-on-failure
	NCE_BUILD=$(BUILD) $(VENV)/bin/pytest $(SIDE_BY_SIDE) -m 'not slow' $(PYTEST_FLAGS)

# With the libraries that are built already. A warning of R's check fails it.
test-r: export NCE_LIBRARIES := $(abspath $(BUILD))
test-r: developer
	@rm -rf $(BUILD)/r
	@$(MAKE) --no-print-directory r-archive DIST=$(BUILD)/r
	cd $(BUILD)/r && R CMD check --no-manual nce_*.tar.gz && ! grep WARNING nce.Rcheck/00check.log

$(BUILD)/r/nce.Rcheck: | developer
	@$(MAKE) --no-print-directory test-r

test-slow: developer $(VENV)/bench
	NCE_BUILD=$(BUILD) $(VENV)/bin/pytest $(SIDE_BY_SIDE) -m slow $(PYTEST_FLAGS)

sanitize: export LSAN_OPTIONS := suppressions=$(CURDIR)/tests/leaks.supp:print_suppressions=0
sanitize:
	@$(MAKE) --no-print-directory test-code BUILD=build-sanitize CMAKE_FLAGS=-DNCE_SANITIZE=ON \
		PYTEST_FLAGS="$(OF_THE_COMMAND) -m 'not slow$(if $(HEAVY),, and not heavy)' $(PYTEST_FLAGS)"

# Threads share the counters, which slows them, and spoils a few in the tests that ask for threads.
coverage:
	@scripts/need gcovr
	@rm -rf build-coverage
	@OMP_NUM_THREADS=1 $(MAKE) --no-print-directory test-code BUILD=build-coverage PYTEST_FLAGS="$(OF_THE_COMMAND)" \
		CMAKE_FLAGS="-DNCE_COVERAGE=ON -DNCE_CUDA=OFF"
	gcovr --gcov-ignore-parse-errors --filter src/ --fail-under-line 90 build-coverage

fuzz:
	@scripts/need $(PACKAGES) python3-venv clang libclang-rt-dev libomp-dev llvm
	@$(MAKE) --no-print-directory $(VENV)/tests
	@CC=clang cmake -S . -B build-fuzz -G Ninja -DNCE_FUZZ=ON -DNCE_SANITIZE=ON >/dev/null
	@cmake --build build-fuzz --target fuzzer
	@$(VENV)/bin/python fuzz/seeds.py build-fuzz/corpus
	@printf '%s\n' $(PARSERS) | xargs -P $(JOBS) -I % env NCE_FUZZ=% build-fuzz/fuzz/fuzzer \
		-max_total_time=$$((60 * $(MINUTES))) -timeout=30 -malloc_limit_mb=1000 -verbosity=0 \
		-print_final_stats=1 -artifact_prefix=build-fuzz/%- build-fuzz/corpus/%

lint: developer $(BUILD)/r/nce.Rcheck
	@scripts/need clang-format clang-tidy libomp-dev $(R_PACKAGES)
	@clang-format --dry-run --Werror $(C_FILES)
	@printf '%s\n' $(filter-out r/%,$(filter %.c %.cu %.cpp,$(C_FILES))) | xargs -P $(JOBS) -n 4 clang-tidy -p $(BUILD) --quiet
	clang-tidy --quiet r/src/*.c -- -Iinclude -isystem $$(Rscript -e 'cat(R.home("include"))')
	R_LIBS=$(BUILD)/r/nce.Rcheck LINTR_ERROR_ON_LINT=true Rscript -e 'lintr::lint_package("r")'
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy

format: $(VENV)/tests
	@clang-format -i $(C_FILES)
	@$(VENV)/bin/ruff format

# ruff, on the PATH, lays out the signatures in the Python reference.
docs:
	@scripts/need python3-venv
	@$(MAKE) --no-print-directory $(VENV)/docs
	@NO_MKDOCS_2_WARNING=1 PATH="$(abspath $(VENV))/bin:$$PATH" mkdocs build --site-dir $(BUILD)/site

bench: developer $(VENV)/bench $(BUILD)/r/nce.Rcheck
	@scripts/need time python3-dev dataset-fashion-mnist r-cran-mlbench
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(VENV)/bin/python -m bench $(BUILD) $(ONLY)

reproduce: all $(if $(NEURAL),developer)
	@scripts/need python3-venv
	@$(MAKE) --no-print-directory $(VENV)/experiments
	@$(if $(NEURAL),$(MAKE) --no-print-directory $(VENV)/bench,true)
	@$(VENV)/bin/python -m experiments $(BUILD) $(EXPERIMENT)

$(VENV)/%: %/requirements.txt
	@echo "Installing $< with pip, into $(VENV)"
	@test -x $(VENV)/bin/pip || python3 -m venv $(VENV)
	@$(VENV)/bin/pip install --quiet --disable-pip-version-check -r $<
	@touch $@

clean:
	rm -rf build build-sanitize dist
