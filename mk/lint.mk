# clang-format and clang-tidy on all C and C++, and gcc's and clang's strict warnings as errors.
# A file that needs more flags gets them with `$(BUILD)/lint/FILE: LINT_FLAGS += ...`.

C_FILES := $(sort $(shell find src tests examples -name '*.[ch]' -o -name '*.cpp'))
# tests/full/ported needs other systems' headers; mk/platforms.mk compiles it strictly.
LINTED := $(patsubst %,$(BUILD)/lint/%,$(filter-out tests/full/ported/%,$(filter %.c %.cpp,$(C_FILES))))
LINT_FLAGS = -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -Isrc -Itests -Itests/bench -I$(BUILD)/include \
    -isystem $(DUKTAPE) -isystem /usr/include/lua5.4 -isystem $(TOOLS)/conda/include/tracy
# The default of 225,000 steps for each function would take most of CI's time.
ANALYZER_BUDGET = -Xclang -analyzer-config -Xclang max-nodes=15000
LIBRARY_LINT_FLAGS = -Isrc -DZTRACE_IMPLEMENTATION -DZTRACE_AUTO -DZTRACE_TRACY_ABI -DZTRACE__SHOW_WARNINGS

$(LINTED): $(BUILD)/lint/%: % .clang-tidy $(filter %.h,$(C_FILES)) $(BUILD)/include/ztrace.h
	@mkdir -p $(@D)
	@echo lint $<
	@gcc $(if $(filter %.c,$<),-std=c11,-std=c++11) -fsyntax-only $(WARNINGS) -Werror $(LINT_FLAGS) $<
	@clang-tidy --quiet $< -- $(ANALYZER_BUDGET) $(if $(filter %.c,$<),-std=c11,-std=c++11) $(WARNINGS) -Werror $(LINT_FLAGS) 2>$@.log || { cat $@.log; exit 1; }
	@touch $@

.PHONY: lint lint-format lint-library format
lint-format:
	@clang-format --dry-run --Werror $(C_FILES)

lint-library:
	gcc -x c -std=c99 -O2 -c -o /dev/null $(WARNINGS) -Werror $(LIBRARY_LINT_FLAGS) src/record/ztrace.h
	clang-tidy --quiet src/record/ztrace.h -- -Xclang -analyzer-opt-analyze-headers $(ANALYZER_BUDGET) \
	    -x c -std=c99 $(WARNINGS) -Werror $(LIBRARY_LINT_FLAGS)

FULL_TESTS += lint
lint: lint-format lint-library $(LINTED)

format:
	clang-format -i $(C_FILES)
