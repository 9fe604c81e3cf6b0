# `make` builds ./server. `make OUT=dir` builds dir/server.
OUT ?= .
CFLAGS ?= -O2 -g
REQUIRED = -std=c11 -D_GNU_SOURCE -pthread -Wall -Wextra -Wconversion
SOURCES = $(wildcard *.c protocol/*.c support/*.c)
HEADERS = $(wildcard *.h protocol/*.h support/*.h)

$(OUT)/server: $(SOURCES) $(HEADERS) Makefile
	@mkdir -p $(OUT)
	$(CC) $(REQUIRED) $(CPPFLAGS) $(CFLAGS) -o $@ $(SOURCES) $(LDFLAGS) $(LDLIBS)

clean:
	rm -rf server build

.PHONY: clean
