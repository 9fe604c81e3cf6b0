# The bridge, with the test itself playing the remote broker.
bridge_SERVERS := 09
bridge_NEEDS := build/name_shim.so
bridge_TSAN := *

build/name_shim.so: tests/bridge/preload/name_shim.c tests/bridge/preload/name_shim.h
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) -O2 -fPIC -shared $< -ldl -o $@
