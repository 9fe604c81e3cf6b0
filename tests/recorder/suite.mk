# The recorder. A suite that uses it adds $(RECORDER_SOURCES) to its NAME_SOURCES with `=`, and
# build/plain/recorder.so to its NAME_NEEDS.
RECORDER_SOURCES := tests/recorder/recorder.c tests/recorder/describe.c

recorder_TESTS := $(wildcard tests/recorder/test_*.c)
recorder_SOURCES := $(RECORDER_SOURCES)
recorder_SERVERS := 01 02 03 04 05 07 08
recorder_NEEDS := build/plain/recorder.so

# It is never built with a sanitizer, since it is loaded into programs that have none.
build/plain/recorder.so: $(wildcard tests/recorder/preload/* tests/recorder/*.h)
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) -Itests -O2 -g -fPIC -fvisibility=hidden -shared \
	    -ftls-model=initial-exec $(filter %.c,$^) -ldl -o $@
