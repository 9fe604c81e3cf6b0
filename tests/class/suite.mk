# `make mark`, and the tests of its parts. tests/interop/class.sh marks a whole class.
class_TESTS := $(wildcard tests/class/test_*.c)
class_SOURCES := $(filter-out $(class_TESTS),$(wildcard tests/class/*.c))
