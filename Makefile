# The entry point; docs/building.md lists the targets and variables. Each part's recipes are in mk/.

BUILD ?= build
VERSION_FILE := cli/streammix/__init__.py
VERSION := $(shell sed -n 's/^__version__ = "\(.*\)"/\1/p' $(VERSION_FILE))
export SPDK_DIR SPDK_ARCHIVE FIO_SRC FIO_ARCHIVE FIO DEBIAN_MIRROR STREAMMIX_CACHE

.DELETE_ON_ERROR:
.PHONY: all demo clean FORCE
MAKEFLAGS += --no-print-directory

all:

ifneq ($(filter-out clean uninstall,$(or $(MAKECMDGOALS),all)),)
include $(BUILD)/config.mk
endif

# A plain install takes the trees of the last build: sudo has another cache and other variables.
$(BUILD)/config.mk: $(if $(filter-out install,$(or $(MAKECMDGOALS),all))$(SPDK_DIR)$(SPDK_ARCHIVE)$(FIO_SRC)$(FIO_ARCHIVE)$(FIO),FORCE)
	@mk/setup.sh $(BUILD)

include mk/compile.mk mk/mix.mk
include $(filter-out mk/compile.mk mk/mix.mk,$(sort $(wildcard mk/*.mk)))

# Status 3 is an answer too: on a busy host, no load may keep the limit.
demo: all
	$(BUILD)/bin/streammix curve retail-web --limit p99=10ms --runtime 500ms || [ $$? = 3 ]

clean:
	rm -rf $(BUILD)
