# Duktape, from Debian's duktape-dev: a real program to trace.

DUKTAPE ?= /usr/share/duktape
WORKLOAD = tests/bench/workload.js

$(BUILD)/bench/duktape-instrumented.o: $(DUKTAPE)/duktape.c
	@mkdir -p $(@D)
	$(CC) -O2 -g -finstrument-functions -c $< -o $@

$(BUILD)/bench/run-script.o: tests/bench/run_script.c
	@mkdir -p $(@D)
	$(COMPILE) -isystem $(DUKTAPE) -c $< -o $@

$(BUILD)/bench/ztrace-auto.o: $(BUILD)/include/ztrace.h
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -DZTRACE_IMPLEMENTATION -DZTRACE_AUTO -x c -c $< -o $@

DUKTAPE_OBJECTS = $(BUILD)/bench/duktape-instrumented.o $(BUILD)/bench/run-script.o

# usage: duktape-traced SCRIPT [ROWS]
$(BUILD)/bench/duktape-traced: $(DUKTAPE_OBJECTS) $(BUILD)/bench/ztrace-auto.o
	$(CC) $^ -lm -o $@

$(BUILD)/bench/duktape.ztrace: $(BUILD)/bench/duktape-traced $(WORKLOAD)
	rm -f $@ $@.live
	ZTRACE_FILE=$@ $< $(WORKLOAD)

$(BUILD)/bench/duktape-uftrace: $(DUKTAPE_OBJECTS)
	$(CC) $^ -lm -o $@

$(BUILD)/bench/duktape-clock: $(DUKTAPE_OBJECTS) tests/bench/clock_hooks.c $(BUILD)/include/ztrace.h
	$(CC) $(CFLAGS) -I$(BUILD)/include $(filter-out %.h,$^) -lm -o $@

.PHONY: bench-duktape test-duktape-counts duktape
BENCHES += bench-duktape
bench-duktape: $(addprefix $(BUILD)/bench/duktape,-traced -clock -uftrace) $(BUILD)/bench/duktape $(BUILD)/ztrace
	cd $(BUILD)/bench && ./duktape ../ztrace '$(abspath $(WORKLOAD))'

FULL_TESTS += test-duktape-counts
test-duktape-counts: $(addprefix $(BUILD)/bench/duktape,-traced -uftrace) $(BUILD)/ztrace
	cd $(BUILD)/bench && '$(CURDIR)/tests/full/duktape-counts' ../ztrace '$(abspath $(WORKLOAD))'

# Traces every function of Duktape, checks the trace against uftrace and Perfetto, and prints it.
duktape: test-duktape-counts test-duktape-perfetto $(BUILD)/bench/duktape.ztrace
	$(BUILD)/ztrace stats $(BUILD)/bench/duktape.ztrace
