# Windows, built with MinGW and run under Wine; macOS, compiled and linked with zig; and bionic's
# share of the Linux code. `make windows` gives the tool for Windows.

.PHONY: windows macos test-platforms
FULL_TESTS += test-platforms

MINGW ?= x86_64-w64-mingw32-
MAC_ZIG = $(TOOLS)/conda/bin/zig
WINDOWS = $(BUILD)/windows
MACOS = $(BUILD)/macos
PORTED_SOURCES = $(TOOL_SOURCES) $(BUILD)/viewer_files.c
PORTED_FLAGS = -std=c11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 $(WARNINGS) -Isrc -MMD -MP

# MinGW's isfinite and isnan draw the conversion warning.
$(WINDOWS)/%.o: %.c
	@mkdir -p $(@D)
	@$(MINGW)gcc $(PORTED_FLAGS) -Wno-float-conversion $(CFLAGS) -c $< -o $@

$(WINDOWS)/manifest.o: src/tool/windows.rc src/tool/windows.manifest
	@mkdir -p $(@D)
	$(MINGW)windres -I $(<D) $< -o $@

$(WINDOWS)/ztrace.exe: $(PORTED_SOURCES:%.c=$(WINDOWS)/%.o) $(WINDOWS)/manifest.o
	@$(MINGW)gcc $^ -static -pthread -lws2_32 -lbcrypt -lole32 -Wl,--stack,8388608 -o $@

windows: $(WINDOWS)/ztrace.exe

MAC_CC = ZIG_GLOBAL_CACHE_DIR='$(abspath $(BUILD))/zig-cache' $(MAC_ZIG) cc -fno-sanitize=undefined
define MAC_RULES
$(MACOS)/$1/%.o: %.c
	@mkdir -p $$(@D)
	@$(MAC_CC) -target $1-macos.11.0 $(PORTED_FLAGS) -O0 -Werror -Wno-enum-float-conversion -c $$< -o $$@

$(MACOS)/$1/ztrace: $(PORTED_SOURCES:%.c=$(MACOS)/$1/%.o)
	@$(MAC_CC) -target $1-macos.11.0 $$^ -o $$@

macos: $(MACOS)/$1/ztrace
endef
$(foreach cpu,aarch64 x86_64,$(eval $(call MAC_RULES,$(cpu))))

$(BUILD)/tests/full/windows_test: tests/full/compiled_test.c

# The programs that run under Wine: by gcc, in one piece and in several, and by clang with a PDB,
# once as itself and once with only what MSVC has.
PORTED = tests/full/ported
WINDOWS_FLAGS = -O2 $(WARNINGS) -Werror -DZTRACE__SHOW_WARNINGS -I$(BUILD)/include
WINDOWS_CLANG = clang --target=x86_64-w64-mingw32 -fuse-ld=lld -g -gcodeview -Wl,--pdb= \
    -L$(dir $(shell $(MINGW)gcc -print-libgcc-file-name))
WINDOWS_PROGRAMS = $(addprefix $(WINDOWS)/,gcc.exe clang.exe msvc.exe user.exe plugin.dll addr2line.exe)
$(WINDOWS_PROGRAMS) $(WINDOWS)/tracer.o: $(BUILD)/include/ztrace.h $(wildcard $(PORTED)/*) | $(WINDOWS)/manifest.o

$(WINDOWS)/tracer.o:
	$(MINGW)gcc -std=c99 -g $(WINDOWS_FLAGS) -DZTRACE_IMPLEMENTATION -DZTRACE_EXPORT -x c -c $(BUILD)/include/ztrace.h -o $@

$(WINDOWS)/gcc.exe: $(WINDOWS)/tracer.o
	$(MINGW)gcc -g $(WINDOWS_FLAGS) $(PORTED)/windows.c $< -Wl,--out-implib,$(WINDOWS)/host.a -o $@

$(WINDOWS)/plugin.dll: $(WINDOWS)/gcc.exe
	$(MINGW)gcc -g $(WINDOWS_FLAGS) -DZTRACE_IMPORT -shared $(PORTED)/plugin.c $(WINDOWS)/host.a -o $@

$(WINDOWS)/tracer.dll: $(WINDOWS)/tracer.o
	$(MINGW)gcc -g $(WINDOWS_FLAGS) -DZTRACE_EXPORT -shared $(PORTED)/plugin.c $< -o $@

$(WINDOWS)/user.exe: $(WINDOWS)/tracer.dll
	$(MINGW)gcc -g $(WINDOWS_FLAGS) -DZTRACE_IMPORT $(PORTED)/windows.c $< -o $@

$(WINDOWS)/clang.exe:
	$(WINDOWS_CLANG) $(WINDOWS_FLAGS) -O1 -DZTRACE_IMPLEMENTATION $(PORTED)/windows.c -o $@

$(WINDOWS)/msvc.exe:
	$(WINDOWS_CLANG) $(WINDOWS_FLAGS) -O1 -DZTRACE_IMPLEMENTATION -fms-extensions -include $(PORTED)/as_msvc.h $(PORTED)/windows.c -o $@

$(WINDOWS)/addr2line.exe:
	$(MINGW)gcc $(WINDOWS_FLAGS) $(PORTED)/addr2line.c $(WINDOWS)/manifest.o -o $@

test-platforms: $(BUILD)/tests/full/windows_test $(BUILD)/ztrace $(BUILD)/tests/programs/events $(WINDOWS_PROGRAMS) windows macos
	$(FOR_TESTS) ZIG='$(MAC_ZIG)' tests/full/with-wine '$(abspath $(WINDOWS))/prefix' $< $(ONLY)

-include $(shell find $(WINDOWS)/src $(MACOS) -name '*.d' 2>/dev/null)
