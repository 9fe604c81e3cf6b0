# What `make learn` builds. The scripts beside this file ask for these targets as they need them.

.PHONY: learn hint steps learn-tools lint-steps

learn: ## Build your own server, one checked step at a time. Takes WORK=folder, WATCH=1, STEP=04.2
	@JOBS=$(JOBS) tests/learn/learn.sh learn

hint: ## The next hint for your step; the last is its solution
	@tests/learn/learn.sh hint

steps: ## List the steps of `make learn`, and your progress
	@tests/learn/learn.sh steps

LEARN := build/plain/learn

# A step's check sees the tests' headers.
includes += $(if $(findstring /steps/,$1),-Itests)

learn-tools: build/poke build/plain/recorder.so $(LEARN)/address.flags $(LEARN)/thread.flags

$(LEARN)/check.a: $(call objects,plain,$(wildcard tests/learn/check/*.c) $(MARKER_SOURCES) \
    $(HARNESS) tests/harness/within_program.c)
	@mkdir -p $(@D)
	$(RM) $@ && $(AR) qcs $@ $^

# A step's check: build/plain/learn/STAGE/steps/NAME.
$(LEARN)/0%: build/plain/objects/0%/check.o $(LEARN)/check.a
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) $^ -pthread -lm -o $@ $(LDLIBS)

build/poke: $(call objects,plain,tests/learn/poke.c) $(LEARN)/check.a
	$(CC) $(LDFLAGS) $^ -pthread -lm -o $@ $(LDLIBS)

# A sanitizer's flags, or an empty file where a program built with them does not run, as on musl.
address_SANITIZER := -fsanitize=address,undefined -fno-sanitize-recover=all
thread_SANITIZER := -fsanitize=thread

$(LEARN)/%.flags:
	@mkdir -p $(@D)
	if ($(CC) $($*_SANITIZER) tests/learn/start/server.c -o $@.probe && \
	    ASAN_OPTIONS=detect_leaks=0 $@.probe) >/dev/null 2>&1; then echo $($*_SANITIZER); fi >$@
	$(RM) $@.probe

# The reference exists only as patches, so it is put together to be linted.
lint-steps:
	$(RM) -r build/lint/reference && mkdir -p build/lint/reference
	. tests/learn/path.sh && write_reference end build/lint/reference
	clang-format --dry-run --Werror build/lint/reference/*.[ch]
	clang-tidy --quiet --header-filter=reference/ build/lint/reference/*.c -- $(LANGUAGE) \
	    -fno-caret-diagnostics
