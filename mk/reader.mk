# The reader: its golden trace, its fuzzer and its speed.

.PHONY: golden-dump golden-trace test-fuzz-read bench-reader
golden-dump golden-trace:
	RENEW_GOLDEN=$(@:golden-%=%) $(MAKE) run-tests ONLY=golden_

FUZZ_SECONDS ?= 25
FUZZ_FLAGS = -O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all
FUZZED_SOURCES = tests/full/fuzz_read.c src/tool/symbols/os_posix.c \
	$(filter src/tool/base/% src/tool/read/% src/tool/write/%,$(TOOL_SOURCES))

$(BUILD)/fuzz/%.o: %.c
	@mkdir -p $(@D)
	clang -std=c11 -D_GNU_SOURCE $(WARNINGS) $(FUZZ_FLAGS) -MMD -MP -Isrc -c $< -o $@

$(BUILD)/fuzz/read: $(FUZZED_SOURCES:%.c=$(BUILD)/fuzz/%.o)
	clang $(FUZZ_FLAGS) -fsanitize=fuzzer $^ $(LDLIBS) -o $@

-include $(wildcard $(FUZZED_SOURCES:%.c=$(BUILD)/fuzz/%.d))

FULL_TESTS += test-fuzz-read
test-fuzz-read: $(BUILD)/fuzz/read $(BUILD)/ztrace $(BUILD)/tests/programs/stepper
	rm -rf $(BUILD)/fuzz/run && mkdir $(BUILD)/fuzz/run
	cd $(BUILD)/fuzz/run && '$(CURDIR)/tests/full/fuzz-read' '$(abspath $(BUILD))' -max_total_time=$(FUZZ_SECONDS)

BENCHES += bench-reader
bench-reader: $(BUILD)/bench/reader $(BUILD)/ztrace
	cd $(BUILD)/bench && ./reader ../ztrace
