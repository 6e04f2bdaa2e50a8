# make            the tool, build/ztrace
# make demo       trace an example and look at it
# make test       the tests that need only a C compiler, make and binutils (ONLY=word picks some)
# make test-all   installs what else is needed, then lints and runs the rest
# make bench      the speed targets, beside the hardware's limit and the peers
#
# Each part adds its rules in mk/.

BUILD ?= build
TOOLS ?= $(CURDIR)/build/tools
CFLAGS ?= -O2 -g
WARNINGS = -Wall -Wextra -Wshadow -Wconversion -pedantic
COMPILE = $(CC) -std=c11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 $(WARNINGS) $(CFLAGS) -MMD -MP
LDLIBS = -pthread -lm
ifeq ($(MAKELEVEL),0)
MAKEFLAGS += -j$(shell getconf _NPROCESSORS_ONLN) --no-print-directory
endif

LIBRARY_SOURCES := $(shell find src/record src/format -name '*.h')
TOOL_SOURCES := $(sort $(shell find src/tool -name '*.c'))
TOOL_OBJECTS := $(TOOL_SOURCES:%.c=$(BUILD)/%.o)
AMALGAMATE = awk -f scripts/amalgamate.awk -v root=src record/ztrace.h

.PHONY: all header clean packages test-all bench
.SECONDARY:
.DELETE_ON_ERROR:
all: $(BUILD)/ztrace

include $(sort $(wildcard mk/*.mk))

header:
	$(AMALGAMATE) > ztrace.h

# Everything built here uses this copy, so that an edit in src/ takes effect at once.
$(BUILD)/include/ztrace.h: $(LIBRARY_SOURCES) scripts/amalgamate.awk
	@mkdir -p $(@D)
	$(AMALGAMATE) > $@

$(BUILD)/ztrace.o: $(BUILD)/include/ztrace.h
	$(CC) -std=c99 $(WARNINGS) $(CFLAGS) -DZTRACE_IMPLEMENTATION -x c -c $< -o $@

$(BUILD)/src/%.o: src/%.c
	@mkdir -p $(@D)
	$(COMPILE) -Isrc -c $< -o $@

$(BUILD)/libtool.a: $(filter-out %/tool/main.o,$(TOOL_OBJECTS))
	rm -f $@
	$(AR) rcs $@ $^

$(BUILD)/ztrace: $(TOOL_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LDLIBS) -o $@

packages:
	scripts/install-packages '$(TOOLS)'

# One after another: each uses every core, and a benchmark needs the machine to itself.
test-all: packages
	@set -e; for part in $(FULL_TESTS); do echo "== $$part"; $(MAKE) $$part; done

bench: packages
	@set -e; for part in $(BENCHES); do echo "== $$part"; $(MAKE) -s $$part; done

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/src $(BUILD)/tests $(BUILD)/examples -name '*.d' 2>/dev/null)
