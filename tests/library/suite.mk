# The broker as a library: programs that link libninemq.a, and the example.
library_SERVERS := 09
library_SOURCES := $(addprefix $(BROKER)/base/,fair_pool.c hash.c lock.c table.c account.c) \
    $(REACTOR)/reactor/src/*.c
library_CPPFLAGS := -I$(BROKER)/include
library_TSAN := @(hooks|calls|process|example)/*

LIBRARY_PROGRAMS := build/$(VARIANT)/tests/library/programs
library_NEEDS := $(LIBRARY_PROGRAMS)/access_layer

$(addprefix $(LIBRARY_PROGRAMS)/,puppet two_brokers unread_log): $(NINEMQ_LIBRARY)

# The example says <ninemq.h>, as a user's program does.
EXAMPLE := $(BROKER)/examples/access_layer
build/$(VARIANT)/objects/$(EXAMPLE).o build/lint/$(EXAMPLE).ok: LANGUAGE += -I$(BROKER)/include

$(LIBRARY_PROGRAMS)/access_layer: build/$(VARIANT)/objects/$(EXAMPLE).o $(NINEMQ_LIBRARY)
	@mkdir -p $(@D)
	$(CC) $($(VARIANT)_FLAGS) $(LDFLAGS) $^ -pthread -o $@ $(LDLIBS)
