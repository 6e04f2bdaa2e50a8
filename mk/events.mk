# Events other than zones: other builds, the GPU example, and the targets for time and size.

.PHONY: test-event-builds bench-events
FULL_TESTS += test-event-builds
BENCHES += bench-events
EVENTS = $(BUILD)/events

$(EVENTS)/builds: tests/full/event_builds_test.c \
		$(addprefix $(BUILD)/tests/support/,runner.o test.o load.o event_checks.o) $(BUILD)/libtool.a
	@mkdir -p $(@D)
	$(COMPILE) -Isrc -Itests $(filter-out %.h,$^) $(LDLIBS) -o $@

test-event-builds: $(EVENTS)/builds $(BUILD)/libztrace.a $(BUILD)/ztrace
	ROOT='$(CURDIR)' BUILD='$(abspath $(BUILD))' $< $(ONLY)

$(EVENTS)/event-loop-tracy: TRACER = $(WITH_TRACY)
$(EVENTS)/event-loop $(EVENTS)/event-loop-tracy: tests/bench/event_loop.c tests/bench/bench.h $(BUILD)/ztrace.o
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE $(CFLAGS) -I$(BUILD)/include $< $(BUILD)/ztrace.o $(TRACER) -o $@

$(EVENTS)/event-loop-cpp: tests/bench/event_loop.c tests/bench/bench.h $(BUILD)/ztrace.o
	@mkdir -p $(@D)
	$(CXX) $(CFLAGS) -I$(BUILD)/include -x c++ $< -x none $(BUILD)/ztrace.o -o $@

$(EVENTS)/event-loop-shared: tests/bench/event_loop.c tests/bench/bench.h $(BUILD)/libztrace.so
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE $(CFLAGS) -I$(BUILD)/include -fPIC -shared $< -o $(@D)/libevent-loop.so
	$(CC) -L$(@D) -L$(BUILD) -Wl,--no-as-needed -levent-loop -lztrace -Wl,-rpath,'$$ORIGIN:$$ORIGIN/..' -o $@

$(EVENTS)/duktape-events: tests/bench/duktape_events.c $(BUILD)/ztrace.o
	@mkdir -p $(@D)
	$(COMPILE) -I$(BUILD)/include $< $(BUILD)/ztrace.o -lduktape -o $@

$(EVENTS)/bench: tests/bench/events.c tests/bench/bench.h $(BUILD)/libtool.a
	@mkdir -p $(@D)
	$(COMPILE) -Isrc $< $(BUILD)/libtool.a $(LDLIBS) -o $@

# ONLY=time or ONLY=size picks one half.
bench-events: $(addprefix $(EVENTS)/,bench event-loop event-loop-cpp event-loop-shared event-loop-tracy duktape-events)
	cd $(EVENTS) && ./bench '$(abspath $(WORKLOAD))' $(ONLY)
