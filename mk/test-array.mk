# The tests' model array: streammix_tgt with one more bdev.

ARRAY_TARGET := $(BUILD)/array_tgt
ARRAY_OBJS := $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard test/array/*.c) spdk_module/app/streammix_tgt.c)

$(BUILD)/obj/test/array/%.o: PART_CFLAGS = $(SPDK_CFLAGS)

$(ARRAY_TARGET): $(ARRAY_OBJS) $(MODULE_PC)
	@echo "  LINK $@"
	@$(LINK) -o $@ $(ARRAY_OBJS) $(TARGET_LIBS)

pytest bench: $(ARRAY_TARGET)
