# WebSocket and the PROXY protocol: their parsers alone, and the broker behind them.
gateway_SOURCES := $(addprefix $(BROKER)/,transport/*/*.c base/*.c codec/topic.c) \
    $(REACTOR)/reactor/src/*.c
gateway_SERVERS := 09
gateway_TSAN := websocket/*
