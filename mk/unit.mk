# C unit tests, and fuzzing. test/fuzz/fuzz_NAME.c is linked with the mix library and with what
# FUZZ_SOURCES_NAME and FUZZ_LIBS_NAME list; `make unit` replays test/fuzz/inputs/NAME through it.

FUZZ_SECONDS ?= 60
FUZZ_CC ?= clang
FUZZERS ?= $(patsubst test/fuzz/fuzz_%.c,%,$(wildcard test/fuzz/fuzz_*.c))
UNITS := $(patsubst test/unit/%.c,$(BUILD)/unit/%,$(wildcard test/unit/test_*.c))
SPDK_JSON_LIBS = -L$(SPDK)/build/lib -lspdk_jsonrpc -lspdk_json -lspdk_util -lspdk_log

FUZZ_SOURCES_cores := spdk_module/cores.c spdk_module/error.c
FUZZ_LIBS_cores = $(SPDK_JSON_LIBS) $(call spdk_pkg_config,--libs --static spdk_syslibs)
FUZZ_SOURCES_address := fio_engine/backend/address.c
FUZZ_SOURCES_bdev := $(addprefix fio_engine/backend/,address.c bdev_config.c bdev_names.c bdev_params.c)
FUZZ_LIBS_bdev = $(call spdk_libs,$(ENGINE_PACKAGES))

.PHONY: unit unit-setup fuzz fuzz-setup
.PRECIOUS: $(BUILD)/obj/%.o $(BUILD)/fuzz/%

unit-setup:
	@mk/packages.sh test

$(UNITS:$(BUILD)/unit/%=$(BUILD)/obj/test/unit/%.o): | unit-setup
$(BUILD)/obj/test/fuzz/%.o: PART_CFLAGS = $(SPDK_CFLAGS)

$(BUILD)/unit/test_%: $(BUILD)/obj/test/unit/test_%.o $(MIX_OBJS)
	@mkdir -p $(@D)
	@$(LINK) $^ -lcmocka -lm -lz -o $@

$(BUILD)/unit/test_adaptive: $(BUILD)/obj/spdk_module/pace.o $(BUILD)/obj/spdk_module/packing.o
$(BUILD)/unit/test_stopwatch: $(BUILD)/obj/spdk_module/stopwatch.o
$(BUILD)/unit/test_paths: $(addprefix $(BUILD)/obj/fio_engine/,backend/nvme/history.o backend/nvme/quiesce.o record/paths.o)
$(BUILD)/unit/test_record: $(addprefix $(BUILD)/obj/fio_engine/record/,tally.o stages.o series.o recorder.o)
$(BUILD)/unit/test_network: $(addprefix $(BUILD)/obj/fio_engine/,backend/nvme/tcp_watch.o job/service.o)
$(BUILD)/unit/test_splice: $(addprefix $(BUILD)/obj/fio_engine/backend/,nvme/splice.o backend.o)
$(BUILD)/unit/test_demand: $(addprefix $(BUILD)/obj/fio_engine/,job/demand.o job/service.o record/stages.o)

$(BUILD)/unit/replay_%: $(BUILD)/obj/test/fuzz/fuzz_%.o $(BUILD)/obj/test/fuzz/replay.o $(MIX_OBJS)
	@mkdir -p $(@D)
	@$(LINK) $^ $(FUZZ_LIBS_$*) -lm -lz -o $@

$(foreach name,$(FUZZERS),\
	$(eval $(BUILD)/unit/replay_$(name): $(FUZZ_SOURCES_$(name):%.c=$(BUILD)/obj/%.o)))

unit: $(UNITS) $(FUZZERS:%=$(BUILD)/unit/replay_%)
	@set -e; for test in $(UNITS); do $$test; done
	@set -e; for name in $(FUZZERS); do \
		timeout 60 $(BUILD)/unit/replay_$$name test/fuzz/inputs/$$name/*; \
	done

fuzz-setup:
	@mk/packages.sh fuzz

$(BUILD)/fuzz/%: test/fuzz/fuzz_%.c FORCE | fuzz-setup
	@mkdir -p $@.corpus
	@echo "  CC   $@"
	@$(FUZZ_CC) $(BASE_CFLAGS) $(SPDK_CFLAGS) -O1 -g -fsanitize=fuzzer,address,undefined \
		-fno-sanitize-recover=undefined $< $(MIX_SOURCES) $(FUZZ_SOURCES_$*) $(FUZZ_LIBS_$*) -lm -lz -o $@

# An input that fails is left among those that `make unit` replays.
fuzz: $(FUZZERS:%=$(BUILD)/fuzz/%)
	@set -e; for name in $(FUZZERS); do \
		echo "  FUZZ $$name, $(FUZZ_SECONDS) s"; \
		$(BUILD)/fuzz/$$name -max_total_time=$(FUZZ_SECONDS) -timeout=10 -verbosity=0 -close_fd_mask=2 \
			-print_funcs=0 -print_final_stats=1 -artifact_prefix=test/fuzz/inputs/$$name/ \
			$(BUILD)/fuzz/$$name.corpus test/fuzz/inputs/$$name; \
	done
