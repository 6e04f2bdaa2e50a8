# The tests of `make test` on other Linux platforms, each named CPU-LIBC[-static].
# tests/full/linux-skips lists what a platform cannot run.

LINUX = $(BUILD)/linux
LINUX_CFLAGS = -O1 -g

# qemu's default CPU has vector registers that are slow to emulate.
EMULATOR_aarch64-glibc = qemu-aarch64 -cpu neoverse-n1 -L /usr/aarch64-linux-gnu
EMULATOR_aarch64-musl = qemu-aarch64 -cpu neoverse-n1 -L $(TOOLS)/musl-aarch64
EMULATOR_s390x-musl = qemu-s390x
linux_emulator = $(EMULATOR_$(1:%-static=%))

# $(call for_linux,PLATFORM) makes its targets in a build folder of that name.
for_linux = LINUX_ZIG='$(TOOLS)/conda/bin/zig' ZIG_GLOBAL_CACHE_DIR='$(abspath $(BUILD))/zig-cache' \
    $(MAKE) -s BUILD=$(LINUX)/$1 CFLAGS='$(LINUX_CFLAGS)' CC='$(CURDIR)/tests/full/linux-cc $1' \
    RUN='$(call linux_emulator,$1)'

build-linux-%:
	+$(call for_linux,$*) test-inputs

# A static build starts from the objects of the dynamic one, which for this machine is the usual one.
.PHONY: build-linux-x86_64-glibc
build-linux-x86_64-glibc: test-inputs

build-linux-%-static: build-linux-%
	@mkdir -p $(LINUX)/$*-static
	@cd $(if $(filter x86_64-glibc,$*),$(BUILD),$(LINUX)/$*) && cp -pu --parents include/* \
	    ztrace.o viewer_files.[co] $$(find src tests -name '*.o') '$(abspath $(LINUX))/$*-static'
	+$(call for_linux,$*-static) test-inputs

EXCHANGED = ztrace $(addprefix examples/,annotations messages memory) \
    $(addprefix tests/programs/,stacks endings)

# Only that each side's tool reads the other's traces.
exchange-linux-%: $(addprefix $(BUILD)/,$(EXCHANGED))
	+$(call for_linux,$*) $(addprefix $(LINUX)/$*/,$(EXCHANGED))
	tests/full/linux-exchange $(abspath $(BUILD) $(LINUX)/$*) $(call linux_emulator,$*)

test-linux-%: build-linux-%
	+@SKIP="$$(awk -v platform=$* -f tests/full/linux-skips.awk tests/full/linux-skips)" \
	    $(call for_linux,$*) run-tests
	+@$(MAKE) -s exchange-linux-$*

.PHONY: test-linux test-linux-rest
FULL_TESTS += test-linux
in_turn = set -e; for part in $1; do echo "== $$part"; $(MAKE) -s $$part; done

test-linux:
	+@$(call in_turn,exchange-linux-s390x-musl-static $(addprefix test-linux-,\
	    x86_64-glibc-static x86_64-musl x86_64-musl-static i686-glibc aarch64-glibc))

# Too slow for `make test-all`.
test-linux-rest:
	+@$(call in_turn,$(addprefix test-linux-,aarch64-glibc-static aarch64-musl aarch64-musl-static))

ifneq ($(findstring musl,$(CC) $(shell $(CC) -dumpmachine)),)
$(BUILD)/tests/programs/fibers $(BUILD)/examples/fibers: PROGRAM_FLAGS = tests/programs/parts/ucontext.c
endif
