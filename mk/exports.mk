# The exports: each in its real reader, and their speed.

.PHONY: test-exports test-duktape-perfetto bench-exports bench-conversions
EXPORT_TEST = BUILD='$(BUILD)' TOOLS='$(TOOLS)' node --test-reporter=spec

$(TOOLS)/conda/bin/pprof:
	cd '$(@D)' && GOTOOLCHAIN=local CGO_ENABLED=0 ./go build -o pprof cmd/pprof

FULL_TESTS += test-exports test-duktape-perfetto
test-exports: $(BUILD)/ztrace $(BUILD)/tests/programs/exported $(BUILD)/examples/demo \
		$(TOOLS)/conda/bin/pprof
	$(EXPORT_TEST) tests/full/export_timeline.test.js
	$(EXPORT_TEST) tests/full/export_readers.test.js

test-duktape-perfetto: $(BUILD)/ztrace $(BUILD)/bench/duktape-traced
	$(EXPORT_TEST) tests/full/duktape_perfetto.test.js

BENCHES += bench-exports bench-conversions
bench-exports: $(BUILD)/ztrace $(addprefix $(BUILD)/bench/,exports random-sites duktape.ztrace)
	cd $(BUILD)/bench && ./exports ../ztrace

# SCALE=10 makes the traces ten times as large; SHAPES picks some.
bench-conversions: $(BUILD)/ztrace $(addprefix $(BUILD)/bench/,conversions shapes record-shape)
	rm -rf $(BUILD)/conversions && mkdir $(BUILD)/conversions
	cd $(BUILD)/conversions && ../bench/conversions .. $(SCALE) $(SHAPES)
	rm -r $(BUILD)/conversions
