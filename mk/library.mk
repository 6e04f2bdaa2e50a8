# The shared library, for other languages and for a runtime and its extensions to share one trace.

SHARED_LIBRARY = $(BUILD)/libztrace.so

# Never unloaded, so that an extension that brought it in can go without ending the trace.
LINK_LIBRARY = $(CC) -std=c99 $(WARNINGS) $(CFLAGS) $(LDFLAGS) -fPIC -shared -DZTRACE_IMPLEMENTATION \
    -Wl,-soname,$(@F) -Wl,-z,nodelete -x c $(BUILD)/include/ztrace.h -pthread

$(SHARED_LIBRARY): $(BUILD)/include/ztrace.h
	$(LINK_LIBRARY) -o $@
