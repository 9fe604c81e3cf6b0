# What the servers do when things go badly: a pause, a log that nobody reads, a full memory.
endurance_SERVERS := 01 02 03 04 05 06 07 08 09
ifeq ($(VARIANT),tsan)
endurance_SERVERS := 08 09
endif
endurance_TSAN := @(queued_log|memory|slices)/*
endurance_SOURCES := tests/endurance/soak/*.c

.PHONY: soak
SOAK := build/$(VARIANT)/tests/endurance/programs/soak
SECONDS := 60
LIMIT := 32

soak: ## Mix every feature with crashes and little memory: SECONDS=60 SEED= LIMIT=32 (MiB) ONLY=load
	@$(MAKE) -s $(PARALLEL) $(SOAK) $(if $(SERVER),,$(BROKER))
	@export TMPDIR="$$(mktemp -d)" && trap 'rm -rf "$$TMPDIR"' EXIT && trap 'exit 130' INT TERM && \
	    seed=$(or $(SEED),$$(date +%s)) && echo "soak: SEED=$$seed LIMIT=$(LIMIT)" && \
	    NINESTEP_VARIANT=$(VARIANT) $(if $(SERVER),NINESTEP_SERVER='$(SERVER)') \
	    TSAN_OPTIONS=halt_on_error=1 $(SOAK) $(SECONDS) $$seed $(LIMIT) $(ONLY) || \
	    { echo "soak: failed with SEED=$$seed LIMIT=$(LIMIT)"; exit 1; }
