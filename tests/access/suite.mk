# The broker's settings, password file and ACL: alone, and in the running broker.
access_SOURCES := $(addprefix $(BROKER)/,app/*.c access/*.c admin/*.c base/*.c codec/topic.c) \
    $(REACTOR)/reactor/src/*.c
access_SERVERS := 09
access_TSAN := @(reload|topics)/*
