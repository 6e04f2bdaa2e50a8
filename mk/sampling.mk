# The libraries that `ztrace record` preloads, and sampling beside perf.

.PHONY: test-sampling bench-sampling
FULL_TESTS += test-sampling
BENCHES += bench-sampling
PRELOAD = $(BUILD)/libztrace-preload.so $(BUILD)/libztrace-hooks.so
SAMPLING = $(BUILD)/sampling

ifneq ($(findstring linux,$(shell $(CC) -dumpmachine)),)
test-inputs: $(PRELOAD)
endif

$(BUILD)/libztrace-preload.so: src/preload/preload.c $(BUILD)/include/ztrace.h
$(BUILD)/libztrace-hooks.so: src/preload/locks.c src/preload/memory.c src/format/kinds.h

# A sanitizer's library cannot be preloaded behind them.
$(PRELOAD): src/preload/preload.h
	@mkdir -p $(@D)
	$(CC) -std=c11 -D_GNU_SOURCE $(WARNINGS) $(filter-out -fsanitize%,$(CFLAGS)) -fPIC -shared \
		-fvisibility=hidden -ftls-model=initial-exec -I$(BUILD)/include -Isrc \
		$(filter %.c,$^) -pthread -ldl -o $@

test-inputs: $(BUILD)/tests/programs/sampled-plain

$(BUILD)/tests/programs/sampled-plain: tests/programs/sampled.c $(BUILD)/include/ztrace.h
	@mkdir -p $(@D)
	$(COMPILE) -DZTRACE_DISABLE -I$(BUILD)/include $< $(LDLIBS) -o $@

# Duktape as anyone would build it, with no trace of ztrace.
$(SAMPLING)/duktape: $(DUKTAPE)/duktape.c $(BUILD)/bench/run-script.o tests/bench/own_time.c
	@mkdir -p $(@D)
	$(CC) -O2 -g $^ -lm -o $@

test-sampling: $(BUILD)/tests/full/sampling_test $(SAMPLING)/duktape $(BUILD)/ztrace $(PRELOAD) \
		$(BUILD)/tests/programs/sampled $(BUILD)/tests/programs/sampled-plain
	$(FOR_TESTS) $< $(ONLY)

$(SAMPLING)/shapes: tests/bench/sampled_shapes.c tests/bench/own_time.c
	@mkdir -p $(@D)
	$(COMPILE) $(filter %.c,$^) $(LDLIBS) -o $@

bench-sampling: export XDG_CACHE_HOME = $(abspath $(SAMPLING))/cache
bench-sampling: $(BUILD)/bench/sampling $(SAMPLING)/shapes $(SAMPLING)/duktape $(BUILD)/ztrace $(PRELOAD)
	cd $(SAMPLING) && ../bench/sampling $(abspath $(BUILD))/ztrace './duktape $(abspath $(WORKLOAD)) 30000'
