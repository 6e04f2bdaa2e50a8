# Stacks and symbols: other builds, the comparison with libgcc, and the speed targets.

.PHONY: test-stack-builds test-unwind-duktape bench-stacks bench-symbols
FULL_TESTS += test-stack-builds test-unwind-duktape
BENCHES += bench-stacks bench-symbols
STACKS = $(BUILD)/stacks

test-stack-builds: $(BUILD)/tests/full/stack_builds_test $(BUILD)/ztrace $(BUILD)/libztrace.a
	$(FOR_TESTS) $< $(ONLY)

# A million points in all. Each build is named COMPILER-LEVEL.
UNWIND_BUILDS ?= $(foreach compiler,gcc clang,$(addprefix $(compiler)-,O0 O1 O2 O3))
UNWIND_POINTS ?= 125000

$(STACKS)/duktape-%.o: $(DUKTAPE)/duktape.c
	@mkdir -p $(@D)
	$(subst -, -,$*) -w -c $< -o $@

$(STACKS)/unwind_duktape.o: tests/full/unwind_duktape.c $(BUILD)/include/ztrace.h
	@mkdir -p $(@D)
	$(COMPILE) -I$(BUILD)/include -isystem $(DUKTAPE) -c $< -o $@

$(STACKS)/unwind-%.passed: $(STACKS)/unwind_duktape.o $(STACKS)/duktape-%.o
	$(CC) $^ $(LDLIBS) -o $(basename $@)
	ZTRACE_MODE=off $(basename $@) $(UNWIND_POINTS)

test-unwind-duktape: $(UNWIND_BUILDS:%=$(STACKS)/unwind-%.passed)

$(STACKS)/bench: tests/bench/stacks.c $(BUILD)/include/ztrace.h
	@mkdir -p $(@D)
	$(COMPILE) -I$(BUILD)/include $< -lunwind $(LDLIBS) -o $@

bench-stacks: $(STACKS)/bench
	ZTRACE_FILE=$(STACKS)/bench.ztrace $<
	rm $(STACKS)/bench.ztrace

$(STACKS)/duktape.so: $(DUKTAPE)/duktape.c
	@mkdir -p $(@D)
	$(CC) -O1 -g -w -fPIC -shared $< -o $@

bench-symbols: export XDG_CACHE_HOME = $(abspath $(STACKS))/cache
bench-symbols: $(BUILD)/bench/symbols $(STACKS)/duktape.so
	rm -rf $(STACKS)/cache
	mkdir $(STACKS)/cache
	ln -s "$$(command -v addr2line)" $(STACKS)/cache/
	$^ 'first time'
	$^ 'from the cache'
	PATH=$(STACKS)/cache $^ 'first time'
