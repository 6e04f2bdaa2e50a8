# make install and uninstall (PREFIX, DESTDIR), make dist, and their tests.

export PREFIX ?= /usr/local
VERSION := $(shell sed -n 's/.*ZTRACE_VERSION "\(.*\)"/\1/p' src/format/version.h)
TARBALL = $(BUILD)/ztrace-$(VERSION).tar.gz

INSTALLED_LIBRARIES = $(BUILD)/static/libztrace.a
ifneq ($(findstring linux,$(shell $(CC) -dumpmachine)),)
INSTALLED_LIBRARIES += $(BUILD)/libztrace.so $(BUILD)/libztrace-preload.so $(BUILD)/libztrace-hooks.so
endif
all: $(INSTALLED_LIBRARIES)

# Position-independent, so that it can be linked into a shared library too.
$(BUILD)/static/libztrace.a: $(BUILD)/include/ztrace.h
	@mkdir -p $(@D)
	$(CC) -std=c99 $(WARNINGS) $(CFLAGS) -fPIC -DZTRACE_IMPLEMENTATION -x c -c $< -o $(@D)/ztrace.o
	$(AR) rcs $@ $(@D)/ztrace.o

.PHONY: install uninstall dist test-install bench-compile
install: all
	RUN='$(RUN)' scripts/install put $(VERSION) $(BUILD) $(INSTALLED_LIBRARIES)

uninstall:
	scripts/install remove $(VERSION) $(BUILD) $(INSTALLED_LIBRARIES)

# The files that git tracks, as they are now. The same files give the same bytes.
dist: fresh-header
	git ls-files -z > $(BUILD)/dist-files
	tar --null -T $(BUILD)/dist-files --transform 's|^|ztrace-$(VERSION)/|' --mode=u+w,go=u-w \
	    --owner=0 --group=0 --numeric-owner --mtime=@$$(git log -1 --format=%ct) \
	    -I 'gzip -9n' -cf $(TARBALL)

# The tests share one installation, made from the tarball, which is then removed.
ifneq ($(wildcard .git),)
FULL_TESTS += test-install
endif
test-install: $(BUILD)/tests/full/install_test dist
	@set -e; folder=$$(mktemp -d); trap 'rm -rf "$$folder"' EXIT; \
	export ROOT='$(CURDIR)' TARBALL='$(abspath $(TARBALL))' INSTALLED="$$folder/it's here"; \
	unset MAKEFLAGS MAKELEVEL; tar -xf "$$TARBALL" -C "$$folder"; \
	make -s -C "$$folder/ztrace-$(VERSION)" install BUILD=build CFLAGS=-O0 PREFIX="$$INSTALLED"; \
	rm -r "$$folder/ztrace-$(VERSION)"; $< $(ONLY)

BENCHES += bench-compile
bench-compile: $(BUILD)/bench/compile $(BUILD)/include/ztrace.h
	cd $(BUILD)/bench && ./compile
