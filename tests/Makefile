# Rules for tests and lint. The top-level Makefile includes this file, so every path here and in a
# suite.mk starts at the top folder. tests/README.md describes the form of a suite.

ifndef REACTOR
$(error Run make in the top folder: `make test`, or `make test SUITE=unit`)
endif

.PHONY: deps test check mark replay sanitize interop lint have-criterion
.PHONY: suites run-suites lint-format lint-sources lint-copies lint-links lint-scripts
.PHONY: lint-layers lint-translations translated
.SECONDARY:
.DELETE_ON_ERROR:

ALL_SUITES := $(patsubst tests/%/suite.mk,%,$(wildcard tests/*/suite.mk))
include $(ALL_SUITES:%=tests/%/suite.mk)
SUITES := $(or $(SUITE),$(ALL_SUITES))
ifneq ($(filter-out $(ALL_SUITES),$(SUITES)),)
$(error SUITE is one of: $(ALL_SUITES))
endif

# ---- Commands

CRITERION_FOUND = echo | $(CC) $(CFLAGS) -E -include criterion/criterion.h - >/dev/null 2>&1

deps: ## Install Criterion, the test framework, if it is missing
	@$(CRITERION_FOUND) || tests/course/deps.sh install

have-criterion:
	@$(CRITERION_FOUND) || { tests/course/deps.sh say; exit 1; }

test: have-criterion ## Run the tests. Narrow them with SUITE=blackbox STAGE=04 TEST='echo/*'
	@$(MAKE) -s $(PARALLEL) suites
	@$(MAKE) -s $(PARALLEL) --keep-going --output-sync run-suites

check: have-criterion ## Mark a server by a stage's black-box tests: STAGE=04 SERVER=path. Takes TEST=, TO=
	@$(MAKE) -s $(PARALLEL) check-tools $(if $(SERVER),,$(FOLDER))
	@NINESTEP_VARIANT=$(VARIANT) tests/blackbox/check.sh $(NUMBER) "$$SERVER" "$${TEST:-*}" \
	    "$${TO:-build/check/$(NUMBER)}"

mark: have-criterion ## Build and mark each folder of a class: STAGE=04 or STEP=04.2, CLASS=DIR TO=DIR
	@$(MAKE) -s $(PARALLEL) build/plain/tests/class/programs/mark $(if $(STAGE),check-tools)
	@$(if $(STEP),tests/learn/judge.sh prepare "$$STEP")
	@tests/harness/in-scratch.sh build/plain/tests/class/programs/mark '$(if $(STAGE),$(NUMBER))' \
	    "$$STEP" "$$CLASS" "$$TO" "$$WEIGHTS" '$(JOBS)' "$$LIMIT"

BESIDE_FOLDER = $(and $(BESIDE),$(or $(call stage_folder,$(BESIDE)),$(error BESIDE is one of $(STAGES))))

replay: ## Record a scene as a page to step through: STAGE=05. Takes SCENE=, BESIDE=04, SERVER=, TO=
	@$(MAKE) -s $(PARALLEL) build/plain/tests/replay/programs/replay build/plain/recorder.so \
	    $(if $(SERVER),,$(FOLDER)) $(BESIDE_FOLDER)
	@tests/harness/in-scratch.sh build/plain/tests/replay/programs/replay \
	    '$(FOLDER)' '$(BESIDE_FOLDER)' "$$SCENE" "$$SERVER" "$$TO" $(ARGS)

sanitize: ## Run the tests under ASan and UBSan, then the threaded programs under TSan
	@$(MAKE) test VARIANT=asan
	@$(MAKE) test VARIANT=tsan

interop: ## Drive the servers with real peers: mosquitto's clients, nc, gdb... ONLY=name runs one
	@$(MAKE) -s $(PARALLEL) servers ninebench
	@tests/harness/run-scripts.sh $(wildcard tests/interop/$(or $(ONLY),*).sh)

lint: ## Check format, warnings, clang-tidy, scripts, copies, layers, libraries and translations. ONLY=folder narrows it
	@$(MAKE) -s $(PARALLEL) --keep-going --output-sync lint-format lint-sources \
	    $(if $(ONLY),,lint-scripts lint-copies lint-links lint-translations lint-layers lint-steps)

translated: ## Mark a translation as up to date: PAGE=01-blocking/README.zh.md
	@tests/course/translations.sh mark $(PAGE)

# ---- Compiling

LANGUAGE := -std=c11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -pthread
WARNINGS := -Wall -Wextra -Wconversion

objects = $(patsubst %.c,build/$1/objects/%.o,$2)
path_part = $(word $1,$(subst /, ,$2))

# A stage's file sees its own stage; a test sees its suite, the harness and the broker. Both see
# the reactor.
test_includes = $($1_CPPFLAGS) -Itests/$1 -Itests -I$(BROKER)
includes = $(if $(filter tests/%,$1),$(call test_includes,$(call path_part,2,$1)),\
    -I$(call path_part,1,$1) $(if $(findstring /exercises/,$1),-Itests)) -I$(REACTOR)

# Criterion cannot start under TSan, so there a plain runner drives instrumented processes.
RUNNER_VARIANT := $(VARIANT:tsan=plain)
runner = build/$(RUNNER_VARIANT)/tests/$1/runner

HARNESS := $(filter-out %_criterion.c %_program.c,$(wildcard tests/harness/*.c))

define variant_rules
build/$1/objects/%.o: %.c
	@mkdir -p $$(@D)
	$$(CC) $$(LANGUAGE) $$(WARNINGS) $$(call includes,$$<) $$(CFLAGS) $$($1_FLAGS) $$(QUICKLY) \
	    -MMD -MP -c $$< -o $$@
endef

# A suite's product code and the harness are linked from an archive, so only what it calls is taken.
define suite_rules
$2_TESTS ?= $$(wildcard tests/$2/*.c)

build/$1/tests/$2/code.a: $$(call objects,$1,$$(sort $$(wildcard $$($2_SOURCES))) $$(HARNESS))
	@mkdir -p $$(@D)
	$$(RM) $$@ && $$(AR) qcs $$@ $$^

# Criterion's assertions are large macros, and optimising them doubles the time to build.
$$(call objects,$1,$$($2_TESTS)): QUICKLY := -O0

build/$1/tests/$2/runner: $$(call objects,$1,$$($2_TESTS) tests/harness/within_criterion.c) \
    build/$1/tests/$2/code.a
	$$(CC) $$($1_FLAGS) $$(LDFLAGS) $$^ $$($2_LDFLAGS) -lcriterion -pthread -lm -o $$@ $$(LDLIBS)

build/$1/tests/$2/programs/%: build/$1/objects/tests/$2/programs/%.o \
    build/$1/objects/tests/harness/within_program.o build/$1/tests/$2/code.a
	@mkdir -p $$(@D)
	$$(CC) $$($1_FLAGS) $$(LDFLAGS) $$^ -pthread -lm -o $$@ $$(LDLIBS)
endef

$(foreach variant,$(sort plain $(VARIANT)),$(eval $(call variant_rules,$(variant))) \
    $(foreach suite,$(ALL_SUITES),$(eval $(call suite_rules,$(variant),$(suite)))))

# Preloaded into a server whose clock a test sets: see harness/fake_clock.h.
build/clock_shim.so: $(wildcard tests/harness/preload/clock_shim.[ch])
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) -O2 -fPIC -shared $(filter %.c,$^) -ldl -o $@

# An exercise's check needs no Criterion: build/plain/checks/STAGE/exercises/NAME.
build/plain/checks/%: $(call objects,plain,%/check.c tests/harness/within_program.c $(HARNESS))
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) $^ -pthread -lm -o $@ $(LDLIBS)

-include $(shell find $(sort build/plain/objects build/$(VARIANT)/objects) build/lint \
    -name '*.d' 2>/dev/null)

# ---- Running

ifeq ($(VARIANT),tsan)
SUITES := $(foreach suite,$(SUITES),$(if $($(suite)_TSAN),$(suite)))
endif

programs = $(patsubst %.c,build/$(VARIANT)/%,$(wildcard tests/$1/programs/*.c))
servers_of = $(foreach number,$($1_SERVERS),$(call stage_folder,$(number)))
pattern = $(or $(TEST),$(if $(filter tsan,$(VARIANT)),$($1_TSAN)),*)
run_suite = NINESTEP_VARIANT=$(VARIANT) NINESTEP_RUN=$2 \
    tests/harness/run-suite.sh $(call runner,$1) '$(call pattern,$1)'

suites: $(foreach suite,$(SUITES),$(call runner,$(suite)) $(call programs,$(suite)) \
    $(call servers_of,$(suite)) $($(suite)_NEEDS)) build/clock_shim.so

run-suites: $(foreach suite,$(SUITES),$(addprefix run/$(suite)/,$(or $($(suite)_RUNS),all)))

run/%:
	@$(call run_suite,$(*D),$(filter-out all,$(*F)))

# ---- Lint

LINT_FOLDERS = $(or $(ONLY:/=),$(wildcard 0[1-9]-*) tests notes/experiments)
lint_files = $(shell find $(LINT_FOLDERS) -name build -prune -o -name '$1' -print)

# An inherited copy is the same as its master, or lint-copies fails; so it is checked once.
ifneq ($(filter lint-%,$(MAKECMDGOALS)),)
ORIGINALS := $(filter-out $(shell tests/course/copies.sh list),$(call lint_files,*.[ch]))
endif

lint-format:
	clang-format --dry-run --Werror $(ORIGINALS)

# A step's ready-made files build only as part of the whole program, which lint-steps checks.
STEP_PARTS := $(wildcard 0*/steps/*/given/*)
lint-sources: $(patsubst %.c,build/lint/%.ok,$(filter-out $(STEP_PARTS),$(filter %.c,$(ORIGINALS))))

build/lint/%.ok: %.c $(wildcard .clang-tidy tests/.clang-tidy)
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) -Werror $(call includes,$<) -fsyntax-only \
	    -MMD -MP -MT $@ -MF $(@:.ok=.d) $<
	clang-tidy --quiet $< -- $(LANGUAGE) $(call includes,$<) -fno-caret-diagnostics
	@touch $@

lint-scripts:
	shellcheck --external-sources $(call lint_files,*.sh) $(wildcard .ci/*)

lint-copies:
	tests/course/copies.sh check

lint-layers:
	tests/course/layers.sh

lint-translations:
	tests/course/translations.sh check

lint-links: servers ninebench
	tests/course/libc-only.sh $(STAGES:%=%/server) $(NINEBENCH)
