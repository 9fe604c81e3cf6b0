# `make` builds ./server from every .c file in this folder. To find misuse of memory, build with
#     make -B CFLAGS='-g -fsanitize=address,undefined'

CFLAGS ?= -O2 -g

# _GNU_SOURCE makes the C library's headers declare Linux's own calls as well as the standard ones.
server: $(wildcard *.c *.h)
	$(CC) -std=c11 -D_GNU_SOURCE -pthread -Wall -Wextra $(CFLAGS) $(LDFLAGS) *.c -o $@

.PHONY: clean
clean:
	$(RM) server
