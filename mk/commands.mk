# The commands: diff on repeated runs, and the speed of them all.

$(BUILD)/bench/regression: tests/full/regression.c
$(BUILD)/bench/random-sites: tests/bench/random_sites.c
$(BUILD)/bench/record-shape: tests/bench/record_shape.c
$(addprefix $(BUILD)/bench/,regression random-sites record-shape): $(BUILD)/libztrace.a
	@mkdir -p $(@D)
	$(COMPILE) -I$(BUILD)/include $(filter %.c,$^) $(BUILD)/libztrace.a $(LDLIBS) -o $@

.PHONY: test-diff-runs bench-diff bench-commands bench-commands-scale
FULL_TESTS += test-diff-runs
test-diff-runs: $(BUILD)/ztrace $(BUILD)/bench/regression
	tests/full/diff-runs $(abspath $^) 10 simulated

BENCHES += bench-diff
bench-diff: $(BUILD)/ztrace $(BUILD)/bench/regression
	tests/full/diff-runs $(abspath $^) 20 real

BENCHES += bench-commands bench-commands-scale
bench-commands: $(BUILD)/ztrace $(addprefix $(BUILD)/bench/,commands random-sites duktape.ztrace)
	cd $(BUILD)/bench && ./commands ../ztrace

bench-commands-scale: $(BUILD)/ztrace $(addprefix $(BUILD)/bench/,commands random-sites)
	cd $(BUILD)/bench && ./commands ../ztrace scale

# SCALE=10 gives ten times the zones, and SHAPES='game server' picks some.
SCALE ?= 1
.PHONY: bench-shapes
BENCHES += bench-shapes
bench-shapes: $(BUILD)/ztrace $(addprefix $(BUILD)/bench/,shapes record-shape)
	rm -rf $(BUILD)/shapes && mkdir $(BUILD)/shapes
	cd $(BUILD)/shapes && ../bench/shapes ../ztrace ../bench/record-shape $(SCALE) $(SHAPES)
	rm -r $(BUILD)/shapes
