# Events other than zones: other builds, the GPU example, and their size in the file.

.PHONY: test-event-builds bench-events
FULL_TESTS += test-event-builds
BENCHES += bench-events
EVENTS = $(BUILD)/events

test-event-builds: $(BUILD)/tests/full/event_builds_test $(BUILD)/libztrace.a $(BUILD)/ztrace
	$(FOR_TESTS) $< $(ONLY)

$(EVENTS)/duktape-events: tests/bench/duktape_events.c $(BUILD)/ztrace.o
	@mkdir -p $(@D)
	$(COMPILE) -I$(BUILD)/include $< $(BUILD)/ztrace.o -lduktape -o $@

bench-events: $(BUILD)/bench/events $(EVENTS)/duktape-events
	cd $(EVENTS) && ../bench/events '$(abspath $(WORKLOAD))'
