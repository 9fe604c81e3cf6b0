# What an operator does with a running broker: reads its log, and uses its control socket.
operations_SERVERS := 09
operations_TSAN := admin/*
