# tests/*_test.c are linked into one runner. tests/programs/*.c and examples/*.c are the traced
# programs that they run; those that do not define ZTRACE_IMPLEMENTATION share one copy of it.

FOR_TESTS = ROOT='$(CURDIR)' BUILD='$(abspath $(BUILD))'
TEST_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/*_test.c tests/support/*.c))
PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/programs/*.c examples/*.c))

$(TEST_OBJECTS): $(BUILD)/%.o: %.c | $(BUILD)/include/ztrace.h
	@mkdir -p $(@D)
	$(COMPILE) -O0 -Isrc -Itests -I$(BUILD)/include -c $< -o $@

$(BUILD)/tests/run: $(TEST_OBJECTS) $(BUILD)/libtool.a
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LDLIBS) -o $@

$(BUILD)/libsupport.a: $(filter $(BUILD)/tests/support/%,$(TEST_OBJECTS))
	rm -f $@
	$(AR) rcs $@ $^

# Each of tests/full/*_test.c is a runner of its own.
$(BUILD)/tests/full/%_test: tests/full/%_test.c $(BUILD)/libsupport.a $(BUILD)/libtool.a
	@mkdir -p $(@D)
	$(COMPILE) -O0 -Isrc -Itests $(filter %.c,$^) $(filter %.a,$^) $(LDLIBS) -o $@

# A benchmark's driver may use the tool's code, and may be traced itself.
$(BUILD)/bench/%: tests/bench/%.c tests/bench/bench.h $(BUILD)/libtool.a $(BUILD)/libztrace.a
	@mkdir -p $(@D)
	$(COMPILE) -Isrc -I$(BUILD)/include $< $(filter %.a,$^) $(LDLIBS) -o $@

$(BUILD)/libztrace.a: $(BUILD)/ztrace.o
	$(AR) rcs $@ $^

$(PROGRAMS): $(BUILD)/%: %.c $(BUILD)/libztrace.a
	@mkdir -p $(@D)
	$(COMPILE) $(PROGRAM_FLAGS) -I$(BUILD)/include -Itests $(LDFLAGS) $< $(BUILD)/libztrace.a $(LDLIBS) -o $@

# test-inputs is what the tests need built; other parts add to it.
.PHONY: test test-inputs run-tests fresh-header
test-inputs: $(BUILD)/tests/run $(BUILD)/ztrace $(PROGRAMS)

run-tests: test-inputs
	$(FOR_TESTS) CC='$(CC)' RUN='$(RUN)' $(RUN) $(BUILD)/tests/run $(ONLY)

fresh-header: $(BUILD)/include/ztrace.h
	@cmp -s $< ztrace.h || { echo 'ztrace.h is stale: run make header' >&2; exit 1; }

test: run-tests fresh-header
