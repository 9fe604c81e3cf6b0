# The replay. A suite that calls replay_write adds $(REPLAY_SOURCES) and $(RECORDER_SOURCES) to its
# NAME_SOURCES with `=`.
REPLAY_SOURCES := $(addprefix tests/replay/,replay.c data.c source.c trace.c)

replay_TESTS := $(wildcard tests/replay/test_*.c)
replay_SOURCES = $(filter-out $(replay_TESTS),$(wildcard tests/replay/*.c)) $(RECORDER_SOURCES)
replay_SERVERS := 01 02 03 04 05 06 07 08 09
replay_NEEDS := build/plain/recorder.so
