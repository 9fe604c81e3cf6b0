# What the servers do when things go badly: a pause, a log that nobody reads, a full memory.
endurance_SERVERS := 01 02 03 04 05 06 07 08 09
ifeq ($(VARIANT),tsan)
endurance_SERVERS := 08 09
endif
endurance_TSAN := @(queued_log|memory|slices)/*
