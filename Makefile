# The entry point; docs/building.md lists the targets and variables. Each part's recipes are in mk/.

BUILD ?= build
VERSION := $(shell sed -n 's/^__version__ = "\(.*\)"/\1/p' cli/streammix/__init__.py)
export SPDK_DIR FIO_SRC FIO DEBIAN_MIRROR STREAMMIX_CACHE

.DELETE_ON_ERROR:
.PHONY: all demo clean FORCE
MAKEFLAGS += --no-print-directory

all:

ifneq ($(MAKECMDGOALS),clean)
include $(BUILD)/config.mk
endif

$(BUILD)/config.mk: FORCE
	@mk/setup.sh $(BUILD)

include mk/compile.mk mk/mix.mk
include $(filter-out mk/compile.mk mk/mix.mk,$(sort $(wildcard mk/*.mk)))

demo: all
	$(BUILD)/bin/streammix run retail-web --runtime 10

clean:
	rm -rf $(BUILD)
