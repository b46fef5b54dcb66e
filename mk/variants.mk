# The engine's tests on other builds of it: with sanitizers, with coverage, for other versions of fio.

ENGINE_TESTS ?= test/engine test/wire test/fabric
# Debian's suites that have fio 3.33, 3.39 and 3.41.
FIO_SUITES ?= bookworm trixie sid

ifdef SANITIZE
# fio is not built with the sanitizers, so their runtime has to come first. It frees little at exit.
export STREAMMIX_TEST_PRELOAD := $(shell $(CC) -print-file-name=libasan.so)
export ASAN_OPTIONS ?= detect_leaks=0:abort_on_error=1
export UBSAN_OPTIONS ?= print_stacktrace=1:abort_on_error=1
endif

# $(call test_variant,FOLDER,VARIABLES)
test_variant = $(MAKE) BUILD=$(BUILD)/$(1) SPDK_DIR=$(SPDK) $(2) unit pytest TESTS="$(ENGINE_TESTS)"

.PHONY: test-asan test-fio coverage

test-asan:
	+$(call test_variant,asan,SANITIZE=1 FIO_SRC=$(FIO_TREE))

test-fio:
	+@set -e; for suite in $(FIO_SUITES); do \
		tree=$$(mk/get-fio.sh $$suite); \
		echo "Testing with $$($$tree/fio --version)"; \
		$(call test_variant,fio-$$suite$(if $(SANITIZE),-asan),FIO_SRC=$$tree FIO=); \
	done

coverage: venv
	rm -rf $(BUILD)/cov/obj
	+$(call test_variant,cov,COVERAGE=1 FIO_SRC=$(FIO_TREE))
	$(VENV)/bin/gcovr --filter fio_engine/ --fail-under-line 90 $(BUILD)/cov/obj
