# The tests of `make test` on other Linux platforms, each named CPU-LIBC[-static].
# tests/full/linux-skips lists what a platform cannot run.

LINUX = $(BUILD)/linux
LINUX_CFLAGS = -O1 -g

linux_cpu = $(firstword $(subst -, ,$1))
linux_emulator = $(if $(filter-out x86_64 i686,$(call linux_cpu,$1)),\
    qemu-$(call linux_cpu,$1) -L /usr/$(call linux_cpu,$1)-linux-gnu)

# $(call for_linux,PLATFORM) makes its targets in a build folder of that name.
for_linux = ZIG='$(TOOLS)/conda/bin/zig' $(MAKE) BUILD=$(LINUX)/$1 CFLAGS='$(LINUX_CFLAGS)' \
    CC='$(CURDIR)/tests/full/linux-cc $1' RUN='$(strip $(call linux_emulator,$1))'

build-linux-%:
	+$(call for_linux,$*) test-inputs

# A static build starts from the objects of the dynamic one.
build-linux-%-static: build-linux-%
	mkdir -p $(LINUX)/$*-static
	cd $(LINUX)/$* && cp -pu --parents include/* *.[co] $$(find src tests -name '*.o') ../$*-static
	+$(call for_linux,$*-static) test-inputs

test-linux-%: build-linux-%
	+SKIP="$$(awk -v platform=$* -f tests/full/linux-skips.awk tests/full/linux-skips)" \
	    $(call for_linux,$*) run-tests

ifneq ($(findstring musl,$(CC) $(shell $(CC) -dumpmachine)),)
$(BUILD)/tests/programs/fibers $(BUILD)/examples/fibers: PROGRAM_FLAGS = tests/programs/parts/ucontext.c
endif
