# stats, tree and diff: on real runs, and their speed.

$(BUILD)/bench/regression: tests/full/regression.c
$(BUILD)/bench/random-sites: tests/bench/random_sites.c
$(BUILD)/bench/regression $(BUILD)/bench/random-sites: $(BUILD)/libztrace.a
	@mkdir -p $(@D)
	$(COMPILE) -I$(BUILD)/include $(filter %.c,$^) $(BUILD)/libztrace.a $(LDLIBS) -o $@

$(BUILD)/bench/commands: tests/bench/commands.c tests/bench/bench.h
	@mkdir -p $(@D)
	$(COMPILE) $< -o $@

.PHONY: test-diff-runs bench-commands bench-commands-scale
FULL_TESTS += test-diff-runs
test-diff-runs: $(BUILD)/ztrace $(BUILD)/bench/regression
	tests/full/diff-runs $(abspath $^)

BENCHES += bench-commands bench-commands-scale
bench-commands: $(BUILD)/ztrace $(addprefix $(BUILD)/bench/,commands random-sites duktape.ztrace)
	cd $(BUILD)/bench && ./commands ../ztrace

bench-commands-scale: $(BUILD)/ztrace $(addprefix $(BUILD)/bench/,commands random-sites)
	cd $(BUILD)/bench && ./commands ../ztrace scale
