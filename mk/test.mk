# tests/*_test.c are linked into one runner. tests/programs/*.c and examples/*.c are the traced
# programs that they run; those that do not define ZTRACE_IMPLEMENTATION share one copy of it.

TEST_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/*_test.c tests/support/*.c))
PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/programs/*.c examples/*.c))

$(TEST_OBJECTS): $(BUILD)/%.o: %.c | $(BUILD)/include/ztrace.h
	@mkdir -p $(@D)
	$(COMPILE) -O0 -Isrc -Itests -I$(BUILD)/include -c $< -o $@

$(BUILD)/tests/run: $(TEST_OBJECTS) $(BUILD)/libtool.a
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LDLIBS) -o $@

$(BUILD)/libztrace.a: $(BUILD)/ztrace.o
	$(AR) rcs $@ $^

$(PROGRAMS): $(BUILD)/%: %.c $(BUILD)/libztrace.a
	@mkdir -p $(@D)
	$(COMPILE) $(PROGRAM_FLAGS) -I$(BUILD)/include -Itests $(LDFLAGS) $< $(BUILD)/libztrace.a $(LDLIBS) -o $@

# test-inputs is what the tests need built; other parts add to it.
.PHONY: test test-inputs run-tests fresh-header
test-inputs: $(BUILD)/tests/run $(BUILD)/ztrace $(PROGRAMS)

run-tests: test-inputs
	ROOT='$(CURDIR)' BUILD='$(abspath $(BUILD))' CC='$(CC)' RUN='$(RUN)' $(RUN) $(BUILD)/tests/run $(ONLY)

fresh-header: $(BUILD)/include/ztrace.h
	@cmp -s $< ztrace.h || { echo 'ztrace.h is stale: run make header' >&2; exit 1; }

test: run-tests fresh-header
