# The mix library, which needs neither fio nor SPDK, and the tool that shows what it parsed.

MIX_SOURCES := $(wildcard $(addprefix fio_engine/,base/*.c mix/*.c data/*.c check/*.c source/*.c))
MIX_OBJS := $(MIX_SOURCES:%.c=$(BUILD)/obj/%.o)

all: $(BUILD)/bin/streammix_describe

DESCRIBE_SOURCES := $(wildcard fio_engine/describe/*.c) fio_engine/backend/address.c

$(BUILD)/bin/streammix_describe: $(DESCRIBE_SOURCES:%.c=$(BUILD)/obj/%.o) $(MIX_OBJS)
	@echo "  LINK $@"
	@$(LINK) $^ -lm -lz -o $@
