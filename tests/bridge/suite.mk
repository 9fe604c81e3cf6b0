# The bridge, with the test itself playing the remote broker.
bridge_SERVERS := 09
bridge_TSAN := *
