# The tuning module, as an archive with a .pc file, and the target program that links it.

MODULE_SOURCES := $(wildcard spdk_module/*.c)
MODULE_ARCHIVE := $(BUILD)/lib/libstreammix_tune.a
MODULE_PC := $(BUILD)/lib/pkgconfig/streammix_tune.pc
MODULE_WRAPS = $(shell sed -n 's/^TUNE_WRAP(\([a-z_]*\));.*/-Wl,--wrap=\1/p' spdk_module/wrap.h)

# What nvmf_tgt links. Which of these a tree has depends on its version and configuration.
TARGET_PACKAGES = $(basename $(notdir $(wildcard $(patsubst %,$(SPDK)/build/lib/pkgconfig/spdk_%.pc, \
	event event_nvmf event_nbd env_dpdk env_dpdk_rpc fsdev_aio \
	bdev_modules accel_modules sock_modules scheduler_modules keyring_modules))))

TARGET_LIBS = -Wl,--wrap=spdk_zmalloc $$(pkg-config --libs $(MODULE_PC)) $(call spdk_libs,$(TARGET_PACKAGES))

.PHONY: target print-variant test-module coverage-module test-module-asan

all: target $(BUILD)/bin/streammix-rpc

target: $(BUILD)/bin/streammix_tgt $(MODULE_PC)

$(BUILD)/obj/spdk_module/%.o: PART_CFLAGS = $(SPDK_CFLAGS)

$(MODULE_ARCHIVE): $(MODULE_SOURCES:%.c=$(BUILD)/obj/%.o)
	@mkdir -p $(@D)
	@rm -f $@
	@$(AR) rcs $@ $^

$(MODULE_PC): spdk_module/streammix_tune.pc.in $(MODULE_ARCHIVE)
	@mkdir -p $(@D)
	@sed -e 's|@VERSION@|$(VERSION)|' -e 's|@WRAPS@|$(MODULE_WRAPS)|' $< >$@

$(BUILD)/bin/streammix_tgt: $(BUILD)/obj/spdk_module/app/streammix_tgt.o $(MODULE_PC)
	@echo "  LINK $@"
	@$(LINK) -o $@ $< $(TARGET_LIBS)

# With a copy of SPDK's client, as other users may not be able to read the builder's cache.
$(BUILD)/bin/streammix-rpc: mk/streammix-rpc.in $(BUILD)/config.mk
	@rm -rf $(BUILD)/rpc && mkdir -p $(BUILD)/rpc/scripts $(BUILD)/rpc/python
	@cp -L $(SPDK)/scripts/rpc.py $(BUILD)/rpc/scripts && cp -RL $(SPDK)/python/spdk $(BUILD)/rpc/python
	@sed -e 's|@ROOT@|$(CURDIR)|g' -e 's|@BUILD@|$(abspath $(BUILD))|g' $< >$@
	@chmod +x $@

test-module:
	$(MAKE) pytest TESTS=test/module

# $(call test_module_variant,BUILD,VARIABLES): the tests, with only the target built another way.
MODULE_TESTS ?= test/module
test_module_variant = $(MAKE) BUILD=$(1) $(2) target && \
	STREAMMIX_MODULE_BUILD=$(abspath $(1)) \
	STREAMMIX_MODULE_CFLAGS="$$($(MAKE) -s BUILD=$(1) $(2) print-variant)" $(PYTEST) $(MODULE_TESTS)

print-variant:
	@echo $(VARIANT)

coverage-module: all test-setup
	rm -f $(BUILD)/module-cov/obj/spdk_module/*.gcda $(BUILD)/module-cov/obj/spdk_module/*/*.gcda
	+$(call test_module_variant,$(BUILD)/module-cov,COVERAGE=1)
	$(VENV)/bin/gcovr --filter spdk_module/ --fail-under-line 90 $(BUILD)/module-cov/obj/spdk_module

# SPDK is under the sanitizer too, since a wrong change of ours would do its damage there.
test-module-asan: all test-setup
	+tree=$$(mk/get-spdk.sh $(FIO_TREE) --enable-asan) && \
		$(call test_module_variant,$(BUILD)/module-asan,SANITIZE=1 SPDK_DIR=$$tree)
