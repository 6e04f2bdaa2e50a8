# Events other than zones: other builds, the GPU example, and their size in the file.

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

$(EVENTS)/duktape-events: tests/bench/duktape_events.c $(BUILD)/ztrace.o
	@mkdir -p $(@D)
	$(COMPILE) -I$(BUILD)/include $< $(BUILD)/ztrace.o -lduktape -o $@

$(EVENTS)/bench: tests/bench/events.c tests/bench/bench.h $(BUILD)/libtool.a
	@mkdir -p $(@D)
	$(COMPILE) -Isrc $< $(BUILD)/libtool.a $(LDLIBS) -o $@

bench-events: $(addprefix $(EVENTS)/,bench duktape-events)
	cd $(EVENTS) && ./bench '$(abspath $(WORKLOAD))'
