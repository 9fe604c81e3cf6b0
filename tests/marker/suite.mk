# The marker. A suite that uses it sets NAME_SOURCES to $(MARKER_SOURCES) with `=`, and adds
# build/plain/recorder.so to its NAME_NEEDS.
marker_TESTS := $(wildcard tests/marker/test_*.c)
MARKER_SOURCES = $(filter-out $(marker_TESTS),$(wildcard tests/marker/*.c)) $(RECORDER_SOURCES) \
    $(REPLAY_SOURCES)
marker_SOURCES = $(MARKER_SOURCES)
marker_SERVERS := 01 02 03 04 05 06 07 08 09
marker_NEEDS := check-tools
