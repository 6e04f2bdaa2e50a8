# Other languages, interpreters, and programs that were built for Tracy.

.PHONY: test-languages bench-languages
FULL_TESTS += test-languages
BENCHES += bench-languages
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

$(LANGUAGES)/tests: tests/full/languages_test.c $(BUILD)/libtool.a \
		$(patsubst %,$(BUILD)/tests/support/%.o,runner test load traced event_checks frames sampling)
	@mkdir -p $(@D)
	$(COMPILE) -O0 -Isrc -Itests $(filter %.c %.o,$^) $(BUILD)/libtool.a $(LDLIBS) -o $@

test-languages: $(addprefix $(LANGUAGES)/,tests rust lua for-tracy) $(ZIG_PROGRAMS) $(BUILD)/ztrace \
		$(BUILD)/tests/programs/sampled-plain
	ROOT='$(CURDIR)' BUILD='$(abspath $(BUILD))' TOOLS='$(TOOLS)' CC='$(CC)' \
	    LD_LIBRARY_PATH='$(abspath $(BUILD))' $< $(ONLY)

$(LANGUAGES)/zone-loop-relinked: tests/bench/zone_loop.c tests/bench/bench.h $(LANGUAGES)/tracy-abi.o
	$(ZONE_LOOP) -DWITH_TRACY $(FOR_TRACY) $(LANGUAGES)/tracy-abi.o -o $@

$(LANGUAGES)/libtracy-abi.so: $(BUILD)/include/ztrace.h
	@mkdir -p $(@D)
	$(LINK_LIBRARY) -DZTRACE_TRACY_ABI -o $@

$(LANGUAGES)/zone-loop-shared: tests/bench/zone_loop.c tests/bench/bench.h $(LANGUAGES)/libtracy-abi.so
	$(ZONE_LOOP) -DWITH_TRACY $(FOR_TRACY) -L$(@D) -ltracy-abi -Wl,-rpath,'$$ORIGIN' -o $@

$(LANGUAGES)/zone-loop-zig: tests/bench/zone_loop.zig examples/zig/ztrace.zig $(BUILD)/include/ztrace.h
	@mkdir -p $(@D)
	$(ZIG) build-exe -target native-linux-gnu -O ReleaseFast -lc \
	    -cflags -DZTRACE_IMPLEMENTATION -- -x c $(BUILD)/include/ztrace.h -x none \
	    --dep ztrace -Mroot=$< -O ReleaseFast -Mztrace=examples/zig/ztrace.zig -femit-bin=$@

$(LANGUAGES)/bench: tests/bench/languages.c tests/bench/bench.h
	@mkdir -p $(@D)
	$(COMPILE) $< -o $@

bench-languages: $(addprefix $(LANGUAGES)/,bench zone-loop-relinked zone-loop-shared zone-loop-zig) \
		$(BUILD)/bench/zone-loop-clock $(BUILD)/bench/zone-loop-tracy
	cd $(LANGUAGES) && ./bench
