# The cost of a zone: one loop, built for each tracer.

ZONE_LOOP = $(CC) -D_GNU_SOURCE $(CFLAGS) -I$(BUILD)/include -Itests/bench tests/bench/zone_loop.c
ZONE_LOOPS = $(addprefix $(BUILD)/bench/zone-loop,-clock -category -tracy -lttng) $(BUILD)/bench/zone-loop

$(BUILD)/bench/zone-loop-clock: TRACER = -DWITH_CLOCK
$(BUILD)/bench/zone-loop-category: TRACER = -DWITH_CATEGORY
$(BUILD)/bench/zone-loop-lttng: TRACER = -DWITH_LTTNG -llttng-ust
$(BUILD)/bench/zone-loop-tracy: TRACER = $(WITH_TRACY)
WITH_TRACY = -DWITH_TRACY -DTRACY_ENABLE -I$(TOOLS)/conda/include/tracy \
    -L$(TOOLS)/conda/lib -Wl,-rpath,$(TOOLS)/conda/lib -lTracyClient

$(ZONE_LOOPS): tests/bench/zone_loop.c tests/bench/bench.h $(BUILD)/ztrace.o
	@mkdir -p $(@D)
	$(ZONE_LOOP) $(BUILD)/ztrace.o $(TRACER) -o $@

# The loop, main and all, is in one library and the tracer in another.
$(BUILD)/bench/zone-loop-shared: tests/bench/zone_loop.c $(BUILD)/include/ztrace.h
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -fPIC -shared -DZTRACE_IMPLEMENTATION -x c $(BUILD)/include/ztrace.h -o $(@D)/libloop-tracer.so
	$(ZONE_LOOP) -fPIC -shared -o $(@D)/libloop.so
	$(CC) -L$(@D) -Wl,--no-as-needed -lloop -lloop-tracer -Wl,-rpath,'$$ORIGIN' -o $@

.PHONY: bench-zones
BENCHES += bench-zones
bench-zones: $(ZONE_LOOPS) $(BUILD)/bench/zone-loop-shared $(BUILD)/bench/zones $(BUILD)/ztrace
	cd $(BUILD)/bench && ./zones ../ztrace '$(CURDIR)/tests/bench/with-lttng'
