# The cost of every macro and function, from each language. ONLY=word picks some; SCALE=10.

CALLS = $(BUILD)/calls
CALL_LISTS = tests/bench/calls
BUILD_CALLS = $(CC) -D_GNU_SOURCE $(CFLAGS) -I$(BUILD)/include $(FOR_TRACY)
CALL_LOOP = $(CALL_LISTS)/loop.c

$(addprefix $(CALLS)/,c cpp shared zig tracy relinked rank): $(wildcard $(CALL_LISTS)/*) tests/bench/bench.h | $(CALLS)
$(CALLS):
	mkdir -p $@

$(CALLS)/c: $(BUILD)/ztrace.o
	$(BUILD_CALLS) $(CALL_LISTS)/ours.c $(CALL_LOOP) $(BUILD)/ztrace.o -o $@

$(CALLS)/cpp: $(BUILD)/ztrace.o
	$(BUILD_CALLS) -x c++ $(CALL_LISTS)/ours.c -x none $(CALL_LOOP) $(BUILD)/ztrace.o -lstdc++ -o $@

# The calls, main and all, are in one library and the tracer in another.
$(CALLS)/shared: $(BUILD)/libztrace.so
	$(BUILD_CALLS) -fPIC -shared $(CALL_LISTS)/ours.c $(CALL_LOOP) -L$(BUILD) -lztrace -Wl,-rpath,'$$ORIGIN/..' -o $(@D)/libcalls.so
	$(CC) -L$(@D) -Wl,--no-as-needed -lcalls -Wl,-rpath,'$$ORIGIN' -o $@

$(CALLS)/zig: examples/zig/ztrace.zig $(BUILD)/include/ztrace.h
	$(ZIG) build-exe -target native-linux-gnu -O ReleaseFast -lc -I$(CALL_LISTS) \
	    -cflags -D_GNU_SOURCE -DZTRACE_IMPLEMENTATION -- $(CALL_LOOP) -x c $(BUILD)/include/ztrace.h -x none \
	    --dep ztrace -Mroot=$(CALL_LISTS)/ours.zig -O ReleaseFast -Mztrace=examples/zig/ztrace.zig -femit-bin=$@

$(BUILD)/lint/$(CALL_LISTS)/tracy.c: LINT_FLAGS += -DTRACY_ENABLE

$(CALLS)/tracy:
	$(BUILD_CALLS) $(CALL_LISTS)/tracy.c $(CALL_LOOP) $(WITH_TRACY) -o $@

# A shared library, as Tracy's client is.
$(CALLS)/libtracy-abi.so: $(BUILD)/include/ztrace.h | $(CALLS)
	$(LINK_LIBRARY) -DZTRACE_TRACY_ABI -o $@

$(CALLS)/relinked: $(CALLS)/libtracy-abi.so
	$(BUILD_CALLS) $(CALL_LISTS)/tracy.c $(CALL_LOOP) -L$(@D) -ltracy-abi -Wl,-rpath,'$$ORIGIN' -o $@

$(CALLS)/rank:
	$(COMPILE) $(CALL_LISTS)/rank.c -o $@

.PHONY: bench-calls
BENCHES += bench-calls
bench-calls: $(addprefix $(CALLS)/,c cpp shared zig tracy relinked rank) $(BUILD)/ztrace \
		$(BUILD)/libztrace-preload.so $(BUILD)/libztrace-hooks.so
	cd $(CALLS) && ./rank $(if $(ONLY),'$(ONLY)')
