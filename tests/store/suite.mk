# The store alone, and the broker's promises across kill -9 and simulated power cuts.
store_SOURCES := tests/store/support/*.c $(BROKER)/store/*.c $(BROKER)/base/*.c \
    $(REACTOR)/reactor/src/*.c
store_LDFLAGS := -Wl,--wrap=reactor_log,--wrap=reactor_log_at
store_SERVERS := 09
store_NEEDS := build/disk_shim.so
store_TSAN := crash/*

build/disk_shim.so: tests/store/support/disk_shim.c tests/store/support/disk_shim.h
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) -Itests/store -O2 -fPIC -shared $< -o $@

# This exercise's check borrows the simulated disk.
build/plain/checks/$(BROKER)/exercises/early-ack: \
    $(patsubst %,build/plain/objects/%.o,$(BROKER)/store/checksum \
    $(addprefix tests/store/support/,disk disk_shim files)) | build/disk_shim.so

.PHONY: crash-test
CRASH_ROUNDS := build/plain/tests/store/programs/crash_rounds
ROUNDS ?= 200

crash-test: ## Crash the broker under load: ROUNDS=200 of kill -9, and as many power cuts
	@$(MAKE) -s $(PARALLEL) $(CRASH_ROUNDS) build/disk_shim.so $(BROKER)
	@export TMPDIR="$$(mktemp -d)" && trap 'rm -rf "$$TMPDIR"' EXIT && \
	    $(CRASH_ROUNDS) kill $(ROUNDS) 0 && $(CRASH_ROUNDS) cut $(ROUNDS) 0
