# The recorder in real programs: what its tests need built, and the slower proofs.

RECORDER = $(BUILD)/tests/recorder
WRAPPED = syscall $(foreach name,mmap fallocate ftruncate pread,$(name) $(name)64) fstatfs pthread_create

$(BUILD)/tests/programs/failing: PROGRAM_FLAGS = $(WRAPPED:%=-Wl,-wrap,%)
$(BUILD)/tests/programs/settings: PROGRAM_FLAGS = -Wl,-wrap,getauxval
$(BUILD)/tests/programs/signals: PROGRAM_FLAGS = -Wl,-wrap,memcpy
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

$(BUILD)/lint/tests/programs/parts/plugin.c: LINT_FLAGS += -DNAME='"one"'

test-inputs: $(foreach kind,guest private,$(RECORDER)/$(kind)-one.so $(RECORDER)/$(kind)-two.so)

.PHONY: test-recorder test-recorder-at-scale test-header-matrix test-ring-model test-sanitized
FULL_TESTS += test-recorder test-recorder-at-scale test-header-matrix test-ring-model test-sanitized

SANITIZE_thread = -fsanitize=thread
SANITIZE_address = -fsanitize=address,undefined -fno-sanitize-recover=all

# $(call sanitized,COMPILER,SANITIZER) makes its targets in a build folder of that name.
sanitized = $(MAKE) BUILD=$(BUILD)/sanitized/$1-$2 CC='$1 $(SANITIZE_$2)' CFLAGS='-O1 -g'

sanitized-programs-%:
	+$(call sanitized,$(word 1,$(subst -, ,$*)),$(word 2,$(subst -, ,$*))) \
	    $(patsubst %,$(BUILD)/sanitized/$*/tests/programs/%,life nesting settings signals)

test-recorder: $(BUILD)/tests/full/recorder_test $(BUILD)/ztrace $(RECORDER)/private.o \
		$(patsubst %,$(BUILD)/tests/programs/%,endings failing life nesting plugins settings signals) \
		$(addprefix sanitized-programs-,gcc-thread clang-thread clang-address)
	$(FOR_TESTS) $< $(ONLY)

test-recorder-at-scale:
	THREADS=100000 NAMES=1000000 KILLS=100 $(MAKE) run-tests \
	    ONLY='threads_that_are_short names_stay_distinct ending_by_kill'

test-header-matrix: $(BUILD)/include/ztrace.h $(BUILD)/ztrace
	tests/full/header-matrix $(BUILD)

test-ring-model:
	tests/full/check-ring-model $(BUILD)/model

CRASHES_AS_USUAL = handle_segv=0:handle_sigfpe=0:handle_sigbus=0:use_sigaltstack=0

# All of `make test` under AddressSanitizer and UndefinedBehaviorSanitizer.
test-sanitized:
	+ASAN_OPTIONS=$(CRASHES_AS_USUAL):allocator_may_return_null=1:check_printf=0 \
	    SKIP="$$(sed 's/#.*//' tests/full/not-sanitized)" $(call sanitized,gcc,address) run-tests
