# The recorder in real programs: what its tests need built, and the slower proofs.

RECORDER = $(BUILD)/tests/recorder
WRAPPED = syscall mmap mmap64 fallocate64 ftruncate64 pread64 fstatfs pthread_create

$(BUILD)/tests/programs/failing: PROGRAM_FLAGS = $(WRAPPED:%=-Wl,--wrap=%)
$(BUILD)/tests/programs/settings: PROGRAM_FLAGS = -Wl,--wrap=getauxval
$(BUILD)/tests/programs/counter: PROGRAM_FLAGS = -O0
$(BUILD)/tests/programs/allocator: PROGRAM_FLAGS = -fno-builtin
$(BUILD)/tests/programs/plugins: PROGRAM_FLAGS = -rdynamic

# A private copy of the library for plugins. Unoptimised, as that is quick to compile.
$(RECORDER)/private.o: $(BUILD)/include/ztrace.h
	@mkdir -p $(@D)
	$(CC) -fPIC -fvisibility=hidden -DZTRACE_IMPLEMENTATION -DZTRACE_AUTO -x c -c $< -o $@

PLUGIN = $(COMPILE) -fPIC -shared -I$(BUILD)/include -DNAME='"$*"'

$(RECORDER)/guest-%.so: tests/programs/parts/plugin.c $(RECORDER)/private.o
	$(PLUGIN) $< -o $@

$(RECORDER)/private-%.so: tests/programs/parts/plugin.c $(RECORDER)/private.o
	$(PLUGIN) $(filter %.c %.o,$^) $(LDLIBS) -o $@

test-inputs: $(foreach kind,guest private,$(RECORDER)/$(kind)-one.so $(RECORDER)/$(kind)-two.so)
