# The fio engine. SPDK is inside it, and hidden from fio.

ENGINE := $(BUILD)/fio-streammix.so
GLUE_OBJS := $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard fio_engine/glue/*.c))
PLAIN_OBJS := $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $(addprefix fio_engine/,backend/*.c backend/*/*.c job/*.c record/*.c)))
ENGINE_PACKAGES := spdk_nvme spdk_env_dpdk spdk_keyring_file spdk_sock_modules spdk_json
# See socket.c and ticks.c in backend/nvme.
WRAPPED := spdk_sock_set_recvbuf spdk_sock_recv spdk_iovcpy readv sendmsg connect get_tsc_freq

FIO_MINOR = $(word 2,$(subst ., ,$(word 2,$(subst -, ,$(FIO_VERSION)))))
# -idirafter: fio has headers with the names of ours.
FIO_CFLAGS = -idirafter $(FIO_TREE) -include $(FIO_TREE)/config-host.h -DFIO_INTERNAL \
	-DBITS_PER_LONG=__LONG_WIDTH__ -D_LARGEFILE_SOURCE -D_FILE_OFFSET_BITS=64 \
	-DFIO_MINOR=$(FIO_MINOR) -DBUILT_FOR_FIO='"$(FIO_VERSION)"'

.PHONY: engine

all: engine

engine: $(ENGINE)

$(GLUE_OBJS): PART_CFLAGS = $(SPDK_CFLAGS) $(FIO_CFLAGS)
$(PLAIN_OBJS): PART_CFLAGS = $(SPDK_CFLAGS)

# nodelete: fio unloads an engine after each job, and SPDK's threads and memory live on.
# lazy: the version check must get to run in a fio that lacks some function.
$(ENGINE): $(GLUE_OBJS) $(PLAIN_OBJS) $(MIX_OBJS) fio_engine/exports.map
	@echo "  LINK $@"
	@$(LINK) -shared -o $@ $(filter %.o,$^) -Wl,--version-script=fio_engine/exports.map \
		-Wl,-z,nodelete,-z,lazy $(WRAPPED:%=-Wl,--wrap=%) \
		$(call spdk_libs,$(ENGINE_PACKAGES)) -lblkid -luring -laio -lm -lz
