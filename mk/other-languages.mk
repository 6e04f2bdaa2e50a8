# Other languages, interpreters, and programs that were built for Tracy.

.PHONY: test-languages
FULL_TESTS += test-languages
LANGUAGES = $(BUILD)/languages

$(BUILD)/tests/programs/languages: PROGRAM_FLAGS = -O0

ZIG = ZIG_GLOBAL_CACHE_DIR=$(LANGUAGES)/zig-cache ZIG_LOCAL_CACHE_DIR=$(LANGUAGES)/zig-cache \
    $(TOOLS)/conda/bin/zig
ZIG_PROGRAMS = $(foreach libc,gnu musl,$(foreach mode,Debug ReleaseFast,$(LANGUAGES)/zig-$(libc)-$(mode)))
stem_part = $(word $1,$(subst -, ,$*))

# Zig compiles the header itself, in Debug with its checks for undefined behaviour.
$(ZIG_PROGRAMS): $(LANGUAGES)/zig-%: $(wildcard examples/zig/*.zig) $(BUILD)/include/ztrace.h
	@mkdir -p $(@D)
	$(ZIG) build-exe -target native-linux-$(call stem_part,1) -O $(call stem_part,2) -lc \
	    -cflags -DZTRACE_IMPLEMENTATION -- -x c $(BUILD)/include/ztrace.h -x none \
	    examples/zig/main.zig -femit-bin=$@

$(LANGUAGES)/rust: $(wildcard examples/rust/*.rs) $(SHARED_LIBRARY)
	@mkdir -p $(@D)
	MAKEFLAGS= rustc --edition 2021 -O -g -D warnings -L $(BUILD) examples/rust/main.rs --out-dir $(@D) --crate-name $(@F)

$(LANGUAGES)/lua: examples/lua/traced_lua.c $(SHARED_LIBRARY)
	@mkdir -p $(@D)
	$(COMPILE) -I$(BUILD)/include $< $$(pkg-config --cflags --libs lua5.4) -L$(BUILD) -lztrace -o $@

$(LANGUAGES)/tracy-abi.o: $(BUILD)/include/ztrace.h
	@mkdir -p $(@D)
	$(CC) -std=c99 $(WARNINGS) $(CFLAGS) -DZTRACE_IMPLEMENTATION -DZTRACE_TRACY_ABI -x c -c $< -o $@

FOR_TRACY = -DTRACY_ENABLE -isystem $(TOOLS)/conda/include/tracy

$(LANGUAGES)/for-tracy: tests/full/for_tracy.c $(LANGUAGES)/tracy-abi.o
	$(COMPILE) $(FOR_TRACY) $(filter %.c %.o,$^) $(LDLIBS) -o $@

test-languages: $(BUILD)/tests/full/languages_test $(addprefix $(LANGUAGES)/,rust lua for-tracy) $(ZIG_PROGRAMS) $(BUILD)/ztrace \
		$(BUILD)/tests/programs/sampled-plain
	$(FOR_TESTS) TOOLS='$(TOOLS)' CC='$(CC)' \
	    LD_LIBRARY_PATH='$(abspath $(BUILD))' $< $(ONLY)
