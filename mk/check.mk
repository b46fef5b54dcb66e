# Tests and linters.

TESTS ?= test
SOURCES = $(wildcard $(shell git ls-files --cached --others --exclude-standard $(1)))
C_FILES = $(call SOURCES,'*.c' '*.h')
SHELL_FILES = $(call SOURCES,'*.sh' .ci/run mk/streammix.in mk/streammix-rpc.in mk/bundle/wrapper.in)
SLOW_EXIT := $(BUILD)/slow_exit.so
PYTEST = STREAMMIX_BUILD=$(abspath $(BUILD)) $(PYTHON) -m pytest

QUICK_TESTS := test/lint test/module/test_creation.py \
	$(patsubst %,test/cli/test_%.py,analyze arithmetic judging limits plans release python) \
	$(patsubst %,test/engine/test_%.py,report units tricks) \
	$(patsubst %,test/traces/test_%.py,formats definitions)

.PHONY: test test-quick test-install test-setup unit pytest
.PHONY: lint lint-setup lint-c lint-python lint-shell format

test-setup: venv
	@mk/packages.sh test

$(SLOW_EXIT): $(BUILD)/obj/test/harness/slow_exit.o
	@$(LINK) -shared $^ -o $@

pytest: all test-setup $(SLOW_EXIT)
	$(PYTEST) $(TESTS)

test: test-setup unit pytest

test-quick: TESTS = $(QUICK_TESTS)
test-quick: test

test-install: all test-setup image
	$(PYTEST) test/install

lint-setup: venv
	@mk/packages.sh lint test

lint: lint-c lint-python lint-shell

lint-c: lint-setup
	$(PYTHON) mk/check_includes.py
	clang-format --dry-run -Werror $(C_FILES)
	printf '%s\n' $(filter %.c,$(C_FILES)) | xargs -P "$$(nproc)" -I{} \
		clang-tidy --quiet {} -- $(BASE_CFLAGS) $(SPDK_CFLAGS) $(FIO_CFLAGS) $(TIDY_CFLAGS) -fno-caret-diagnostics

lint-python: lint-setup
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy
	PYTHONPATH=cli $(VENV)/bin/lint-imports --no-cache

lint-shell: lint-setup
	shellcheck -x $(SHELL_FILES)

format: lint-setup
	clang-format -i $(C_FILES)
	$(VENV)/bin/ruff format
