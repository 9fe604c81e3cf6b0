# The reactor library, its examples, and what stage 08 does beyond the black-box suite. Every test
# runs once on level-triggered epoll and once on edge-triggered.
reactor_SOURCES := $(REACTOR)/reactor/src/*.c tests/reactor/rig/*.c
reactor_RUNS := level edge
reactor_SERVERS := 08
reactor_TSAN := @(stress|examples|stage)/*
reactor_LDFLAGS := $(addprefix -Xlinker --wrap=,reactor_alloc timer_heap_set epoll_ctl \
    eventfd_write recv send sendmsg)

REACTOR_EXAMPLES := $(patsubst $(REACTOR)/examples/%.c,%,$(wildcard $(REACTOR)/examples/*.c))
reactor_NEEDS := $(REACTOR_EXAMPLES:%=build/$(VARIANT)/tests/reactor/examples/%)

build/$(VARIANT)/tests/reactor/examples/%: build/$(VARIANT)/objects/$(REACTOR)/examples/%.o \
    build/$(VARIANT)/tests/reactor/code.a
	@mkdir -p $(@D)
	$(CC) $($(VARIANT)_FLAGS) $(LDFLAGS) $^ -pthread -o $@ $(LDLIBS)
