# How every C file is compiled. A part adds its own flags: $(BUILD)/obj/part/%.o: PART_CFLAGS = ...

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Werror -Wshadow -Wstrict-prototypes -Wmissing-prototypes
VARIANT :=
ifdef SANITIZE
VARIANT += -fsanitize=address,undefined -fno-sanitize-recover=undefined -fno-omit-frame-pointer
endif
ifdef COVERAGE
VARIANT += --coverage -fprofile-update=atomic -O0
endif
# An I/O passes through a dozen of the engine's files. The variants only build slower for it.
LTO ?= $(if $(VARIANT),,-flto=auto)
$(BUILD)/obj/fio_engine/%.o: WHOLE_CFLAGS = $(LTO) -fno-semantic-interposition

BASE_CFLAGS = -std=gnu11 -D_GNU_SOURCE -DSTREAMMIX_VERSION='"$(VERSION)"' -iquote fio_engine
SPDK_CFLAGS = -isystem $(SPDK)/build/include -DSPDK_FORK="\"$(if $(SPDK_FORK), ($(SPDK_FORK)'s fork))\""
COMPILE = $(CC) $(BASE_CFLAGS) -fPIC $(WARNINGS) $(CFLAGS) $(VARIANT) $(WHOLE_CFLAGS) $(PART_CFLAGS)
LINK = $(CC) $(CFLAGS) $(VARIANT) $(LTO) $(LDFLAGS)

# $(call spdk_libs,PACKAGES): SPDK's archives whole, as their parts register themselves.
spdk_pkg_config = $(shell PKG_CONFIG_PATH=$(SPDK)/build/lib/pkgconfig pkg-config $(1))
spdk_libs = -Wl,--whole-archive,-Bstatic $(call spdk_pkg_config,--libs $(1)) \
	-Wl,--no-whole-archive,-Bdynamic $(call spdk_pkg_config,--libs --static spdk_syslibs) -pthread

$(BUILD)/obj/%.o: %.c $(BUILD)/config.mk $(VERSION_FILE)
	@mkdir -p $(@D)
	@echo "  CC   $<"
	@$(COMPILE) -MD -MP -c $< -o $@

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
