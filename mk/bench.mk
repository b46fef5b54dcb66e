# Benchmarks. `make bench BENCH=--help` lists the rows and the options.

.PHONY: bench

$(BUILD)/bench/idle_meter.so: $(BUILD)/obj/test/bench/idle_meter.o
	@mkdir -p $(@D)
	@$(LINK) -shared $^ -ldl -o $@

$(BUILD)/obj/test/bench/bare_socket.o: PART_CFLAGS = $(SPDK_CFLAGS)

$(BUILD)/bench/bare_socket: $(BUILD)/obj/test/bench/bare_socket.o
	@mkdir -p $(@D)
	@$(LINK) $^ -o $@

$(BUILD)/bench/payload_speed: $(BUILD)/obj/test/bench/payload_speed.o $(MIX_OBJS)
	@mkdir -p $(@D)
	@$(LINK) $^ -lm -lz -o $@

bench: $(BUILD)/bench/payload_speed $(BUILD)/array_tgt
bench: all venv $(BUILD)/bench/idle_meter.so $(BUILD)/bench/bare_socket
	@mk/packages.sh bench
	@STREAMMIX_BUILD=$(abspath $(BUILD)) PYTHONPATH=test:cli:rpc $(PYTHON) -m bench \
		$(if $(filter-out 0,$(HUGEPAGES)),--hugepages) $(BENCH)
