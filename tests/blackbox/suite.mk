# One suite for all nine real servers. 08 and 09 run it again on edge-triggered epoll.
blackbox_SERVERS := $(if $(STAGE),$(NUMBER),01 02 03 04 05 06 07 08 09)
ifeq ($(VARIANT),tsan)
blackbox_SERVERS := $(filter 01 07 08 09,$(blackbox_SERVERS))
endif
blackbox_RUNS := $(blackbox_SERVERS) $(addsuffix -edge,$(filter 08 09,$(blackbox_SERVERS)))
blackbox_TSAN := *
blackbox_SOURCES = $(MARKER_SOURCES)
blackbox_NEEDS := build/plain/recorder.so

.PHONY: check-tools
check-tools: build/$(VARIANT:tsan=plain)/tests/blackbox/runner build/plain/recorder.so \
    build/$(VARIANT:tsan=plain)/tests/blackbox/programs/start
