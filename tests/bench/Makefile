# Builds ninebench here, or with OUT=dir everything under dir.
CFLAGS ?= -O2 -g
OUT ?= .
BUILD := $(OUT)/build

SOURCES := $(wildcard *.c base/*.c engine/*.c run/*.c report/*.c labs/*.c targets/*.c)
# These two files of the tests' harness start processes and read /proc. They need only libc.
SOURCES += harness/child.c harness/proc.c
vpath harness/%.c ..
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
REQUIRED := -std=c11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -pthread -I. -I.. -Wall -Wextra -Wconversion

all: $(OUT)/ninebench $(BUILD)/count_calls.so

$(OUT)/ninebench: $(OBJECTS)
	$(CC) -pthread $(CFLAGS) $(LDFLAGS) -o $@ $^ -lm $(LDLIBS)

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(REQUIRED) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

# Loaded into a server by `ninebench target reactor`. It wraps malloc, so it takes no sanitizer.
$(BUILD)/count_calls.so: preload/count_calls.c preload/count_calls.h
	@mkdir -p $(@D)
	$(CC) $(REQUIRED) $(filter-out -fsanitize=%,$(CFLAGS)) -fPIC -shared -o $@ $<

clean:
	rm -rf $(BUILD) $(OUT)/ninebench

.PHONY: all clean
-include $(OBJECTS:.o=.d)
