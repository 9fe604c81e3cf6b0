# The course's commands; `make help` lists them. Each stage also builds alone with its own
# Makefile, and the rules for tests and lint are in tests/Makefile.

VERSION := 0.1.0
PREFIX ?= /usr/local
CFLAGS ?= -O2 -g
JOBS ?= $(shell nproc)

STAGES := $(patsubst %/Makefile,%,$(sort $(wildcard 0[1-9]-*/Makefile)))
REACTOR := 08-reactor-master-slave
BROKER := 09-mqtt-broker
NINEBENCH := tests/bench/ninebench

# STAGE=5, STAGE=05 and STAGE=05-epoll-et all name one folder.
stage_folder = $(firstword $(filter $1-% 0$1-% $(1:/=),$(STAGES)))
FOLDER = $(or $(call stage_folder,$(STAGE)),$(error Name a stage, as in STAGE=05: one of $(STAGES)))
NUMBER = $(firstword $(subst -, ,$(FOLDER)))

# A variant is one way to compile everything. The plain one builds in the stages' own folders and
# the others under build/VARIANT.
VARIANT := plain
plain_FLAGS :=
debug_FLAGS := -O0 -g3
asan_FLAGS := -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all
tsan_FLAGS := -O1 -g -fsanitize=thread
ifeq ($(origin $(VARIANT)_FLAGS),undefined)
$(error VARIANT is plain, debug, asan or tsan)
endif

# Commands run one after another, so that `make deps test` and `make clean all` mean what they say;
# each does its building in a second make that uses every CPU.
ifeq ($(MAKELEVEL),0)
.NOTPARALLEL:
endif
PARALLEL = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS))
MAKEFLAGS += --no-print-directory --no-builtin-rules

.PHONY: all demo run lab bench debug diff exercise sync fuzz install dist clean help
.PHONY: servers ninebench $(STAGES)

all: ## Build the nine servers
	@$(MAKE) $(PARALLEL) servers

demo: ## Take all nine through echo and MQTT under load, and compare them
	@$(MAKE) -s $(PARALLEL) servers ninebench
	@$(NINEBENCH) demo

BROKER_ARGS := --data-dir $(BROKER)/build/data --http-port 8080
RUN_FOLDER = $(if $(STAGE),$(FOLDER),$(BROKER))

run: ## Run one stage: STAGE=05 ARGS='--trace'. No STAGE: the broker, with storage and dashboard
	@$(MAKE) -s $(PARALLEL) $(RUN_FOLDER)
	@mkdir -p $(RUN_FOLDER)/build
	exec $(RUN_FOLDER)/server $(if $(STAGE),,$(BROKER_ARGS)) $(ARGS)

lab: ## A stage's live experiment: STAGE=03
	@$(MAKE) -s $(PARALLEL) $(FOLDER) servers ninebench
	@$(NINEBENCH) lab $(NUMBER)

bench: ## The full comparison, with its report; ARGS= passes flags
	@$(MAKE) -s $(PARALLEL) servers ninebench
	@$(NINEBENCH) bench $(ARGS)

debug: ## Open a stage in gdb, stopped at its lesson's key points: STAGE=04 ARGS='--mode mqtt'
	@$(MAKE) -s $(PARALLEL) VARIANT=debug $(FOLDER)
	cd $(FOLDER) && exec gdb -q -x debug.gdb $(GDB_FLAGS) --args ../build/debug/$(FOLDER)/server $(ARGS)

diff: ## What a stage changed from the one before: STAGE=03
	@tests/course/diff.sh $(FOLDER)

exercise: ## List a stage's exercises: STAGE=05. With NAME=, start one or check your work on it
	@tests/course/exercise.sh $(FOLDER) $(NAME)

sync: ## Copy what later stages inherit from its master, as .gitattributes lists
	@tests/course/copies.sh sync

fuzz: ## Fuzz the parsers (needs clang)
	@$(MAKE) $(PARALLEL) -C tests/fuzz

servers: $(STAGES)

$(STAGES):
ifeq ($(VARIANT),plain)
	@$(MAKE) -C $@
else
	@mkdir -p build/$(VARIANT)/$@
	@$(MAKE) -C $@ OUT=../build/$(VARIANT)/$@ CFLAGS='$(CFLAGS) $($(VARIANT)_FLAGS)' \
	    LDFLAGS='$(LDFLAGS) $($(VARIANT)_FLAGS)'
endif

# The broker as a library is made from the stage's own objects.
BROKER_OUT := $(if $(filter plain,$(VARIANT)),.,../build/$(VARIANT)/$(BROKER))
NINEMQ_LIBRARY := $(BROKER)/$(BROKER_OUT)/build/libninemq.a

$(NINEMQ_LIBRARY): $(BROKER)
	@$(MAKE) -C $(BROKER) OUT=$(BROKER_OUT) library

ninebench:
	@$(MAKE) -C tests/bench

include tests/Makefile
include tests/learn/rules.mk

LIBRARY := build/plain/libninestep-reactor.a
ROOT = $(DESTDIR)$(PREFIX)

$(LIBRARY): $(call objects,plain,$(wildcard $(REACTOR)/reactor/src/*.c))
	$(RM) $@ && $(AR) rcs $@ $^

install: ## Install ninemq, ninebench and the two libraries under PREFIX (DESTDIR is honoured)
	@$(MAKE) -s $(PARALLEL) $(BROKER) ninebench $(LIBRARY) $(NINEMQ_LIBRARY)
	install -D $(BROKER)/server '$(ROOT)/bin/ninemq'
	install -D $(NINEBENCH) '$(ROOT)/bin/ninebench'
	install -D -m 644 -t '$(ROOT)/share/man/man1' $(BROKER)/packaging/ninemq.1 $(NINEBENCH).1
	install -D -m 644 -t '$(ROOT)/share/doc/ninestep' $(BROKER)/packaging/ninemq.conf LICENSE
	install -D -m 644 -t '$(ROOT)/include/ninestep/reactor' $(REACTOR)/reactor/*.h
	install -D -m 644 -t '$(ROOT)/lib' $(LIBRARY) $(NINEMQ_LIBRARY)
	install -D -m 644 -t '$(ROOT)/include' $(BROKER)/include/ninemq.h
	install -D -m 644 -t '$(ROOT)/share/doc/ninestep' $(BROKER)/examples/access_layer.c
	sed 's|/usr/local|$(PREFIX)|g' $(BROKER)/packaging/ninemq.service >build/ninemq.service
	install -D -m 644 -t '$(ROOT)/lib/systemd/system' build/ninemq.service
	printf '%s\n' 'prefix=$(PREFIX)' 'Name: ninestep-reactor' 'Version: $(VERSION)' \
	    'Description: A master/slave Reactor for Linux, with channel pipelines' \
	    'Cflags: -I$${prefix}/include/ninestep -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -pthread' \
	    'Libs: -L$${prefix}/lib -lninestep-reactor -pthread' >build/ninestep-reactor.pc
	printf '%s\n' 'prefix=$(PREFIX)' 'Name: ninemq' 'Version: $(VERSION)' \
	    'Description: An MQTT broker as a library, with hooks for logins and business logic' \
	    'Cflags: -I$${prefix}/include -pthread' 'Libs: -L$${prefix}/lib -lninemq -pthread' >build/ninemq.pc
	install -D -m 644 -t '$(ROOT)/lib/pkgconfig' build/ninestep-reactor.pc build/ninemq.pc

dist: ## Write a source tarball of the last commit
	git archive --prefix=ninestep-$(VERSION)/ -o ninestep-$(VERSION).tar.gz HEAD

clean: ## Remove what was built. Your workspace, your exercises and the broker's data stay
	@for folder in $(STAGES) $(dir $(wildcard tests/*/Makefile)) notes/experiments; do \
	    $(MAKE) -s -C $$folder clean || exit; done
	[ ! -d build ] || find build/ -mindepth 1 -maxdepth 1 ! -name exercises -exec $(RM) -r {} +
	$(RM) ninestep-$(VERSION).tar.gz

help: ## Print this list
	@sed -n 's/^\([a-z-]*\):.* ## /\1\t/p' Makefile tests/learn/rules.mk tests/Makefile | expand -t 11
