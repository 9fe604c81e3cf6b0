# The dashboard of a running broker, and its queries and paging alone.
dashboard_SOURCES := $(addprefix $(BROKER)/,$(addsuffix /*.c,dashboard core core/* store codec \
    access base)) $(REACTOR)/reactor/src/*.c
dashboard_SERVERS := 09
dashboard_TSAN := @(lists|status|stuck)/*
