# `make` builds ./server. `make OUT=dir` builds dir/server. `make examples` builds build/chat, ...
OUT ?= .
CFLAGS ?= -O2 -g
REQUIRED = -std=c11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -pthread -Wall -Wextra -Wconversion
REACTOR = $(wildcard reactor/src/*.c)
SOURCES = $(wildcard *.c protocol/*.c support/*.c) $(REACTOR)
HEADERS = $(wildcard *.h protocol/*.h support/*.h reactor/*.h reactor/src/*.h)

$(OUT)/server: $(SOURCES) $(HEADERS) Makefile
	@mkdir -p $(OUT)
	$(CC) $(REQUIRED) $(CPPFLAGS) $(CFLAGS) -o $@ $(SOURCES) $(LDFLAGS) $(LDLIBS)

examples: $(patsubst examples/%.c,$(OUT)/build/%,$(wildcard examples/*.c))

$(OUT)/build/%: examples/%.c $(REACTOR) $(HEADERS) Makefile
	@mkdir -p $(@D)
	$(CC) $(REQUIRED) -I. $(CPPFLAGS) $(CFLAGS) -o $@ $< $(REACTOR) $(LDFLAGS) $(LDLIBS)

clean:
	rm -rf server build

.PHONY: examples clean
