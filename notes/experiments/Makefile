# `make` builds each experiment NAME.c as build/NAME. The pages in notes/ say what they show.
CFLAGS ?= -O2 -g
REQUIRED = -std=c11 -D_GNU_SOURCE -Wall -Wextra -Wconversion
PROGRAMS = $(patsubst %.c,build/%,$(filter-out kit.c,$(wildcard *.c)))

all: $(PROGRAMS)

build/%: %.c kit.c kit.h Makefile
	@mkdir -p build
	$(CC) $(REQUIRED) $(CPPFLAGS) $(CFLAGS) -o $@ $< kit.c $(LDFLAGS) $(LDLIBS)

clean:
	rm -rf build

.PHONY: all clean
