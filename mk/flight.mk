# Leaving it on.

.PHONY: test-never-wait soak
FULL_TESTS += test-never-wait
test-never-wait: $(BUILD)/tests/programs/flight
	tests/full/never-wait $(abspath $<)

# Takes some minutes, so it is not part of `make bench`.
SOAK_ZONES ?= 10e9
soak: $(BUILD)/bench/soak $(BUILD)/ztrace
	rm -rf $(BUILD)/soak && mkdir $(BUILD)/soak
	cd $(BUILD)/soak && ../bench/soak ../ztrace $(SOAK_ZONES)
	rm -r $(BUILD)/soak
