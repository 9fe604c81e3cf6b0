# The broker against the MQTT specifications and its own promises. notes/conformance.md is the map.
broker_SERVERS := 09
broker_TSAN := @(order|takeover|shared|pressure|model|devices|shutdown|keep_alive|expiry)/*
broker_SOURCES := $(addprefix $(BROKER)/,base/*.c core/*.c core/*/*.c codec/*.c store/*.c) \
    $(REACTOR)/reactor/src/*.c
