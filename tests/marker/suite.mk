# The marker. A suite that uses it sets NAME_SOURCES to $(MARKER_SOURCES) with `=`, and adds
# build/plain/recorder.so to its NAME_NEEDS.
marker_TESTS := $(wildcard tests/marker/test_*.c)
MARKER_SOURCES = $(filter-out $(marker_TESTS),$(wildcard tests/marker/*.c)) $(RECORDER_SOURCES) \
    $(REPLAY_SOURCES)
marker_SOURCES = $(MARKER_SOURCES)
marker_SERVERS := 01 02 03 04 05 06 07 08 09
marker_NEEDS := check-tools

# Specimens are also built as students build: build/specimens/asan/events, and so on.
SPECIMEN_fortified := -O2 -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3
SPECIMEN_asan := -O0 -g -fsanitize=address,undefined
SPECIMEN_static := -static
SPECIMEN_plain := -O1 -g
marker_NEEDS += build/specimens/static/events $(addprefix build/specimens/plain/,events threads)

build/specimens/%: $(wildcard tests/marker/programs/*)
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE -pthread $(SPECIMEN_$(*D)) tests/marker/programs/$(*F).c -o $@
