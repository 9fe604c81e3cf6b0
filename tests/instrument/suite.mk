# Tests the benchmark itself: ninebench must report a server that misbehaves, and no other.
instrument_CPPFLAGS := -Itests/bench
instrument_SOURCES := tests/bench/base/*.c tests/bench/engine/*.c tests/bench/run/placement.c
instrument_SERVERS := 02 03 04 06 07 08 09
instrument_TSAN := @(interferer|interrupt|threads)/*

# Under a sanitizer ninebench is instrumented too, and sits with that variant's servers.
instrument_NEEDS := $(if $(filter plain,$(VARIANT)),ninebench,instrumented-ninebench)

.PHONY: instrumented-ninebench
instrumented-ninebench:
	@$(MAKE) -C tests/bench OUT=../../build/$(VARIANT)/tests/bench \
	    CFLAGS='$(CFLAGS) $($(VARIANT)_FLAGS)'
