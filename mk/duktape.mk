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
