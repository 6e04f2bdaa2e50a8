# The viewer: its page is built into the tool.

VIEWER_FILES := $(sort $(shell find src/viewer -type f))
TOOL_OBJECTS += $(BUILD)/viewer_files.o

# The folders too, so that a file that is removed is noticed.
$(BUILD)/viewer_files.c: $(VIEWER_FILES) $(sort $(dir $(VIEWER_FILES))) scripts/embed-files
	@mkdir -p $(@D)
	@sh scripts/embed-files src/viewer $(VIEWER_FILES) > $@

$(BUILD)/viewer_files.o: $(BUILD)/viewer_files.c src/tool/serve/assets.h
	$(COMPILE) -Isrc -c $< -o $@

.PHONY: demo lint-js test-viewer bench-viewer bench-queries screenshot

# With no terminal nobody could press Ctrl-C, so it only says how to open the viewer.
demo: $(BUILD)/ztrace $(BUILD)/examples/demo
	@rm -f $(BUILD)/demo.ztrace $(BUILD)/demo.ztrace.live
	ZTRACE_FILE=$(BUILD)/demo.ztrace ZTRACE_SAMPLE_HZ=1000 $(BUILD)/examples/demo
	$(BUILD)/ztrace stats $(BUILD)/demo.ztrace
	@if [ -t 1 ]; then $(BUILD)/ztrace view $(BUILD)/demo.ztrace; \
	else echo 'To look at it: $(BUILD)/ztrace view $(BUILD)/demo.ztrace'; fi

FULL_TESTS += lint-js test-viewer
lint-js:
	node_modules/.bin/biome check --error-on-warnings
	node_modules/.bin/tsc -p .

test-viewer: $(BUILD)/ztrace $(BUILD)/examples/demo $(BUILD)/tests/programs/scene
	BUILD='$(BUILD)' node --test-reporter=spec tests/full/viewer.test.js
	BUILD='$(BUILD)' node --test-reporter=spec tests/full/viewer_scenes.test.js
	$(MAKE) demo | grep 'To look at it'

# VIEWER_CASES='1000000000 1' measures other sizes: pairs of zones and threads.
BENCHES += bench-viewer
bench-viewer: $(BUILD)/ztrace $(BUILD)/tests/programs/scene
	BUILD='$(BUILD)' node tests/bench/viewer.js $(VIEWER_CASES)

# SCALE=10 makes the traces ten times as large, and SHAPES='game server' picks some.
BENCHES += bench-queries
bench-queries: $(BUILD)/ztrace $(BUILD)/bench/record-shape
	BUILD='$(BUILD)' node tests/bench/queries.js $(or $(SCALE),1) $(SHAPES)

screenshot: $(BUILD)/ztrace $(BUILD)/examples/demo
	BUILD='$(BUILD)' node scripts/screenshot.js docs/viewer.png
