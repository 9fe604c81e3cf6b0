# Runs each NAME.c here as a libFuzzer target under ASan and UBSan, with NAME.dict if there is one.
#
#     make fuzz                                      every target, for a minute each
#     make fuzz FUZZ_SECONDS=600 TARGETS=gateways
#
# build/NAME.corpus grows from run to run. `build/NAME build/NAME-crash-...` replays a finding.
FUZZ_CC ?= clang
FUZZ_SECONDS ?= 60
TARGETS ?= $(basename $(wildcard *.c))

TOP := ../..
BROKER := 09-mqtt-broker
REACTOR := 08-reactor-master-slave
FLAGS := -std=c11 -D_GNU_SOURCE -pthread -O1 -g -Wall -Wextra -I$(TOP) -I$(TOP)/$(BROKER) \
    -I$(TOP)/$(REACTOR) -fsanitize=address,undefined -fno-sanitize-recover=all

objects = $(patsubst $(TOP)/%.c,build/objects/%.o,$(wildcard $(addprefix $(TOP)/,$1)))

.PHONY: run targets clean
.SECONDARY:

run: $(TARGETS:%=run/%)
targets: $(TARGETS:%=build/%)

run/%: build/%
	@mkdir -p $<.corpus
	@$< -max_total_time=$(FUZZ_SECONDS) -close_fd_mask=3 -artifact_prefix=$<- \
	    $(addprefix -dict=,$(wildcard $*.dict)) $<.corpus 2>$<.log || { tail -n 60 $<.log; exit 1; }
	@echo "$*: $$(tail -n 1 $<.log)"

# The small MQTT and the broker give some functions the same names, so no target has both.
build/small_mqtt: build/objects/tests/fuzz/small_mqtt.o \
    $(call objects,01-blocking/protocol/*.c 01-blocking/support/*.c)
	$(FUZZ_CC) $(FLAGS) -fsanitize=fuzzer $^ -o $@

$(filter-out build/small_mqtt,$(TARGETS:%=build/%)): build/%: build/objects/tests/fuzz/%.o \
    build/broker.a
	$(FUZZ_CC) $(FLAGS) -fsanitize=fuzzer $^ -o $@

build/broker.a: $(call objects,$(BROKER)/*/*.c $(BROKER)/core/*/*.c \
    $(BROKER)/transport/*/*.c $(REACTOR)/reactor/src/*.c)
	$(RM) $@ && $(AR) qcs $@ $^

build/objects/%.o: $(TOP)/%.c
	@mkdir -p $(@D)
	$(FUZZ_CC) $(FLAGS) -fsanitize=fuzzer-no-link -MMD -MP -c $< -o $@

clean:
	$(RM) -r build

-include $(shell find build/objects -name '*.d' 2>/dev/null)
